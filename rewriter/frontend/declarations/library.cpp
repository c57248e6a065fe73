#include "rewriter/frontend/declarations/library.h"

#include <llvm/Support/Regex.h>

#include <algorithm>
#include <set>
#include <span>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// A regular expression that must match the whole of a name.
class Pattern {
 public:
  explicit Pattern(const std::string& text) : regex_("^(" + text + ")$") {}
  bool matches(llvm::StringRef name) const { return regex_.match(name); }

 private:
  llvm::Regex regex_;
};

// Other libraries may be installed in the toolkit's folder, and may use the same names.
constexpr const char* kToolkitHeaders =
    R"(.*/(prelude|__clang_cuda_[a-z_]+|cuda_(fp[0-9]+|bf16)|sm_[0-9]+_[a-z_]+|cuComplex|curand_[a-z0-9_]+|)"
    R"((device|vector|texture)_[a-z_]+|cooperative_groups)\.h(pp)?|)"
    R"(.*/include/(crt|cuda_wrappers|cooperative_groups|(cccl/)?(cub|cuda|thrust))/.*)";
constexpr const char* kStandardHeaders = R"(.*/c\+\+/.*)";

// Classes whose operators are the library's own, so that a template which is given one runs none of the user's code.
constexpr const char* kNumbers =
    "__half2?|__nv_bfloat162?|__nv_fp[468](x[24])?_e[0-9]m[0-9]|"
    "(std|cuda::std|thrust)::complex";
// Classes that hold nothing but their numbers. The user may give them operators.
constexpr const char* kRecords =
    "(u?(char|short|int|long|longlong)|float|double)[1-4](_(16|32)a)?|dim3|(__half2?|__nv_bfloat162?)_raw|"
    "(cuda::)?std::(pair|tuple|array|numeric_limits|__numeric_limits_impl|integral_constant)";

// Each of these also has a form for float, which ends in f.
constexpr const char* kMath =
    "a?(sin|cos|tan)h?|atan2|(sin|cos|sincos)pi|sincos|exp(2|10|m1)?|log(2|10|1p|b)?|ilogb|powi?|r?(sqrt|cbrt|hypot)|"
    "r?norm[34]d|erfc?(inv)?|erfcx|normcdf(inv)?|[lt]gamma|[jy][01n]|cyl_bessel_i[01]|ceil|floor|trunc|"
    "l{0,2}(round|rint|abs)|nearbyint|fabs|fdim|fdivide|fma|fmax|fmin|fmod|remainder|remquo|modf|frexp|ldexp|"
    "scalbl?n|nextafter|nexttoward|copysign|nan|saturate|signbit|finite|fpclassify|"
    "is(finite|inf|nan|normal|unordered|greater|greaterequal|less|lessequal|lessgreater)|u?(ll)?(min|max)";

// For a function that only moves bytes or refers to them, whatever their type.
constexpr const char* kAny = ".*";

struct Row {
  Row(const std::string& names, unsigned traits = 0, const std::string& types = "-")
      : names(names), traits(traits), types(types), takes_any_type(types == kAny) {}

  Pattern names;  // qualified, without inline namespaces and template arguments
  unsigned traits;
  Pattern types;  // the classes that it may take beyond numbers and records of them
  bool takes_any_type;
};

// The first row with the name counts. No traits means that the result depends only on the arguments and on what they
// point to, and that nothing else is touched.
std::span<const Row> table() {
  static const std::string kStd = "(cuda::)?std::";
  static const std::string kTile =
      "(details::)?(thread_block_tile|thread_block_tile_impl|__static_size_(thread_block_)?tile_base|__static_parent_"
      "thread_block_tile_"
      "base|__single_warp_thread_block_tile)::";
  static const std::string kGroups =
      "cooperative_groups::(thread_block|plus|less|greater|bit_(and|or|xor)|" + kTile.substr(0, kTile.size() - 2) + ")";
  static const std::string kRounding = "_r[nzud]";
  static const std::string kScalar = "half2?|bfloat162?|float2?|double|u?(char|short|int|ll)|longlong";
  static const Row rows[]{
      // Threads working together, and other effects.
      {"__syncthreads(_and|_or|_count)?", kBarrier},
      {"cooperative_groups::(thread_block::)?sync", kBarrier, "cooperative_groups::thread_block"},
      {"cooperative_groups::this_thread_block", 0, "cooperative_groups::thread_block"},
      {"cooperative_groups::(tiled_partition|thread_block::(thread_rank|thread_index|size|num_threads|dim_threads|"
       "group_dim)|" +
           kTile + "(thread_rank|meta_group_rank|meta_group_size|size|num_threads))",
       kOwnBlock, kGroups},
      {"cooperative_groups::(reduce|(in|ex)clusive_scan|" + kTile +
           "(sync|shfl(_up|_down|_xor)?|any|all|ballot|match_any))",
       kOwnBlock | kWarpExchange, kGroups},
      // TreeBuilder checks what these are given, since they may call the user's functors.
      {"cub::Block(Reduce|Scan|Load|Store|Exchange|RadixSort|Discontinuity|AdjacentDifference|Shuffle)::[^:]+",
       kOwnBlock | kWarpExchange | kWritesArguments, kAny},
      {"cub::Warp(Reduce|Scan)::[^:]+", kOwnBlock | kWarpExchange | kWritesArguments, kAny},
      {"__syncwarp|__activemask|__(shfl(_up|_down|_xor)?|ballot|any|all|uni)(_sync)?|__(match|reduce)_[a-z]+_sync",
       kWarpExchange},
      {"__threadfence(_block|_cluster|_system)?|__nanosleep", kFence},
      {"atomic(Add|Sub|Exch|Min|Max|Inc|Dec|And|Or|Xor|CAS)(_system)?", kAtomic, kAny},
      // These are atomic only among the threads of one block.
      {"atomic(Add|Sub|Exch|Min|Max|Inc|Dec|And|Or|Xor|CAS)_block", kAtomic | kOwnBlock, kAny},
      {"v?printf|__assert_fail|__assertfail|__trap|__brkpt|__builtin_(trap|printf)", kOutput},
      {"clock(64)?", kClock},
      {"__ldcv", kVolatile, kAny},
      // Like any other name that is not listed, but for traits_by_name().
      {"(__nv_atomic|__nvvm|__cluster|__pipeline|__mbarrier|__barrier_sync|__cvta|__prof|__pm|cuda[A-Z]|surf[1-3C])"
       "[A-Za-z0-9_]*|malloc|free|(__builtin_)?alloca|__builtin_(assume|assume_aligned|unreachable)|__assume",
       kUnknown},

      // Memory.
      {"__ld(g|ca|cg|cs|lu)|__st(wb|cg|cs|wt)|(__builtin_)?mem(cpy|set)", 0, kAny},
      {"tex([123]D|Cubemap)(Layered)?(Lod|Grad)?|tex1Dfetch|tex2Dgather", 0, kAny},

      // The math API and the intrinsics.
      {fmt::format("(__|__nv_|__builtin_|{})?({})[fdl]?", kStd, kMath)},
      {"__builtin_(huge_val|inf|nans)[fl]?|__builtin_(expect|constant_p|isinf_sign|is_constant_evaluated)"},
      {"__[fd](add|sub|mul|div|rcp|sqrt|rsqrt|fma)2?" + kRounding + "|__fmaf?(_ieee)?" + kRounding},
      {fmt::format("(__)?({0})(2|_as_)({0})({1})?|d(add|sub|mul)|__double2(hi|lo)int|__hiloint2double", kScalar,
                   kRounding)},
      {"__(brev|clz|ffs|popc)(ll)?|__u?(mul24|mulhi|mul64hi|sad|r?hadd)|__byte_perm|__fns|__funnelshift_[lr]c?|"
       "__dp4a|__dp2a_(lo|hi)|__(nv|builtin)_bswap(16|32|64)|__builtin_(clz|ctz|ffs|popcount|parity)l{0,2}"},
      {"__v(abs|absdiff|add|avg|hadd|max|min|neg|sad|sub|(cmp|set)(eq|ne|[gl][et]))(s|u|ss|us)?[24]|"
       "__vi(add|b)?(max|min)3?_[su](32|16x2)(_relu)?"},

      // Half, bfloat16 and the narrower floats.
      {"__h(add|sub|mul|div|fma|cmadd|neg|abs|min|max|isnan|isinf|b?(eq|ne|[gl][et])u?)2?(_rn|_sat|_relu|_nan|_mask)?|"
       "__h2div|h2?(sin|cos|tanh|tanh_approx|exp(2|10)?|log(2|10)?|r?sqrt|rcp|ceil|floor|trunc|rint)"},
      {"__(floats|halves|lows?|highs?)2(half2?|bfloat162?|float)(_rn)?|__lowhigh2highlow|__nv_cvt_[a-z0-9_]+"},
      {fmt::format("({})::[^:]+", kNumbers)},

      // Vectors and complex numbers. The operators are those of the classes above.
      {fmt::format("make_({}|half2|bfloat162|cu(Float|Double)?Complex)|dim3::[^:]+", kRecords)},
      {"cuC(real|imag|add|sub|mul|div|abs|fma|onj)f?|cuComplex(FloatToDouble|DoubleToFloat)"},
      {fmt::format("({}|thrust::)?operator[-+*/=!<>]+", kStd)},
      {fmt::format("({}|thrust::)(real|imag|arg|norm|conj|proj|polar)|thrust::({})", kStd, kMath)},

      // The standard library, and libcu++.
      {kStd + R"(array::(operator\[\]|data|size|front|back|begin|end))", 0, kAny},
      {kStd + "(swap|exchange|bit_cast)", 0, kRecords},
      {kStd + "(numeric_limits|__numeric_limits_impl|integral_constant|pair|tuple|array)::[^:]+"},
      {kStd + "(clamp|minmax|make_pair|make_tuple|get|lerp|midpoint|gcd|lcm|bit_(ceil|floor|width)|"
              "popcount|count[lr]_(zero|one)|has_single_bit|rot[lr]|byteswap|is_constant_evaluated)"},
      {kStd + "(move|forward|as_const|addressof)", 0, kAny},
      {"cuda::(ceil_div|round_up|round_down|ilog2|ilog10|isqrt|ipow|is_power_of_two|(next|prev)_power_of_two|uabs)"},

      // The generators of cuRAND that keep all their state in the argument. The threads of a block share an MTGP32.
      {"curand4?|curand_(init|(uniform|normal|log_normal|poisson|discrete)[24]?(_double)?|Philox4x32_10)|"
       "skipahead(_sequence|_subsequence)?|_curand_(uniform4?|uniform_double|box_muller(_double)?)",
       0, "curandState(XORWOW|MRG32k3a|Philox4_32_10|(Scrambled)?Sobol(32|64))|curandDiscreteDistribution_st"},
  };
  return rows;
}

const Row* row_of(llvm::StringRef name) {
  const auto row = std::ranges::find_if(table(), [&](const Row& each) { return each.names.matches(name); });
  return row == table().end() ? nullptr : &*row;
}

std::string table_name(const clang::NamedDecl& declaration) {
  // A constructor's name has its template's arguments, and a conversion's may have scopes.
  std::string name = llvm::isa<clang::CXXConstructorDecl>(declaration)  ? "constructor"
                     : llvm::isa<clang::CXXConversionDecl>(declaration) ? "conversion"
                                                                        : declaration.getNameAsString();
  for (const clang::DeclContext* scope = declaration.getDeclContext(); scope; scope = scope->getParent()) {
    const auto* named = dyn_cast<clang::NamedDecl>(scope);
    // Cooperative groups bring their version's namespace in with a using-directive.
    if (named && !scope->isInlineNamespace() && named->getNameAsString() != "__v1")
      name.insert(0, named->getNameAsString() + "::");
  }
  return name;
}

bool is_in_pytorch_half_header(const Unit& unit, const clang::Decl& declaration) {
  static const Pattern kHeaders(R"(.*/(c10|torch/headeronly)/util/(Half|BFloat16)(-inl)?\.h)");
  return kHeaders.matches(unit.sources().getFilename(unit.sources().getFileLoc(declaration.getLocation())));
}

bool is_in_known_header(const Unit& unit, const clang::NamedDecl& declaration) {
  static const Pattern kToolkit(kToolkitHeaders);
  static const Pattern kStandard(kStandardHeaders);
  const clang::SourceLocation place = declaration.getLocation();
  const llvm::StringRef file = unit.sources().getFilename(unit.sources().getFileLoc(place));
  return !unit.is_users(place) && (kStandard.matches(file) || (kToolkit.matches(file) && unit.is_toolkits(place)));
}

// As the size of a tile, which then has barriers and memory of its own.
bool is_over_a_warp(const clang::TemplateArgument& argument) {
  constexpr int kWarpSize = 32;
  return argument.getKind() == clang::TemplateArgument::Integral && argument.getAsIntegral() > kWarpSize;
}

// Whether a function's types are those that its row vouches for. An overload for another class may do anything, and a
// template may run the code of what it is given.
class TypeCheck {
 public:
  TypeCheck(const Unit& unit, const Row& row) : unit_(unit), row_(row) {}

  bool passes(const clang::FunctionDecl& function) const {
    // The algorithm std::move has the name of the cast, and assigns.
    if (row_.takes_any_type) return function.getNameAsString() != "move" || function.getNumParams() == 1;
    const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
    // A constructor's follow from its parameters, or are the library's own constraints.
    const clang::TemplateArgumentList* arguments =
        llvm::isa<clang::CXXConstructorDecl>(function) ? nullptr : function.getTemplateSpecializationArgs();
    if ((row_.traits & kOwnBlock) && arguments && llvm::any_of(arguments->asArray(), is_over_a_warp)) return false;
    return (!method || is_known(*method->getParent(), true)) && (!arguments || are_known(arguments->asArray(), true)) &&
           llvm::all_of(function.parameters(), [&](const auto* each) { return is_known(each->getType(), true); });
  }

  bool is_known(const clang::TagDecl& tag, bool may_be_record) const {
    static const Pattern kNumber(kNumbers);
    static const Pattern kRecord(kRecords);
    const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&tag);
    if (instance && (row_.traits & kOwnBlock) && llvm::any_of(instance->getTemplateArgs().asArray(), is_over_a_warp))
      return false;
    if (instance && !are_known(instance->getTemplateArgs().asArray(), false)) return false;
    const clang::NamedDecl* alias = tag.getTypedefNameForAnonDecl();
    const std::string name = table_name(alias ? *alias : tag);
    if (row_.types.matches(name)) return !unit_.is_users(tag.getLocation());
    return is_in_known_header(unit_, tag) &&
           (tag.isEnum() || kNumber.matches(name) || (may_be_record && kRecord.matches(name)));
  }

 private:
  bool is_known(clang::QualType type, bool may_be_record) const {
    while (type->isPointerType() || type->isReferenceType() || type->isArrayType())
      type = type->isArrayType() ? type->getAsArrayTypeUnsafe()->getElementType() : type->getPointeeType();
    const clang::TagDecl* tag = type->getAsTagDecl();
    return tag ? is_known(*tag, may_be_record) : type->isBuiltinType() || type->isAnyComplexType();
  }

  // A class that holds a reference reads memory that no argument shows.
  bool are_known(llvm::ArrayRef<clang::TemplateArgument> arguments, bool may_refer) const {
    return llvm::all_of(arguments, [&](const clang::TemplateArgument& each) {
      switch (each.getKind()) {
        case clang::TemplateArgument::Integral:
        case clang::TemplateArgument::NullPtr: return true;
        case clang::TemplateArgument::Pack: return are_known(each.pack_elements(), may_refer);
        case clang::TemplateArgument::Type:
          return (may_refer || !each.getAsType()->isReferenceType()) && is_known(each.getAsType(), false);
        default: return false;
      }
    });
  }

  const Unit& unit_;
  const Row& row_;
};

}  // namespace

unsigned traits_by_name(std::string_view name) {
  const Row* row = row_of(name);
  return row ? row->traits : 0;
}

bool is_pytorch_half(const Unit& unit, clang::QualType type) {
  const clang::CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  const std::string name = record ? table_name(*record) : "";
  return (name == "c10::Half" || name == "c10::BFloat16") && is_in_pytorch_half_header(unit, *record);
}

bool is_of_pytorch_half(const Unit& unit, const clang::FunctionDecl& function) {
  if (llvm::isa<clang::CXXConstructorDecl, clang::CXXConversionDecl>(function)) {
    const clang::CXXRecordDecl* owner = llvm::cast<clang::CXXMethodDecl>(function).getParent();
    return is_pytorch_half(unit, unit.context().getCanonicalTagType(owner));
  }
  return clang::CXXOperatorCallExpr::isAssignmentOp(function.getOverloadedOperator()) && function.getNumParams() == 2 &&
         is_pytorch_half(unit, function.getParamDecl(1)->getType()) && is_in_pytorch_half_header(unit, function);
}

unsigned library_traits(const Unit& unit, const clang::FunctionDecl& function) {
  if (is_of_pytorch_half(unit, function)) return function.isOverloadedOperator() ? kWritesArguments : 0;
  const Row* row = row_of(table_name(function));
  const bool is_builtin = function.getBuiltinID() != 0;
  if (!row || !(is_builtin || is_in_known_header(unit, function)) || !TypeCheck(unit, *row).passes(function))
    return kUnknown;
  const auto may_be_written = [](const clang::ParmVarDecl* parameter) {
    const clang::QualType type = parameter->getType();
    return type->isPointerType() || (type->isReferenceType() && !type->getPointeeType().isConstQualified());
  };
  return row->traits == 0 && llvm::any_of(function.parameters(), may_be_written) ? kWritesArguments : row->traits;
}

std::optional<std::int64_t> threads_of_integer_sum(const clang::FunctionDecl& function) {
  const auto* owner = dyn_cast<clang::ClassTemplateSpecializationDecl>(function.getDeclContext());
  if (!owner || table_name(function) != "cub::BlockReduce::Sum" || function.getNumParams() != 1) return std::nullopt;
  const clang::QualType type = function.getParamDecl(0)->getType();
  if (!type->isBuiltinType() || !type->isIntegerType() ||
      !std::set{32U, 64U}.contains(function.getASTContext().getIntWidth(type)))
    return std::nullopt;
  // The type, the extent along x, the algorithm, and those along y and z.
  std::int64_t threads = 1;
  for (const unsigned position : {1, 3, 4}) {
    const clang::TemplateArgumentList& arguments = owner->getTemplateArgs();
    if (position >= arguments.size() || arguments[position].getKind() != clang::TemplateArgument::Integral)
      return std::nullopt;
    threads *= arguments[position].getAsIntegral().getExtValue();
  }
  return threads;
}

bool assigns_tied_numbers(const Unit& unit, const clang::FunctionDecl& tie, clang::QualType source) {
  static const Pattern kTie("((cuda::)?std|thrust)::tie");
  static const Pattern kSource("(cuda::)?std::(pair|tuple)");
  const auto* record = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(source->getAsTagDecl());
  const auto is_number = [](const clang::ParmVarDecl* parameter) {
    const clang::QualType type = parameter->getType().getNonReferenceType();
    return type->isArithmeticType() && !type.isVolatileQualified();
  };
  return kTie.matches(table_name(tie)) && is_in_known_header(unit, tie) && llvm::all_of(tie.parameters(), is_number) &&
         record && kSource.matches(table_name(*record)) && TypeCheck(unit, *row_of("std::get")).is_known(*record, true);
}

bool is_math_function(std::string_view name) {
  static const Pattern kFunction(fmt::format("({})f?", kMath));
  return kFunction.matches(name);
}

}  // namespace autotune::rewriter

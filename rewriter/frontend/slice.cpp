#include "rewriter/frontend/slice.h"

#include <algorithm>
#include <array>

namespace autotune::rewriter {
namespace {

// What device code takes from the C library's headers, which NVRTC does not have. The integer types must be those
// that libcu++ declares under NVRTC.
constexpr const char* kPrelude = R"(#include <math_constants.h>
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
typedef int64_t intptr_t; typedef uint64_t uintptr_t; typedef long ssize_t;
typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t; using ::size_t; using ::ptrdiff_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
using ::abs; using ::acos; using ::asin; using ::atan; using ::atan2; using ::cbrt; using ::ceil; using ::copysign;
using ::cos; using ::cosh; using ::erf; using ::exp; using ::exp2; using ::fabs; using ::floor; using ::fma;
using ::fmax; using ::fmin; using ::fmod; using ::hypot; using ::isfinite; using ::isinf; using ::isnan; using ::log;
using ::log10; using ::log2; using ::pow; using ::round; using ::sin; using ::sinh; using ::sqrt; using ::tan;
using ::tanh; using ::trunc;
}
#define INFINITY CUDART_INF_F
#define HUGE_VALF CUDART_INF_F
#define HUGE_VAL CUDART_INF
#define NAN CUDART_NAN_F
#define FLT_MAX 3.40282347e+38F
#define FLT_MIN 1.17549435e-38F
#define FLT_EPSILON 1.19209290e-7F
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define M_E 2.7182818284590452354
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_2_SQRTPI 1.12837916709551257390
)";

// Clang includes these unasked, so it skips the user's own #include of them and leaves no trace of it.
constexpr const char* kImpliedHeaders = "#include <climits>\n#include <cmath>\n#include <cstdint>\n#include <cuda.h>\n";

// The toolkit's headers that NVRTC takes. One that ends in a slash is a folder.
constexpr auto kDeviceHeaders = std::to_array<std::string_view>(
    {"cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_pipeline.h", "mma.h", "cuComplex.h", "curand_kernel.h",
     "cooperative_groups.h", "cooperative_groups/", "cccl/cub/block/", "cccl/cub/warp/", "cccl/cuda/"});

bool is_device_header(std::string_view path) {
  return std::ranges::any_of(kDeviceHeaders, [&](std::string_view known) {
    const std::string tail = "/include/" + std::string(known);
    return known.ends_with('/') ? path.find(tail) != std::string_view::npos : path.ends_with(tail);
  });
}

std::string includes_for_nvrtc(const Unit& unit, const Reach& reach) {
  const clang::SourceManager& sources = unit.sources();
  std::set<clang::FileID> headers;
  for (clang::FileID file : reach.system_headers) {
    clang::FileID outermost;
    for (; file.isValid(); file = sources.getFileID(sources.getIncludeLoc(file))) {
      const auto entry = sources.getFileEntryRefForID(file);
      if (entry && is_device_header(entry->getName())) outermost = file;
    }
    if (outermost.isValid()) headers.insert(outermost);
  }
  std::string text;
  for (const clang::FileID file : headers)
    text += fmt::format("#include \"{}\"\n", sources.getFileEntryRefForID(file)->getName().str());
  return text;
}

struct Piece {
  clang::SourceLocation location;
  Span span;
  std::string opening;
  std::string closing;
};

std::string line_marker(const Span& span) {
  std::string name;
  llvm::raw_string_ostream(name).write_escaped(span.file->name);
  return fmt::format("#line {} \"{}\"\n", line_of(span).number, name);
}

// A declaration may start or end inside a branch of an #if, as when each branch gives a function its own head.
void close_conditionals(const Unit& unit, Piece& piece) {
  const std::vector<Unit::Token> tokens = unit.tokens(piece.span);
  int open = 0;
  for (std::size_t index = 1; index < tokens.size(); ++index) {
    if (tokens[index - 1].kind != clang::tok::hash || !tokens[index - 1].starts_line) continue;
    const std::string_view word = tokens[index].span.text();
    if (word.starts_with("if")) ++open;
    if (word == "endif" && open == 0) piece.opening.insert(0, "#if 1\n");
    if (word == "endif" && open > 0) --open;
  }
  for (; open > 0; --open) piece.closing += "\n#endif";
}

// An empty definition of what `using namespace` or an alias names, since the slice may have none of its members yet.
std::string namespace_named_by(const Unit& unit, const clang::Decl& declaration) {
  const clang::NamespaceDecl* named = nullptr;
  if (const auto* it = llvm::dyn_cast<clang::UsingDirectiveDecl>(&declaration)) named = it->getNominatedNamespace();
  if (const auto* it = llvm::dyn_cast<clang::NamespaceAliasDecl>(&declaration)) named = it->getNamespace();
  if (!named || !unit.is_users(named->getFirstDecl()->getLocation())) return {};
  std::string text;
  for (const clang::DeclContext* scope = named; scope; scope = scope->getParent()) {
    if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope))
      text = fmt::format("{}namespace {} {{{}}}", space->isInline() ? "inline " : "", space->getName().str(), text);
  }
  return text + '\n';
}

Piece declaration_piece(const Unit& unit, const clang::Decl& declaration, const Span& span) {
  Piece piece{unit.sources().getFileLoc(declaration.getLocation()), span, line_marker(span)};
  close_conditionals(unit, piece);
  for (const auto* scope = declaration.getLexicalDeclContext(); scope; scope = scope->getLexicalParent()) {
    const auto* linkage = llvm::dyn_cast<clang::LinkageSpecDecl>(scope);
    if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope)) {
      piece.opening.insert(
          0, fmt::format("{}namespace {} {{\n", space->isInline() ? "inline " : "", space->getName().str()));
    } else if (linkage && linkage->hasBraces()) {
      const bool is_c = linkage->getLanguage() == clang::LinkageSpecLanguageIDs::C;
      piece.opening.insert(0, is_c ? "extern \"C\" {\n" : "extern \"C++\" {\n");
    } else {
      continue;
    }
    piece.closing += "\n}";
  }
  piece.opening.insert(0, namespace_named_by(unit, declaration));
  return piece;
}

// The #define and #undef lines that took effect.
void add_macros(const Unit& unit, std::vector<Piece>& pieces) {
  for (const auto& [name, state] : unit.preprocessor().macros()) {
    for (const clang::MacroDirective* directive = unit.preprocessor().getLocalMacroDirectiveHistory(name); directive;
         directive = directive->getPrevious()) {
      const clang::SourceLocation location = directive->getLocation();
      if (!unit.is_users(location)) continue;
      const auto* defined = llvm::dyn_cast<clang::DefMacroDirective>(directive);
      const clang::SourceLocation last = defined ? defined->getInfo()->getDefinitionEndLoc() : location;
      const Span span = unit.span({location, last.isValid() ? last : location});
      if (span) pieces.push_back({location, span, defined ? "#define " : "#undef "});
    }
  }
}

// nvcc, which compiles the slice where NVRTC cannot, gets the system headers that the user's files include.
void add_system_includes(const Unit& unit, std::vector<Piece>& pieces) {
  const clang::SourceManager& sources = unit.sources();
  for (unsigned index = 0; index < sources.local_sloc_entry_size(); ++index) {
    const clang::SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(index);
    if (!entry.isFile() || entry.getFile().getFileCharacteristic() == clang::SrcMgr::C_User) continue;
    const clang::SourceLocation location = entry.getFile().getIncludeLoc();
    Span name = unit.expansion_span(location);
    if (!name || Unit::is_stand_in(entry.getFile())) continue;
    name.end = std::min(name.file->text.find_first_of(">\"\n", name.begin + 1) + 1, name.file->text.size());
    pieces.push_back({location, name, "#ifndef __CUDACC_RTC__\n#include ", "\n#endif"});
  }
}

}  // namespace

Slice write_slice(const Unit& unit, const Reach& reach, const Span& kernel) {
  std::vector<Piece> pieces;
  add_macros(unit, pieces);
  add_system_includes(unit, pieces);
  std::erase_if(pieces, [&](const Piece& piece) {
    return std::ranges::any_of(reach.spans, [&](const Span& span) { return span.contains(piece.span); });
  });
  for (std::size_t index = 0; index < reach.spans.size(); ++index)
    pieces.push_back(declaration_piece(unit, *reach.declarations[index], reach.spans[index]));
  std::ranges::sort(pieces, [&](const Piece& left, const Piece& right) {
    return left.location != right.location && unit.sources().isBeforeInTranslationUnit(left.location, right.location);
  });

  Slice slice{fmt::format("#ifdef __CUDACC_RTC__\n{}{}#else\n{}#endif\n", kPrelude, includes_for_nvrtc(unit, reach),
                          kImpliedHeaders)};
  std::string* half = &slice.before;
  for (const Piece& piece : pieces) {
    *half += piece.opening;
    if (piece.span.contains(kernel)) {
      half = &slice.after;
    } else {
      *half += piece.span.text();
    }
    *half += piece.closing + "\n";
  }
  return slice;
}

}  // namespace autotune::rewriter

#include "rewriter/frontend/slice/nvrtc_prelude.h"

#include <array>
#include <map>
#include <set>

#include "rewriter/frontend/declarations/library.h"
#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/tokens.h"

#include <fmt/ranges.h>

namespace autotune::rewriter {
namespace {

// The first four are built-in functions on the host. libcu++ declares the integer types too, under NVRTC with
// `long long` for 64 bits, so macros that come after its headers give those names the host's `long`.
constexpr const char* kAlways = R"(#include <math_constants.h>
#define INFINITY CUDART_INF_F
#define HUGE_VALF CUDART_INF_F
#define HUGE_VAL CUDART_INF
#define NAN CUDART_NAN_F
#define register
typedef signed char int8_t; typedef short int16_t; typedef int int32_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
#define int64_t cuda_autotune_int64_t
#define uint64_t cuda_autotune_uint64_t
#define intptr_t cuda_autotune_int64_t
#define uintptr_t cuda_autotune_uint64_t
typedef long int64_t; typedef unsigned long uint64_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::size_t; using ::ptrdiff_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;
}
)";

// The toolkit's headers that NVRTC takes. One that ends in a slash is a folder.
constexpr auto kDeviceHeaders =
    std::to_array<std::string_view>({"cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_pipeline.h", "mma.h",
                                     "cuComplex.h", "curand_kernel.h", "cooperative_groups.h", "cooperative_groups/",
                                     "cub/block/", "cub/warp/", "cuda/", "thrust/pair.h", "thrust/tuple.h"});

// CUDA 13 keeps some of them one folder further down.
bool is_device_header(std::string_view path) {
  return std::ranges::any_of(kDeviceHeaders, [&](std::string_view known) {
    return std::ranges::any_of(std::array{"/include/", "/include/cccl/"}, [&](const char* folder) {
      const std::string tail = folder + std::string(known);
      return known.ends_with('/') ? path.find(tail) != std::string_view::npos : path.ends_with(tail);
    });
  });
}

// The header of libcu++ that has what one of the standard library's files declares. Empty if there is none.
std::string_view libcudacxx_header(const std::string& file) {
  static const std::map<std::string, std::string_view> kHeaders{{"type_traits", "type_traits"},
                                                                {"limits", "limits"},
                                                                {"array", "array"},
                                                                {"tuple", "tuple"},
                                                                {"utility", "utility"},
                                                                {"move.h", "utility"},
                                                                {"utility.h", "utility"},
                                                                {"stl_pair.h", "utility"},
                                                                {"stl_function.h", "functional"},
                                                                {"stl_algobase.h", "__algorithm_"},
                                                                {"stl_algo.h", "__algorithm_"},
                                                                {"bit", "bit"}};
  const auto known = kHeaders.find(std::filesystem::path(file).filename());
  return known == kHeaders.end() ? "" : known->second;
}

class Writer {
 public:
  explicit Writer(const Unit& unit) : unit_(unit), sources_(unit.sources()) {}

  void add_declaration(const clang::NamedDecl& declaration) {
    const clang::SourceLocation place = sources_.getFileLoc(declaration.getLocation());
    clang::FileID outermost;
    for (clang::FileID file = sources_.getFileID(place); file.isValid();
         file = sources_.getFileID(sources_.getIncludeLoc(file))) {
      const auto entry = sources_.getFileEntryRefForID(file);
      if (entry && is_device_header(entry->getName())) outermost = file;
    }
    const std::string name = declaration.getIdentifier() ? declaration.getNameAsString() : "";
    if (declaration.isInStdNamespace() && !name.empty()) {
      // NVRTC has these of its own.
      const std::string_view header =
          name == "move" || name == "forward" ? "" : libcudacxx_header(sources_.getFilename(place).str());
      if (!header.empty()) {
        includes_.insert(fmt::format("#include <cuda/std/{}>\n", header));
        lines_.insert(fmt::format("namespace std {{ using ::cuda::std::{}; }}\n", name));
        return;
      }
    }
    if (outermost.isValid()) headers_.insert(outermost);
    if (!name.empty() && !outermost.isValid()) add_c_name(declaration, name);
  }

  // A macro that stands for a number, or makes one.
  void add_macro(std::string_view name, clang::SourceLocation location) {
    if (!seen_.emplace(name).second) return;
    const clang::MacroInfo* macro = macro_at(unit_, name, location);
    if (macro == nullptr || macro->isBuiltinMacro()) return;
    const bool is_own = !is_systems(unit_, *macro);
    if (!is_own && (name.starts_with("__CUDA") || !is_number(*macro, location, 0))) return;

    std::string text;
    for (const clang::Token& token : macro->tokens()) {
      text += " " + unit_.preprocessor().getSpelling(token);
      if (token.is(clang::tok::identifier)) add_macro(token.getIdentifierInfo()->getName(), location);
    }
    if (is_own) return;
    std::vector<std::string> parameters;
    for (const clang::IdentifierInfo* each : macro->params()) parameters.push_back(each->getName().str());
    lines_.insert(fmt::format("#ifndef {0}\n#define {0}{1}{2}\n#endif\n", name,
                              macro->isFunctionLike() ? fmt::format("({})", fmt::join(parameters, ", ")) : "", text));
  }

  NvrtcPrelude text() const {
    std::string headers;
    for (const clang::FileID file : headers_)
      headers += fmt::format("#include \"{}\"\n", sources_.getFileEntryRefForID(file)->getName().str());
    headers += fmt::format("{}", fmt::join(includes_, ""));
    std::string rest = kAlways;
    if (headers.find("/cuda/std/") != std::string::npos || headers.find("<cuda/std/") != std::string::npos)
      rest += "namespace cuda::std { using ::int64_t; using ::uint64_t; }\n";
    return {headers, fmt::format("{}{}", rest, fmt::join(lines_, ""))};
  }

 private:
  // The C library's integer types, and the math functions that NVRTC has outside std.
  void add_c_name(const clang::NamedDecl& declaration, const std::string& name) {
    const bool is_global = declaration.getDeclContext()->getRedeclContext()->isTranslationUnit();
    const auto* alias = llvm::dyn_cast<clang::TypedefNameDecl>(&declaration);
    const clang::QualType type = alias ? alias->getUnderlyingType().getCanonicalType() : clang::QualType();
    const bool is_there = std::ranges::count(tokens_in(kAlways), name, &TextToken::text) > 0;
    if (alias && is_global && !is_there && type->isIntegerType() && !type->isEnumeralType())
      lines_.insert(fmt::format("#define {0} cuda_autotune_{0}\ntypedef {1} {0}; namespace std {{ using ::{0}; }}\n",
                                name, type.getAsString()));
    const clang::FunctionDecl* function = declaration.getAsFunction();
    if (function && (is_global || declaration.isInStdNamespace()) && is_math_function(name))
      lines_.insert(fmt::format("namespace std {{ using ::{}; }}\n", name));
  }

  bool is_number(const clang::MacroInfo& macro, clang::SourceLocation location, int depth) const {
    constexpr int kDeepest = 8;
    const auto is_part = [&](const clang::Token& token) {
      if (token.isNot(clang::tok::identifier))
        return !token.getIdentifierInfo() && token.isNot(clang::tok::string_literal);
      const bool is_suffix = &token != macro.tokens_begin() && (&token)[-1].is(clang::tok::hashhash);
      if (is_suffix || macro.getParameterNum(token.getIdentifierInfo()) >= 0) return true;
      const clang::MacroInfo* inner = macro_at(unit_, token.getIdentifierInfo()->getName(), location);
      return inner && is_number(*inner, location, depth + 1);
    };
    return depth < kDeepest && !macro.isVariadic() && macro.getNumTokens() > 0 &&
           std::ranges::all_of(macro.tokens(), is_part);
  }

  const Unit& unit_;
  const clang::SourceManager& sources_;
  std::set<clang::FileID> headers_;
  std::set<std::string> includes_;
  std::set<std::string> lines_;
  std::set<std::string, std::less<>> seen_;
};

}  // namespace

NvrtcPrelude nvrtc_prelude(const Unit& unit, const Reach& reach) {
  Writer writer(unit);
  for (const clang::NamedDecl* each : reach.system_declarations) writer.add_declaration(*each);
  for (std::size_t index = 0; index < reach.spans.size(); ++index) {
    const clang::SourceLocation end = reach.declarations[index]->getEndLoc();
    for (const Unit::Token& token : unit.tokens(reach.spans[index]))
      if (token.kind == clang::tok::raw_identifier) writer.add_macro(token.span.text(), end);
  }
  return writer.text();
}

}  // namespace autotune::rewriter

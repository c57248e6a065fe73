#include "tests/support/host_syntax.h"

#include <regex>

namespace autotune::testing {

std::string to_host_syntax(std::string_view cuda_source) {
  // Template arguments may nest three deep.
  static const std::string template_arguments = R"(<(?:[^<>;]|<(?:[^<>;]|<[^<>;]*>)*>)*>)";
  static const std::string kernel = R"((?:::|\b)\w+(?:::\w+)*(?:\s*)" + template_arguments + R"()?|\(\*\w+\))";
  static const std::regex launch("(" + kernel + R"()([\s\\]*)<<<([^;]*?)>>>(?=[\s\\]*\())");
  static const std::regex dynamic_shared(
      R"((?:extern([^;(){}\n]*|\s*__align__\([^;\n]*\)\s*)__shared__|__shared__[ \t]+extern)([^;]*?\[\s*\][^;]*);)");
  static const std::regex dynamic_size(R"re(asm\("mov.u32 %0, %%dynamic_smem_size;" : "=r"\((\w+)\)\))re");
  static const std::regex named_cast(R"(\breinterpret_cast\b)");
  static const std::regex vector_cast(R"(\(\s*(?:const\s+)?\w+[24]\s*(?:const\s*)?\*\s*\)(?=\s*[\w&(]))");

  std::string source(cuda_source);
  source = std::regex_replace(source, launch, "EXECUTOR_LAUNCH($1)$2($3)");
  source = std::regex_replace(source, dynamic_shared, "extern$1$2 EXECUTOR_DYNAMIC_SHARED;");
  source = std::regex_replace(source, dynamic_size, "$1 = ::autotune::testing::dynamic_shared_size()");
  source = std::regex_replace(source, named_cast, "autotune::testing::opaque_cast");
  return std::regex_replace(source, vector_cast, "$&(::autotune::testing::OpaquePointer)");
}

}  // namespace autotune::testing

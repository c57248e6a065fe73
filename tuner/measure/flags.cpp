#include "tuner/measure/flags.h"

namespace autotune::tuner {

std::vector<std::string> common_flags(const rewriter::SourceOptions& options, const ExtraFlags& extra) {
  std::vector<std::string> flags{"-arch=" + options.arch, "--std=" + options.standard, "-Xptxas=-v"};
  for (const std::string& define : options.defines) flags.push_back("-D" + define);
  if (options.use_fast_math) flags.emplace_back("--use_fast_math");
  flags.insert(flags.end(), extra.code_generation.begin(), extra.code_generation.end());
  return flags;
}

std::vector<std::string> with_contraction(std::vector<std::string> flags, Contraction contraction) {
  if (contraction == Contraction::kFused) return flags;
  std::erase_if(flags, [](const std::string& flag) { return flag.starts_with("--fmad="); });
  flags.emplace_back("--fmad=false");
  return flags;
}

}  // namespace autotune::tuner

#include "tuner/measure/flags.h"

#include "rewriter/chosen_code.h"
#include "rewriter/variants_header.h"

namespace autotune::tuner {
namespace {

std::string virtual_name(const std::string& arch) { return "compute" + arch.substr(arch.find('_')); }

}  // namespace

std::vector<std::string> common_flags(const rewriter::SourceOptions& options, const ExtraFlags& extra) {
  std::vector<std::string> flags{"-arch=" + rewriter::code_that_runs(options).machine, "--std=" + options.standard,
                                 "-Xptxas=-v"};
  for (const std::string& define : options.defines) flags.push_back("-D" + define);
  if (options.use_fast_math) flags.emplace_back("--use_fast_math");
  flags.insert(flags.end(), extra.code_generation.begin(), extra.code_generation.end());
  return flags;
}

std::vector<std::string> flags_for_nvcc(const rewriter::SourceOptions& options, const ExtraFlags& extra) {
  std::vector<std::string> flags = common_flags(options, extra);
  if (const rewriter::ChosenCode architecture = rewriter::code_that_runs(options);
      architecture.source != architecture.machine) {
    flags.front() = "-arch=" + virtual_name(architecture.source);
    flags.push_back("-code=" + architecture.machine);
  }
  flags.insert(flags.end(), extra.nvcc_only.begin(), extra.nvcc_only.end());
  return flags;
}

std::vector<std::string> portable_nvrtc_flags(const rewriter::SourceOptions& options, const ExtraFlags& extra) {
  std::vector<std::string> flags = common_flags(options, extra);
  std::erase_if(flags, [](const std::string& flag) {
    return flag.starts_with("-arch=") || flag == "-Xptxas=-v" || flag == std::string("-D") + rewriter::kTuningMacro;
  });
  return flags;
}

std::vector<std::string> flags_that_nvrtc_lacks(const rewriter::SourceOptions& options, const ExtraFlags& extra,
                                                const std::string& slice) {
  const auto mentions = [&](const std::string& text) { return slice.find(text) != std::string::npos; };
  std::vector<std::string> flags = extra.beyond_nvrtc;
  for (const std::string& flag : options.parser_flags)
    if ((flag.starts_with("-D") || flag.starts_with("-U")) && mentions(flag.substr(2, flag.find('=') - 2)))
      flags.push_back(flag);
  // NVRTC makes PTX for the architecture that it assembles for. The toolkit's headers ask which that is.
  const rewriter::ChosenCode architecture = rewriter::code_that_runs(options);
  if (architecture.source != architecture.machine && (mentions("__CUDA_ARCH") || mentions("#include \"")))
    flags.push_back(virtual_name(architecture.source));
  return flags;
}

std::vector<std::string> with_contraction(std::vector<std::string> flags, Contraction contraction) {
  if (contraction == Contraction::kFused) return flags;
  std::erase_if(flags, [](const std::string& flag) { return flag.starts_with("--fmad="); });
  flags.emplace_back("--fmad=false");
  return flags;
}

}  // namespace autotune::tuner

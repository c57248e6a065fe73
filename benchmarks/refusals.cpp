// What stops the rewriter in a file's kernels. It needs no GPU.
//
//   refusals FILE [-IFOLDER] [-DMACRO]...
//
// Of each template it takes the first instantiation. It prints lines with tabs between their fields: `kernel` with the
// number of proposals, `refusal` for each cause that stops a step or a guarded diff, `nvcc` if NVRTC rejects the
// kernel, and `error`.
#include <fmt/format.h>

#include <span>

#include "rewriter/rewriter.h"
#include "runtime/compiler.h"
#include "tuner/source/source_files.h"

namespace autotune::tuner {
namespace {

bool nvrtc_compiles(const rewriter::DeviceCode& code, const rewriter::SourceOptions& source) {
  static const runtime::Compiler compiler({source.cuda_root});
  std::vector<std::string> flags{"-arch=" + source.arch, "-default-device", "--std=" + source.standard,
                                 "-I" + (source.cuda_root / "include").string(),
                                 "-I" + (source.cuda_root / "include/cccl").string()};
  for (const std::string& define : source.defines) flags.push_back("-D" + define);
  return compiler.compile(code.source, code.kernel, flags).succeeded();
}

void survey(const rewriter::SourceOptions& source, const std::string& name) try {
  const rewriter::Kernel kernel = rewriter::Kernel::parse(source, name);
  const rewriter::ModelLaunch launch = kernel.assumed_launch();
  if (!nvrtc_compiles(kernel.device_code({}, launch), source)) fmt::print("nvcc\t{}\n", name);
  rewriter::Proposals found = kernel.propose({}, launch);
  try {
    kernel.patch(rewriter::parse_recipe("at-least(all-threads,1)"), rewriter::DiffKind::kGuarded);
  } catch (const rewriter::Refused& refused) {
    found.refusals.push_back(refused.refusal());
  }
  fmt::print("kernel\t{}\t{}\n", name, found.proposals.size());
  for (const rewriter::Refusal& each : found.refusals)
    fmt::print("refusal\t{}\t{}\t{}\t{}\n", name, each.rewrite, each.place.line, each.reason);
} catch (const std::exception& error) {
  fmt::print("error\t{}\t{}\n", name, error.what());
}

void survey_file(std::span<char*> arguments) {
  rewriter::SourceOptions source;
  for (const std::string word : arguments) {
    if (word.starts_with("-I")) {
      source.include_dirs.push_back(word.substr(2));
    } else if (word.starts_with("-D")) {
      source.defines.push_back(word.substr(2));
    } else {
      source.file = word;
    }
  }
  require_source_file(source.file);
  source = ready_to_parse(source, "sm_90");
  std::set<std::string> templates;
  for (const std::string& name : rewriter::list_kernels(source))
    if (templates.insert(name.substr(0, name.find('<'))).second) survey(source, name);
}

}  // namespace
}  // namespace autotune::tuner

int main(int count, char** words) try {
  autotune::tuner::survey_file({words + 1, words + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}

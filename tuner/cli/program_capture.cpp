#include "tuner/cli/program_capture.h"

#include <utility>

namespace autotune::tuner {

ProgramCapture::ProgramCapture(const Options& options, Workspace& workspace, const Nvcc& nvcc,
                               std::filesystem::path destination, std::function<void(const std::string&)> say)
    : options_(options),
      workspace_(workspace),
      nvcc_(nvcc),
      destination_(std::move(destination)),
      say_(std::move(say)) {}

void ProgramCapture::start_early(const Cache& cache, const FileBuild& file) {
  cache_ = cache;
  // A parse that runs past a limit ends every child. The build's other units, which it reads too, may have changed.
  if (options_.source.project) return;
  const auto known = cache_.read<std::pair<std::string, std::string>>("capture");
  if (!known) return;
  early_request_ = known->second;
  early_ = std::async(std::launch::async, [this, known, file] { return record(known->first, known->second, file); });
}

Recording ProgramCapture::take(const runtime::Toolkit& toolkit, const rewriter::KernelInfo& kernel,
                               const Original& original) {
  const std::string request = to_bytes(request_for(kernel, original.binary.cubin, toolkit));
  if (early_.valid() && request == early_request_) return early_.get();
  early_ = {};  // waits for it
  std::filesystem::remove_all(destination_);
  Recording recording = record(kernel.name, request, original.file);
  cache_.write("capture", std::pair(kernel.name, request));
  return recording;
}

Recording ProgramCapture::record(const std::string& kernel, const std::string& request,
                                 const std::optional<FileBuild>& file) const {
  const Program program{options_.program.empty() ? std::vector<std::string>{nvcc_.link(*file)} : options_.program,
                        options_.watch, say_};
  return capture_launches(workspace_, program, kernel, request_from(request), destination_);
}

}  // namespace autotune::tuner

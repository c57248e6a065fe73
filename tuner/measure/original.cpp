#include "tuner/measure/original.h"

namespace autotune::tuner {

Original Original::from(std::future<FileBuild> file, const Nvcc& nvcc, const rewriter::Kernel& kernel) {
  Original original;
  try {
    original.file = file.get();
    const CompiledKernel* compiled = find_kernel(original.file->kernels, kernel.info().signature);
    if (compiled != nullptr && !original.file->needs_other_units) {
      original.binary = {original.file->cubin, compiled->mangled};
      return original;
    }
  } catch (const rewriter::InputError& error) {
    original.file_error = error.what();
  }
  try {
    original.slice = nvcc.build_slice(kernel.device_code({}, kernel.assumed_launch()), Contraction::kFused);
    require_instance(original.slice->kernels.front().mangled, kernel.info());
  } catch (const VariantFailure& failure) {
    const std::string rejection = "nvcc cannot compile " + kernel.info().name + ":\n" + failure.what();
    if (failure.status() == Status::kFault) throw std::runtime_error(rejection);  // a crash is not the user's to mend
    // The file's own message has the user's line numbers, but may stop at host code before it reaches the kernel.
    throw rewriter::InputError(original.file ? rejection
                                             : original.file_error + "\n\nApart from the file, " + rejection);
  }
  original.binary = {original.slice->cubin, original.slice->kernels.front().mangled};
  return original;
}

}  // namespace autotune::tuner

// The last stage. NVRTC and nvcc generate different code, so nothing that the search measured is claimed: the best
// variants are patched into the user's file, built by nvcc, and verified and timed again.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/measure/finalist.h"
#include "tuner/measure/gpu.h"
#include "tuner/measure/nvcc.h"
#include "tuner/search/search.h"

namespace autotune::tuner {

// The entry in a build of the whole file. Throws rewriter::InputError if nvcc did not compile it.
Binary original_binary(const FileBuild& build, const rewriter::KernelInfo& kernel);

class Finals {
 public:
  struct Setup {
    Workspace& workspace;
    const Nvcc& nvcc;
    const rewriter::Kernel& kernel;
    const rewriter::ModelLaunch& launch;
    const FileBuild& original;
    bool keep_launch = false;
    Gpu* gpu = nullptr;
  };

  explicit Finals(const Setup& setup);

  // Takes variants from `ranked` until some hold up: three at a time on a GPU, and one without. What rules a variant
  // out is recorded in `search`.
  std::vector<Finalist> run(std::span<const std::size_t> ranked, SearchResult& search);

 private:
  Finalist build(const rewriter::Recipe& recipe) const;
  Finalist finish(Finalist finalist, const FileBuild& build) const;
  FileBuild build_file(const rewriter::Patch& patch, Contraction contraction) const;
  const CompiledKernel& kernel_in(const FileBuild& build, const rewriter::Patch& patch) const;
  Match verify(const Finalist& finalist);
  void time(std::vector<Finalist>& finalists) const;

  Setup setup_;
  Binary original_;
  std::optional<Binary> unfused_original_;
};

}  // namespace autotune::tuner

// The last stage. NVRTC and nvcc generate different code, so nothing that the search measured is claimed: the best
// variants are patched into the user's file, built by nvcc, and verified and timed again. The winner is then timed on
// smaller launches, and gets the boundary that keeps it from those on which it loses.
#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/measure/finals/checks.h"
#include "tuner/measure/finals/finalist.h"
#include "tuner/measure/finals/probes.h"
#include "tuner/measure/gpu.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/measure/original.h"
#include "tuner/measure/sanitizer.h"
#include "tuner/search/search.h"

namespace autotune::tuner {

class Finals {
 public:
  struct Setup {
    Workspace& workspace;
    const Nvcc& nvcc;
    const Bench& bench;
    const rewriter::Kernel& kernel;
    const rewriter::ModelLaunch& launch;
    const Original& original;
    bool keep_launch = false;
    Gpu* gpu = nullptr;
    std::vector<Check> checks;  // beside the launch that is timed
    bool is_captured = false;   // from a program, which the diff alone must make faster
    const Sanitizer* sanitizer = nullptr;
    std::optional<double> least_gain;
    std::string gpu_name;
    std::vector<rewriter::FileChange> earlier;  // from the disk to the source that is tuned; each diff includes them
    bool is_cooperative = false;
  };

  explicit Finals(Setup setup) : setup_(std::move(setup)) {}

  // Takes variants from `ranked` until some hold up: three at a time on a GPU, and one without. What rules a variant
  // out is recorded in `search`.
  std::vector<Finalist> run(std::span<const std::size_t> ranked, SearchResult& search);

  // Those that a GPU takes first: the best three, and the best in place, which the report offers beside a guarded one.
  static std::vector<std::size_t> next_wave(std::span<const std::size_t> ranked,
                                            const std::vector<TriedVariant>& variants);

  // By each check's name: empty if it was made and is sound, or else why it proves little or nothing.
  const std::map<std::string, std::string>& doubts() const { return doubts_; }

  // The fastest variant that was right in the search, but of which no diff could be made.
  const std::optional<Withheld>& withheld() const { return withheld_; }

  // While the finalists were timed, if they were.
  const std::optional<GpuState>& gpu_state() const { return gpu_state_; }

 private:
  // nvcc's builds of a finalist, as in Original.
  struct Builds {
    std::optional<FileBuild> file;
    std::optional<FileBuild> slice;
  };

  static TriedVariant& variant_of(SearchResult& search, const rewriter::Recipe& recipe);
  // False, with the cause recorded in `search`, if `work` refuses the recipe or fails.
  bool attempt(const rewriter::Recipe& recipe, SearchResult& search, const std::function<void()>& work);

  Finalist build(const rewriter::Recipe& recipe) const;
  rewriter::Patch patch_of(const Finalist& finalist, rewriter::DiffKind kind) const;
  void patch_guarded(Finalist& finalist) const;
  Finalist build_guarded(Finalist finalist) const;
  Builds build(const Finalist& finalist, Contraction contraction) const;
  std::optional<std::string> in_place_hazard(const Builds& builds) const;
  Finalist finish(Finalist finalist, const Builds& builds) const;
  const CompiledKernel& kernel_in(const Builds& builds, const rewriter::Patch& patch) const;
  void verify_everywhere(std::vector<Finalist>& finalists, SearchResult& search);
  void run_check(const Check& check, std::vector<Finalist>& finalists, SearchResult& search);
  void verify(std::vector<Finalist>& finalists, const Check* check, SearchResult& search);
  void record_measurements(Finalist& finalist) const;
  void build_unfused(const std::vector<Finalist>& finalists, SearchResult& search);
  Binary unfused(const Finalist& finalist) const;
  std::pair<Binary, Binary> unfused_pair(const Finalist& finalist);
  void sanitize(const std::string& tool, std::vector<Finalist>& finalists, SearchResult& search);
  void time(std::vector<Finalist>& finalists, SearchResult& search);

  // In finals_boundary.cpp.
  void draw_boundaries(std::vector<Finalist>& finalists, SearchResult& search);
  void draw_boundary(Finalist& finalist);
  void set_boundary(Finalist& finalist, const rewriter::Boundary& boundary) const;
  void start_final_build(Finalist finalist);
  void build_with_boundary(Finalist& finalist, SearchResult& search);
  void require_harmless_fallback(const Finalist& finalist);
  BoundarySearch search_for(const Finalist& finalist, const Binary& binary, std::vector<rewriter::Dimension> dimensions,
                            std::vector<Comparison> seen) const;
  // On the GPU's present inputs, which `launch` describes.
  std::optional<Comparison> compare(const Binary& binary, const rewriter::ModelLaunch& launch, bool is_repeated) const;
  void compare_on_seen(const Check& check, std::vector<Finalist>& finalists) const;

  Setup setup_;
  std::map<rewriter::Recipe, Binary> unfused_;  // the original's too
  std::map<std::string, std::string> doubts_;
  Probes probes_;
  std::optional<Withheld> withheld_;
  std::optional<GpuState> gpu_state_;
  std::map<rewriter::Recipe, std::future<Finalist>> final_builds_;  // last, since they use the rest
};

}  // namespace autotune::tuner

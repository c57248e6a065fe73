// The rewriter's interface: source in; findings, recipes, refusals, device code and patches out.
#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewriter/boundary.h"
#include "rewriter/diagnostics.h"
#include "rewriter/kernel_info.h"
#include "rewriter/launch_facts.h"
#include "rewriter/project.h"
#include "rewriter/recipe.h"
#include "rewriter/reordering.h"
#include "rewriter/source_options.h"
#include "rewriter/tunings.h"
#include "runtime/launch_rule.h"

namespace autotune::rewriter {

struct Proposal {
  Recipe recipe;
  std::string reason;
};

struct Proposals {
  std::vector<Proposal> proposals;
  std::vector<Refusal> refusals;
};

// One variant, ready to compile.
struct DeviceCode {
  // All that the kernel reaches and nothing else, for NVRTC with -default-device, the user's -D and --std, and
  // the toolkit's include and include/cccl folders.
  std::string source;
  std::string kernel;  // the kernel's name in `source`, as nvrtcAddNameExpression takes it
  LaunchRule rule;

  // The source allows an in-place diff. The compiler's resource figures may still forbid it.
  bool allows_in_place = true;
  bool is_safer_guarded = false;  // in place it would stop other builds, and a guarded diff is possible

  bool reorders = false;  // floats are added or multiplied in another order, so it is verified against a twin

  // A step moved an array to registers, so ptxas must report a smaller stack frame than the original's by at least
  // this many bytes, or none at all.
  std::size_t freed_stack_bytes = 0;

  // The static model's cost of the launch's memory traffic. Only ratios between one kernel's variants mean anything.
  double modelled_cost = 0;
};

// The original, with the sums that a variant reorders carried in higher precision.
struct PreciseTwin {
  DeviceCode code;
  DependentMemory dependent;
  bool corrects_atomics = false;  // it has kCorrectionsVariable
};

// Whether steps may be proposed that add or multiply floats in another order.
enum class Order { kKept, kFree };

inline constexpr const char* kProbeVariable = "cuda_autotune_probe";

enum class DiffKind { kInPlace, kGuarded };
// Whether a diff uses the helpers that an earlier one has added to the file.
enum class Helpers { kShared, kOwn };

struct FileChange {
  std::filesystem::path path;  // absolute
  std::string before;
  std::string after;
  std::vector<Dependent> dependents;  // other units that read the file, and must still compile
};

struct Patch {
  std::vector<FileChange> files;

  // In a guarded patch, the unqualified name of the added kernel, which no other function has and which is
  // instantiated once. Empty in an in-place patch.
  std::string tuned_kernel;

  // The host function, if no launch is sent to it and so it is for the user to call.
  std::string launcher_to_call;
};

struct Diagnosis;
struct ParsedKernel;
struct VariantsHeader;
struct VariantsRequest;

// A kernel, parsed once. Copies are cheap, and every method may be called from several threads.
class Kernel {
 public:
  // Throws InputError for a file that cannot be read, an unknown or ambiguous entry (the message lists the
  // kernels), or errors in the code that the entry reaches.
  static Kernel parse(const SourceOptions& options, const std::string& entry);

  const KernelInfo& info() const { return info_; }
  bool file_has_main() const;

  // The file and the headers of the user's own that it includes, as absolute paths.
  std::vector<std::filesystem::path> files() const;
  // The same for the project's other units that have the kernel's name in their text, without those above.
  std::vector<std::filesystem::path> other_files() const;

  // Sentences on the project's launches that a guarded diff leaves alone, and why.
  const std::vector<std::string>& launch_notes() const;

  // For use without a captured launch: a launch site's block, or one that suits the axes that the kernel reads.
  ModelLaunch assumed_launch() const;

  // Completes `given` to a launch that fills a large GPU, and in which every access stays inside its buffer. After
  // `seconds` it makes do with a small one.
  InferredLaunch infer_launch(const LaunchFacts& given, double seconds = std::numeric_limits<double>::infinity()) const;

  // What the static model makes of the original, or of a variant. See diagnosis.h.
  Diagnosis diagnose(const ModelLaunch& launch, const Recipe& recipe = {}) const;

  // The same buffers with smaller, odd sizes and a smaller, odd grid, as far as the kernel has them.
  ModelLaunch ragged_launch(const ModelLaunch& launch) const;
  // The same launch, but for small, even bounds of loops, which are one less.
  ModelLaunch with_odd_counts(const ModelLaunch& launch) const;

  // The ways in which the launch can be smaller while `rule` still takes it.
  std::vector<Dimension> dimensions(const ModelLaunch& launch, const LaunchRule& rule) const;
  // For use without a GPU: the launches that still fill one after the recipe. A launch with arguments is among them.
  Boundary modelled_boundary(const Recipe& recipe, const ModelLaunch& launch) const;

  // Whether a guarded patch redirects a launch in the file or its own headers, and not only in other units.
  bool is_launched_in_file() const;

  // The parameters and symbols, by name, whose floats may reach an address or a loop's bound.
  std::vector<std::string> steering_floats() const;

  std::vector<AppendedList> appended_lists() const;

  // Whether a guarded patch also serves a launch that is recorded into a CUDA graph.
  bool is_redirected_in_graphs() const;

  // For a kernel whose results differ from run to run: what in its source can cause that, as a sentence.
  std::string why_results_vary() const;

  // Recipes that extend `base` by one idea each, most promising first. Each is known to apply. The rewrites in
  // `silent` are not asked, though another's idea may have a step of theirs.
  Proposals propose(const Recipe& base, const ModelLaunch& launch, const std::set<std::string>& silent = {},
                    Order order = Order::kKept) const;

  // Recipes with other settings than `base`, for a search that has time left and can measure them.
  Proposals vary(const Recipe& base, const ModelLaunch& launch, const std::set<std::string>& silent = {}) const;

  // These throw Refused, or InputError for a step whose arguments make no sense.
  DeviceCode device_code(const Recipe& recipe, const ModelLaunch& launch) const;
  // The variant with kProbeVariable, which has a byte for each condition in its code and sets it where that holds. The
  // source is empty if there is no condition.
  DeviceCode probe_code(const Recipe& recipe) const;
  // For a recipe whose device code reorders.
  PreciseTwin precise_twin(const Recipe& recipe) const;
  // It records the recipe and what was measured. See tunings.h.
  Patch patch(const Recipe& recipe, DiffKind kind, Helpers helpers = Helpers::kShared,
              const Measured& measured = {}) const;
  VariantsHeader variants_header(const VariantsRequest& request) const;

  // Whether the tuning is of this kernel, whether it was made from this very code, and its recipe with today's lines.
  // The last throws InputError.
  bool is_tuned_by(const Tuning& tuning) const;
  bool is_source_of(const Tuning& tuning) const;
  Recipe recipe_of(const Tuning& tuning) const;
  // Whether a variants.cuh was made from this very code.
  bool is_source_of_header(std::string_view text) const;

  // For tests and debugging: the tree after each step, as tree/inspect.h shows it. The other throws std::logic_error at
  // the first tree that is malformed. Both throw as the functions above do.
  std::string dump(const Recipe& recipe) const;
  void verify(const Recipe& recipe) const;

 private:
  explicit Kernel(std::shared_ptr<const ParsedKernel> parsed);

  std::shared_ptr<const ParsedKernel> parsed_;
  KernelInfo info_;
};

// The file's kernels and instantiations, as --entry takes them. Throws InputError.
std::vector<std::string> list_kernels(const SourceOptions& options);

}  // namespace autotune::rewriter

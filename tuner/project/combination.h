// Many kernels' winners as one change to the source.
//
// Each was confirmed alone, against the source as it was, and their diffs need not fit together: two may add one
// helper, edit one template, or move each other's lines and launch sites. So diffs are not merged. Each recipe is
// applied to the text that the ones before it left, parsed anew, and nvcc builds every unit that sees an edited file.
// The step is kept only if this kernel, and each one before it, then has the very machine code that was verified and
// timed.
#pragma once

#include <filesystem>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <mutex>
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/project/task.h"

namespace autotune::tuner {

// The message says why, as the end of a sentence.
class CannotCombine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Combination {
 public:
  Combination(Workspace& workspace, Cache cache, const Plan& plan, std::string arch);

  // Has nvcc build a unit as it is, while its winners are parsed.
  void start_original(const std::string& unit);

  // Throws CannotCombine, and then changes nothing.
  void add(const ProfiledKernel& kernel, const TunedVariant& variant);

  struct Winner {
    const ProfiledKernel* kernel;
    const TunedVariant* variant;
  };
  // Adds guarded variants with one build of each unit for them all, which saves most of the time. False if that does
  // not hold, and then it changes nothing.
  bool add_together(const std::vector<Winner>& winners);

  // The files that they only rely on are among them, as changes that change nothing.
  std::vector<rewriter::FileChange> changes() const;

  // On launches that are left alone.
  const std::vector<std::string>& notes() const { return notes_; }

  // The plain name of its second kernel, or empty.
  std::string tuned_kernel_of(const ProfiledKernel& kernel) const;

  // Whether it has other machine code than before, as another instantiation of an edited template does.
  bool alters(const ProfiledKernel& kernel) const;

 private:
  using Texts = rewriter::Texts;
  using Builds = std::map<std::string, FileBuild>;  // by unit

  // Nothing if nvcc cannot compile the unit on its own.
  using OriginalBuild = std::shared_future<std::optional<FileBuild>>;

  struct UnitState {
    BuildFlags flags;
    std::vector<std::filesystem::path> files;
    std::optional<Nvcc> nvcc;  // once it is to be patched
    OriginalBuild original;
  };

  struct Member {
    const ProfiledKernel* kernel;
    std::string tuned_kernel;
    std::string machine_code;
  };

  // Edits that have not been built yet, on top of those that have.
  struct Draft {
    Texts texts;
    std::vector<Member> members;
    std::vector<std::string> notes;
    std::vector<rewriter::KernelInfo> edited;  // the kernels of the new members
    Texts tuned_from;                          // what the task of the kernel that was parsed last has read
  };

  struct Checked {
    Draft draft;
    Builds builds;
    std::set<std::string> unchecked_units;
  };

  Draft draft() const { return {edited_, members_, notes_}; }
  Texts all_texts(Texts edited) const;
  // Takes an earlier tuning of the kernel out of the draft.
  rewriter::Kernel parse(const ProfiledKernel& kernel, Draft& draft) const;
  Draft with_edit(Draft draft, const Winner& winner, const rewriter::Kernel& parsed, rewriter::Helpers helpers) const;
  // Throws CannotCombine. Two may run at once.
  Checked checked(Draft draft);
  void adopt(Checked step);
  std::vector<std::string> units_touched_by(const Texts& texts) const;
  const OriginalBuild& original_of(UnitState& unit) const;
  std::optional<FileBuild> build(UnitState& unit, const Texts& texts) const;
  void check(const Draft& draft, const Builds& builds) const;

  Workspace& workspace_;
  Cache cache_;
  const Plan& plan_;
  std::string arch_;
  std::map<std::string, UnitState> units_;
  mutable std::mutex starting_;  // of a unit's original
  Texts originals_;              // of every unit's files

  Texts edited_;
  Builds builds_;
  std::set<std::string> unchecked_units_;  // that are edited, and cannot be built
  std::vector<Member> members_;
  std::vector<std::string> notes_;
};

}  // namespace autotune::tuner

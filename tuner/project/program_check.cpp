#include "tuner/project/program_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/toolkit.h"
#include "tuner/launch/outcome.h"
#include "tuner/rebuild/is_within.h"
#include "tuner/rebuild/recorded_build.h"
#include "tuner/search/ranking.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using Changes = std::vector<rewriter::FileChange>;
using Results = ProgramComparison::Results;

// No kernel is to blame. The message says why, as the end of a sentence.
class CannotCompare : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Checker {
 public:
  Checker(const ProgramCheck& check, Summary& summary)
      : check_(check), summary_(summary), runs_(summary.plan->needs_gpu && !check.options.program.empty()) {}

  Changes check() && {
    Trial trial = combine(summary_);
    try {
      while (!trial.changes.empty() && !holds(trial)) trial = combine(summary_);
    } catch (const CannotCompare& cause) {
      trial.summary.notes.push_back(fmt::format("The patched program was not measured, because {}.", cause.what()));
    }
    summary_ = std::move(trial.summary);
    return std::move(trial.changes);
  }

 private:
  struct Trial {
    Summary summary;
    Changes changes;
    Outcome outcome;
  };

  Trial combine(Summary summary) const {
    Changes changes = combine_winners(check_.workspace, check_.cache, summary);
    return {std::move(summary), std::move(changes)};
  }

  static std::vector<std::size_t> rows_in(const Trial& trial) {
    std::vector<std::size_t> rows;
    for (std::size_t index = 0; index < trial.summary.kernels.size(); ++index)
      if (trial.summary.kernels[index].variant) rows.push_back(index);
    return rows;
  }

  // If not, it has left at least one more kernel out.
  bool holds(Trial& trial) {
    check_.say(runs_ ? "Building the patched program in the copy, and comparing it with the original"
                     : "Building the patched program in the copy");
    if (const std::string fault = fault_in(trial); !fault.empty()) {
      blame(rows_in(trial), fault);
      return false;
    }
    if (!runs_) {
      trial.summary.notes.emplace_back("The patched project builds with your command.");
      return true;
    }
    if (std::ranges::count_if(rows_in(trial), [&](std::size_t row) { return !keeps_gain(trial, row); }) > 0)
      return false;
    trial.summary.comparison = {original_->total(), trial.outcome.total(), results_of(trial.outcome)};
    return true;
  }

  Outcome run(const Changes& changes, int least_runs, std::optional<Seconds> limit) const {
    constexpr int kMostRuns = 3;
    check_.copy.build(changes);
    if (!runs_) return {};
    Outcome outcome = observe(check_.workspace, check_.copy.moved({check_.options.program, limit}),
                              runtime::Toolkit::find().library("cupti"), least_runs, kMostRuns);
    if (outcome.end.cause == ProgramEnd::kCtrlC) throw CannotCompare("it " + outcome.end.describe());
    return outcome;
  }

  void run_originals() try {
    original_ = run({}, 2, check_.options.watch);
    if (original_->end.cause != ProgramEnd::kByItself) throw CannotCompare("the original " + original_->end.describe());
    if (original_->microseconds.empty()) throw CannotCompare("the original ran no kernel this time");
    if (!check_.copy.has_used_build()) throw CannotCompare(kUnusedBuild);
    const Changes settings = settings_of(*summary_.plan);
    untuned_ = settings.empty() ? *original_ : run(settings, 1, original_->patience());
  } catch (const CannotBuild& cause) {
    throw CannotCompare(fmt::format("the copy could not be built again: {}", cause.what()));
  }

  Results results_of(const Outcome& patched) const {
    if (!original_->repeats_itself) return Results::kUnrepeatable;
    if (patched.copies != original_->copies || !patched.repeats_itself) return Results::kRounded;
    return patched.copies.bytes == 0 ? Results::kUnseen : Results::kSame;
  }

  // Empty if there is none.
  std::string fault_in(Trial& trial) try {
    const fs::path generated = fs::weakly_canonical(fs::absolute(check_.options.out / kProjectBuild));
    for (const rewriter::FileChange& change : trial.changes) {
      if (change.before == change.after || check_.copy.files().entries.contains(change.path)) continue;
      if (is_within(change.path, generated)) return "it edits a file that the build generates";
      throw CannotCompare(fmt::format("the diff edits {}, which is outside the project", change.path.string()));
    }
    if (runs_ && !original_) run_originals();
    trial.outcome = run(trial.changes, 1, runs_ ? std::optional(original_->patience()) : std::nullopt);
    if (!runs_) return "";
    if (const std::string end = original_->other_end(trial.outcome); !end.empty()) return "with it the program " + end;
    const auto keeps_bits = [&](std::size_t row) { return trial.summary.kernels[row].variant->keeps_bits; };
    if (results_of(trial.outcome) != Results::kRounded || !std::ranges::all_of(rows_in(trial), keeps_bits)) return "";
    return "with it the program copies other results back, as it may if the original has a race";
  } catch (const CannotBuild& cause) {
    return fmt::format("with it {}", cause.what());
  }

  // Each is tried alone. If they fail only together, the smallest goes.
  void blame(const std::vector<std::size_t>& rows, const std::string& fault) {
    if (rows.empty()) throw CannotCompare("the other constants fail now: " + fault);
    bool has_found = false;
    for (const std::size_t suspect : rows.size() > 1 ? rows : std::vector<std::size_t>()) {
      Summary alone = summary_;
      for (const std::size_t row : rows)
        if (row != suspect) alone.kernels[row].left_out = fault;
      Trial trial = combine(alone);
      summary_.kernels[suspect].left_out = fault_in(trial);
      has_found |= !summary_.kernels[suspect].left_out.empty();
    }
    if (!has_found) summary_.kernels[rows.back()].left_out = fault;
  }

  bool keeps_gain(Trial& trial, std::size_t index) {
    KernelSummary& row = trial.summary.kernels[index];
    const double before = untuned_.time_of(row.kernel->signature, row.tuned_kernel);
    const double after = trial.outcome.time_of(row.kernel->signature, row.tuned_kernel);
    const double gain = after > 0 ? before / after : 1;
    row.gain_in_program = gain;
    if (gain >= check_.options.least_gain.value_or(floor_for(row.variant->diff_lines, row.variant->is_guarded)))
      return true;
    summary_.kernels[index].left_out = fmt::format(
        "its {:.2f}x on one launch is only {:.2f}x in the program, where other launches count and data may "
        "be in the L2 cache",
        row.variant->measured.gain.value_or(1), gain);
    summary_.kernels[index].gain_in_program = gain;
    return false;
  }

  const ProgramCheck& check_;
  Summary& summary_;  // without a diff, and with the kernels that have been left out
  bool runs_;
  std::optional<Outcome> original_;
  Outcome untuned_;  // the same, but for the constants that the diff sets
};

}  // namespace

Changes combine_and_check(const ProgramCheck& check, Summary& summary) { return Checker(check, summary).check(); }

}  // namespace autotune::tuner

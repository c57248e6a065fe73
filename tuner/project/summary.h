// What a whole project gains, for the terminal and for project.json.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "tuner/measure/diff.h"
#include "tuner/project/task.h"

namespace autotune::tuner {

struct KernelSummary {
  const ProfiledKernel* kernel = nullptr;
  std::size_t task = 0;  // 0 if it has none
  TaskResult result;
  std::optional<std::string> edited;    // a file of its unit that has changed since the plan
  std::optional<TunedVariant> variant;  // that is in the diff
  std::string left_out;                 // why the task's winner is not
  std::string tuned_kernel;             // the plain name of the variant's second kernel
  std::optional<double> gain_in_program;

  // As project.json spells it.
  std::string status() const;
  std::string reason() const;

  bool needs_another_attempt() const;
};

// The original program and the patched one, each built by the user's command and run.
struct ProgramComparison {
  // Of what they copy back.
  enum class Results { kSame, kRounded, kUnrepeatable, kUnseen };

  double before = 0;  // microseconds in kernels
  double after = 0;
  Results results = Results::kSame;
};

struct Summary {
  const Plan* plan = nullptr;
  std::vector<KernelSummary> kernels;
  Diff diff;
  std::vector<std::string> notes;
  std::optional<ProgramComparison> comparison;

  // Each task has said its last word, on the source as it is.
  bool is_complete() const;
  std::size_t kernels_in_diff() const;

  // If each kernel's time shrinks by the speed-up of the launch that it was tuned on. Nothing without times.
  std::optional<double> projected_microseconds() const;
  std::optional<double> projected_speedup() const;

  // As it was measured, or else the projection.
  std::optional<double> speedup() const;

  std::string verdict() const;

  // Its name in the output folder.
  const char* diff_file() const;
};

// report.html, which links to the kernels' pages from `out`.
std::string page_of(const Summary& summary, const std::filesystem::path& out);

// The diffs, the page and project.json. Paths in that start at `out`.
void write_summary(const Summary& summary, const std::filesystem::path& out, const std::filesystem::path& drafts);

void print_summary(std::ostream& out, const Summary& summary);

// Such as "2.31x faster: pad(tile,1)".
std::string describe(const TaskResult& result);

}  // namespace autotune::tuner

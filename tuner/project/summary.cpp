#include "tuner/project/summary.h"

#include <algorithm>

#include "tuner/report/output_files.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using State = TaskResult::State;

constexpr int kFormat = 1;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const KernelSummary& row, const Profile& profile, const fs::path& out) {
  const ProfiledKernel& kernel = *row.kernel;
  const auto if_timed = [&](const Json& value) { return profile.gpu ? value : Json(); };
  return {{"name", kernel.name},
          {"signature", kernel.signature},
          {"file", unless_empty(kernel.unit)},
          {"launches", if_timed(kernel.launches)},
          {"microseconds", if_timed(kernel.microseconds)},
          {"share", if_timed(profile.percent_of(kernel) / 100)},
          {"status", row.status()},
          {"reason", unless_empty(row.reason())},
          {"recipe", row.variant ? Json(row.variant->recipe) : Json()},
          {"diff", row.variant ? Json(row.variant->is_guarded ? "guarded" : "in-place") : Json()},
          {"speedup", row.variant ? or_null(row.variant->measured.gain) : Json()},
          {"speedup_in_program", or_null(row.gain_in_program)},
          {"task", row.task > 0 ? Json(row.task) : Json()},
          {"folder", row.result.folder.empty() ? Json() : Json(row.result.folder.lexically_relative(out).string())}};
}

// As project.json spells it, and as the end of a sentence.
std::pair<const char*, const char*> words_for(ProgramComparison::Results results) {
  using enum ProgramComparison::Results;
  switch (results) {
    case kSame: return {"same", "copies the same results back, bit for bit"};
    case kRounded: return {"rounded", "copies back results with other bits, as a kernel's sums round otherwise"};
    case kUnrepeatable:
      return {"unrepeatable", "cannot be compared by its results, which differ between runs of the original"};
    case kUnseen: return {"unseen", "copies nothing back to compare"};
  }
  return {};
}

Json json_of(const ProgramComparison& comparison) {
  return {{"original_microseconds", comparison.before},
          {"microseconds", comparison.after},
          {"speedup", comparison.before / comparison.after},
          {"results", words_for(comparison.results).first}};
}

}  // namespace

std::string KernelSummary::status() const {
  if (task == 0) return kernel->passed_over;
  if (edited) return "stale";
  switch (result.state) {
    case State::kMissing: return "missing";
    case State::kFailed: return "failed";
    case State::kRefused: return "refused";
    case State::kFinished: break;
  }
  if (variant) return variant->measured.gain ? "faster" : "unmeasured";
  return result.variants.empty() ? "unchanged" : "left-out";
}

std::string KernelSummary::reason() const {
  if (task == 0) return kernel->reason;
  if (edited) return *edited + " has been edited since the run began";
  if (result.state == State::kMissing) return fmt::format("task {} has not finished", task);
  if (left_out.empty()) return result.reason;
  return fmt::format("{} is left out, because {}", result.variants.front().recipe, left_out);
}

bool KernelSummary::needs_another_attempt() const {
  return task > 0 && !edited && (result.state == State::kMissing || result.state == State::kFailed);
}

bool Summary::is_complete() const {
  return std::ranges::none_of(kernels,
                              [](const KernelSummary& row) { return row.edited || row.needs_another_attempt(); });
}

std::size_t Summary::kernels_in_diff() const {
  return std::ranges::count_if(kernels, [](const KernelSummary& row) { return row.variant.has_value(); });
}

std::optional<double> Summary::projected_microseconds() const {
  if (!plan->needs_gpu || plan->profile.microseconds() <= 0) return std::nullopt;
  double total = 0;
  for (const KernelSummary& row : kernels)
    total += row.kernel->microseconds / (row.variant ? row.variant->measured.gain.value_or(1) : 1);
  return total;
}

std::optional<double> Summary::projected_speedup() const {
  const std::optional<double> after = projected_microseconds();
  return after ? std::optional(plan->profile.microseconds() / *after) : std::nullopt;
}

std::optional<double> Summary::speedup() const {
  return comparison ? comparison->before / comparison->after : projected_speedup();
}

std::string Summary::verdict() const {
  const std::size_t count = kernels_in_diff();
  if (comparison) {
    return fmt::format(
        "The patched program is {:.2f}x faster on the GPU: its kernels took {:.3f} ms in place of {:.3f} ms, when both "
        "were built and run. It ends as the original does, and {}.",
        *speedup(), comparison->after / 1000, comparison->before / 1000, words_for(comparison->results).second);
  }
  if (count == 0 && !diff.text.empty()) return "The diff sets your constants, and rewrites no kernel.";
  if (count == 0) {
    for (const KernelSummary& row : kernels)
      if (!row.edited && (row.result.has_other_gain || !row.left_out.empty()))
        return fmt::format("There is no diff, but there is a gain in {}: {}. See {}.", row.kernel->name, row.reason(),
                           (row.result.folder / kPage).string());
    return "No change.";
  }
  const std::string counted = fmt::format("{} kernel{}", count, count == 1 ? "" : "s");
  const std::optional<double> after = projected_microseconds();
  if (!after)
    return fmt::format("The diff rewrites {} as the static model suggests. Nothing was run or timed.", counted);
  return fmt::format(
      "The diff speeds up {}. Projected GPU time: {:.3f} ms in place of {:.3f} ms, or {:.2f}x faster. That is a "
      "projection from each kernel's speed-up on one launch: the patched program was not run.",
      counted, *after / 1000, plan->profile.microseconds() / 1000, *projected_speedup());
}

const char* Summary::diff_file() const { return plan->needs_gpu ? kBestDiff : kUnmeasuredDiff; }

void write_summary(const Summary& summary, const fs::path& out, const fs::path& drafts) {
  const Profile& profile = summary.plan->profile;
  Json kernels = Json::array();
  for (const KernelSummary& row : summary.kernels) kernels.push_back(json_of(row, profile, out));
  const bool has_diff = !summary.diff.text.empty();
  const Json record{{"format", kFormat},
                    {"outcome", !summary.plan->needs_gpu ? "unmeasured"
                                : has_diff               ? "faster"
                                                         : "unchanged"},
                    {"complete", summary.is_complete()},
                    {"gpu", or_null(profile.gpu)},
                    {"microseconds", profile.gpu ? Json(profile.microseconds()) : Json()},
                    {"projected_microseconds", or_null(summary.projected_microseconds())},
                    {"projected_speedup", or_null(summary.projected_speedup())},
                    {"measured", summary.comparison ? json_of(*summary.comparison) : Json()},
                    {"diff_base", unless_empty(summary.diff.base)},
                    {"kernels", kernels},
                    {"notes", summary.notes}};
  write_file(drafts / kBestDiff, "");
  write_file(drafts / summary.diff_file(), summary.diff.text);
  write_file(drafts / kPage, page_of(summary, out));
  write_json(drafts / kProjectReport, record);
}

}  // namespace autotune::tuner

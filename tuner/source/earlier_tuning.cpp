#include "tuner/source/earlier_tuning.h"

#include <fmt/format.h>

#include <algorithm>

namespace autotune::tuner {

using rewriter::FileChange;
using rewriter::Texts;
using rewriter::Tuning;

std::vector<Tuning> tunings_of(const rewriter::Kernel& kernel, const Texts& texts) {
  std::vector<Tuning> tunings = rewriter::find_tunings(texts);
  for (const Tuning& tuning : tunings) {
    if (!tuning.is_copy(kernel.info().base_name)) continue;
    throw rewriter::InputError(fmt::format("{} is the tuned copy of {}. Tune that one, which replaces the copy",
                                           kernel.info().name, tuning.entry));
  }
  std::erase_if(tunings, [&](const Tuning& tuning) { return !kernel.is_tuned_by(tuning); });
  return tunings;
}

Texts without_tunings_of(const rewriter::Kernel& kernel, Texts texts, rewriter::HandEdits edits) {
  const std::vector<Tuning> tunings = tunings_of(kernel, texts);
  if (tunings.empty()) return texts;
  try {
    return rewriter::without_tunings(texts, tunings, edits);
  } catch (const rewriter::EditedByHand&) {
    // Beside an original under #else, the tuned body would stay in use.
    const Tuning& only = tunings.front();
    if (tunings.size() > 1 || !only.launcher.empty() || only.code_digest.empty()) throw;
    return rewriter::without_record(std::move(texts), only);
  }
}

std::vector<FileChange> changes_between(const Texts& before, const Texts& after) {
  std::vector<FileChange> changes;
  for (const auto& [path, text] : after)
    if (text != before.at(path)) changes.push_back({path, before.at(path), text});
  return changes;
}

std::vector<FileChange> chained(const std::vector<FileChange>& first, std::vector<FileChange> second) {
  for (const FileChange& change : first) {
    const auto later = std::ranges::find(second, change.path, &FileChange::path);
    if (later == second.end()) {
      second.push_back(change);
    } else {
      later->before = change.before;
    }
  }
  return second;
}

}  // namespace autotune::tuner

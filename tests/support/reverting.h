#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"

namespace autotune::testing {

// Empty if the patch records its recipe, and taking it out gives each file back byte for byte.
inline std::string fault_in_reverting(const rewriter::Kernel& kernel, const rewriter::Recipe& recipe,
                                      const rewriter::Patch& patch) try {
  if (patch.files.empty()) return {};
  rewriter::Texts before;
  rewriter::Texts after;
  for (const rewriter::FileChange& change : patch.files) {
    before[change.path] = change.before;
    after[change.path] = change.after;
  }
  const std::vector<rewriter::Tuning> earlier = rewriter::find_tunings(before);
  std::vector<rewriter::Tuning> tunings = rewriter::find_tunings(after);
  if (tunings.size() != earlier.size() + 1) return "it has no record of its own:\n" + patch.files.front().after;
  if (earlier.empty() && kernel.recipe_of(tunings.front()) != recipe) return "it records " + tunings.front().recipe;
  if (!earlier.empty()) before = rewriter::without_tunings(before, earlier);
  for (const auto& [path, text] : rewriter::without_tunings(after, tunings))
    if (text != before.at(path)) return "taking it out of\n" + after.at(path) + "\ngives\n" + text;
  return {};
} catch (const rewriter::InputError& error) {
  return error.what() + ('\n' + patch.files.front().after);
}

}  // namespace autotune::testing

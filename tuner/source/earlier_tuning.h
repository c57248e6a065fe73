// A kernel that has been tuned before is tuned from its original, and the new diff takes the old one out.
#pragma once

#include <vector>

#include "rewriter/rewriter.h"

namespace autotune::tuner {

// Throws rewriter::InputError if the kernel is itself a tuned copy.
std::vector<rewriter::Tuning> tunings_of(const rewriter::Kernel& kernel, const rewriter::Texts& texts);

// An edit in place on which the user has built since is theirs now, and only loses its record. Throws
// rewriter::InputError.
rewriter::Texts without_tunings_of(const rewriter::Kernel& kernel, rewriter::Texts texts, rewriter::HandEdits edits);

std::vector<rewriter::FileChange> changes_between(const rewriter::Texts& before, const rewriter::Texts& after);

// One change to each file, for both lists in turn.
std::vector<rewriter::FileChange> chained(const std::vector<rewriter::FileChange>& first,
                                          std::vector<rewriter::FileChange> second);

}  // namespace autotune::tuner

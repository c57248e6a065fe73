#pragma once

#include <vector>

#include "rewriter/rewriter.h"

namespace autotune::tuner {

// A step can name a loop or an array by its line, as in `unroll(k@12,8)`. This gives the same steps for the files' text
// `after`. A line does not say which file it is in, so of those that fit, the first in `files` is taken.
rewriter::Recipe moved_recipe(rewriter::Recipe recipe, const std::vector<rewriter::FileChange>& files);

}  // namespace autotune::tuner

// Taking a diff out has two parts. Rules find most of it, so they hold wherever the user has edited or added code. The
// record's own list of edits does the rest.
#pragma once

#include <string>

#include "rewriter/tunings.h"

namespace autotune::rewriter {

// The first part. Calls of the host function go to `successor` if one is named, and else become launches.
Texts without_marked_parts(Texts texts, const Tuning& tuning, const std::string& successor = {});

// The text of a kernel that was edited in place, and where another text has it. Empty for a guarded diff.
std::string edited_kernel(const Texts& texts, const Tuning& tuning);
std::string_view part_of(std::string_view text, const std::string& kernel);

// Of a guarded diff's code, or of the kernel that follows the record of an edit in place.
std::string code_digest(const Texts& texts, const Tuning& tuning);

}  // namespace autotune::rewriter

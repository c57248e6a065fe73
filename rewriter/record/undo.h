// Edits that no rule takes back, as a record holds them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/tunings.h"

namespace autotune::rewriter {

// What turns `edited` into `original`. They name no file. Those in `own`, a part of `edited`, need no word outside it.
std::vector<Undo> undo_between(std::string_view edited, std::string_view original, std::string_view own);

// Where in the text each one's words are, as offsets. Nothing for those that it lacks, or has more than once. A place
// in `own`, a part of the text, rules the others out.
using UndoPlace = std::optional<std::pair<std::size_t, std::size_t>>;
std::vector<UndoPlace> places_of(const std::vector<Undo>& undo, std::string_view text, std::string_view own);

}  // namespace autotune::rewriter

// Changes to the user's files, as values.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "rewriter/tree/source.h"

namespace autotune::rewriter {

struct Edit {
  Span span;
  std::string text;

  auto operator<=>(const Edit&) const = default;
};

// The span's text with the edits that lie in it. Equal edits count once. Refuses edits that overlap.
std::string apply_edits(const Span& span, const std::vector<Edit>& edits);

}  // namespace autotune::rewriter

// The declarations and explicit instantiations of a kernel, as text that a host function's own are written from.
#pragma once

#include <optional>
#include <vector>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {

// Every declaration of `written` before the location, but for its definition. Nothing if one cannot be copied.
std::optional<std::vector<Redeclaration>> declarations_before(const Unit& unit, const clang::FunctionDecl& written,
                                                              clang::SourceLocation location);

// `name` is in an explicit instantiation, which may be in a macro or in a skipped branch. Nothing if it cannot be
// copied.
std::optional<Redeclaration> instantiation_at(const Unit& unit, const Span& name);

}  // namespace autotune::rewriter

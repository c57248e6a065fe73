// Which loops are worth staging, and with which other steps.
#pragma once

#include <string>

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

void propose_stages(Survey& survey);

// The variant's body as stage sees it: with the functions that load written out, and one counter to a loop.
NodePtr stageable_body(Variant& variant);

// As a step names the loop. Empty for one that it cannot take.
std::string stage_name(const Loop& loop);

}  // namespace autotune::rewriter

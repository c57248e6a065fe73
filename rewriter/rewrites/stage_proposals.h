// Which loops are worth staging, and with which other steps.
#pragma once

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

void propose_stages(Survey& survey);

}  // namespace autotune::rewriter

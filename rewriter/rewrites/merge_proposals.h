// Which merges are worth a try.
#pragma once

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

void propose_merges(Survey& survey);

// Only those of blocks that read the same data, with the layouts that suit their shared arrays.
void propose_register_tiles(Survey& survey);

}  // namespace autotune::rewriter

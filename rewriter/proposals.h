// Asks every rewrite how a recipe could go on.
#pragma once

#include "rewriter/rewriter.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Under a Deadline it gives the proposals that were complete in time.
Proposals collect_proposals(const ParsedKernel& kernel, const Recipe& base, const ModelLaunch& launch,
                            const std::set<std::string>& silent);

double modelled_cost(const Variant& variant, const ModelLaunch& launch);

}  // namespace autotune::rewriter

// Asks every rewrite how a recipe could go on.
#pragma once

#include "rewriter/rewriter.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/strategy/survey.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Under a Deadline it gives the proposals that were complete in time.
Proposals collect_proposals(const ParsedKernel& kernel, const Recipe& base, const ModelLaunch& launch,
                            const std::set<std::string>& silent);

// The same for the ideas in variations.cpp.
Proposals collect_variations(const ParsedKernel& kernel, const Recipe& base, const ModelLaunch& launch,
                             const std::set<std::string>& silent);

// What one function proposes for the original.
Proposals run_proposer(const ParsedKernel& kernel, const ModelLaunch& launch, const Rewrite& rewrite,
                       void (*propose)(Survey&));

double modelled_cost(const Variant& variant, const ModelLaunch& launch);

}  // namespace autotune::rewriter

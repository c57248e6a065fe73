// Naming loops, and replacing them. A loop may have a pragma that must go with it.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "rewriter/analysis/loops/counted_loop.h"

namespace autotune::rewriter {

// `change` gets each loop as it was, as it is with its inner loops changed, and the words of its pragma. It gives the
// statement that takes the place of loop and pragma, or null to keep them.
NodePtr transform_loops(
    const NodePtr& tree,
    const std::function<NodePtr(const NodePtr& was, const NodePtr& now, const std::string& pragma)>& change);

// The same for these loops, which lose their pragmas. Refuses if one lies inside another, or inside a macro.
NodePtr with_loops_replaced(const NodePtr& tree, std::set<NodePtr> loops,
                            const std::function<NodePtr(const NodePtr& loop)>& change);

// As steps name a loop: `j@12`, by the variable that it advances and its line.
std::string name_of_loop(const NodePtr& loop);
// For steps that take only counted loops. The other gives the first such variable in the condition, this the counter.
std::string name_of_loop(const Node& loop, const CountedLoop& counted);

// The nodes of the paths that run only where a check fails.
std::set<const Node*> fallback_nodes(const NodePtr& tree);

inline constexpr const char* kUnroll = "#pragma unroll";

// The loop itself if the words are empty.
NodePtr with_pragma(const std::string& pragma, const NodePtr& loop);

}  // namespace autotune::rewriter

#include "rewriter/emit/diff/probe.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/emit/diff/patch.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

bool is_fallback(const NodePtr& statement) {
  const Nodes inside = statement->is(Kind::kBlock) || statement->is(Kind::kPragma) ? statement->children : Nodes{};
  return statement->role == Role::kFallback || (inside.size() == 1 && is_fallback(inside[0]));
}

// Each check gets a byte, which its tuned side sets.
NodePtr with_flags(const NodePtr& node, int& flags) {
  if (!node->is_statement() || node->role == Role::kFallback) return node;
  Nodes parts;
  for (const NodePtr& part : node->children) parts.push_back(with_flags(part, flags));
  if (node->role == Role::kGuard || (node->is(Kind::kIf) && is_fallback((*node)[2]))) {
    NodePtr& tuned = parts[node->is(Kind::kIf) ? 1 : 3];
    const std::string set = fmt::format("{}[{}] = 1;", kProbeVariable, flags++);
    tuned = build::block({build::make({.kind = Kind::kText, .text = set}), tuned});
  }
  return with_children(node, parts);
}

}  // namespace

std::string print_probe(Variant variant) {
  int flags = 0;
  variant.body = with_flags(variant.body, flags);
  if (flags == 0) return "";
  return fmt::format("extern \"C\" {{ __device__ char {}[{}]; }}\n{}", kProbeVariable, flags, print_slice(variant));
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/extent.h"

namespace autotune::rewriter {

bool is_extent_hidden(const NodePtr& body, const Variable& array, const NodePtr& extent) {
  bool is_later = false;
  const auto hides = [&](const Node& local) {
    is_later |= local.variable.get() == &array;
    const auto is_rival = [&](const Node& name) { return name.text == local.text && name.variable != local.variable; };
    return is_later && local.is(Kind::kDeclarator) && find_node(extent, is_rival);
  };
  return find_node(body, hides) != nullptr;
}

}  // namespace autotune::rewriter

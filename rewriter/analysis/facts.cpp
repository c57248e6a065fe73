#include "rewriter/analysis/facts.h"

#include <memory>

namespace autotune::rewriter {

const Analysis& facts_of(const Variant& variant) { return facts_of(variant, variant.body); }

const Analysis& facts_of(const Variant& variant, const NodePtr& body) {
  std::shared_ptr<const Analysis>& known = variant.facts[body];
  if (!known) known = std::make_shared<Analysis>(analyse(*variant.kernel->function, body, variant.apart_pointers));
  return *known;
}

}  // namespace autotune::rewriter

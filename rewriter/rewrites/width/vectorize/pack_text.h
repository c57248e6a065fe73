// The code for packs: their declarations, and their wide loads and stores.
#pragma once

#include <map>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class Pack {
 public:
  // `address` is that of the first element, and `access` is one to any of them.
  Pack(Variant& variant, const Access& access, int lanes, NodePtr address);

  NodePtr declaration() const;
  NodePtr load() const;
  NodePtr store() const;
  NodePtr element(const NodePtr& lane) const;

 private:
  TypePtr carrier_;
  VariablePtr array_;
  NodePtr address_;
};

}  // namespace autotune::rewriter

// The code for packs: their declarations, their wide loads and stores, and the check that two ranges are apart.
#pragma once

#include <map>

#include "rewriter/analysis/accesses.h"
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

// The tree with elements of packs in place of the objects in memory.
NodePtr with_elements(const NodePtr& tree, const std::map<const Node*, NodePtr>& elements);

// Pointers to the first and the last element.
struct AddressRange {
  NodePtr first;
  NodePtr last;
};

NodePtr are_apart(Variant& variant, const AddressRange& one, const AddressRange& other);

}  // namespace autotune::rewriter

// Where a kernel reads a __constant__ table, and which of those reads may go to a copy of it.
#pragma once

#include <map>
#include <set>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// A use of a table's name: to read a part of it, or to take an address in it.
struct TableMentions {
  std::set<const Node*> objects;    // that are read where they are named
  std::set<const Node*> addresses;  // the kAddress nodes

  // From each reference parameter, or `this`, to the objects that are read through it.
  std::multimap<const Variable*, const Node*> lent;
};

TableMentions mentions_of(const NodePtr& body, const Variable& table);

// The objects, and the addresses, whose table is to be the copy. Pointers may be compared, so all move or none. Refuses
// if nothing can move.
TableMentions mentions_to_move(const Variant& variant, const Variable& table);

// Whether the node names the table in a macro's body.
bool is_in_macro(const Node& node, const Variable& table);

// Whether lanes may read the table at different addresses through a pointer.
bool diverges_through_pointer(const Access& access, const Variable& table, const TableMentions& mentions);

}  // namespace autotune::rewriter

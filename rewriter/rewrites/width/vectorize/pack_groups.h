// Sorts the accesses of one pass through a loop's body by their address, and says which of them may move out of it.
#pragma once

#include <string>
#include <vector>

#include "rewriter/analysis/memory/accesses.h"

namespace autotune::rewriter {

struct AccessGroup {
  std::vector<const Access*> accesses;
  NodePtr address;           // as it can be computed before the body, or null
  std::string obstacle;      // why a pack cannot stand for the accesses; it ends "the access to 'x' ..."
  bool is_repeated = false;  // by an inner loop, so that the order of `accesses` says nothing
  bool is_packed = false;

  const Access& first() const { return *accesses.front(); }
  bool reads() const;
  // The last access that writes, or null.
  const Access* last_write() const;
};

// A direct access to global memory, of a type that is narrow enough to pack and can be copied as bytes.
bool is_packable(const Access& access);

// `loop` is the number of the body's loop in the analysis. Local memory is left out.
std::vector<AccessGroup> group_accesses(const Analysis& analysis, int loop, const NodePtr& body);

}  // namespace autotune::rewriter

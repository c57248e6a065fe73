// One operand's tile in shared memory: an element for each iteration, and for each thread that the address varies with.
#pragma once

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/analysis/steady.h"
#include "rewriter/rewrites/reuse/stage/activity.h"
#include "rewriter/tree/variant.h"

#include <optional>

namespace autotune::rewriter {

struct TileSetting {
  Variant& variant;
  const SteadyVariables& steady;
  const Activity& activity;
  Variables uniform;  // that the loop changes alike in all threads
  NodePtr depth;      // a constant
  VariablePtr ahead;  // the iteration within the tile
  VariablePtr steps;  // how many of them the loop has left
  VariablePtr part;   // counts the elements that one thread moves
  VariablePtr owner;  // the thread that such an element is for,
  VariablePtr step;   // and its iteration within the tile
};

// All threads of the block run these statements. Every operand is fetched before any is put into its tile, so that all
// the loads are in flight together.
struct Tile {
  NodePtr declaration;
  NodePtr fetch;  // from global memory to registers
  NodePtr fill;
  NodePtr flush;  // back to global memory

  NodePtr element;  // that this thread uses in iteration `ahead`
};

// Whether the threads can tell under these masks which of the access's elements the block reads.
bool can_load_for_others(const Access& access, const Dim3& block, const std::vector<Activity::Term>& terms);

// `object` is the access's, as it can be evaluated at the start of a tile. Nothing if no thread can load it for
// another.
std::optional<Tile> make_tile(const TileSetting& setting, const Access& access, const Atom* counter,
                              const NodePtr& object);

}  // namespace autotune::rewriter

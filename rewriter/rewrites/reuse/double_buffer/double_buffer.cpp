// double-buffer(t@12)
//
//   __shared__ float tile[16][16];          __shared__ float tile[2][16][16];
//   for (int t = 0; t < n; ++t) {           for (int t = 0; t < n; ++t) {
//     tile[y][x] = in[...];                   buffer ^= 1;
//     __syncthreads();                 ->     tile[buffer][y][x] = in[...];
//     sum += tile[...] ...;                   __syncthreads();
//     __syncthreads();                        sum += tile[buffer][...] ...;
//   }                                       }
//
// A fast warp fills the next tile while slow ones still read this one. The loop must have two barriers, and between
// them must only read its tiles or only fill them. Then the barrier that goes orders no other access. No value may stay
// in a tile from one iteration to the next, so each iteration must store the same elements.
#include "rewriter/rewrites/reuse/double_buffer/double_buffer.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/shared_copies.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/reuse/double_buffer/steady_stores.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// A loop's body, cut at its two barriers.
struct Phases {
  NodePtr before;
  NodePtr first_barrier;
  NodePtr between;
  NodePtr second_barrier;
  NodePtr after;
};

std::optional<Phases> phases_of(const Node& loop) {
  if (!loop.is(Kind::kFor)) return std::nullopt;
  std::vector<Nodes> parts(1);
  Nodes barriers;
  for (const NodePtr& statement : build::flat_statements(loop.body())) {
    if (is_barrier(*statement)) {
      barriers.push_back(statement);
      parts.emplace_back();
    } else {
      parts.back().push_back(statement);
    }
  }
  if (barriers.size() != 2) return std::nullopt;
  return Phases{build::sequence(parts[0]), barriers[0], build::sequence(parts[1]), barriers[1],
                build::sequence(parts[2])};
}

// The shared variables that the tree mentions.
Variables tiles_in(const NodePtr& tree) {
  Variables tiles;
  visit_with_callees(tree, [&](const Node& node) {
    if (node.is(Kind::kVariable) && node.variable->storage == Storage::kShared) tiles.insert(node.variable.get());
  });
  return tiles;
}

// The nodes that load from the tiles, and those that may change them. Refuses unless they are all in the loop.
struct TileAccesses {
  std::set<const Node*> loads;
  std::set<const Node*> stores;
};

TileAccesses accesses_to(const Variables& tiles, const NodePtr& body, const NodePtr& loop) {
  TileAccesses accesses;
  for (const Variable* tile : tiles) {
    if (mention_in_callees(body, *tile))
      refuse(tile->line, fmt::format("a function uses '{}' by its name", tile->name));
    if (tile->type->bytes == 0 || !tile->type->is_array())
      refuse(tile->line, fmt::format("'{}' is not an array of a fixed size", tile->name));
    const std::vector<ElementUse> uses = element_uses(loop->body(), *tile, WideUses::kAllowed);
    if (uses.size() != element_uses(body, *tile, WideUses::kAllowed).size())
      refuse(tile->line, fmt::format("'{}' is also used outside the loop's body", tile->name));
  }
  visit(loop, [&](const NodePtr& node) {
    if (node->is_access() && tiles.contains(array_accessed((*node)[0])))
      (node->is_write() ? accesses.stores : accesses.loads).insert(node.get());
  });
  return accesses;
}

NodePtr find_any(const NodePtr& tree, const std::set<const Node*>& nodes) {
  return find_node(tree, [&](const Node& node) { return nodes.contains(&node); });
}

void refuse_other_memory(const NodePtr& between, const Variables& tiles) {
  const NodePtr other = find_node(between, [&](const Node& node) {
    if (node.traits != 0) return true;
    if (node.callee) return effects_of(node.callee->body).touches_memory() || effects_of(node.callee->body).traits != 0;
    if (!node.is_access()) return false;
    const Variable* array = array_accessed(node[0]);
    return !array ||
           !(tiles.contains(array) || array->storage == Storage::kPrivate || array->storage == Storage::kConstant);
  });
  if (other) refuse(other->line, "the barriers may also order this");
}

// The loop without the barrier that follows the reads of its tiles.
NodePtr with_one_barrier(const Variant& variant, const NodePtr& loop, const Phases& phases, const Variables& tiles,
                         const TileAccesses& accesses, const NodePtr& turn) {
  const bool fills_first = find_any(phases.before, accesses.stores) != nullptr;
  const NodePtr& fill = fills_first ? phases.before : phases.between;
  const NodePtr& use = fills_first ? phases.between : phases.after;
  const NodePtr& rest = fills_first ? phases.after : phases.before;
  for (const NodePtr& stray : {find_any(fill, accesses.loads), find_any(use, accesses.stores),
                               find_any(rest, accesses.loads), find_any(rest, accesses.stores)})
    if (stray) refuse(stray->line, "the loop does not first fill its tiles, and after a barrier only read them");
  refuse_other_memory(phases.between, tiles);
  if (const NodePtr other =
          find_trait(build::sequence({phases.before, phases.after}), kBarrier | kAtomic | kVolatile | kUnknown))
    refuse(other->line, describe_trait(*other) + " may use the tiles or order their accesses");
  if (effects_of(build::sequence({phases.before, phases.between})).jumps())
    refuse(loop->line, "a thread may leave before the second barrier");
  refuse_unsteady_stores(variant, loop, fills_first ? fill : build::sequence({phases.before, fill}), tiles);

  return with_body(
      loop, build::block({turn, phases.before, fills_first ? phases.first_barrier : build::empty(), phases.between,
                          fills_first ? build::empty() : phases.second_barrier, phases.after}));
}

// An access that is not in the tree may need the barrier, or keep a value in a tile.
void refuse_unseen_accesses(const Variant& variant) {
  refuse_hidden_code(*variant.kernel->function, variant.kernel->function->body);
  const auto refuse_memory = [](const VariablePtr& variable) {
    if (variable && (variable->storage != Storage::kPrivate || !variable->type->is_arithmetic()))
      refuse_hidden_use(*variable);
  };
  std::ranges::for_each(variant.kernel->function->parameters, refuse_memory);
  visit(variant.body, [&](const NodePtr& node) { refuse_memory(node->variable); });
}

void apply(const Step& step, Variant& variant) {
  refuse_unseen_accesses(variant);
  const VariablePtr buffer = build::variable(variant.local_name("buffer"), int_type());
  const NodePtr turn =
      build::sequence({build::comment("Two sets of tiles take turns, so that no warp waits to fill the next."),
                       build::statement(build::assign(build::name(buffer), "^=", build::constant(1)))});
  Variables tiles;
  const NodePtr body =
      transform_loops(variant.body, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) -> NodePtr {
        const std::optional<Phases> phases = phases_of(*now);
        if (!tiles.empty() || !phases || name_of_loop(was) != step.arguments[0]) return nullptr;
        tiles = tiles_in(phases->between);
        if (tiles.empty()) return nullptr;
        return with_pragma(pragma,
                           with_one_barrier(variant, now, *phases, tiles, accesses_to(tiles, variant.body, now), turn));
      });
  if (tiles.empty()) throw MissingLoop(step.arguments[0], "with shared arrays between two barriers");

  std::map<const Variable*, std::vector<LeadingDimension>> added;
  for (const Variable* tile : tiles) added[tile] = {{build::constant(2), buffer}};
  Nodes prelude = with_shared_copies(body, added)->children;
  const NodePtr changed = prelude.back();
  // Outside every loop, so that the turns go on if this one starts again.
  prelude.back() = build::declaration(buffer, build::constant(0));
  variant.body = build::with_prelude(changed, prelude);
  if (spare_shared_bytes(variant) < 0) refuse({}, "two sets of tiles would pass the 48 KiB of static shared memory");
}

}  // namespace

std::optional<Step> double_buffer_step(const Variant& variant) {
  const NodePtr loop = find_node(variant.body, [](const Node& node) { return phases_of(node).has_value(); });
  return loop ? std::optional(Step{"double-buffer", {name_of_loop(loop)}}) : std::nullopt;
}

const Rewrite kDoubleBuffer{"double-buffer", "double-buffer(COUNTER@LINE)", 1, 1, apply};

}  // namespace autotune::rewriter

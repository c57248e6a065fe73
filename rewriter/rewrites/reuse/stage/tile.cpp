#include "rewriter/rewrites/reuse/stage/tile.h"

#include <algorithm>
#include <bit>

#include "rewriter/analysis/definitions.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/zero_fill.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/reuse/stage/operands.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;

// One element that a thread moves.
struct Move {
  NodePtr slot;     // in the tile
  NodePtr is_slot;  // null if there always is one
  Nodes conditions;
  NodePtr object;  // in global memory
  Nodes indices;   // declarations that the rest uses
};

NodePtr named(const VariablePtr& variable, const NodePtr& value, Nodes& declarations) {
  declarations.push_back(build::declaration(variable, value));
  return build::value_of(variable);
}

class TileMaker {
 public:
  TileMaker(const TileSetting& setting, const Access& access)
      : setting_(setting),
        variant_(setting.variant),
        access_(access),
        block_(variant_.tuned_block().value_or(Dim3{})),
        own_(own_axes(access, block_)),
        sharing_(sharing_axes(access, block_)),
        depth_(setting.depth->value.value_or(1)) {
    // If any thread of the block is active, so is one that reads each element for which these hold.
    for (const Activity::Term& term : setting.activity.terms)
      if (!(term.axes & sharing_)) conditions_.push_back(term.condition);
  }

  // The threads that share an address divide the iterations among them.
  std::optional<Tile> from_sharing_threads(const NodePtr& object) const {
    if (sharing_ == 0) return std::nullopt;
    const bool is_along_lanes = (own_ & 1) != 0;
    const VariablePtr tile = tile_variable(!is_along_lanes, 0);
    const auto at = [&](const NodePtr& step) { return element(tile, !is_along_lanes, place_among(own_), step); };
    const std::int64_t workers = threads_along(sharing_);
    Nodes indices;
    NodePtr step = spread(place_among(sharing_), workers, depth_);
    if (workers < depth_) step = named(setting_.step, step, indices);
    const NodePtr is_slot = depth_ % workers == 0 ? nullptr : binary(step, "<", setting_.depth);
    return tile_of(tile, at(build::value_of(setting_.ahead)), (depth_ + workers - 1) / workers,
                   {at(step), is_slot, conditions_, object, indices}, step);
  }

  // The whole block runs along the unit stride: through the iterations of each thread's row, or else across the rows.
  std::optional<Tile> from_all_threads(const NodePtr& object, bool along_rows) const {
    Nodes parts = conditions_;
    parts.push_back(object);
    for (NodePtr& part : parts) part = setting_.steady.with_thread_index(part, setting_.uniform);
    const std::int64_t threads = threads_along(own_ | sharing_);
    const NodePtr rows = build::constant(threads_along(own_));
    const NodePtr& run = along_rows ? setting_.depth : rows;
    if (std::ranges::count(parts, nullptr) > 0 || threads % run->value.value_or(1) != 0) return std::nullopt;

    const VariablePtr tile = tile_variable(along_rows, along_rows ? 1 : 0);
    const NodePtr thread = place_among(own_ | sharing_);
    const std::int64_t workers = threads / run->value.value_or(1);
    const NodePtr& runs = along_rows ? rows : setting_.depth;
    const std::int64_t total = runs->value.value_or(1);
    const NodePtr lane = build::cast(int_type(), binary(thread, "%", run));
    const NodePtr other = spread(binary(thread, "/", run), workers, total);
    Nodes indices;
    const NodePtr owner = named(setting_.owner, along_rows ? other : lane, indices);
    const NodePtr step = named(setting_.step, along_rows ? lane : other, indices);
    for (NodePtr& part : parts) part = replace_positions(part, positions_of(owner), std::nullopt);
    const NodePtr is_slot = total % workers == 0 ? nullptr : binary(along_rows ? owner : step, "<", runs);
    if (is_slot) parts.insert(parts.begin(), is_slot);
    return tile_of(
        tile, element(tile, along_rows, place_among(own_), build::value_of(setting_.ahead)),
        (total + workers - 1) / workers,
        {element(tile, along_rows, owner, step), is_slot, {parts.begin(), parts.end() - 1}, parts.back(), indices},
        step);
  }

 private:
  std::int64_t threads_along(unsigned axes) const {
    std::int64_t threads = 1;
    for (int axis = 0; axis < 3; ++axis) threads *= axes >> axis & 1 ? block_[axis] : 1;
    return threads;
  }

  // This thread's number among those that differ along the axes. Null for none.
  NodePtr place_among(unsigned axes) const {
    NodePtr place;
    for (int axis = 2; axis >= 0; --axis) {
      if (!(axes >> axis & 1)) continue;
      const NodePtr index = build::builtin(Builtin::kThreadIdx, axis);
      place = place ? binary(binary(place, "*", variant_.block_size(axis)), "+", index) : index;
    }
    return place;
  }

  // The opposite, for the tile's own axes.
  Positions positions_of(const NodePtr& owner) const {
    Positions positions;
    NodePtr rest = build::cast(unsigned_type(), owner);
    for (int axis = 0; axis < 3; ++axis) {
      if (!(own_ >> axis & 1)) continue;
      const bool is_last = own_ >> (axis + 1) == 0;
      positions.at(axis) = {.thread = is_last ? rest : binary(rest, "%", variant_.block_size(axis))};
      rest = binary(rest, "/", variant_.block_size(axis));
    }
    return positions;
  }

  std::string name_for(const std::string& suffix) const { return variant_.local_name(stem_of(access_) + suffix); }

  VariablePtr tile_variable(bool has_rows, int padding) const {
    const std::int64_t rows = threads_along(own_);
    const std::string depth = setting_.depth->text + (padding > 0 ? " + " + std::to_string(padding) : "");
    TypePtr type = assignable(access_.type);
    if (!has_rows && own_ != 0) type = array_of(type, rows);
    type = array_of(type, depth_ + padding, depth);
    if (has_rows && own_ != 0) type = array_of(type, rows);

    return std::make_shared<Variable>(
        Variable{.name = name_for("_tile"), .type = type, .line = access_.line, .storage = Storage::kShared});
  }

  static NodePtr element(const VariablePtr& tile, bool has_rows, const NodePtr& owner, const NodePtr& step) {
    NodePtr result = build::at(tile->line, build::name(tile));
    if (owner && has_rows) result = build::subscript(result, duplicate(owner));
    result = build::subscript(result, duplicate(step));
    return owner && !has_rows ? build::subscript(result, duplicate(owner)) : result;
  }

  // The number, below `total` or a little past it, that falls to the one of `workers` threads that has this place.
  NodePtr spread(const NodePtr& place, std::int64_t workers, std::int64_t total) const {
    const NodePtr own = build::cast(int_type(), place);
    return workers >= total ? own
                            : binary(binary(build::value_of(setting_.part), "*", build::constant(workers)), "+", own);
  }

  Tile tile_of(const VariablePtr& tile, const NodePtr& own_element, std::int64_t parts, Move move,
               const NodePtr& step) const {
    const NodePtr part = build::value_of(setting_.part);
    const auto for_each_part = [&](const NodePtr& condition, const NodePtr& to, const NodePtr& from) {
      NodePtr work = build::statement(build::assign(to, "=", from));
      if (condition) work = build::if_else(condition, work);
      if (!move.indices.empty()) work = build::block({build::sequence(move.indices), work});
      if (parts > 1) work = with_pragma(kUnroll, build::counting_loop(setting_.part, build::constant(parts), work));
      return duplicate(work);
    };
    move.conditions.push_back(binary(step, "<", build::value_of(setting_.steps)));
    const NodePtr exists = build::conjunction(move.conditions);
    const NodePtr object = substitute(move.object, setting_.ahead.get(), step);

    const TypePtr type = assignable(access_.type);
    const VariablePtr fetched = build::variable(name_for("_fetched"), parts > 1 ? array_of(type, parts) : type);
    const NodePtr value = parts > 1 ? build::subscript(build::name(fetched), part) : build::name(fetched);
    const NodePtr or_zero = build::or_zero(move.conditions, build::load(object));
    const NodePtr fetch = !takes_zero(*type) ? build::sequence({build::declaration(fetched, build::empty_list()),
                                                                for_each_part(exists, value, build::load(object))})
                          : !move.indices.empty()
                              ? build::sequence({build::declaration(fetched), for_each_part(nullptr, value, or_zero)})
                              : build::declaration(fetched, duplicate(or_zero));
    return {build::shared_declaration(tile), fetch, for_each_part(move.is_slot, move.slot, build::load(value)),
            for_each_part(exists, object, build::load(move.slot)), own_element};
  }

  const TileSetting& setting_;
  Variant& variant_;
  const Access& access_;
  Dim3 block_;
  unsigned own_;
  unsigned sharing_;
  std::int64_t depth_;
  Nodes conditions_;
};

}  // namespace

// A loading thread ignores the terms that vary among those that share the element. Among merged blocks, one with no
// active thread would then load what nothing reads, unless those terms have axes of their own.
bool can_load_for_others(const Access& access, const Dim3& block, const std::vector<Activity::Term>& terms) {
  unsigned ignored = 0;
  unsigned heeded = access.address.dependence().launch_axes();
  for (const Activity::Term& term : terms) (term.axes & sharing_axes(access, block) ? ignored : heeded) |= term.axes;
  return (ignored & heeded) == 0;
}

std::optional<Tile> make_tile(const TileSetting& setting, const Access& access, const Atom* counter,
                              const NodePtr& object) {
  const Dim3 block = setting.variant.tuned_block().value_or(Dim3{});
  const unsigned own = own_axes(access, block);
  if (!can_load_for_others(access, block, setting.activity.terms)) return std::nullopt;

  const TileMaker maker(setting, access);
  const Index element = access.type->bytes;
  const bool runs_along_loop = access.address.stride(counter) == access.type->bytes;
  const bool runs_across_rows = own != 0 && thread_stride(access.address, std::countr_zero(own)) == element;
  std::optional<Tile> tile;
  if ((own & 1) && runs_along_loop && !runs_across_rows) tile = maker.from_all_threads(object, true);
  if (!(own & 1) && !runs_along_loop && runs_across_rows) tile = maker.from_all_threads(object, false);
  return tile ? tile : maker.from_sharing_threads(object);
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/stage_tile.h"

#include <algorithm>
#include <bit>

#include "rewriter/analysis/definitions.h"
#include "rewriter/rewrites/loops.h"
#include "rewriter/rewrites/positions.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;

unsigned wide_axes(const Dim3& block) {
  return unsigned{block.x > 1} | unsigned{block.y > 1} << 1 | unsigned{block.z > 1} << 2;
}

VariablePtr index_variable(Variant& variant, const std::string& wish) {
  Type type = *int_type();
  type.is_const = true;
  return build::variable(variant.local_name(wish), std::make_shared<Type>(type));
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
    const NodePtr load =
        spread(place_among(sharing_), threads_along(sharing_), setting_.depth, "step",
               [&](const NodePtr& step) { return Nodes{filled(at(step), conditions_, object, step)}; });
    return Tile{build::shared_declaration(tile), load, at(build::value_of(setting_.ahead))};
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
    const VariablePtr lane = index_variable(variant_, along_rows ? "step" : "owner");
    const NodePtr load = spread(
        binary(thread, "/", run), threads / run->value.value_or(1), along_rows ? rows : setting_.depth,
        along_rows ? "owner" : "step", [&](const NodePtr& other) {
          const NodePtr owner = along_rows ? other : build::value_of(lane);
          const NodePtr step = along_rows ? build::value_of(lane) : other;
          Nodes theirs;
          for (const NodePtr& part : parts)
            theirs.push_back(replace_positions(part, positions_of(owner), std::nullopt));
          return Nodes{
              build::declaration(lane, binary(thread, "%", run)),
              filled(element(tile, along_rows, owner, step), {theirs.begin(), theirs.end() - 1}, theirs.back(), step)};
        });
    return Tile{build::shared_declaration(tile), load,
                element(tile, along_rows, place_among(own_), build::value_of(setting_.ahead))};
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

  VariablePtr tile_variable(bool has_rows, int padding) const {
    const std::int64_t rows = threads_along(own_);
    const std::string depth = setting_.depth->text + (padding > 0 ? " + " + std::to_string(padding) : "");
    TypePtr type = assignable(access_.type);
    if (!has_rows && own_ != 0) type = array_of(type, rows);
    type = array_of(type, depth_ + padding, depth);
    if (has_rows && own_ != 0) type = array_of(type, rows);
    std::string name = name_of(access_);
    std::ranges::replace(name, '.', '_');
    return std::make_shared<Variable>(Variable{
        .name = variant_.local_name(name + "_tile"), .type = type, .line = access_.line, .storage = Storage::kShared});
  }

  static NodePtr element(const VariablePtr& tile, bool has_rows, const NodePtr& owner, const NodePtr& step) {
    NodePtr result = build::at(tile->line, build::name(tile));
    if (owner && has_rows) result = build::subscript(result, duplicate(owner));
    result = build::subscript(result, duplicate(step));
    return owner && !has_rows ? build::subscript(result, duplicate(owner)) : result;
  }

  NodePtr filled(const NodePtr& element, Nodes conditions, const NodePtr& object, const NodePtr& step) const {
    conditions.push_back(binary(step, "<", build::value_of(setting_.steps)));
    const NodePtr value = build::load(substitute(object, setting_.ahead.get(), step));
    if (element->type->is_arithmetic())
      return duplicate(build::statement(build::assign(element, "=", build::or_zero(conditions, value))));
    return duplicate(
        build::if_else(build::conjunction(conditions), build::statement(build::assign(element, "=", value))));
  }

  // Runs `work` for each number below `count`, in the one of `workers` threads whose `place` it falls to.
  NodePtr spread(const NodePtr& place, std::int64_t workers, const NodePtr& count, const std::string& wish,
                 const std::function<Nodes(const NodePtr&)>& work) const {
    const std::int64_t total = count->value.value_or(0);
    const VariablePtr number = index_variable(variant_, wish);
    const VariablePtr first = workers < total ? build::variable(variant_.local_name("first"), int_type()) : nullptr;
    NodePtr statements = build::sequence(work(build::value_of(number)));
    if (total % workers != 0)
      statements = build::if_else(binary(build::value_of(number), "<", count), build::body({statements}));
    const NodePtr body = build::block(
        {build::declaration(number, first ? binary(build::value_of(first), "+", place) : place), statements});
    if (!first) return body;
    return with_pragma(
        kUnroll, build::loop(build::declaration(first, build::constant(0)), binary(build::value_of(first), "<", count),
                             build::assign(build::name(first), "+=", build::constant(workers)), body));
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

unsigned own_axes(const Access& access, const Dim3& block) {
  return access.address.dependence().axes & wide_axes(block);
}

unsigned sharing_axes(const Access& access, const Dim3& block) { return wide_axes(block) & ~own_axes(access, block); }

std::optional<Tile> make_tile(const TileSetting& setting, const Access& access, const Atom* counter,
                              const NodePtr& object) {
  const Dim3 block = setting.variant.tuned_block().value_or(Dim3{});
  const unsigned own = own_axes(access, block);
  const unsigned sharing = sharing_axes(access, block);
  // Among merged blocks, one with no active thread would load at its own address what nothing reads.
  const auto leaves_out = [&](const Activity::Term& term) {
    return (term.axes & sharing & launch_axes(access.address)) != 0;
  };
  if (std::ranges::any_of(setting.activity.terms, leaves_out)) return std::nullopt;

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

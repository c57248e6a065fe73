#include "rewriter/rewrites/reuse/stage/operands.h"

#include <algorithm>

#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/model/traffic.h"
#include "rewriter/normalize/counting_up.h"
#include "rewriter/normalize/inductions.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

unsigned wide_axes(const Dim3& block) {
  return unsigned{block.x > 1} | unsigned{block.y > 1} << 1 | unsigned{block.z > 1} << 2;
}

}  // namespace

NodePtr stageable_body(Variant& variant) {
  const NodePtr body = inline_calls(variant, variant.body,
                                    [](const Function& function) { return effects_of(function.body).reads_memory; });
  const NodePtr counted =
      transform_loops(body, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) -> NodePtr {
        // Its pragma goes, since the tiles get their own.
        const bool may_be_staged = now == was && !find_node(was->body(), &Node::is_loop);
        if (NodePtr counting =
                may_be_staged && effects_of(was).reads_memory ? counting_up(variant, body, was) : nullptr)
          return counting;
        const NodePtr simpler = with_one_step(now);
        return simpler == now ? nullptr : with_pragma(pragma, simpler);
      });
  // A thread can load another's row only if it can work out where that starts.
  return transform_loops(counted, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) {
    const NodePtr indexed = now == was ? without_bumps(counted, was) : nullptr;
    return indexed ? with_pragma(pragma, indexed) : nullptr;
  });
}

std::string stage_name(const Loop& loop) {
  const std::optional<CountedLoop> counted =
      loop.node->role == Role::kFallback ? std::nullopt : as_counted_loop(loop.node);
  return counted ? name_of_loop(*loop.node, *counted) : "";
}

unsigned own_axes(const Access& access, const Dim3& block) {
  return access.address.dependence().axes & wide_axes(block);
}

unsigned sharing_axes(const Access& access, const Dim3& block) { return wide_axes(block) & ~own_axes(access, block); }

std::vector<const Access*> stageable_accesses(const Analysis& analysis, int loop, const Dim3& block) {
  const auto walks_own_row = [&](const Access& access) {
    return access.is_direct && sharing_axes(access, block) == 0 &&
           thread_stride(access.address, 0) != access.type->bytes &&
           access.address.stride(analysis.loops.at(loop).counter) == access.type->bytes;
  };
  const std::set<const Node*> pinned = pinned_objects(analysis.loops.at(loop).node);
  std::vector<const Access*> loads;
  for (const Access& access : analysis.accesses) {
    const Dependence dependence = access.address.dependence();
    if (access.space != Space::kGlobal || !access.is_direct || access.context.empty() ||
        access.context.back().loop != loop || !dependence.loops.contains(loop) ||
        (dependence.axes & (Dependence::kData | Dependence::kIrregular)) || !access.type->is_plain ||
        access.type->is_pointer() || access.type->bytes > kWidestAccess || pinned.contains(access.object.get()))
      continue;
    // What may change under the loop is staged only if its stores are rows, whose ranges can be checked.
    const bool is_changed = std::ranges::any_of(analysis.accesses, [&](const Access& other) {
      return other.writes && other.is_in_loop(loop) && may_alias(access, other) && !walks_own_row(other);
    });
    if (!is_changed && (walks_own_row(access) || (sharing_axes(access, block) != 0 && !access.writes)))
      loads.push_back(&access);
  }
  return loads;
}

}  // namespace autotune::rewriter

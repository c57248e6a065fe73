#include "rewriter/rewrites/threads/lanes/shared_loop.h"

#include <fmt/format.h>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/loops/carried.h"
#include "rewriter/emit/code/iteration_checks.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_iterations.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

using build::binary;
using build::value_of;

SharedLoop::SharedLoop(Variant& variant, const Sharing& sharing, const NodePtr& node)
    : variant_(variant),
      sharing_(sharing),
      team_(sharing.team),
      node_(node),
      loop_(variant, node, "trip"),
      trips_(position_variable(variant, "trips", int_type())),
      reductions_(reductions_in(loop_.body(), *node)) {
  refuse_traits(node, kAtomic | kOutput, "must keep its order");
  refuse_traits(node, kWarpExchange, "ties the iterations together");
  if (effects_of(loop_.start()).writes_memory) refuse(node->line, "a loop's header stores");
  const Variables gathered = reductions_.variables();
  if (const Variable* carried =
          first_other(carried_variables(variant.body, node, loop_.body(), loop_.accesses()), gathered))
    refuse_carried(loop_.body(), *node, *carried);
  if (const Variable* result = first_other(results_of(variant.body, node, loop_.accesses()), gathered))
    refuse(node->line, fmt::format("the value that the last iteration leaves in '{}' may be used", result->name));
  if (gathered.empty() && !effects_of(loop_.body()).writes_memory) refuse(node->line, "the loop has no result");
  variant.reorders |= reductions_.depends_on_order();
}

NodePtr SharedLoop::statement() const {
  refuse_traits(node_, kBarrier, "ties the iterations together");
  IterationChecks checks(variant_, loop_, trips_);
  checks.require_independent_iterations();

  const PartialResults partial(variant_, team_, reductions_);
  const NodePtr iteration = partial.with_parts(loop_.body(), reductions_, value_of(loop_.trip()));
  const NodePtr shared = sharing_.kept && sharing_.kept->is_used_in(loop_) ? with_kept_rows(iteration)
                         : sharing_.run > 1                                ? in_runs(iteration)
                                                                           : one_at_a_time(team_.member(), iteration);
  auto [declarations, work] =
      SharedIterations{trips_, checks.conditions(), shared, team_.is_leader(), alone(partial)}.statements(variant_,
                                                                                                          loop_);
  if (effects_of(loop_.body()).writes_memory) work = build::sequence({team_.meeting(), work, team_.meeting()});
  return build::block({declarations, partial.start(), work, partial.end()});
}

// Each member must make as many iterations as the others. So all repeat those that are left over, once they have the
// whole results of the rest.
NodePtr SharedLoop::statement_with_barriers() const {
  const PartialResults partial(variant_, team_, reductions_);
  const NodePtr iteration = partial.with_parts(loop_.body(), reductions_, value_of(loop_.trip()));
  const NodePtr count = loop_.trip_count(variant_, NumberedLoop::Bounds::kCheckedByHost);
  const NodePtr even = binary(binary(count, "/", team_.count()), "*", team_.count());
  return build::block({loop_.start(), build::declaration(trips_, even), partial.start(),
                       one_at_a_time(team_.member(), iteration), partial.end(), loop_.advance(value_of(trips_)),
                       loop_.rest()});
}

NodePtr SharedLoop::one_at_a_time(const NodePtr& first, const NodePtr& body) const {
  const VariablePtr& trip = loop_.trip();
  return build::at(node_->line,
                   build::loop(build::declaration(trip, first), binary(value_of(trip), "<", value_of(trips_)),
                               build::assign(build::name(trip), "+=", team_.count()), body));
}

NodePtr SharedLoop::in_runs(const NodePtr& iteration) const {
  const VariablePtr& trip = loop_.trip();
  const auto length = [&] { return build::constant(sharing_.run); };
  const NodePtr in_run = substitute(iteration, trip.get(), binary(value_of(trip), "+", value_of(sharing_.place)));
  const NodePtr runs =
      build::loop(build::declaration(trip, binary(team_.member(), "*", length())),
                  binary(build::plus(value_of(trip), sharing_.run), "<=", value_of(trips_)),
                  build::assign(build::name(trip), "+=", binary(team_.count(), "*", length())),
                  build::block({build::at(node_->line, build::counting_loop(sharing_.place, length(), in_run))}));
  const NodePtr after_runs = binary(binary(value_of(trips_), "/", length()), "*", length());
  const NodePtr tail = one_at_a_time(binary(after_runs, "+", team_.member()), duplicate(iteration));
  return build::sequence({build::at(node_->line, runs), with_role(tail, Role::kFallback)});
}

NodePtr SharedLoop::with_kept_rows(const NodePtr& iteration) const {
  const KeptRows& rows = *sharing_.kept;
  const VariablePtr& trip = loop_.trip();
  const VariablePtr kept = build::variable(variant_.local_name("kept"), int_type());
  const auto trip_of = [&](const NodePtr& number) {
    return binary(team_.member(), "+", binary(number, "*", team_.count()));
  };
  const auto for_each_kept = [&](const NodePtr& body) {
    const NodePtr inside = build::block({build::declaration(trip, trip_of(value_of(kept))),
                                         build::if_else(binary(value_of(trip), "<", value_of(trips_)), body)});
    return with_pragma(kUnroll, build::counting_loop(kept, build::constant(rows.depth()), inside));
  };
  const Nodes loads = rows.loads(loop_, value_of(kept));
  const NodePtr from_rows = build::with_elements(iteration, rows.elements(loop_, value_of(kept)));
  return build::sequence(
      {loads.empty() ? build::empty() : for_each_kept(build::body(loads)), for_each_kept(from_rows),
       with_role(one_at_a_time(trip_of(build::constant(rows.depth())), duplicate(iteration)), Role::kFallback)});
}

// The loop as it was, which gathers in the leader's parts.
NodePtr SharedLoop::alone(const PartialResults& partial) const {
  const NodePtr rest = loop_.rest();
  const Reductions own = reductions_in(rest->body(), *rest);
  if (own.variables() != reductions_.variables() || own.selections.size() != reductions_.selections.size())
    refuse(node_->line, "an update of a reduction also steps another variable");
  return partial.with_parts(rest, own, build::constant(0));
}

}  // namespace autotune::rewriter

#include "rewriter/emit/code/shared_iterations.h"

#include "rewriter/tree/build.h"

namespace autotune::rewriter {

SharedIterations::Statements SharedIterations::statements(Variant& variant, const NumberedLoop& loop) const {
  const std::optional<NumberedLoop::ExactCount> exact = loop.exact_count(variant, NumberedLoop::Bounds::kCheckedByHost);
  const NodePtr count = exact ? exact->value : loop.trip_count(variant);
  const bool needs_name = !loaded_variable(count) && !count->is(Kind::kConstant);
  const auto plain = [&](const NodePtr& tree) {
    return transform(loop.with_start_folded(tree), [&](const Node& was, const NodePtr& now) {
      return !needs_name && was.is(Kind::kLoad) && was.target()->variable == trips ? duplicate(count) : now;
    });
  };
  NodePtr work = plain(shared);
  Nodes conditions;
  for (const NodePtr& check : checks) conditions.push_back(plain(check));

  const bool reads_counter =
      mention_of(build::sequence({count, work, build::sequence(conditions)}), loop.counter()) != nullptr;
  const bool keeps_start = reads_counter || !loop.only_declares_counter();
  // A counter from outside the loop must still be read somewhere, or the compiler warns.
  if (!exact || (keeps_start && !reads_counter) || (!exact->is_positive && !conditions.empty()))
    conditions.insert(conditions.begin(), plain(build::binary(build::value_of(trips), ">", build::constant(0))));
  if (!conditions.empty()) {
    const NodePtr whole = keeps_start ? alone : with_child(alone, 0, loop.start());
    const NodePtr fallback = is_first ? build::if_else(is_first, whole) : build::block({whole});
    work = build::if_else(build::conjunction(conditions), build::block({work}), with_role(fallback, Role::kFallback));
  }
  return {build::sequence({keeps_start ? loop.start() : build::empty(),
                           needs_name ? build::declaration(trips, count) : build::empty()}),
          work};
}

}  // namespace autotune::rewriter

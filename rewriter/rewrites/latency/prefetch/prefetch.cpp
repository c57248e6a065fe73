// prefetch(i@12,8)
//
//   for (int i = 1; i < n; ++i)   ->   int i = 1;
//     x[i] -= a[i] * x[i - 1];         for (int trips = trip_count(1, n, 1); trips >= 8; trips -= 8) {
//                                        float x_ahead[9], a_ahead[8];
//                                        for (ahead...) { the loads of iteration i + ahead, into those }
//                                        for (ahead...) x[i + ahead] = x_ahead[ahead + 1] -= a_ahead[ahead] *
//                                        x_ahead[ahead]; i += 8;
//                                      }
//                                      for (; i < n; ++i) x[i] -= a[i] * x[i - 1];
//
// A batch of iterations waits for memory once. The compiler cannot do that across a store, a branch or a barrier. Only
// loads that the original makes are made, under the same conditions, and no store may come between a load and its use
// unseen. What the indices do not show is checked before the loop.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/emit/code/positions.h"
#include "rewriter/normalize/idle_variables.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/latency/prefetch/windows.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;

constexpr int kLargestBatch = 64;

// The loop is written twice, and all threads must wait in the same one.
void refuse_parting_threads(const NumberedLoop& loop) {
  if (!loop.facts().condition.dependence().is_same_in_block())
    refuse_traits(loop.body(), kBarrier | kWarpExchange | kOwnBlock,
                  "is in a loop whose length may differ between threads");
}

class Batch {
 public:
  Batch(Variant& variant, const NumberedLoop& loop, NodePtr size)
      : variant_(variant), loop_(loop), size_(std::move(size)) {}

  void add(const Window& window) {
    const Access& first = *window.members.front().access;
    const int more = window.largest_offset();
    const std::string extent = more == 0 ? size_->text : fmt::format("{} + {}", size_->text, more);
    const VariablePtr array = build::variable(variant_.local_name(stem_of(first) + "_ahead"),
                                              array_of(assignable(first.type), *size_->value + more, extent));
    std::set<int> filled;
    for (const auto& [access, offset] : window.members)
      if (access->reads && loop_.site_of(*access)->guards->empty() && filled.insert(offset).second)
        fetch(*access, element(array, offset));
    const std::size_t sure_fetches = fetches_.size();
    for (const auto& [access, offset] : window.members) {
      if (access->reads && !filled.contains(offset)) fetch(*access, element(array, offset));
      elements_[loop_.site_of(*access)->user.get()] = element(array, offset);
    }
    // The compiler would warn of an element that may be read before it is set.
    arrays_.push_back(build::declaration(array, fetches_.size() > sure_fetches ? build::empty_list() : build::empty()));
  }

  Nodes statements(const NodePtr& count) const {
    const NodePtr body = transform(loop_.body(), [&](const Node& was, const NodePtr& now) {
      if (!elements_.contains(&was)) return now;
      const NodePtr& held = elements_.at(&was);
      if (was.is(Kind::kLoad)) return build::load(held);
      return build::assign(now->target(), "=", build::assign(held, was.text, now->assigned()));
    });
    const auto each = [&](const NodePtr& statement) {
      return with_pragma(kUnroll, build::counting_loop(loop_.trip(), duplicate(count), statement));
    };
    return {build::sequence(arrays_), each(build::body(fetches_)), each(without_idle_variables(body, loop_.body())),
            loop_.advance(count)};
  }

 private:
  NodePtr element(const VariablePtr& array, int offset) const {
    return build::subscript(build::name(array), build::plus(build::value_of(loop_.trip()), offset));
  }

  void fetch(const Access& access, const NodePtr& into) {
    const LoopSite& site = *loop_.site_of(access);
    const NodePtr statement = build::statement(build::assign(into, "=", build::load(site.object())));
    const NodePtr guard = build::conjunction(*site.guards);
    add_once(fetches_, duplicate(guard ? build::if_else(guard, statement) : statement));
  }

  Variant& variant_;
  const NumberedLoop& loop_;
  NodePtr size_;
  Nodes arrays_;
  Nodes fetches_;
  std::map<const Node*, NodePtr> elements_;  // by the load or the assignment
};

NodePtr in_batches(Variant& variant, const NodePtr& node, int size) {
  const NumberedLoop loop(variant, node, "ahead");
  refuse_traits(loop.body(), kFence | kVolatile | kOutput | kClock, "keeps loads from moving across it");
  refuse_parting_threads(loop);
  // An earlier step may have taken the name for a variable that it then did without.
  const bool is_users = variant.kernel->names_in_kernel.contains("trips");
  const VariablePtr trips = std::make_shared<Variable>(
      Variable{.name = variant.local_name("trips"), .type = int_type(), .plain_name = is_users ? "" : "trips"});
  IterationChecks checks(variant, loop, trips);
  const NodePtr count = variant.constant("batch", size, int_type());
  Batch batch(variant, loop, count);
  for (const Window& window : plan_windows(loop, count, checks)) batch.add(window);

  const NodePtr has_batch = binary(build::value_of(trips), ">=", count);
  NodePtr batches = build::loop(build::empty(), has_batch, build::assign(build::name(trips), "-=", duplicate(count)),
                                build::block(batch.statements(count)));
  batches = with_pragma("#pragma unroll 1", with_role(build::at(node->line, batches), Role::kGuard));
  if (Nodes conditions = checks.conditions(); !conditions.empty()) {
    conditions.insert(conditions.begin(), duplicate(has_batch));
    batches = build::if_else(build::conjunction(conditions), build::block({batches}));
  }
  return build::block({loop.start(), build::declaration(trips, loop.trip_count(variant)), batches, loop.rest()});
}

void apply(const Step& step, Variant& variant) {
  const int size = number_argument(step, 1, 2, kLargestBatch);
  const Nodes loops = find_loops(variant, step.arguments[0]);
  const NodePtr body = transform_loops(variant.body, [&](const NodePtr& was, const NodePtr& now, const std::string&) {
    return was == now && std::ranges::count(loops, was) > 0 ? in_batches(variant, was, size) : nullptr;
  });
  if (body == variant.body) refuse(loops.front()->line, "the code to change is inside the body of a macro");
  variant.body = body;
}

}  // namespace

const Rewrite kPrefetch{"prefetch", "prefetch(COUNTER@LINE,ITERATIONS)", 2, 2, apply};

}  // namespace autotune::rewriter

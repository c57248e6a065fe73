// hoist(loads)
//
//   tile[t + 1] = in[i];                  ->   float in_early = {};
//   if (t == 0) tile[0] = in[i - 1];           if (t == 0) in_early = in[i - 1];
//                                              tile[t + 1] = in[i];
//                                              if (t == 0) tile[0] = in_early;
//
// A thread waits for a load where it first uses it, and the compiler moves no load above a branch or a store that may
// overlap it. So a run of such statements waits once for each. Here their loads go before the first, under the same
// conditions, and the run waits once.
#include <algorithm>
#include <map>
#include <span>

#include "rewriter/analysis/loops/loop_sites.h"
#include "rewriter/analysis/memory/load_motion.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/normalize/idle_variables.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Of one run, since they are all in registers at once.
constexpr std::int64_t kMostBytes = 128;

bool ends_run(const NodePtr& statement) {
  return LoadMotion::stops_loads(statement) || effects_of(statement).jumps() || find_node(statement, &Node::is_loop);
}

// Whether later loads must wait for the statement.
bool holds_up(const NodePtr& statement) {
  return effects_of(statement).writes_memory ||
         find_node(statement, [](const Node& node) { return node.is(Kind::kIf) || node.may_skip_operand(); });
}

class Hoister {
 public:
  explicit Hoister(Variant& variant) : variant_(variant), motion_(variant), pinned_(pinned_objects(variant.body)) {}

  NodePtr hoisted() {
    plan(variant_.body);
    motion_.add_checks(variant_.rule);
    return transform(variant_.body, [&](const Node& was, const NodePtr& now) {
      if (fetches_.contains(&was)) return build::sequence({build::sequence(fetches_.at(&was)), now});
      if (!held_.contains(&was)) return now;
      const NodePtr held = build::name(held_.at(&was));
      if (was.is(Kind::kLoad)) return build::load(held);
      return build::assign(now->target(), "=", build::assign(held, was.text, now->assigned()));
    });
  }

 private:
  // Outer lists first, so that a load goes as far as it can.
  void plan(const NodePtr& node) {
    if (!node->is_statement() || node->role == Role::kFallback || !has_text(node)) return;
    const auto may_jump_in = [](const NodePtr& each) { return each->is(Kind::kCase) || find_trait(each, kUnknown); };
    if (node->is(Kind::kBlock) && can_take_apart(node) && std::ranges::none_of(node->children, may_jump_in)) {
      const Nodes statements = build::flat_statements(node);
      for (auto first = statements.begin(); first != statements.end();) {
        const auto end = std::find_if(first, statements.end(), ends_run);
        plan_run({first, end});
        first = end == statements.end() ? end : end + 1;
      }
    }
    if (node->is(Kind::kSwitch)) return;
    for (const NodePtr& child : node->children) plan(child);
  }

  // Of the statement, in the order of the text.
  Nodes loads_in(const NodePtr& statement) const {
    Nodes loads;
    visit(statement, [&](const NodePtr& node) {
      const bool reads = node->is(Kind::kLoad) || (node->is(Kind::kAssign) && node->text != "=");
      if (reads && !held_.contains(node.get()) && motion_.global_access(node->target())) loads.push_back(node);
    });
    return loads;
  }

  void plan_run(std::span<const NodePtr> statements) {
    const auto loading = std::ranges::find_if(statements, [&](const NodePtr& each) { return !loads_in(each).empty(); });
    const Nodes run(std::find_if(loading, statements.end(), holds_up), statements.end());
    if (run.size() < 2) return;

    const std::map<const Node*, LoopSite> sites = sites_in(run);
    std::vector<const LoopSite*> early;
    std::int64_t bytes = 0;
    bool gains = false;
    for (auto statement = run.begin(); statement != run.end(); ++statement) {
      for (const NodePtr& load : loads_in(*statement)) {
        const auto site = sites.find(load->target().get());
        const Access& access = *motion_.global_access(load->target());
        if (site == sites.end() || !can_hold(site->second, access) || bytes + access.type->bytes > kMostBytes ||
            (statement == run.begin() && site->second.guards->empty()) ||
            motion_.may_change_earlier(build::sequence({run.begin(), statement + 1}), access))
          continue;
        early.push_back(&site->second);
        bytes += std::max<std::int64_t>(access.type->bytes, 4);
        gains |= statement != run.begin();
      }
    }
    if (!gains) return;
    for (const Function::Hidden& hidden : variant_.kernel->function->hidden) {
      const Span& first = run.front()->span;
      if (!first || !run.back()->span || (first.begin < hidden.span.end && hidden.span.begin < run.back()->span.end))
        refuse(hidden.line, "loads cannot move across an #if, another directive or an `if constexpr`");
    }
    fetch(early, fetches_[run.front().get()]);
  }

  bool can_hold(const LoopSite& site, const Access& access) const {
    return site.address && site.guards && has_text(site.user) && can_be_copied(site.user->target(), pinned_) &&
           (site.user->is(Kind::kLoad) || (access.type->is_arithmetic() && can_take_apart(site.user)));
  }

  // Neighbours with one condition share it.
  void fetch(const std::vector<const LoopSite*>& sites, Nodes& statements) {
    std::vector<std::pair<NodePtr, Nodes>> branches;
    for (const LoopSite* site : sites) {
      const Access& access = *motion_.global_access(site->user->target());
      const VariablePtr held =
          build::variable(variant_.local_name(stem_of(access) + "_early"), assignable(access.type));
      held_[site->user.get()] = held;
      const NodePtr value = duplicate(build::load(site->object()));
      const NodePtr guard = build::conjunction(*site->guards);
      // The compiler would warn of a variable that may be read before it is set.
      statements.push_back(build::declaration(held, guard ? build::empty_list() : value));
      if (!guard) continue;
      if (branches.empty() || !same_expression(branches.back().first, guard)) branches.emplace_back(guard, Nodes{});
      branches.back().second.push_back(build::statement(build::assign(build::name(held), "=", value)));
    }
    for (const auto& [guard, loads] : branches)
      statements.push_back(build::if_else(duplicate(guard), build::body(loads)));
  }

  Variant& variant_;
  LoadMotion motion_;
  std::set<const Node*> pinned_;
  std::map<const Node*, VariablePtr> held_;  // by the load or the assignment
  std::map<const Node*, Nodes> fetches_;     // by the statement that they go before
};

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "loads") reject_form(step, kHoist.usage);
  const NodePtr body = Hoister(variant).hoisted();
  if (body == variant.body) refuse({}, "no load that waits for a branch or a store can be made before it");
  variant.body = without_idle_variables(body, variant.body, variant.kernel->function->parameters);
}

}  // namespace

const Rewrite kHoist{"hoist", "hoist(loads)", 1, 1, apply, false};

}  // namespace autotune::rewriter

// sink(loads)
//
//   const float rate = rates[i];   ->   out[i] = ...;
//   out[i] = ...;                       const float rate = rates[i];
//   out[n + i] = rate * ...;            out[n + i] = rate * ...;
//
// The compiler moves no load below a store that may overlap it. So a kernel that reads all its operands first holds
// them all in registers, or spills them. Here each such declaration goes down to its first use.
#include <algorithm>
#include <map>
#include <span>

#include "rewriter/analysis/memory/load_motion.h"
#include "rewriter/analysis/names.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

class Sinker {
 public:
  explicit Sinker(Variant& variant) : variant_(variant), motion_(variant) {}

  NodePtr sunk() {
    plan(variant_.body);
    motion_.add_checks(variant_.rule);
    return transform(variant_.body, [&](const Node& was, const NodePtr& now) {
      NodePtr stays = moved_.contains(&was) ? build::empty() : now;
      // Printed anew, it has no gaps where the declarations were.
      if (changed_blocks_.contains(&was)) stays = with_role(build::block(now->children), was.role);
      return arrivals_.contains(&was) ? build::sequence({build::sequence(arrivals_.at(&was)), stays}) : stays;
    });
  }

 private:
  // What a declaration must know of a statement to pass it.
  struct Passage {
    NodePtr statement;
    Effects effects;
    Names uses;
    Names declares;
    bool is_open = false;
  };

  void plan(const NodePtr& node) {
    if (!node->is_statement() || node->role == Role::kFallback || !has_text(node)) return;
    const auto is_candidate = [&](const NodePtr& each) { return !loads_of(*each).empty(); };
    if (node->is(Kind::kBlock) && can_take_apart(node) && std::ranges::any_of(node->children, is_candidate)) {
      std::vector<Passage> list;
      for (const NodePtr& each : build::flat_statements(node)) {
        const bool is_open = !LoadMotion::stops_loads(each) && (!each->is(Kind::kText) || each->text == ";");
        list.push_back({each, effects_of(each), names_used(each), names_declared(each), is_open});
      }
      const std::size_t earlier = moved_.size();
      for (std::size_t index = 0; index < list.size(); ++index) plan_move(std::span(list).subspan(index));
      if (moved_.size() > earlier) {
        refuse_hidden_code(*variant_.kernel->function, node);
        changed_blocks_.insert(node.get());
      }
    }
    for (const NodePtr& child : node->children) plan(child);
  }

  // Empty unless the statement declares one variable, and sets it to an element of global memory. Else that load, and
  // those for its address.
  std::vector<const Access*> loads_of(const Node& statement) const {
    if (!statement.is(Kind::kDeclaration) || statement.children.size() != 1 || !statement.text.empty()) return {};
    const Variable& variable = *statement[0]->variable;
    const NodePtr& value = statement[0]->initial_value();
    if (!is_own(&variable) || variable.is_reference || !variable.type->is_plain ||
        !without_conversions(value)->is(Kind::kLoad) || !effects_of(value).is_pure())
      return {};
    std::vector<const Access*> loads;
    const NodePtr unknown = find_node(value, [&](const Node& node) {
      if (node.callee) return effects_of(node.callee->body).reads_memory && !node.only_computes;
      if (!node.is(Kind::kLoad) || is_own(root_variable(node.target()))) return false;
      return !loads.emplace_back(motion_.global_access(node.target()));
    });
    return unknown ? std::vector<const Access*>{} : loads;
  }

  // For the first of the statements.
  void plan_move(std::span<const Passage> list) {
    const Passage& load = list.front();
    const std::vector<const Access*> loads = loads_of(*load.statement);
    if (loads.empty()) return;
    const Variable& variable = *(*load.statement)[0]->variable;
    const auto stops = [&](const Passage& other) {
      return !other.is_open || mention_of(other.statement, variable) || other.uses.contains(variable.name) ||
             overlap(load.effects.reads, other.effects.writes) || share_a_name(load.uses, other.declares) ||
             std::ranges::any_of(loads, [&](const Access* each) { return motion_.may_change(other.statement, *each); });
    };
    const auto is_remark = [](const Passage& each) { return each.statement->is(Kind::kComment); };
    auto next = list.begin() + 1;
    Nodes moving{load.statement};
    if (next != list.end() && is_remark(*next) && next->statement->postfix) moving.push_back((next++)->statement);
    auto place = std::find_if(next, list.end(), stops);
    if (place == list.end() ||
        std::none_of(next, place, [](const Passage& each) { return each.effects.writes_memory; }))
      return;
    // A comment stays with the statement that it heads.
    while (is_remark(place[-1]) && !place[-1].statement->postfix && place[-1].statement->span) --place;
    for (const NodePtr& each : moving) {
      moved_.insert(each.get());
      arrivals_[place->statement.get()].push_back(each);
    }
  }

  Variant& variant_;
  LoadMotion motion_;
  std::set<const Node*> changed_blocks_;
  std::set<const Node*> moved_;
  std::map<const Node*, Nodes> arrivals_;  // by the statement that they go before
};

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "loads") reject_form(step, kSink.usage);
  const NodePtr body = Sinker(variant).sunk();
  if (body == variant.body) refuse({}, "no variable is loaded before a store that it could follow");
  variant.body = body;
}

}  // namespace

const Rewrite kSink{"sink", "sink(loads)", 1, 1, apply, false};

}  // namespace autotune::rewriter

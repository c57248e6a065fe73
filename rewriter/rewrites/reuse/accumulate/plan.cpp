#include "rewriter/rewrites/reuse/accumulate/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Use = Accumulator::Use;

bool is_same_number_type(const Type& left, const Type& right) {
  return left.is_arithmetic() && left.kind == right.kind && left.bytes == right.bytes &&
         left.is_signed == right.is_signed;
}

// Whether the function that an object is lent to, such as an operator+=, surely assigns all of it. Other threads may
// own the members that it leaves alone.
bool is_assigned_whole(const NodePtr& loop, const NodePtr& loan) {
  const NodePtr call =
      find_node(loop, [&](const Node& node) { return node.callee && std::ranges::count(node.children, loan) > 0; });
  if (!call) return false;
  const Variable* parameter =
      call->callee->parameters.at(std::ranges::find(call->children, loan) - call->children.begin()).get();
  std::map<std::int64_t, std::int64_t> bytes_at;
  for (const NodePtr& statement : call->callee->body->children) {
    if (effects_of(statement).jumps()) break;
    if (!statement->is(Kind::kExpression) || !(*statement)[0]->is(Kind::kAssign)) continue;
    const NodePtr& target = (*(*statement)[0])[0];
    if (root_variable(target) != parameter) continue;
    if (target->is(Kind::kDereference)) return true;
    if (target->is(Kind::kMember) && target->value && (*target)[0]->is(Kind::kDereference))
      bytes_at[*target->value] = target->type->bytes;
  }
  std::int64_t assigned = 0;
  for (const auto& [offset, bytes] : bytes_at) assigned += bytes;
  return assigned == loan->type->bytes;
}

class Planner {
 public:
  explicit Planner(const AccumulateSubject& subject)
      : subject_(subject),
        loop_(subject.loop),
        number_(subject.analysis.loop_number(*loop_)),
        pinned_(pinned_objects(loop_)),
        sites_(sites_of(loop_, {})) {
    for (const Access& access : subject.analysis.accesses)
      if (access.is_in_loop(number_)) accesses_.push_back(&access);
  }

  AccumulatePlan plan() {
    find_accumulators();
    read_header();
    for (const Group& group : groups_) plan_.accumulators.push_back(describe(group));
    for (std::size_t index = 0; index < groups_.size(); ++index)
      for (const Access* other : accesses_) keep_apart(index, *other);
    return std::move(plan_);
  }

 private:
  using Group = std::vector<const Access*>;

  const LoopSite* site_of(const Access& access) const {
    const auto found = sites_.find(access.object.get());
    if (found == sites_.end()) return nullptr;
    // A bit-field has no address.
    const Node& object = *without_parens(access.object);
    return object.is(Kind::kMember) && !object.value ? nullptr : &found->second;
  }

  // With no level known, only an address that stays the same has a text.
  void find_accumulators() {
    for (const Access* access : accesses_) {
      const LoopSite* site = site_of(*access);
      const bool is_in_memory = access->space == Space::kGlobal || access->space == Space::kShared;
      if (!site || !site->address || !is_in_memory || pinned_.contains(access->object.get()) ||
          !access->type->is_plain || !is_fixed(*site) || is_cached(*site))
        continue;
      const auto same = std::ranges::find_if(groups_, [&](const Group& group) {
        return same_expression(site_of(*group[0])->address, site->address) ||
               (group[0]->address == access->address && is_same_number_type(*group[0]->type, *access->type) &&
                is_harmless(site->address));
      });
      (same == groups_.end() ? groups_.emplace_back() : *same).push_back(access);
    }
    std::erase_if(groups_, [](const Group& group) {
      return std::ranges::none_of(group, &Access::reads) || std::ranges::none_of(group, &Access::writes);
    });
    if (groups_.empty())
      refuse(loop_->line, "the loop updates no element whose address is known before it starts and stays the same");
  }

  static bool is_fixed(const LoopSite& site) {
    const Variables reads = effects_of(site.address).reads;
    return std::ranges::none_of(site.levels, [&](const Level& level) { return reads.contains(level.counter); });
  }

  // What __ldg reads is not written while the kernel runs.
  static bool is_cached(const LoopSite& site) { return site.user->is(Kind::kLoad) && !site.user->implicit; }

  // A bound in memory stays the same if only accumulators are written, since its reads are checked like any other.
  void read_header() {
    if (loop_->is(Kind::kDo)) return;
    const VariablePtr held = build::variable("held", int_type());
    const NodePtr promoted = transform(loop_, [&](const Node& was, const NodePtr& now) {
      const auto is_held = [&](const Group& group) {
        return std::ranges::any_of(group, [&](const Access* access) { return access->object.get() == &was; });
      };
      return std::ranges::any_of(groups_, is_held) ? build::name(held) : now;
    });
    const NodePtr& condition = loop_->condition();
    if (!condition->is(Kind::kEmpty) && effects_of(condition).is_pure()) plan_.entry = condition;
    const std::optional<CountedLoop> counted = as_counted_loop(promoted);
    if (!counted || (*promoted)[1] != condition) return;

    refuse_hidden_use(*counted->counter->variable);
    const Effects start = counted->start ? effects_of(counted->start) : Effects{};
    plan_.keeps_header = counted->start && start.is_pure() && !start.reads_memory;
    const NodePtr first = plan_.keeps_header ? first_value(*counted) : build::load(counted->counter);
    if (plan_.keeps_header) plan_.entry = entry_condition(*counted, first, counted->bound);
    sites_ = sites_of(loop_, as_level(*counted, first, counted->bound));
  }

  // Whether the thread has just written the element, so that no other thread may access it before the next barrier.
  bool is_owned(const NodePtr& address) const {
    const Effects needed = effects_of(address);
    if (loop_->is(Kind::kFor) && needed.is_changed_by(effects_of(loop_->start()))) return false;
    for (const NodePtr& statement : std::views::reverse(subject_.before)) {
      const Effects effects = effects_of(statement);
      const auto is_label = [](const Node& node) { return node.is(Kind::kCase); };
      if (effects.traits != 0 || needed.is_changed_by(effects) || find_node(statement, is_label)) return false;
      if (statement->is(Kind::kExpression) && (*statement)[0]->is(Kind::kAssign) &&
          same_expression(build::address((*(*statement)[0])[0]), address))
        return true;
    }
    return false;
  }

  Accumulator describe(const Group& group) {
    const Access& first = *group[0];
    Accumulator result{.name = name_of(first), .type = assignable(first.type), .address = site_of(first)->address};
    // A lambda's captures have names of their own.
    const auto names_pointer = [](const Node& node) {
      return (node.is(Kind::kVariable) || node.is(Kind::kMember)) && node.type->is_pointer() && node.text != "this";
    };
    if (const NodePtr pointer = result.name == "this" ? find_node(result.address, names_pointer) : nullptr)
      result.name = pointer->text;
    if (first.object->is(Kind::kMember)) result.name += "." + first.object->text;
    visit(result.address, [](const NodePtr& node) {
      if (node->variable && node->type->is_pointer()) refuse_hidden_use(*node->variable);
    });
    const LoopSite* surest = nullptr;
    for (const Access* access : group) {
      const LoopSite& site = *site_of(*access);
      const bool is_sure = site.is_sure && (!site.user->is(Kind::kModify) || is_assigned_whole(loop_, site.user));
      const Use use = !is_sure ? Use::kNothing : access->writes ? Use::kWrites : Use::kReads;
      if (use < result.use) surest = &site;
      result.use = std::min(result.use, use);
      result.users.push_back(site.user);
    }
    if (is_owned(result.address)) {
      result.use = Use::kWrites;
    } else if (surest) {
      for (const NodePtr& entry : surest->entries) add_once(plan_.conditions, entry);
    } else if (!is_harmless(result.address)) {
      refuse(first.line, fmt::format("the address in '{}' may not be computable where it is not used", result.name));
    }
    // Two spellings of one index may still differ in their types.
    for (const Access* access : group) {
      const NodePtr& address = site_of(*access)->address;
      if (!same_expression(address, result.address))
        add_once(plan_.conditions, build::binary(address, "==", result.address));
    }
    return result;
  }

  // A device function's parameter may point into any memory.
  bool may_meet(const Access& held, const Access& other) const {
    const bool is_writable = other.space == Space::kGlobal || other.space == Space::kShared;
    return may_alias(held, other) || (!subject_.is_in_kernel && is_writable && held.space != other.space);
  }

  // The number of groups if it is in none.
  std::size_t group_of(const Access& access) const {
    const auto has_it = [&](const Group& group) { return std::ranges::count(group, &access) > 0; };
    return std::ranges::find_if(groups_, has_it) - groups_.begin();
  }

  static bool are_members_of_one_object(const NodePtr& one, const NodePtr& other) {
    if (!one || !other) return false;
    const Node& left = *without_parens(one);
    const Node& right = *without_parens(other);
    return left.is(Kind::kMember) && right.is(Kind::kMember) && same_expression(left[0], right[0]);
  }

  void keep_apart(std::size_t index, const Access& other) {
    const Access& held = *groups_[index][0];
    const LoopSite* site = site_of(other);
    // An accumulator's first access stands for the others, and each pair is checked once.
    const std::size_t group = group_of(other);
    const bool is_held = group < groups_.size();
    if (is_held && (group <= index || groups_[group][0] != &other)) return;
    if (!may_meet(held, other) || (site && is_cached(*site))) return;
    if (const std::optional<std::int64_t> gap = (other.address - held.address).constant(); gap && other.type) {
      if (*gap < held.type->bytes && *gap > -other.type->bytes) refuse_overlap(held, other);
      // Any other gap may wrap around, and the compiler folds its check away.
      if (are_members_of_one_object(held.object, other.object)) return;
    }
    if (const std::optional<Corners> corners = site ? corners_of(*site, other, number_) : std::nullopt)
      return add_range(index, *site, *corners);

    // Numbers of one type are at the same address or apart.
    const bool can_compare = site && !is_held && site->user->is(Kind::kLoad) && !site->is_in_header &&
                             has_text(other.object) && !pinned_.contains(other.object.get()) &&
                             is_same_number_type(*held.type, *other.type);
    if (!can_compare) refuse_overlap(held, other);
    plan_.compared_loads[site->user.get()].push_back(index);
  }

  void add_range(std::size_t index, const LoopSite& site, const Corners& corners) {
    if (!is_fixed(site) || !is_harmless(site.address))
      for (const NodePtr& entry : site.entries) add_once(plan_.conditions, entry);
    for (const NodePtr& condition : corners.conditions) add_once(plan_.conditions, condition);
    const auto is_same = [&](const AccumulatePlan::Range& range) {
      return range.accumulator == index && std::ranges::equal(range.corners, corners.addresses, same_expression);
    };
    if (std::ranges::none_of(plan_.ranges, is_same)) plan_.ranges.push_back({index, corners.addresses});
  }

  [[noreturn]] static void refuse_overlap(const Access& held, const Access& other) {
    refuse(other.line, fmt::format("the access to '{}' may be to the element of '{}' that line {} updates, and that "
                                   "cannot be checked",
                                   name_of(other), name_of(held), held.line.number));
  }

  const AccumulateSubject& subject_;
  const NodePtr& loop_;
  int number_;
  std::set<const Node*> pinned_;
  std::map<const Node*, LoopSite> sites_;
  std::vector<const Access*> accesses_;
  std::vector<Group> groups_;
  AccumulatePlan plan_;
};

}  // namespace

AccumulatePlan plan_accumulators(const AccumulateSubject& subject) { return Planner(subject).plan(); }

}  // namespace autotune::rewriter

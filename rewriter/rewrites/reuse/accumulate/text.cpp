#include "rewriter/rewrites/reuse/accumulate/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "rewriter/emit/code/overlap_checks.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Use = Accumulator::Use;

// Takes an address, and then an address and a value for each of `count` elements that are in registers.
std::shared_ptr<const Function> latest_function(Variant& variant, const TypePtr& type, std::size_t count) {
  std::vector<VariablePtr> parameters{build::variable("from", pointer_to(type))};
  std::string declared;
  std::string chosen;
  for (std::size_t each = 1; each <= count; ++each) {
    const std::string number = count == 1 ? "" : std::to_string(each);
    declared += fmt::format(", const T* @element{0}, T @value{0}", number);
    chosen += fmt::format("from == element{0} ? value{0} : ", number);
    parameters.insert(parameters.end(), {build::variable("element", pointer_to(type)), build::variable("value", type)});
  }
  const std::string wish = count == 1 ? "latest" : fmt::format("latest_of_{}", count);
  const std::string helper = variant.helper(wish, [&](const std::string& name) {
    return fmt::format(
        "// Reads `*from`, unless it is an element whose value is newer in a register.\n"
        "template <class @T>\n"
        "__device__ __forceinline__ T {}(const T* @from{}) {{\n"
        "  const T @stored = *from;\n"
        "  return {}stored;\n"
        "}}",
        name, declared, chosen);
  });
  const NodePtr stored = build::load(build::dereference(build::value_of(parameters[0])));
  Nodes inputs{stored};
  for (const VariablePtr& parameter : parameters) inputs.push_back(build::value_of(parameter));
  return build::returning(helper, parameters, build::make({.kind = Kind::kOpaque, .children = inputs, .type = type}));
}

// An accumulator's variables and statements.
class Register {
 public:
  Register(Variant& variant, const Accumulator& accumulator, bool is_compared, bool is_in_kernel)
      : accumulator_(accumulator) {
    std::string stem = accumulator.name;
    std::ranges::replace(stem, '.', '_');
    const auto adds = [](const NodePtr& user) {
      return user->text == "+=" || user->text == "-=" || user->is(Kind::kIncrement);
    };
    const auto name = [&](const char* suffix) {
      return is_in_kernel ? variant.local_name(stem + suffix) : variant.global_name(stem + suffix);
    };
    value_ = build::variable(name(std::ranges::any_of(accumulator.users, adds) ? "_sum" : "_value"), accumulator.type);
    if (accumulator.use != Use::kWrites) changed_ = build::variable(name("_changed"), bool_type());
    if (is_compared || accumulator.use == Use::kNothing)
      pointer_ = build::variable(name("_element"), pointer_to(accumulator.type));
  }

  NodePtr name() const { return build::name(value_); }
  NodePtr address() const { return duplicate(accumulator_.address); }

  // Null while the register has no value.
  NodePtr address_if_held() const {
    NodePtr pointer = build::value_of(pointer_);
    if (accumulator_.use != Use::kNothing) return pointer;
    return build::conditional(build::value_of(changed_), pointer, build::constant(0, "nullptr", pointer->type));
  }

  NodePtr prologue() const {
    const NodePtr value = accumulator_.use == Use::kNothing ? build::empty_list() : build::load(element());
    return build::sequence({pointer_ ? build::declaration(pointer_, address()) : build::empty(),
                            build::declaration(value_, value),
                            changed_ ? build::declaration(changed_, truth(false)) : build::empty()});
  }

  NodePtr epilogue() const {
    const NodePtr store = build::statement(build::assign(element(), "=", build::load(name())));
    return changed_ ? build::if_else(build::value_of(changed_), store) : store;
  }

  // What goes before a statement of the loop.
  NodePtr before(const Node& statement) const {
    if (!changed_ || !statement.is(Kind::kExpression) || !is_write(*statement[0])) return build::empty();
    const NodePtr load = build::if_else(build::negation(build::value_of(changed_)),
                                        build::statement(build::assign(name(), "=", build::load(element()))));
    return build::sequence({accumulator_.use == Use::kNothing ? load : build::empty(),
                            build::statement(build::assign(build::name(changed_), "=", truth(true)))});
  }

  // Only a statement can set the flag, and without a load before the loop each read must follow one.
  void refuse_unflagged_uses(const NodePtr& loop) const {
    if (!changed_) return;
    std::set<const Node*> flagged;
    visit(loop, [&](const NodePtr& statement) {
      if (!statement->is(Kind::kExpression) || !is_write(*(*statement)[0])) return;
      visit(statement, [&](const NodePtr& node) { flagged.insert(node.get()); });
    });
    visit(loop, [&](const NodePtr& node) {
      if (node->is(Kind::kFor)) visit((*node)[0], [&](const NodePtr& part) { flagged.erase(part.get()); });
    });
    for (const NodePtr& user : accumulator_.users) {
      if (!flagged.contains(user.get()) && !(user->is(Kind::kLoad) && accumulator_.use == Use::kReads))
        refuse(user->line,
               fmt::format("the loop may leave '{}' alone, and this use is not in a statement that assigns it",
                           accumulator_.name));
    }
  }

 private:
  static NodePtr truth(bool value) { return build::constant(value, value ? "true" : "false", bool_type()); }

  bool is_write(const Node& expression) const {
    return (expression.is(Kind::kAssign) || expression.is(Kind::kIncrement)) &&
           std::ranges::count(accumulator_.users, &expression, &NodePtr::get) > 0;
  }

  NodePtr element() const {
    const NodePtr pointer = pointer_ ? build::value_of(pointer_) : address();
    return pointer->is(Kind::kAddress) && !pointer->implicit ? (*pointer)[0] : build::dereference(pointer);
  }

  const Accumulator& accumulator_;
  VariablePtr value_;
  VariablePtr pointer_;  // where the loop needs the address, since its own variables may hide those in it
  VariablePtr changed_;  // whether the loop has written it, where that is not sure
};

NodePtr in_registers(Variant& variant, const NodePtr& loop, const AccumulatePlan& plan,
                     const std::vector<Register>& registers) {
  std::map<const Node*, NodePtr> objects;
  for (std::size_t index = 0; index < registers.size(); ++index) {
    registers[index].refuse_unflagged_uses(loop);
    for (const NodePtr& user : plan.accumulators[index].users) objects[(*user)[0].get()] = registers[index].name();
  }
  return transform(loop, [&](const Node& was, const NodePtr& now) {
    if (objects.contains(&was)) return objects.at(&was);
    if (const auto compared = plan.compared_loads.find(&was); compared != plan.compared_loads.end()) {
      Nodes arguments{build::address((*now)[0])};
      for (const std::size_t index : compared->second) {
        NodePtr address = registers[index].address_if_held();
        NodePtr value = build::load(registers[index].name());
        // `long` and `long long` are two types of one size.
        if (was.type->is_integral() && was.type->bytes == 8 && was.type->name != value->type->name) {
          address = build::cast(arguments[0]->type, address);
          value = build::cast(assignable(was.type), value);
        }
        arguments.insert(arguments.end(), {address, value});
      }
      return build::call_of(latest_function(variant, was.type, compared->second.size()), arguments, was.type);
    }
    Nodes statements;
    for (const Register& each : registers) statements.push_back(each.before(was));
    if (build::sequence(statements)->children.empty()) return now;
    statements.push_back(now);
    return build::sequence(statements);
  });
}

}  // namespace

NodePtr accumulated(Variant& variant, const AccumulateSubject& subject, const std::string& pragma) {
  const AccumulatePlan plan = plan_accumulators(subject);
  NodePtr loop = subject.loop;
  const NodePtr start = loop->is(Kind::kFor) ? loop->start() : build::empty();
  const bool moves_start = !plan.keeps_header && !start->is(Kind::kEmpty);
  if (moves_start)
    loop = build::at(loop->line, build::loop(build::empty(), loop->condition(), loop->step(), loop->body()));

  std::vector<Register> registers;
  std::set<std::string> names;
  Nodes fast;
  for (const Accumulator& accumulator : plan.accumulators) {
    const bool is_compared = std::ranges::any_of(
        plan.compared_loads, [&](const auto& load) { return std::ranges::count(load.second, registers.size()) > 0; });
    fast.push_back(registers.emplace_back(variant, accumulator, is_compared, subject.is_in_kernel).prologue());
    names.insert("`" + accumulator.name + "`");
  }
  fast.push_back(with_pragma(pragma, in_registers(variant, loop, plan, registers)));
  for (const Register& each : registers) fast.push_back(each.epilogue());

  Nodes conditions = plan.conditions;
  for (const AccumulatePlan::Range& range : plan.ranges)
    conditions.push_back(is_outside(variant, registers[range.accumulator].address(), range.corners));
  // A loop that does not run still sets its counter.
  const bool needs_original = !conditions.empty() || (plan.entry && !moves_start && start->is(Kind::kExpression));
  if (plan.entry) conditions.insert(conditions.begin(), plan.entry);

  NodePtr result = build::sequence(fast);
  if (needs_original) {
    const NodePtr original = build::block({with_pragma(pragma, with_role(duplicate(loop), Role::kFallback))});
    result = with_role(build::if_else(duplicate(build::conjunction(conditions)), build::block(fast), original),
                       Role::kGuard);
  } else if (plan.entry) {
    result = build::if_else(duplicate(plan.entry), build::block(fast));
  }
  if (moves_start)
    result = start->is(Kind::kDeclaration) ? build::block({start, result}) : build::sequence({start, result});
  const std::string remark = fmt::format("The loop updates {} in {}{}.", fmt::join(names, " and "),
                                         registers.size() == 1 ? "a register" : "registers",
                                         plan.ranges.empty() ? "" : ", unless its other accesses may overlap");
  return build::sequence({build::comment(remark), result});
}

}  // namespace autotune::rewriter

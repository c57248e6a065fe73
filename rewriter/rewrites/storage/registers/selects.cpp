//   x = a[k]      ->   x = get_at(a, k)
//   a[k] = x      ->   set_at(a, k, x)
//   a[k] *= x     ->   set_at(a, k, get_at(a, k) * x)     the same expression, so a fused multiply-add stays fused
//   a[k] += n     ->   add_at(a, k, n)                    for integers only, where adding zero changes nothing
//   x = a[k]++    ->   x = swap_at(a, k, get_at(a, k) + 1)
//   a[k].x = y;   ->   { auto element = get_at(a, k); element.x = y; set_at(a, k, element); }
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/emit/print/declarator.h"
#include "rewriter/model/traffic.h"
#include "rewriter/rewrites/storage/registers/registers.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// The element under an object's members and parentheses.
NodePtr element_in(const NodePtr& object) {
  const bool is_element = object->is(Kind::kSubscript) && array_of_element(object)->is(Kind::kVariable);
  return is_element ? object : element_in((*object)[0]);
}

NodePtr with_element(const NodePtr& object, const NodePtr& replacement) {
  return object == element_in(object) ? replacement : with_child(object, 0, with_element((*object)[0], replacement));
}

// Null unless the use is an argument that one of the user's functions takes by reference.
const Variable* reference_parameter(const ElementUse& use) {
  const Function* callee = use.holder->callee.get();
  const Variable* parameter =
      callee && use.position < callee->parameters.size() ? callee->parameters[use.position].get() : nullptr;
  return parameter && parameter->is_reference ? parameter : nullptr;
}

class Selector {
 public:
  Selector(Variant& variant, const Variable& array) : variant_(variant), array_(array) {}

  // `now` is the use's user, with any uses inside it replaced already.
  NodePtr replace(const ElementUse& use, const NodePtr& now) {
    const Node& user = *now;
    const NodePtr element = element_in(user[0]);
    if (user.is(Kind::kLoad)) {
      refuse_shared_reference(use);
      return with_element(user[0], get(element));
    }
    if (user.is(Kind::kModify) || without_parens(use.object) != use.element) return through_copy(use, now);

    const NodePtr value = user.is(Kind::kIncrement) ? build::constant(1) : user[1];
    const std::string op = user.is(Kind::kIncrement) ? user.text.substr(1) + "=" : user.text;
    if (op != "=" && !element->type->is_arithmetic()) return through_copy(use, now);
    refuse_unordered(element, value);
    if (op == "=") return call(op, element, {value});

    const bool is_discarded = use.holder->is(Kind::kExpression);
    const NodePtr& amount = without_conversions(value);
    const bool is_exact =
        element->type->is_integral() && amount->type->is_integral() && !(amount->implicit && amount->is(Kind::kCall));
    if (is_discarded && is_exact && can_update_all(op)) return call(op, element, {value});
    if (!effects_of(element).is_pure())
      refuse(element->line, fmt::format("a subscript of '{}' has a side effect, and would be evaluated twice", name()));
    const NodePtr updated = build::binary(get(duplicate(element)), op.substr(0, op.size() - 1), value);
    return call(user.postfix && !is_discarded ? "exchange" : "=", element, {updated});
  }

  // Puts the load and the store around a statement that works on a copy of an element.
  NodePtr complete(const Node& was, const NodePtr& now) {
    const auto copied = copied_.find(&was);
    if (copied == copied_.end()) return now;
    const NodePtr& element = copied->second;
    return build::block({build::declaration(copy_, get(duplicate(element))), now,
                         build::statement(call("=", element, {build::value_of(copy_)}))});
  }

 private:
  const std::string& name() const { return array_.name; }

  bool may_write_array(const NodePtr& code) const {
    const Effects effects = effects_of(code);
    return effects.writes.contains(&array_) || (array_.escaped && effects.writes_memory);
  }

  // get_at() gives a temporary, which would not follow the element.
  void refuse_shared_reference(const ElementUse& use) const {
    const Variable* parameter = reference_parameter(use);
    if (!parameter) return;
    const bool takes_temporary = parameter->type->element->is_const || parameter->name == "this";
    if (!takes_temporary || may_write_array(use.holder))
      refuse(use.element->line, fmt::format("{} takes an element of '{}' by reference, and a copy would not do",
                                            use.holder->text, name()));
  }

  bool can_work_on_copy(const ElementUse& use) const {
    const bool is_call = use.user->is(Kind::kModify);
    if (is_call && array_.escaped) return false;
    for (const NodePtr& operand : (is_call ? use.holder : use.user)->children) {
      const NodePtr& other = without_parens(operand);
      if (other != use.user && other != without_parens(use.object) && may_write_array(other)) return false;
      // A row, or the whole array.
      if (is_call && other->type->is_array() && effects_of(other).reads.contains(&array_)) return false;
    }
    return std::ranges::none_of(direct_uses(use.statement, array_), [&](const ElementUse& other) {
      return is_call && other.user != use.user && other.holder == use.holder && reference_parameter(other);
    });
  }

  NodePtr through_copy(const ElementUse& use, const NodePtr& now) {
    const Line& line = use.element->line;
    if (!use.statement)
      refuse(line, fmt::format("this update of '{}' would have to be a statement of its own", name()));
    const Effects subscripts = effects_of(use.element);
    if (!subscripts.is_pure() || subscripts.is_changed_by(effects_of(use.statement)))
      refuse(line, fmt::format("the statement may change a subscript of '{}', which would be evaluated twice", name()));
    if (!can_work_on_copy(use))
      refuse(line, fmt::format("the statement may reach one element of '{}' in two ways", name()));

    if (!copy_) {
      // The element's type may have no name.
      Type type = *use.element->type;
      if (!type.is_pointer()) type.name = "auto";
      copy_ = build::variable(variant_.local_name("element"), std::make_shared<Type>(type));
    }
    copied_[use.statement.get()] = element_in((*now)[0]);
    return with_child(now, 0, with_element((*now)[0], build::name(copy_)));
  }

  // An assignment evaluates its value and then its subscripts in turn. A call's arguments have no order.
  void refuse_unordered(const NodePtr& element, const NodePtr& value) const {
    Nodes operands = subscripts_of(element);
    operands.push_back(value);
    for (const NodePtr& one : operands) {
      const Effects effects = effects_of(one);
      const auto is_affected = [&](const NodePtr& other) {
        const Effects others = effects_of(other);

        const bool both_act = (effects.traits || effects.writes_memory) && (others.traits || others.writes_memory);
        return one != other && (both_act || others.is_changed_by(effects) || overlap(others.writes, effects.writes));
      };
      if (may_write_array(one) || std::ranges::any_of(operands, is_affected))
        refuse(element->line, fmt::format("the order of evaluation matters in this access to '{}'", name()));
    }
  }

  NodePtr get(const NodePtr& element) {
    if (rank(*array_.type) > 1) refuse_unordered(element, build::constant(0));
    return call("", element, {});
  }

  NodePtr call(const std::string& op, const NodePtr& element, const Nodes& values) {
    const NodePtr array = array_of_element(element);
    Nodes arguments{values.empty() ? build::load(array) : build::modify(array)};
    for (const NodePtr& subscript : subscripts_of(element)) arguments.push_back(subscript);
    arguments.insert(arguments.end(), values.begin(), values.end());
    return build::at(element->line,
                     build::call(select_helper(variant_, op, rank(*array_.type)), arguments, element->type));
  }

  Variant& variant_;
  const Variable& array_;
  VariablePtr copy_;
  std::map<const Node*, NodePtr> copied_;  // from a statement to the element that `copy_` stands for in it
};

}  // namespace

NodePtr with_zeros(const NodePtr& body, const Variable& array) {
  // Neither a case label nor a goto may jump past an initial value. A goto makes every variable escape.
  const NodePtr jump = find_node(body, [&](const Node& node) {
    if (node.is(Kind::kSwitch)) return declarator_of(node[1], array) != nullptr;
    return array.escaped && node.is(Kind::kOpaque) && node.traits != 0;
  });
  if (jump) return body;
  return transform(body, [&](const Node& was, const NodePtr& now) {
    const bool is_unset = was.declares(array) && was[0]->is(Kind::kEmpty) && (!was.parsed || place_for_value(was));
    return is_unset ? with_child(now, 0, build::empty_list()) : now;
  });
}

NodePtr select_elements(Variant& variant, const ArrayScope& scope, const NodePtr& body) {
  const Variable& array = scope.array;
  std::map<const Node*, ElementUse> by_object;
  for (const ElementUse& use : direct_uses(body, array)) by_object[use.object.get()] = use;

  const Analysis analysis = analyse(scope.function, body);
  std::map<const Node*, ElementUse> uses;
  for (const Access* access : accesses_to(array, body, analysis)) {
    if (is_fixed_by_unrolling(access->address, analysis)) continue;
    const auto use = by_object.find(access->object.get());
    if (use == by_object.end())
      refuse(access->line,
             fmt::format("'{}' gets a run-time index where it cannot be turned into selects", array.name));
    uses[use->second.user.get()] = use->second;
  }
  if (uses.empty()) return body;
  const Type& element = innermost(*array.type);
  if (!element.is_plain)
    refuse(array.line, fmt::format("the elements of '{}' have a constructor that a select would run", array.name));

  Selector selector(variant, array);
  const NodePtr selected = transform(body, [&](const Node& was, const NodePtr& now) {
    return uses.contains(&was) ? selector.replace(uses.at(&was), now) : selector.complete(was, now);
  });
  return with_zeros(selected, scope.owner);
}

}  // namespace autotune::rewriter

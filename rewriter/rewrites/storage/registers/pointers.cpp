// Run-time indices that reach the array through a pointer, a cast or a called function become subscripts of the array
// itself, which the other parts then make constant.
//
//   float* p = a + 2; p[k]        ->   float* p = a + 2; a[&p[k] - a]
//   ((float*)grid)[k]             ->   auto& grid_flat = reinterpret_cast<float (&)[...]>(grid); grid_flat[k]
//   put(a, k), with all[k] in it  ->   put_registers(a, a, k), a copy with `Array& a_all` and a_all[k]
//
// Pointers keep their values. The compiler folds their differences, and then no address of the array is left.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/emit/code/function_copy.h"
#include "rewriter/model/traffic.h"
#include "rewriter/rewrites/storage/registers/registers.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using NodeSet = std::set<const Node*>;

// The part of an object that a pointer selects: `p[k]` in `p[k].x`, and `rows[i][j]` for a pointer to rows.
NodePtr pointed_element(const NodePtr& object) {
  const NodePtr inner = object->selects_part() ? pointed_element((*object)[0]) : nullptr;
  return inner || object->type->is_array() ? inner : object;
}

bool has_same_layout(const Type& left, const Type& right) {
  const bool members_agree = left.is_vector() == right.is_vector() &&
                             (left.is_vector() ? has_same_layout(*left.element, *right.element)
                                               : std::ranges::equal(left.members, right.members, {},
                                                                    &Type::Member::name, &Type::Member::name));
  return left.kind == right.kind && left.bytes == right.bytes && left.is_signed == right.is_signed && members_agree;
}

VariablePtr stand_in(std::string name, TypePtr type, const Variable& array) {
  return std::make_shared<Variable>(
      Variable{.name = std::move(name), .type = std::move(type), .line = array.line, .escaped = true});
}

Nodes measured_extent(const Variable& flat) {
  return {build::constant(flat.type->extent, fmt::format("int(sizeof({0}) / sizeof({0}[0]))", flat.name), int_type())};
}

// What a __restrict__ pointer reaches may not also be reached by another name.
bool has_own_restrict(const Variant& variant) {
  return find_node_or_in_callees(variant.body, [&](const Node& node) {
           return node.variable && node.variable->type->is_restrict &&
                  !variant.kernel->function->has_parameter(node.variable.get());
         }) != nullptr;
}

class Follower {
 public:
  Follower(Variant& variant, VariablePtr array, NodeSet dynamic)
      : variant_(variant),
        array_(std::move(array)),
        dynamic_(std::move(dynamic)),
        changes_all_(has_own_restrict(variant)) {}

  void follow() {
    const Function& kernel = *variant_.kernel->function;
    const ArrayFlow flow = trace_array(kernel, variant_.body, *array_);
    note_elements(variant_.body, flow, false);
    if (!element_) return;

    const Type& own = innermost(*array_->type);
    const bool is_own_type = has_same_layout(*element_, own);
    if (!is_own_type) refuse_other_type();
    Type element = is_own_type ? own : *element_;
    element.is_const = own.is_const;
    const TypePtr type = array_of(std::make_shared<Type>(element), array_->type->bytes / element.bytes);
    borrowed_ = stand_in(variant_.global_name(array_->name + "_all"), type, *array_);

    const bool needs_view = !is_own_type || rank(*array_->type) > 1;
    const VariablePtr flat = needs_view ? stand_in(variant_.local_name(array_->name + "_flat"), type, *array_) : array_;
    const auto hides = [&](const Node& node) {
      return node.is(Kind::kDeclarator, flat->name) && node.variable != flat;
    };
    if (const NodePtr other = find_node(variant_.body, hides))
      refuse(other->line, fmt::format("another variable is named '{}' too", flat->name));

    variant_.body = direct(variant_.body, flow, flat, {});
    if (!needs_view) return;
    variant_.body = with_constant_subscripts(variant_, {kernel, *flat, *array_, measured_extent(*flat)}, variant_.body);
    declare_view(*flat, element);
  }

 private:
  // Finds the one type as which the accesses see the array.
  void note_elements(const NodePtr& body, const ArrayFlow& flow, bool is_in_callee) {
    visit(body, [&](const NodePtr& node) {
      if (const auto call = flow.calls.find(node.get());
          call != flow.calls.end() && noted_.insert(call->second.inside.get()).second)
        note_elements(node->callee->body, *call->second.inside, true);
      if (!needs_change(node, flow)) return;
      const NodePtr element = pointed_element(node);
      if (!element || element->type->is_volatile || (element->is(Kind::kDereference, "") && element->implicit))
        refuse(node->line,
               fmt::format("'{}' gets a run-time index through `->`, a method or a volatile pointer", array_->name));
      if (element_ && !has_same_layout(*element_, *element->type))
        refuse(node->line, fmt::format("'{}' gets run-time indices as both {} and {}", array_->name, element_->name,
                                       element->type->name));
      element_ = element->type;
      line_ = node->line;
      is_named_in_callee_ = is_in_callee;
    });
  }

  void refuse_other_type() const {
    const std::int64_t alignment = array_->alignment.empty() ? array_->type->alignment : std::stoll(array_->alignment);
    if (element_->bytes != element_->alignment || element_->bytes > std::min(alignment, array_->type->bytes))
      refuse(line_, fmt::format("'{}' is read as {}, to whose size it is not aligned", array_->name, element_->name));
    if (is_named_in_callee_ && !element_->has_standard_name)
      refuse(line_, fmt::format("'{}' is read as {}, which the kernel may not know by that name", array_->name,
                                element_->name));
  }

  bool needs_change(const NodePtr& object, const ArrayFlow& flow) const {
    return flow.objects.contains(object.get()) && root_variable(object) != array_.get() &&
           (changes_all_ || dynamic_.contains(object.get()));
  }

  bool needs_change(const ArrayFlow& flow) const {
    return std::ranges::any_of(flow.objects,
                               [&](const Node* object) { return changes_all_ || dynamic_.contains(object); }) ||
           std::ranges::any_of(flow.calls, [&](const auto& call) { return needs_change(*call.second.inside); });
  }

  // Whether a pointer, or the array that it stands for, is the start of the array in every build. `starts` are the
  // function's parameters that are.
  bool is_start(const NodePtr& operand, const Variables& starts) const {
    const Node& node = *without_parens(operand);
    if (node.is(Kind::kVariable)) return node.variable == array_ || starts.contains(node.variable.get());
    if (node.is(Kind::kCast) && node.type->is_pointer()) {
      const bool keeps_type = node.implicit || node.type->element->name == borrowed_->type->element->name;
      return keeps_type && is_start(node[0], starts);
    }
    const bool passes_on =
        node.is(Kind::kLoad) || node.is(Kind::kAddress) || (node.is(Kind::kDereference) && node.type->is_array());
    const bool reads_element = node.is(Kind::kLoad) && !without_parens(node[0])->is(Kind::kVariable);
    return passes_on && !reads_element && is_start(node[0], starts);
  }

  // `was` and `now` are an element before and after the changes inside it.
  NodePtr index_of(const Node& was, const NodePtr& now, const VariablePtr& flat, const Variables& starts) const {
    if (was.is(Kind::kSubscript) && is_start(was[0], starts) && can_take_apart(now)) return (*now)[1];
    return with_type(build::binary(build::address(now), "-", build::decay(build::name(flat))), int_type());
  }

  NodePtr direct(const NodePtr& body, const ArrayFlow& flow, const VariablePtr& flat, const Variables& starts) {
    NodeSet elements;
    visit(body, [&](const NodePtr& node) {
      if (needs_change(node, flow)) elements.insert(pointed_element(node).get());
    });
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (elements.contains(&was))
        return build::at(was.line, build::subscript(build::name(flat), index_of(was, now, flat, starts)));
      const auto call = flow.calls.find(&was);
      if (call == flow.calls.end() || !needs_change(*call->second.inside)) return now;
      return redirected(now, copy_of(was, *call->second.inside, starts), build::modify(build::name(flat)));
    });
  }

  std::shared_ptr<const Function> copy_of(const Node& call, const ArrayFlow& inside, const Variables& callers_starts) {
    const Function& callee = *call.callee;
    const Variables written = effects_of(callee.body).writes;
    Variables starts;
    for (std::size_t index = 0; index < callee.parameters.size(); ++index) {
      const Variable* parameter = callee.parameters[index].get();
      if (is_start(call[index], callers_starts) && !written.contains(parameter)) starts.insert(parameter);
    }
    if (const auto known = copies_.find({&inside, starts}); known != copies_.end()) return known->second;

    refuse_own_statics(callee, *array_);
    const NodePtr body =
        with_constant_subscripts(variant_, {callee, *borrowed_, *borrowed_, measured_extent(*borrowed_)},
                                 direct(callee.body, inside, borrowed_, starts));
    // Its type is deduced, since the words for it may mean nothing outside the kernel.
    if (array_type_.empty()) array_type_ = variant_.global_name("Array");
    const VariablePtr parameter =
        build::variable(borrowed_->name, std::make_shared<Type>(Type{.name = array_type_ + "&"}));
    return copies_[{&inside, starts}] =
               copy_function(variant_, call, "registers", body, parameter, "class " + array_type_);
  }

  void declare_view(const Variable& flat, const Type& element) {
    const std::string text = fmt::format("auto& {0} = reinterpret_cast<{1} (&)[sizeof({2}) / sizeof({1})]>({2})",
                                         flat.name, declare(element), array_->name);
    const auto declares = [&](const NodePtr& declarator) { return declarator->variable == array_; };
    variant_.body = transform(variant_.body, [&](const Node& was, const NodePtr& now) {
      if (!was.is(Kind::kDeclaration) || std::ranges::none_of(was.children, declares)) return now;
      if (mention_of(now, flat))
        refuse(was.line, fmt::format("'{}' gets a run-time index in the statement that declares it", array_->name));
      return build::sequence({now, build::statement(build::constant(0, text, int_type()))});
    });
  }

  Variant& variant_;
  VariablePtr array_;
  NodeSet dynamic_;
  bool changes_all_;  // also the indirect accesses whose index is known

  TypePtr element_;
  Line line_;  // of an access with that type
  bool is_named_in_callee_ = false;
  std::set<const ArrayFlow*> noted_;

  VariablePtr borrowed_;  // the array, as each copied function names it
  std::string array_type_;
  std::map<std::pair<const ArrayFlow*, Variables>, std::shared_ptr<const Function>> copies_;
};

}  // namespace

void follow_pointers(Variant& variant, const NodePtr& declarator) {
  const Analysis& analysis = facts_of(variant);
  const Variable& array = *declarator->variable;
  NodeSet dynamic;
  for (const Access& access : analysis.accesses) {
    const bool is_indirect = access.variable == &array && access.object && root_variable(access.object) != &array;
    if (is_indirect && !is_fixed_by_unrolling(access.address, analysis)) dynamic.insert(access.object.get());
  }
  if (dynamic.empty()) return;
  if (declarator->value)
    refuse(array.line, fmt::format("merged threads each have an '{}', and reach it through a pointer", array.name));
  Follower(variant, declarator->variable, std::move(dynamic)).follow();
}

}  // namespace autotune::rewriter

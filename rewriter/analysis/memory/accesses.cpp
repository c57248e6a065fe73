#include "rewriter/analysis/memory/accesses.h"

#include <algorithm>
#include <utility>

#include "rewriter/analysis/interpreter/interpreter.h"
#include "rewriter/deadline.h"

namespace autotune::rewriter {

bool Access::is_in_loop(int loop) const {
  Deadline::step();
  return std::ranges::count(context, loop, &Control::loop) > 0;
}

int Analysis::loop_number(const Node& loop) const {
  const auto found = std::ranges::find(loops, &loop, [](const auto& entry) { return entry.second.node.get(); });
  return found == loops.end() ? -1 : found->first;
}

Analysis analyse(const Function& kernel, const NodePtr& body, const ApartPointers& apart) {
  Analysis analysis;
  Interpreter(kernel, analysis).run(body);
  for (Access& access : analysis.accesses)
    if (access.space == Space::kGlobal && apart.contains(access.variable)) access.apart = apart.at(access.variable);
  return analysis;
}

bool may_alias(const Access& left, const Access& right) {
  Deadline::step();
  if (left.space == Space::kUnknown || right.space == Space::kUnknown) return true;
  if (left.space != right.space) return false;
  const Atom& a = *left.address.base();
  const Atom& b = *right.address.base();
  if (&a == &b) return true;
  // All dynamic shared arrays start at one address.
  if (a.op == Op::kAddressOf && b.op == Op::kAddressOf) return a.variable->type->bytes == 0;
  if (std::min(left.apart, right.apart) != Apart::kUnchecked && std::max(left.apart, right.apart) == Apart::kFromAll)
    return false;
  return !left.variable->type->is_restrict && !right.variable->type->is_restrict;
}

bool may_conflict(const Access& left, const Access& right) {
  return (left.writes || right.writes) && may_alias(left, right);
}

bool may_follow(const Analysis& analysis, const Access& first, const Access& later) {
  const auto repeats_both = [&](const Control& control) {
    return control.loop >= 0 && !analysis.loops.at(control.loop).node->is(Kind::kCopies) &&
           later.is_in_loop(control.loop);
  };
  const auto parts_them = [&](const Control& control) {
    return control.branch >= 0 && analysis.branches.at(control.branch).node->is(Kind::kIf) &&
           std::ranges::any_of(later.context, [&](const Control& other) {
             return other.branch == control.branch && other.is_else != control.is_else;
           });
  };
  return std::ranges::any_of(first.context, repeats_both) ||
         (&later > &first && std::ranges::none_of(first.context, parts_them));
}

std::string name_of(const Access& access) {
  NodePtr part = access.object;
  std::string members;
  for (; part && !part->is(Kind::kVariable) && !part->children.empty(); part = (*part)[0]) {
    if (part->is(Kind::kMember)) members = "." + part->text + members;
    if (part->is(Kind::kSubscript) || part->is(Kind::kDereference)) members.clear();
  }
  if (!access.variable) return part && part->variable ? part->variable->name + members : "memory";
  return access.variable->name + (part && part->variable.get() == access.variable ? members : "");
}

std::string stem_of(const Access& access) {
  std::string name = name_of(access);
  std::ranges::replace(name, '.', '_');
  return name;
}

std::string field_name(const KernelInfo& info, const Atom& parameter) {
  const Parameter& whole = info.parameters.at(parameter.first);
  for (const PointerField& field : whole.pointers)
    if (std::cmp_equal(field.offset, parameter.second)) return field.name;
  for (const ScalarField& field : whole.scalars)
    if (std::cmp_equal(field.offset, parameter.second)) return field.name;
  return {};
}

const Atom* argument_stride(const Access& access, const std::function<bool(const Atom&)>& is_position) {
  const Index stride = access.address.coefficient(is_position);
  if (!access.type || stride.terms().size() != 1) return nullptr;
  const auto& [product, bytes] = *stride.terms().begin();
  return product.size() == 1 && product[0]->op == Op::kParameter && bytes == access.type->bytes ? product[0] : nullptr;
}

}  // namespace autotune::rewriter

#include "rewriter/emit/code/unset_variables.h"

#include <fmt/format.h>

#include "rewriter/analysis/unset_reads.h"
#include "rewriter/emit/code/overlap_checks.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// It reads the stride also of a loop that never takes a step.
bool counts_trips(const Variant& variant, const Node& node) {
  const auto helper = variant.helpers.find("trip_count");
  return !node.parsed && helper != variant.helpers.end() && node.is(Kind::kCall, helper->second.name);
}

// Of overlap, or that two accesses reach one element.
bool has_check(const Variant& variant, const NodePtr& condition) {
  return find_node(condition, [&](const Node& node) {
           return is_overlap_check(variant, node) ||
                  (!node.parsed && node.is(Kind::kBinary, "==") && node[0]->type->is_pointer());
         }) != nullptr;
}

// Whether a case label may lie between the declaration and the end of its scope. No jump may pass an initial value.
bool may_be_jumped_past(const NodePtr& body, const Variable& variable) {
  return find_node(body, [&](const Node& node) {
           return node.is(Kind::kSwitch) && declarator_of(node.body(), variable) != nullptr;
         }) != nullptr;
}

}  // namespace

NodePtr with_checked_variables_set(const Variant& variant) {
  const Variables unset = unset_reads(variant.body, [&](const NodePtr& node) -> NodePtr {
    if (node->is(Kind::kIf) && !node->parsed && has_check(variant, node->condition())) return node->condition();
    return is_overlap_check(variant, *node) || counts_trips(variant, *node) ? node : nullptr;
  });
  if (unset.empty()) return variant.body;
  return transform(variant.body, [&](const Node& was, const NodePtr& now) {
    if (!was.is(Kind::kDeclarator) || !unset.contains(was.variable.get()) || !was.initial_value()->is(Kind::kEmpty))
      return now;
    if (may_be_jumped_past(variant.body, *was.variable))
      refuse(was.line,
             fmt::format("a check before a loop would read '{}', which may have no value", was.variable->name));
    const bool is_number = was.type->is_integral() && !was.type->is_enum && !was.value;
    return with_child(now, 0, is_number ? build::constant(0) : build::empty_list());
  });
}

}  // namespace autotune::rewriter

#include "rewriter/emit/code/unset_variables.h"

#include <fmt/format.h>

#include "rewriter/emit/code/overlap_checks.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

class UnsetFinder {
 public:
  explicit UnsetFinder(const Variant& variant) : variant_(variant) {}

  // `unset` has the variables that may have no value before the node, and then those after it.
  void search(const NodePtr& node, Variables& unset) {
    if (node->is(Kind::kIf) && !node->parsed && has_check(node->condition())) note_reads(node->condition(), unset);
    // A jump to the label passes what the statements before it have set.
    if (node->is(Kind::kCase)) unset.insert(before_switch_.begin(), before_switch_.end());
    if (is_overlap_check(variant_, *node) || counts_trips(*node)) note_reads(node, unset);

    if (node->is(Kind::kIf)) {
      search(node->condition(), unset);
      Variables otherwise = unset;
      search(node->then_side(), unset);
      search(node->else_side(), otherwise);
      unset.merge(otherwise);
      return;
    }
    if (node->is(Kind::kSwitch)) before_switch_.insert(unset.begin(), unset.end());
    for (std::size_t index = 0; index < node->children.size(); ++index) {
      if (always_runs(*node, index)) {
        search((*node)[index], unset);
      } else {
        Variables inside = unset;
        search((*node)[index], inside);
      }
    }
    if (node->is(Kind::kDeclarator) && node->variable->storage == Storage::kPrivate &&
        node->initial_value()->is(Kind::kEmpty))
      unset.insert(node->variable.get());
    if (node->is(Kind::kAssign, "=") && without_parens(node->target())->is(Kind::kVariable))
      unset.erase(root_variable(node->target()));
  }

  Variables found;

 private:
  static bool always_runs(const Node& node, std::size_t child) {
    if (node.is(Kind::kLambda) || node.is(Kind::kDo) || node.is(Kind::kUnevaluated)) return false;
    return child == 0 || !(node.is(Kind::kFor) || node.is(Kind::kSwitch) || node.may_skip_operand());
  }

  // It reads the stride also of a loop that never takes a step.
  bool counts_trips(const Node& node) const {
    const auto helper = variant_.helpers.find("trip_count");
    return !node.parsed && helper != variant_.helpers.end() && node.is(Kind::kCall, helper->second.name);
  }

  // Of overlap, or that two accesses reach one element.
  bool has_check(const NodePtr& condition) const {
    return find_node(condition, [&](const Node& node) {
             return is_overlap_check(variant_, node) ||
                    (!node.parsed && node.is(Kind::kBinary, "==") && node[0]->type->is_pointer());
           }) != nullptr;
  }

  void note_reads(const NodePtr& check, const Variables& unset) {
    visit(check, [&](const NodePtr& node) {
      if (node->is(Kind::kLoad) && unset.contains(root_variable(node->target())))
        found.insert(root_variable(node->target()));
    });
  }

  const Variant& variant_;
  Variables before_switch_;  // unset where any switch so far began
};

// Whether a case label may lie between the declaration and the end of its scope. No jump may pass an initial value.
bool may_be_jumped_past(const NodePtr& body, const Variable& variable) {
  return find_node(body, [&](const Node& node) {
           return node.is(Kind::kSwitch) && declarator_of(node.body(), variable) != nullptr;
         }) != nullptr;
}

}  // namespace

NodePtr with_checked_variables_set(const Variant& variant) {
  UnsetFinder finder(variant);
  Variables unset;
  finder.search(variant.body, unset);
  if (finder.found.empty()) return variant.body;
  return transform(variant.body, [&](const Node& was, const NodePtr& now) {
    if (!was.is(Kind::kDeclarator) || !finder.found.contains(was.variable.get()) ||
        !was.initial_value()->is(Kind::kEmpty))
      return now;
    if (may_be_jumped_past(variant.body, *was.variable))
      refuse(was.line,
             fmt::format("a check before a loop would read '{}', which may have no value", was.variable->name));
    const bool is_number = was.type->is_integral() && !was.type->is_enum && !was.value;
    return with_child(now, 0, is_number ? build::constant(0) : build::empty_list());
  });
}

}  // namespace autotune::rewriter

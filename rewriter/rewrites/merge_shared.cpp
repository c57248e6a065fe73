#include "rewriter/rewrites/merge_shared.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "rewriter/analysis/array_uses.h"
#include "rewriter/analysis/traffic.h"
#include "rewriter/rewrites/layout.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

bool is_shared(const Node& node) { return node.variable && node.variable->storage == Storage::kShared; }

bool has_its_address_taken(const NodePtr& body, const Variable& variable) {
  return nullptr != find_node(body, [&](const Node& node) {
           return node.is(Kind::kAddress) && root_variable(node[0]) == &variable;
         });
}

bool casts_pointers(const NodePtr& body) {
  return nullptr != find_node_or_in_callees(body, [](const Node& node) {
           return node.is(Kind::kCast) && !node.implicit && node.type->is_pointer();
         });
}

std::vector<const CopyAxis*> axes_of(const PerCopy& per_copy, const Variable& variable) {
  std::vector<const CopyAxis*> axes;
  for (std::size_t index = 0; index < per_copy.copies().size(); ++index)
    if (per_copy.variables().at(&variable) >> index & 1) axes.push_back(&per_copy.copies()[index]);
  return axes;
}

VariablePtr array_over_blocks(const PerCopy& per_copy, const NodePtr& body, const Variable& variable) {
  auto array = std::make_shared<Variable>(variable);
  // A flat array may have been padded.
  if (const NodePtr declarator = declarator_of(body, variable)) array->type = declarator->type;
  // Code that reads an array through wider types relies on where it starts.
  if (variable.type->is_array() && has_its_address_taken(body, variable) && casts_pointers(body) &&
      array->alignment.empty())
    array->alignment = std::to_string(kWidestAccess);
  if (!array->alignment.empty() && array->type->bytes % std::stoi(array->alignment) != 0)
    refuse(variable.line, fmt::format("the copies of '{}' would not all be aligned", variable.name));
  // The compiler joins neighbouring accesses only in an array that it knows to be aligned.
  if (array->alignment.empty() && variable.type->alignment < kWidestAccess)
    array->alignment = std::to_string(kWidestAccess);
  const std::vector<const CopyAxis*> axes = axes_of(per_copy, variable);
  for (const CopyAxis* axis : std::views::reverse(axes))
    array->type = array_of(array->type, axis->count, axis->factor->text);
  array->block_dimensions = static_cast<int>(axes.size());
  return array;
}

// A layout's assertion measures the array by its name, which now stands for all the copies.
NodePtr with_measures_of_one_copy(const NodePtr& assertion, const Variable& array) {
  Node changed = *assertion;
  for (const auto& [part, type] : {std::pair(array.name, array.type), {array.name + "[0]", array.type->element}}) {
    const std::string measure = fmt::format("sizeof({})", part);
    for (std::size_t at = 0; type && (at = changed.text.find(measure)) != std::string::npos;)
      changed.text.replace(at, measure.size(), fmt::format("sizeof({})", declare(*type)));
  }
  return build::make(changed);
}

// With the sizes as the user wrote them.
NodePtr declaration_of(const VariablePtr& array, const Node& old) {
  const NodePtr declaration = build::shared_declaration(array);
  Nodes parts = (*declaration)[0]->children;
  if (std::cmp_not_equal(old.children.size() - 1, rank(*old.type)) || !std::ranges::all_of(old.children, has_text))
    refuse(old.line, fmt::format("the dimensions of '{}' are in a typedef or a macro", array->name));
  std::copy_backward(old.children.begin() + 1, old.children.end(), parts.end());
  return with_child(declaration, 0, with_children((*declaration)[0], parts));
}

// A variable at file scope is declared again in the kernel, without its namespace.
void refuse_namesakes(const NodePtr& body, const Variable& variable) {
  const NodePtr other = find_node(body, [&](const Node& node) {
    return node.variable && node.variable.get() != &variable && node.variable->name == variable.name;
  });
  if (other)
    refuse(other->line, fmt::format("'{}' is also the name of a shared variable at file scope", variable.name));
}

}  // namespace

void add_escaped_shared(PerCopy& per_copy, const NodePtr& body) {
  if (per_copy.block_axes() == 0) return;
  visit(body, [&](const NodePtr& node) {
    if (const NodePtr use = node->callee ? find_node_or_in_callees(node->callee->body, is_shared) : nullptr)
      refuse(use->line, fmt::format("'{}' is shared memory that a function uses by its name", use->text));
    if (!is_shared(*node)) return;
    const Variable& variable = *node->variable;
    refuse_hidden_use(variable);
    if (variable.type->bytes == 0)
      refuse(variable.line,
             fmt::format("'{}' is dynamic shared memory, which needs specialize(shared,BYTES)", variable.name));
    if (has_its_address_taken(body, variable)) per_copy.add(variable, per_copy.block_axes());
  });
}

NodePtr with_shared_copies(const PerCopy& per_copy, const NodePtr& body) {
  std::map<const Variable*, VariablePtr> arrays;
  Nodes statements;
  visit(body, [&](const NodePtr& node) {
    const Variable* variable = node->variable.get();
    if (!is_shared(*node) || !per_copy.variables().contains(variable) || arrays.contains(variable)) return;
    arrays[variable] = array_over_blocks(per_copy, body, *variable);
    // The kernel's own array hides one at file scope.
    if (declarator_of(body, *variable)) return;
    refuse_namesakes(body, *variable);
    statements.push_back(build::shared_declaration(arrays[variable]));
  });
  if (arrays.empty()) return body;

  statements.push_back(transform(body, [&](const Node& was, const NodePtr& now) {
    const auto is_copied = [&](const NodePtr& node) { return arrays.contains(node->variable.get()); };
    if (was.is(Kind::kDeclaration) && std::ranges::any_of(was.children, is_copied)) {
      Nodes declarations;
      for (const NodePtr& each : was.children)
        declarations.push_back(
            declaration_of(is_copied(each) ? arrays.at(each->variable.get()) : each->variable, *each));
      return build::sequence(declarations);
    }
    if (was.is(Kind::kConstant) && !was.parsed && was.text.starts_with("static_assert")) {
      NodePtr assertion = now;
      for (const auto& entry : arrays) assertion = with_measures_of_one_copy(assertion, *entry.first);
      return assertion;
    }
    if (!was.is(Kind::kVariable) || !is_copied(now)) return now;
    NodePtr own = build::at(was.line, build::name(arrays.at(was.variable.get())));
    for (const CopyAxis* axis : axes_of(per_copy, *was.variable))
      own = build::subscript(own, build::value_of(axis->counter));
    return own;
  }));
  return build::sequence(statements);
}

}  // namespace autotune::rewriter

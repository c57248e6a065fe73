#include "rewriter/emit/code/shared_copies.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "rewriter/analysis/hardware.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Dimensions = std::vector<LeadingDimension>;

// Code that reads an array through wider types relies on where it starts.
bool is_accessed_wide(const NodePtr& body, const Variable& variable) {
  return variable.type->is_array() && has_its_address_taken(body, variable) &&
         find_node_or_in_callees(
             body, [](const Node& node) { return node.is(Kind::kCast) && !node.implicit && node.type->is_pointer(); });
}

VariablePtr array_of_copies(const NodePtr& body, const Variable& variable, const Dimensions& dimensions) {
  auto array = std::make_shared<Variable>(variable);
  // A flat array may have been padded.
  if (const NodePtr declarator = declarator_of(body, variable)) array->type = declarator->type;
  if (is_accessed_wide(body, variable) && array->alignment.empty()) array->alignment = std::to_string(kWidestAccess);
  if (!array->alignment.empty() && array->type->bytes % std::stoi(array->alignment) != 0)
    refuse(variable.line, fmt::format("the copies of '{}' would not all be aligned", variable.name));
  // The compiler joins neighbouring accesses only in an array that it knows to be aligned.
  if (array->alignment.empty() && variable.type->alignment < kWidestAccess)
    array->alignment = std::to_string(kWidestAccess);
  for (const LeadingDimension& dimension : std::views::reverse(dimensions))
    array->type = array_of(array->type, *dimension.size->value, dimension.size->text);
  array->block_dimensions += static_cast<int>(dimensions.size());
  return array;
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

// Whether a thread passes the declaration exactly once on its way to any use.
bool is_declared_once(const NodePtr& body, const Variable& variable) {
  const auto repeats_or_skips_it = [&](const Node& node) {
    return (node.is_loop() || node.is(Kind::kSwitch)) && declarator_of(node.body(), variable);
  };
  return declarator_of(body, variable) && !find_node(body, repeats_or_skips_it);
}

}  // namespace

bool has_its_address_taken(const NodePtr& body, const Variable& variable) {
  return nullptr != find_node(body, [&](const Node& node) {
           return node.is(Kind::kAddress) && root_variable(node[0]) == &variable;
         });
}

NodePtr with_private_declaration(const NodePtr& body, const Variable& shared, const VariablePtr& local) {
  if (!local->type->is_plain) refuse(shared.line, fmt::format("'{}' has a constructor", shared.name));
  if (!is_declared_once(body, shared))
    refuse(shared.line, fmt::format("'{}' is declared outside the kernel, or in a loop or a switch", shared.name));
  return transform(body, [&](const Node& was, const NodePtr& now) {
    const auto is_it = [&](const NodePtr& each) { return each->declares(shared); };
    if (!was.is(Kind::kDeclaration) || std::ranges::none_of(was.children, is_it)) return now;
    if (!was.text.empty()) refuse(was.line, fmt::format("'{}' is declared together with its type", shared.name));
    Nodes declarations;
    for (const NodePtr& each : was.children)
      declarations.push_back(is_it(each) ? build::declaration(local, build::empty_list())
                                         : declaration_of(each->variable, *each));
    return build::sequence(declarations);
  });
}

bool can_be_private(const NodePtr& body, const Variable& shared) {
  const auto declares_it = [&](const NodePtr& statement) {
    return statement->is(Kind::kDeclaration) && declarator_of(statement, shared);
  };
  return shared.type->is_plain && is_declared_once(body, shared) &&
         (!has_its_address_taken(body, shared) || std::ranges::any_of(build::flat_statements(body), declares_it));
}

NodePtr with_private_shared(const NodePtr& body, const VariablePtr& shared) {
  auto local = std::make_shared<Variable>(*shared);
  local->storage = Storage::kPrivate;
  local->escaped = has_its_address_taken(body, *shared);
  if (const NodePtr declarator = declarator_of(body, *shared)) local->type = declarator->type;
  if (local->escaped && local->alignment.empty() && local->type->alignment < kWidestAccess)
    local->alignment = std::to_string(kWidestAccess);
  return transform(with_private_declaration(body, *shared, local), [&](const Node& was, const NodePtr& now) {
    return was.is(Kind::kVariable) && was.variable == shared ? with_variable(now, local) : now;
  });
}

NodePtr with_shared_copies(const NodePtr& body, const std::map<const Variable*, Dimensions>& added) {
  std::map<const Variable*, VariablePtr> arrays;
  Nodes statements;
  visit(body, [&](const NodePtr& node) {
    const Variable* variable = node->variable.get();
    if (!added.contains(variable) || arrays.contains(variable)) return;
    arrays[variable] = array_of_copies(body, *variable, added.at(variable));
    // The kernel's own array hides one at file scope.
    if (declarator_of(body, *variable)) return;
    refuse_namesakes(body, *variable);
    statements.push_back(build::shared_declaration(arrays[variable]));
  });
  if (arrays.empty()) return body;

  statements.push_back(transform(body, [&](const Node& was, const NodePtr& now) {
    const auto is_copied = [&](const NodePtr& node) { return arrays.contains(node->variable.get()); };
    if (was.is(Kind::kDeclaration) && std::ranges::any_of(was.children, is_copied)) {
      if (!was.text.empty()) refuse(was.line, fmt::format("'{}' is declared together with its type", was[0]->text));
      Nodes declarations;
      for (const NodePtr& each : was.children)
        declarations.push_back(
            declaration_of(is_copied(each) ? arrays.at(each->variable.get()) : each->variable, *each));
      return build::sequence(declarations);
    }
    if (!was.is(Kind::kVariable) || !is_copied(now)) return now;
    NodePtr own = build::at(was.line, build::name(arrays.at(was.variable.get())));
    for (const LeadingDimension& dimension : added.at(was.variable.get()))
      own = build::subscript(own, build::value_of(dimension.index));
    return own;
  }));
  return build::sequence(statements);
}

}  // namespace autotune::rewriter

#include "rewriter/emit/print/braces.h"

#include <algorithm>

#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using Names = std::set<std::string>;

// False if the statements also declare what the tree has no name for, such as a type, or something in a macro.
bool add_declared(const Nodes& statements, Names& names) {
  return std::ranges::all_of(statements, [&](const NodePtr& statement) {
    if (!statement->is(Kind::kDeclaration)) return !statement->is(Kind::kText) && !statement->is(Kind::kSequence);
    return std::ranges::all_of(statement->children, [&](const NodePtr& declarator) {
      return names.insert(declarator->text.substr(0, declarator->text.find('['))).second;
    });
  });
}

// `taken` is what the node may not declare again: the parameters, or a loop's counter.
NodePtr tidied(const NodePtr& node, Names taken) {
  Names inside;
  if (node->is(Kind::kFor)) add_declared({(*node)[0]}, inside);
  if (node->is(Kind::kCopies)) inside.insert(node->variable->name);
  Nodes parts;
  for (const NodePtr& part : node->children) parts.push_back(part->is_statement() ? tidied(part, inside) : part);
  if (!node->parsed && node->has_statement_list()) parts = Nodes(build::sequence(parts)->children);
  const auto last =
      std::find_if(parts.rbegin(), parts.rend(), [](const NodePtr& part) { return !part->is(Kind::kComment); });
  if (!node->is(Kind::kBlock) || node->parsed || last == parts.rend() || !(*last)->is(Kind::kBlock) || (*last)->parsed)
    return with_children(node, parts);
  Nodes joined(parts.begin(), std::prev(last.base()));
  joined.insert(joined.end(), (*last)->children.begin(), (*last)->children.end());
  joined.insert(joined.end(), last.base(), parts.end());
  return with_children(node, add_declared(joined, taken) ? joined : parts);
}

}  // namespace

NodePtr without_idle_braces(const Variant& variant, const NodePtr& body) {
  Names parameters;
  for (const VariablePtr& parameter : variant.kernel->function->parameters) parameters.insert(parameter->name);
  return tidied(body, parameters);
}

}  // namespace autotune::rewriter

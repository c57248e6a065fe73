#include <algorithm>

#include "rewriter/analysis/array_uses.h"
#include "rewriter/rewrites/registers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Null unless the object is an element of the array, or a part of one.
NodePtr element_in(NodePtr object, const Variable& array) {
  if (root_variable(object) != &array) return nullptr;
  while (!object->is(Kind::kSubscript) || !array_of_element(object)->is(Kind::kVariable)) {
    if (object->is(Kind::kVariable)) return nullptr;
    object = (*object)[0];
  }
  return object->type->is_array() ? nullptr : object;
}

// `path` leads from the body to the user.
DirectUse describe(const Nodes& path, const NodePtr& element) {
  const NodePtr& user = path.back();
  std::size_t depth = path.size() - 2;
  bool is_conditional = false;
  for (; path[depth]->is(Kind::kParen) || path[depth]->is(Kind::kConditional); --depth) {
    if (path[depth]->is(Kind::kConditional) && (*path[depth])[0] == path[depth + 1]) break;
    is_conditional |= path[depth]->is(Kind::kConditional);
  }
  const Nodes& siblings = path[depth]->children;
  DirectUse use{element, (*user)[0], user, path[depth],
                static_cast<std::size_t>(std::ranges::find(siblings, path[depth + 1]) - siblings.begin())};

  if (user->is(Kind::kModify)) --depth;
  if (is_conditional || !path[depth]->is(Kind::kExpression)) return use;
  const bool starts_loop = path[depth - 1]->is(Kind::kFor) && (*path[depth - 1])[0] == path[depth];
  if (!starts_loop) use.statement = path[depth];
  return use;
}

void search(Nodes& path, const Variable& array, std::vector<DirectUse>& uses) {
  const NodePtr node = path.back();
  if (node->is(Kind::kUnevaluated)) return;
  if (node->is_access()) {
    if (const NodePtr element = element_in((*node)[0], array)) uses.push_back(describe(path, element));
  }
  for (const NodePtr& child : node->children) {
    path.push_back(child);
    search(path, array, uses);
    path.pop_back();
  }
}

// The analysis follows pointers to their array, but counts a borrowed parameter as an object of its own.
void add_borrowers(const NodePtr& body, const Variable* array, Variables& names) {
  if (!names.insert(array).second) return;
  visit(body, [&](const NodePtr& call) {
    if (!call->callee) return;
    for (std::size_t index = 0; index < call->children.size() && index < call->callee->parameters.size(); ++index) {
      const Node& argument = *without_parens((*call)[index]);
      const bool lends = argument.is(Kind::kLoad) || argument.is(Kind::kModify);
      if (lends && argument.type->is_array() && root_variable(argument[0]) == array)
        add_borrowers(call->callee->body, call->callee->parameters[index].get(), names);
    }
  });
}

}  // namespace

std::vector<DirectUse> direct_uses(const NodePtr& body, const Variable& array) {
  std::vector<DirectUse> uses;
  // Stands for whatever the body is in.
  Nodes path{std::make_shared<Node>(), body};
  search(path, array, uses);
  return uses;
}

std::vector<const Access*> accesses_to(const Variable& array, const NodePtr& body, const Analysis& analysis) {
  Variables names;
  add_borrowers(body, &array, names);
  std::vector<const Access*> accesses;
  for (const Access& access : analysis.accesses)
    if (names.contains(access.variable)) accesses.push_back(&access);
  return accesses;
}

}  // namespace autotune::rewriter

#include "rewriter/analysis/memory/array_uses.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

class UseFinder {
 public:
  // With `wide_uses` it refuses what is no use of an element, and else it passes over all but reads and writes.
  UseFinder(const Variable& array, std::optional<WideUses> wide_uses) : array_(array), wide_uses_(wide_uses) {}

  void search(const NodePtr& node) {
    if (!wide_uses_ && node->is(Kind::kUnevaluated)) return;
    path_.push_back(node);
    if (node->is(Kind::kVariable) && node->variable.get() == &array_) add_use();
    for (const NodePtr& child : node->children) search(child);
    path_.pop_back();
  }

  std::vector<ElementUse> uses;

 private:
  // Whether the node at `depth` selects a part of the one below it.
  bool selects_part(std::size_t depth) const {
    return path_[depth]->selects_part() && (*path_[depth])[0] == path_[depth + 1];
  }

  bool is_atomic_operand(std::size_t depth) const {
    do --depth;
    while (path_[depth]->is(Kind::kParen) || (path_[depth]->is(Kind::kCast) && path_[depth]->implicit));
    return path_[depth]->is(Kind::kCall) && (path_[depth]->traits & kAtomic);
  }

  // The size of the one aligned object that is accessed at the address at `depth`, or 0.
  std::int64_t wide_access_at(std::size_t depth) const {
    do --depth;
    while (path_[depth]->is(Kind::kParen) || (path_[depth]->is(Kind::kCast) && path_[depth]->type->is_pointer()));
    const Node& object = *path_[depth];
    const bool is_first =
        object.is(Kind::kDereference) || (object.is(Kind::kSubscript) && constant_value(object[1]) == 0);
    while (path_[depth - 1]->is(Kind::kParen) || path_[depth - 1]->is(Kind::kMember)) --depth;
    const bool is_accessed = path_[depth - 1]->is(Kind::kLoad) || path_[depth - 1]->is(Kind::kAssign);
    return is_first && is_accessed && object.type->bytes == object.type->alignment ? object.type->bytes : 0;
  }

  void add_use() {
    const Line& line = path_.back()->line;
    std::size_t depth = path_.size() - 1;
    NodePtr element;
    for (; selects_part(depth - 1); --depth)
      if (!element && !path_[depth - 1]->type->is_array()) element = path_[depth - 1];

    const NodePtr& user = path_[depth - 1];
    if (!wide_uses_ && !(element && user->is_access() && user->target() == path_[depth])) return;
    if (!element && user->is(Kind::kUnevaluated))
      refuse(line, fmt::format("sizeof is applied to '{}' or a row of it", array_.name));
    if (!element) refuse(line, fmt::format("'{}' or a row of it is used as a pointer", array_.name));
    const bool may_be_wide = user->is(Kind::kAddress) && wide_uses_ == WideUses::kAllowed && path_[depth] == element;
    const std::int64_t wide_bytes = may_be_wide ? wide_access_at(depth - 1) : 0;
    if (user->is(Kind::kAddress) && wide_bytes == 0 && !is_atomic_operand(depth - 1))
      refuse(line, fmt::format("the address of an element of '{}' is taken", array_.name));
    uses.push_back({.element = element, .object = path_[depth], .user = user, .wide_bytes = wide_bytes});
    find_holder(uses.back(), depth - 2);
  }

  // The user's parent is at `depth`.
  void find_holder(ElementUse& use, std::size_t depth) const {
    bool is_conditional = false;
    for (; path_[depth]->is(Kind::kParen) || path_[depth]->is(Kind::kConditional); --depth) {
      if (path_[depth]->is(Kind::kConditional) && path_[depth]->condition() == path_[depth + 1]) break;
      is_conditional |= path_[depth]->is(Kind::kConditional);
    }
    use.holder = path_[depth];
    use.position = std::ranges::find(use.holder->children, path_[depth + 1]) - use.holder->children.begin();
    if (use.user->is(Kind::kModify) && depth > 0) --depth;
    if (is_conditional || !path_[depth]->is(Kind::kExpression)) return;
    const bool starts_loop = path_[depth - 1]->is(Kind::kFor) && path_[depth - 1]->start() == path_[depth];
    if (!starts_loop) use.statement = path_[depth];
  }

  const Variable& array_;
  std::optional<WideUses> wide_uses_;
  Nodes path_{std::make_shared<Node>()};  // from a stand-in for whatever the body is in
};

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

std::vector<ElementUse> element_uses(const NodePtr& body, const Variable& array, WideUses wide_uses) {
  refuse_hidden_use(array);
  UseFinder finder(array, wide_uses);
  finder.search(body);
  return finder.uses;
}

std::vector<ElementUse> direct_uses(const NodePtr& body, const Variable& array) {
  UseFinder finder(array, std::nullopt);
  finder.search(body);
  return finder.uses;
}

std::vector<const Access*> accesses_to(const Variable& array, const NodePtr& body, const Analysis& analysis) {
  Variables names;
  add_borrowers(body, &array, names);
  std::vector<const Access*> accesses;
  for (const Access& access : analysis.accesses)
    if (names.contains(access.variable)) accesses.push_back(&access);
  return accesses;
}

Nodes subscripts_of(const NodePtr& element) {
  const NodePtr& node = without_parens(element);
  if (!node->is(Kind::kSubscript)) return {};
  Nodes subscripts = subscripts_of((*node)[0]);
  subscripts.push_back((*node)[1]);
  return subscripts;
}

NodePtr array_of_element(const NodePtr& element) {
  const NodePtr& node = without_parens(element);
  return node->is(Kind::kSubscript) ? array_of_element((*node)[0]) : node;
}

Nodes local_array_declarators(const NodePtr& body) {
  Nodes declarators;
  visit(body, [&](const NodePtr& node) {
    if (!node->is(Kind::kDeclarator) || node->variable->storage != Storage::kPrivate ||
        !node->variable->type->is_array())
      return;
    const auto is_same = [&](const NodePtr& other) { return other->variable == node->variable; };
    if (std::ranges::none_of(declarators, is_same)) declarators.push_back(node);
  });
  return declarators;
}

}  // namespace autotune::rewriter

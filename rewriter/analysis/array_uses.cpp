#include "rewriter/analysis/array_uses.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

class UseFinder {
 public:
  UseFinder(const Variable& array, WideUses wide_uses) : array_(array), wide_uses_(wide_uses) {}

  void search(const NodePtr& node) {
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
    if (!element && user->is(Kind::kUnevaluated))
      refuse(line, fmt::format("sizeof is applied to '{}' or a row of it", array_.name));
    if (!element) refuse(line, fmt::format("'{}' or a row of it is used as a pointer", array_.name));
    const bool may_be_wide = user->is(Kind::kAddress) && wide_uses_ == WideUses::kAllowed && path_[depth] == element;
    const std::int64_t wide_bytes = may_be_wide ? wide_access_at(depth - 1) : 0;
    if (user->is(Kind::kAddress) && wide_bytes == 0 && !is_atomic_operand(depth - 1))
      refuse(line, fmt::format("the address of an element of '{}' is taken", array_.name));
    uses.push_back({element, path_[depth], user, path_[depth - 2], wide_bytes});
  }

  const Variable& array_;
  WideUses wide_uses_;
  Nodes path_;
};

}  // namespace

std::vector<ElementUse> element_uses(const NodePtr& body, const Variable& array, WideUses wide_uses) {
  refuse_hidden_use(array);
  UseFinder finder(array, wide_uses);
  finder.search(body);
  return finder.uses;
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

#include "rewriter/rewrites/layout/split/members.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/emit/code/array_layout.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

class Splitter {
 public:
  Splitter(Variant& variant, const Variable& array)
      : variant_(variant), array_(array), element_(innermost(*array.type)) {}

  NodePtr split() {
    const std::vector<ArrayDimension> dimensions = dimensions_of(variant_, array_);
    const NodePtr declaration = find_node(variant_.body, [&](const Node& node) {
      return node.is(Kind::kDeclaration) && node.children.size() == 1 && node.text.empty() && node[0]->declares(array_);
    });
    if (!declaration || mention_in_callees(variant_.body, array_) || element_.is_volatile)
      refuse(array_.line,
             fmt::format("'{}' is volatile, is not the kernel's alone, or shares its declaration", array_.name));
    const std::set<const Node*> pinned = pinned_objects(variant_.body);
    for (const ElementUse& use : element_uses(variant_.body, array_)) read_use(use, pinned);
    // The compiler would warn of its array.
    if (parts_.empty() || (loads_.empty() && read_.size() < parts_.size()))
      refuse(array_.line, fmt::format("a member of '{}' is stored, but never read", array_.name));

    Nodes declarations;
    for (auto& [offset, part] : parts_) {
      const Type::Member& member = *std::ranges::find(element_.members, offset, &Type::Member::offset);
      TypePtr type = member.type;
      for (const ArrayDimension& dimension : std::views::reverse(dimensions))
        type = array_of(type, dimension.extent, dimension.size->span ? std::string(dimension.size->span.text()) : "");
      part = std::make_shared<Variable>(Variable{.name = variant_.local_name(array_.name + "_" + member.name),
                                                 .type = type,
                                                 .line = array_.line,
                                                 .storage = Storage::kShared});
      declarations.push_back(build::shared_declaration(part));
    }
    return transform(variant_.body, [&](const Node& was, const NodePtr& now) {
      if (&was == declaration.get()) return build::sequence(declarations);
      if (members_.contains(&was)) return part_of((*now)[0], *was.value);
      if (loads_.contains(&was)) return joined((*now)[0]);
      return stores_.contains(&was) ? scattered(*without_parens((*now)[0])) : now;
    });
  }

 private:
  void read_use(const ElementUse& use, const std::set<const Node*>& pinned) {
    const Node& object = *without_parens(use.object);
    const Line& line = use.element->line;
    if (use.user->is(Kind::kUnevaluated))
      refuse(line, fmt::format("sizeof is applied to an element of '{}'", array_.name));
    if (object.is(Kind::kMember)) {
      members_.insert(&object);
      parts_[*object.value];
      if (!use.user->is(Kind::kAssign, "=")) read_.insert(*object.value);
      return;
    }
    const bool is_repeatable = std::ranges::all_of(subscripts_of(use.element), [&](const NodePtr& subscript) {
      return effects_of(subscript).is_pure() && !mention_of(subscript, array_);
    });
    if (is_repeatable && use.user->is(Kind::kLoad) && use.user->implicit && !pinned.contains(use.object.get())) {
      loads_.insert(use.user.get());
      for (const Type::Member& member : element_.members) parts_[member.offset];
    } else if (is_repeatable && use.user->is(Kind::kAssign, "=") && use.statement) {
      stores_.insert(use.statement.get());
    } else {
      refuse(line, fmt::format("an element of '{}' is used whole, and not just to copy it", array_.name));
    }
  }

  NodePtr part_of(const NodePtr& element, std::int64_t offset) const {
    NodePtr object = build::name(parts_.at(offset));
    for (const NodePtr& subscript : subscripts_of(without_parens(element)))
      object = build::subscript(object, duplicate(subscript));
    return build::at(element->line, object);
  }

  NodePtr joined(const NodePtr& element) {
    const std::string helper = variant_.helper("from_members", [&](const std::string& name) {
      return fmt::format(
          "template <class @Struct, class... @Members>\n"
          "__device__ __forceinline__ Struct {}(Members... @members) {{ return {{members...}}; }}",
          name);
    });
    Nodes values;
    for (const Type::Member& member : element_.members) values.push_back(build::load(part_of(element, member.offset)));
    return build::call(fmt::format("{}<{}>", helper, element_.name), values, std::make_shared<Type>(element_));
  }

  NodePtr scattered(const Node& store) {
    Type type = element_;
    type.is_const = true;
    if (whole_name_.empty()) whole_name_ = variant_.local_name(array_.name + "_element");
    const VariablePtr whole = build::variable(whole_name_, std::make_shared<Type>(type));
    Nodes statements{build::declaration(whole, store.assigned())};
    for (const Type::Member& member : element_.members) {
      if (!parts_.contains(member.offset)) continue;
      const NodePtr source = build::make({.kind = Kind::kMember,
                                          .children = {build::name(whole)},
                                          .text = member.name,
                                          .type = member.type,
                                          .value = member.offset});
      statements.push_back(
          build::statement(build::assign(part_of(store.target(), member.offset), "=", build::load(source))));
    }
    return build::block(statements);
  }

  Variant& variant_;
  const Variable& array_;
  const Type& element_;
  std::map<std::int64_t, VariablePtr> parts_;  // by the member's offset
  std::set<std::int64_t> read_;                // the offsets of those that are read by name
  std::set<const Node*> members_;
  std::set<const Node*> loads_;
  std::set<const Node*> stores_;  // statements
  std::string whole_name_;
};

}  // namespace

void split_members(Variant& variant, const Variable& array) { variant.body = Splitter(variant, array).split(); }

}  // namespace autotune::rewriter

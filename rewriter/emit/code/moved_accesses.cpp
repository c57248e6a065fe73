#include "rewriter/emit/code/moved_accesses.h"

#include "rewriter/tree/build.h"
#include "rewriter/tree/implicit.h"

namespace autotune::rewriter {
namespace {

// A `*` there would open a comment.
bool follows_slash(const NodePtr& object) {
  const Node& node = spelled(object);
  return node.span && node.span.begin > 0 && node.span.file->text[node.span.begin - 1] == '/';
}

}  // namespace

VariablePtr PlaceFunction::pointer_to_bytes(const char* name) {
  return build::variable(name, pointer_to(integer_type("char", 1, true)));
}

Formula PlaceFunction::offset() const {
  return {build::cast(unsigned_type(), build::binary(build::value_of(logical_), "-", build::value_of(start_))),
          "offset"};
}

std::shared_ptr<const Function> PlaceFunction::named(const std::string& name, const Formula& new_offset) const {
  return build::returning(name, {start_, logical_}, build::binary(build::value_of(start_), "+", new_offset.node));
}

NodePtr placed_object(const std::shared_ptr<const Function>& place, const NodePtr& start, const NodePtr& object) {
  const auto placed = [&](const NodePtr& pointer) { return build::call_of(place, {start, pointer}, pointer->type); };
  // The text before `->` is the pointer.
  if (object->is(Kind::kDereference, "") && object->implicit) return with_child(object, 0, placed((*object)[0]));
  const NodePtr moved = build::dereference(placed(build::address(object)));
  return follows_slash(object) ? build::parenthesized(moved) : moved;
}

VariablePtr start_parameter(Variant& variant, const Variable& array) {
  const Type untyped{.name = "void", .bytes = 1, .is_const = true, .is_volatile = true};
  return build::variable(variant.global_name(array.name + "_start"), pointer_to(std::make_shared<Type>(untyped)));
}

}  // namespace autotune::rewriter

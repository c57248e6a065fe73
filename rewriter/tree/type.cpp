#include "rewriter/tree/type.h"

#include <utility>

namespace autotune::rewriter {

TypePtr bool_type() {
  return std::make_shared<Type>(Type{.kind = Type::Kind::kBool, .name = "bool", .bytes = 1, .is_plain = true});
}

TypePtr integer_type(std::string name, int bytes, bool is_signed) {
  return std::make_shared<Type>(Type{.kind = Type::Kind::kInteger,
                                     .name = std::move(name),
                                     .bytes = bytes,
                                     .alignment = bytes,
                                     .is_signed = is_signed,
                                     .is_plain = true});
}

TypePtr int_type() { return integer_type("int", 4, true); }
TypePtr unsigned_type() { return integer_type("unsigned", 4, false); }
TypePtr size_type() { return integer_type("size_t", 8, false); }

TypePtr plain_integer(std::int64_t bytes, bool is_signed) {
  if (bytes == 4) return is_signed ? int_type() : unsigned_type();
  const std::string sign = !is_signed ? "unsigned " : bytes == 1 ? "signed " : "";
  return integer_type(sign + (bytes == 1   ? "char"
                              : bytes == 2 ? "short"
                                           : "long long"),
                      static_cast<int>(bytes), is_signed);
}

TypePtr plain_number(const Type& type) {
  if (type.kind == Type::Kind::kBool) return bool_type();
  if (type.kind != Type::Kind::kFloat) return plain_integer(type.bytes, type.is_signed);
  return std::make_shared<Type>(Type{.kind = Type::Kind::kFloat,
                                     .name = type.bytes == 4 ? "float" : "double",
                                     .bytes = type.bytes,
                                     .alignment = type.bytes,
                                     .is_signed = true,
                                     .has_standard_name = true,
                                     .is_plain = true});
}

TypePtr pointer_to(TypePtr element) {
  return std::make_shared<Type>(
      Type{.kind = Type::Kind::kPointer, .bytes = 8, .alignment = 8, .is_plain = true, .element = std::move(element)});
}

TypePtr array_of(TypePtr element, std::int64_t extent, std::string extent_text) {
  Type array{.kind = Type::Kind::kArray,
             .bytes = element->bytes * extent,
             .alignment = element->alignment,
             .is_plain = element->is_plain,
             .extent = extent,
             .extent_text = extent_text.empty() ? std::to_string(extent) : std::move(extent_text)};
  array.element = std::move(element);
  return std::make_shared<Type>(std::move(array));
}

TypePtr assignable(const TypePtr& type) {
  Type result = *type;
  result.is_const = result.is_restrict = false;
  if (result.is_array()) result.element = assignable(result.element);
  return std::make_shared<Type>(std::move(result));
}

int rank(const Type& type) { return type.is_array() ? 1 + rank(*type.element) : 0; }

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it gives a part of a type that the caller holds
const Type& innermost(const Type& type) { return type.is_array() ? innermost(*type.element) : type; }

std::string declare(const Type& type, const std::string& name) {
  const std::string qualifiers = std::string(type.is_const ? "const " : "") + (type.is_volatile ? "volatile " : "");
  if (type.is_array()) return declare(*type.element, name + "[" + type.extent_text + "]");
  if (type.is_pointer()) {
    const std::string rest = qualifiers + (type.is_restrict ? "__restrict__ " : "") + name;
    if (type.element->is_array()) return declare(*type.element, "(*" + rest + ")");
    return declare(*type.element) + "*" + (rest.empty() ? "" : " " + rest);
  }
  return qualifiers + type.name + (name.empty() || name[0] == '[' ? name : " " + name);
}

}  // namespace autotune::rewriter

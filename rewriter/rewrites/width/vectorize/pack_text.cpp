#include "rewriter/rewrites/width/vectorize/pack_text.h"

#include <fmt/format.h>

#include <utility>

#include "rewriter/rewrites/width/vectorize/packs.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

// The toolkit's vector type where there is one. A typedef or template parameter gets a struct that follows it.
TypePtr carrier_type(Variant& variant, const Type& element, int lanes) {
  static const std::map<std::string, std::string> kVectors{
      {"float", "float"}, {"double", "double"}, {"int", "int"}, {"unsigned int", "uint"}};
  Type carrier{.kind = Type::Kind::kRecord,
               .bytes = element.bytes * lanes,
               .alignment = std::min<std::int64_t>(element.bytes * lanes, kWidestAccess),
               .is_plain = true};
  if (kVectors.contains(element.name) && carrier.bytes <= kWidestAccess) {
    carrier.name = kVectors.at(element.name) + std::to_string(lanes);
  } else {
    const std::string pack = variant.helper("Pack", [](const std::string& name) {
      return fmt::format(
          "// Neighbouring elements, aligned so that they move in one wide access.\n"
          "template <class @T, int @Lanes>\n"
          "struct alignas(Lanes * sizeof(T) < 16 ? Lanes * sizeof(T) : 16) {} {{\n"
          "  T @elements[Lanes];\n"
          "}};",
          name);
    });
    carrier.name = fmt::format("{}<{}, {}>", pack, element.name, lanes);
  }
  return std::make_shared<Type>(carrier);
}

NodePtr as_carrier(const NodePtr& pointer, const TypePtr& carrier, bool is_const) {
  Type target = *carrier;
  target.is_const = is_const;
  return build::dereference(build::cast(pointer_to(std::make_shared<Type>(target)), pointer));
}

NodePtr copy(const NodePtr& to, const NodePtr& from, const TypePtr& carrier) {
  return build::statement(
      build::assign(as_carrier(to, carrier, false), "=", build::load(as_carrier(from, carrier, true))));
}

}  // namespace

Pack::Pack(Variant& variant, const Access& access, int lanes, NodePtr address)
    : carrier_(carrier_type(variant, *access.type, lanes)),
      array_(build::variable(variant.local_name(stem_of(access) + "_pack"), array_of(assignable(access.type), lanes),
                             carrier_->name)),
      address_(std::move(address)) {}

NodePtr Pack::declaration() const { return build::declaration(array_); }

NodePtr Pack::load() const { return copy(build::decay(build::name(array_)), address_, carrier_); }

NodePtr Pack::store() const { return copy(address_, build::decay(build::name(array_)), carrier_); }

NodePtr Pack::element(const NodePtr& lane) const { return build::subscript(build::name(array_), lane); }

}  // namespace autotune::rewriter

#include "rewriter/analysis/launch_values.h"

#include <algorithm>
#include <utility>

#include "rewriter/analysis/memory/pinned_objects.h"

namespace autotune::rewriter {
namespace {

class ProductReader {
 public:
  ProductReader(const ParsedKernel& kernel, const SteadyVariables& steady) : kernel_(kernel), steady_(steady) {}

  // No integer of 32 bits or more loses any part of a product that is in range.
  bool multiply_by(const NodePtr& expression) {
    constexpr int kMostNodes = 64;
    const Node& node = *without_parens(expression);
    if (++nodes_ > kMostNodes || node.type->kind != Type::Kind::kInteger || node.type->bytes < 4 ||
        (node.type->is_enum && !node.is(Kind::kConstant)))
      return false;
    if (node.is(Kind::kCast)) return multiply_by(node[0]);
    if (node.is(Kind::kBinary, "*")) return multiply_by(node[0]) && multiply_by(node[1]);
    if (node.is(Kind::kConstant)) {
      const std::int64_t number = node.value.value_or(0);
      return number > 0 && std::cmp_less_equal(number, LaunchRule::Product::kLargest) &&
             (product.number *= number) <= LaunchRule::Product::kLargest;
    }
    if (!node.is(Kind::kLoad)) return false;
    if (const NodePtr definition = steady_.definition(loaded_variable(expression))) return multiply_by(definition);
    return multiply_by_argument(node[0]);
  }

  LaunchRule::Product product;

 private:
  bool multiply_by_argument(const NodePtr& object) {
    for (std::size_t position = 0; position < kernel_.info.parameters.size(); ++position) {
      const Variable& parameter = *kernel_.function->parameters[position];
      const std::optional<std::int64_t> offset = offset_in(*object, parameter);
      if (!offset || parameter.hidden_use || !steady_.is_unchanged(&parameter)) continue;
      for (const ScalarField& field : kernel_.info.parameters[position].scalars) {
        if (std::cmp_not_equal(field.offset, *offset) || !can_be_factor(field)) continue;
        product.factors.push_back({position, field.offset, field.type.bytes});
        return true;
      }
    }
    return false;
  }

  const ParsedKernel& kernel_;
  const SteadyVariables& steady_;
  int nodes_ = 0;
};

}  // namespace

std::optional<std::int64_t> offset_in(const Node& object, const Variable& parameter) {
  if (object.is(Kind::kVariable))
    return object.variable.get() == &parameter ? std::optional<std::int64_t>(0) : std::nullopt;
  if (!object.is(Kind::kParen) && !(object.is(Kind::kMember) && object.value)) return std::nullopt;
  const std::optional<std::int64_t> outer = offset_in(*object[0], parameter);
  return outer ? std::optional(*outer + object.value.value_or(0)) : std::nullopt;
}

const ScalarField& field_of(const ParsedKernel& kernel, const LaunchRule::Value& value) {
  return *std::ranges::find(kernel.info.parameters[value.parameter].scalars, value.offset, &ScalarField::offset);
}

bool can_be_factor(const ScalarField& field) { return field.is_nameable_integer() && field.type.bytes >= 4; }

std::optional<LaunchRule::Product> as_product(const ParsedKernel& kernel, const SteadyVariables& steady,
                                              const NodePtr& expression) {
  ProductReader reader(kernel, steady);
  if (!reader.multiply_by(expression) || reader.product.factors.empty()) return std::nullopt;
  std::ranges::sort(reader.product.factors);
  return reader.product;
}

std::optional<LaunchRule::Product> distance_between(const ParsedKernel& kernel, const Access& one,
                                                    const Access& other) {
  // An operation such as a division may tell apart what has wrapped around and what has not.
  const Index distance = one.address - other.address;
  const auto is_placed = [](const Access& access) { return access.object && has_own_bytes(*access.object); };
  if (!is_placed(one) || !is_placed(other) || distance.terms().size() != 1 ||
      has_atom(one.address, &Atom::is_operation))
    return std::nullopt;
  const auto& [atoms, bytes] = *distance.terms().begin();
  LaunchRule::Product product{.number = bytes < 0 ? 0 - static_cast<std::uint64_t>(bytes)
                                                  : static_cast<std::uint64_t>(bytes)};
  for (const Atom* atom : atoms) {
    if (atom->op != Op::kParameter) return std::nullopt;
    const std::vector<ScalarField>& fields = kernel.info.parameters.at(atom->first).scalars;
    const auto field = std::ranges::find(fields, static_cast<std::size_t>(atom->second), &ScalarField::offset);
    if (field == fields.end() || !can_be_factor(*field)) return std::nullopt;
    product.factors.push_back({static_cast<std::size_t>(atom->first), field->offset, field->type.bytes});
  }
  std::ranges::sort(product.factors);
  const bool fits = std::cmp_greater_equal(product.number, std::max(one.type->bytes, other.type->bytes)) &&
                    product.number <= LaunchRule::Product::kLargest;
  return fits ? std::optional(product) : std::nullopt;
}

void require_in_range(LaunchRule& rule, const LaunchRule::Product& product) {
  if (!product.factors.empty() && std::ranges::count(rule.products, product) == 0) rule.products.push_back(product);
}

}  // namespace autotune::rewriter

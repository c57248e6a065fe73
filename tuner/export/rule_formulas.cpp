#include "tuner/export/rule_formulas.h"

#include <fmt/format.h>

#include <algorithm>

namespace autotune::tuner {
namespace {

using Json = Formula::Json;
using Formulas = std::vector<Formula>;

Formulas extents_of(const std::string& name) {
  return {Formula::named(name + ".x"), Formula::named(name + ".y"), Formula::named(name + ".z")};
}

Formulas extents_of(const Dim3& dim) { return {dim.x, dim.y, dim.z}; }

Formula volume_of(const Formulas& extents) { return extents[0] * extents[1] * extents[2]; }

Json json_of(const Formulas& formulas) {
  Json array = Json::array();
  for (const Formula& formula : formulas) array.push_back(formula.json());
  return array;
}

std::string text_of(const Formulas& formulas) {
  std::vector<std::string> texts;
  for (const Formula& formula : formulas) texts.push_back(formula.text());
  return fmt::format("({})", fmt::join(texts, ", "));
}

class Translator {
 public:
  Translator(const LaunchRule& rule, const rewriter::KernelInfo& kernel) : rule_(rule), kernel_(kernel) {}

  RuleFormulas run() && {
    require_boundary();
    require_arguments();
    flatten();
    reshape();
    if (rule_.passes_grid()) result_.added_arguments.push_back({"dim3", grid_});
    for (const LaunchRule::Product& product : rule_.divisors) {
      const Formula divisor = value_of(product);
      const Formula shift = Formula::log2(divisor);
      result_.added_arguments.push_back({"uint2", {(((Formula(1) << shift) - divisor) << 32) / divisor + 1, shift}});
    }
    return std::move(result_);
  }

 private:
  void require(const Formula& condition) {
    if (!condition.always_holds() && std::ranges::count(result_.conditions, condition.json(), &Formula::json) == 0)
      result_.conditions.push_back(condition);
  }

  const rewriter::ScalarField& field_of(const LaunchRule::Value& value) const {
    return *std::ranges::find(kernel_.parameters[value.parameter].scalars, value.offset,
                              &rewriter::ScalarField::offset);
  }

  Formula argument(const LaunchRule::Value& value) const {
    for (const rewriter::PointerField& pointer : kernel_.parameters[value.parameter].pointers)
      if (pointer.offset == value.offset) return Formula::argument(pointer.name);
    return Formula::argument(field_of(value).name);
  }

  // As the argument's type has those bits.
  Formula number_in(const LaunchRule::Value& value) const {
    const std::size_t spare = 64 - 8 * value.bytes;
    const std::uint64_t bits = static_cast<std::uint64_t>(value.value) << spare;
    return field_of(value).type.kind == rewriter::Scalar::Kind::kSigned
               ? Formula::signed_number(static_cast<std::int64_t>(bits) >> spare)
               : Formula(bits >> spare);
  }

  Formula value_of(const LaunchRule::Product& product) const {
    Formula value = product.number;
    for (const LaunchRule::Value& factor : product.factors) value = value * argument(factor);
    return value;
  }

  void require_boundary() {
    const LaunchRule::Boundary& boundary = rule_.boundary;
    const Formula threads = volume_of(grid_) * block_[0] * block_[1] * block_[2];
    if (boundary.threads > 0) require(threads.at_least(boundary.threads));
    if (boundary.most_threads > 0) require(threads.at_most(boundary.most_threads));
    for (int axis = 0; axis < 3; ++axis)
      if (boundary.threads_along[axis] > 0)
        require((grid_[axis] * block_[axis]).at_least(boundary.threads_along[axis]));
    for (const LaunchRule::Boundary::Size& size : boundary.sizes) {
      require(argument(size.least).at_least(Formula::signed_number(size.least.value)));
      require((argument(size.least) % size.multiple).equals(0));
    }
  }

  void require_arguments() {
    for (const LaunchRule::Value& value : rule_.values) require(argument(value).equals(number_in(value)));
    for (const auto* values : {&rule_.aligned, &rule_.multiples})
      for (const LaunchRule::Value& value : *values) require((argument(value) % value.value).equals(0));
    for (const LaunchRule::Product& product : rule_.products) {
      for (const LaunchRule::Value& factor : product.factors) require(argument(factor).at_least(1));
      require(value_of(product).at_most(LaunchRule::Product::kLargest));
    }
    for (std::size_t written = 0; written < rule_.written; ++written)
      for (std::size_t other = written + 1; other < rule_.apart.size(); ++other)
        require(Formula::apart(argument(rule_.apart[written]), argument(rule_.apart[other])));
  }

  void flatten() {
    if (rule_.has_flat_axes()) require(volume_of(block_).at_most(LaunchRule::kLargestBlock.x));
    for (int axis = 0; axis < 3; ++axis) {
      if (!rule_.is_flat[axis]) continue;
      require((grid_[axis] * block_[axis]).at_most(LaunchRule::kMostThreadsPerAxis));
      if (axis > 0) require(grid_[axis].at_most(LaunchRule::kLargestGrid[axis]));
      if (axis > 1) require(block_[axis].at_most(LaunchRule::kLargestBlock[axis]));
      grid_[axis] = grid_[axis] * std::exchange(block_[axis], 1);
    }
  }

  Formulas permuted(const Formulas& extents) const {
    return {extents[rule_.axes.x], extents[rule_.axes.y], extents[rule_.axes.z]};
  }

  void reshape() {
    const Formula shared_bytes = Formula::named("shared_bytes");
    if (rule_.shared_bytes) require(shared_bytes.equals(*rule_.shared_bytes));
    result_.shared_bytes = rule_.shared_bytes ? Formula(0) : shared_bytes;
    for (int axis = 0; rule_.block && axis < 3; ++axis) require(block_[axis].equals((*rule_.block)[axis]));

    const Formulas block = permuted(rule_.block ? extents_of(*rule_.block) : block_);
    const Formulas unpacked = rule_.block ? extents_of(rule_.unpacked_block(*rule_.block)) : block;
    result_.block = rule_.block ? extents_of(rule_.tuned_block(*rule_.block)) : block;
    for (int axis = 0; axis < 3; ++axis) {
      const auto original_axis = static_cast<int>(rule_.axes[axis]);
      const Formula blocks = grid_[original_axis] * rule_.spread[original_axis];
      const auto [times, over] = rule_.grid_ratio(axis);
      const Formula extent = (blocks * times + (over - 1)) / over;
      result_.grid.push_back(extent);

      // What the original's launch could not have either needs no condition.
      require((unpacked[axis] % rule_.merged[axis]).equals(0));
      if (result_.block[axis].json() != block_[axis].json())
        require(result_.block[axis].at_most(LaunchRule::kLargestBlock[axis]));
      if (extent.json() != extents_of("grid")[axis].json()) require(extent.at_most(LaunchRule::kLargestGrid[axis]));
      if (rule_.spread[original_axis] > 1) require(blocks.at_most(rule_.most_spread_blocks(original_axis)));
      if (rule_.counts_threads(axis)) require((blocks * block[axis]).at_most(LaunchRule::kMostThreadsPerAxis));
    }
  }

  const LaunchRule& rule_;
  const rewriter::KernelInfo& kernel_;
  Formulas grid_ = extents_of("grid");
  Formulas block_ = extents_of("block");
  RuleFormulas result_;
};

}  // namespace

Json RuleFormulas::json() const {
  Json added = Json::array();
  for (const auto& [type, values] : added_arguments) added.push_back({{"type", type}, {"values", json_of(values)}});
  return {{"conditions", json_of(conditions)},
          {"grid", json_of(grid)},
          {"block", json_of(block)},
          {"shared_bytes", shared_bytes.json()},
          {"added_arguments", added}};
}

std::vector<std::string> RuleFormulas::in_words() const {
  std::vector<std::string> lines;
  if (!conditions.empty()) lines.emplace_back("Launch the original unless all of these hold of its launch:");
  for (const Formula& condition : conditions) lines.push_back("  " + condition.text());
  lines.emplace_back(conditions.empty() ? "In place of any launch of the original, launch this kernel with"
                                        : "If they do, launch this kernel with");
  lines.push_back("  the grid " + text_of(grid));
  lines.push_back("  the block " + text_of(block));
  lines.push_back("  as its bytes of dynamic shared memory, " + shared_bytes.text());
  for (const auto& [type, values] : added_arguments)
    lines.push_back(fmt::format("  as its next argument, the {} {}", type, text_of(values)));
  lines.emplace_back(added_arguments.empty() ? "  and the original's arguments."
                                             : "  and then the original's arguments.");
  lines.emplace_back("Divisions round down, and nothing may overflow.");
  return lines;
}

RuleFormulas formulas_of(const LaunchRule& rule, const rewriter::KernelInfo& kernel) {
  return Translator(rule, kernel).run();
}

}  // namespace autotune::tuner

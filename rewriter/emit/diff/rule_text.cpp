#include "rewriter/emit/diff/rule_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "rewriter/analysis/launch_values.h"
#include "rewriter/boundary.h"

namespace autotune::rewriter {
namespace {

std::string member(const std::string& object, unsigned axis) { return object + "." + "xyz"[axis]; }

std::string dim3_of(const std::string& unchanged, std::vector<std::string> extents) {
  if (extents == std::vector{member(unchanged, 0), member(unchanged, 1), member(unchanged, 2)}) return unchanged;
  while (extents.size() > 1 && extents.back() == "1") extents.pop_back();
  return fmt::format("dim3({})", fmt::join(extents, ", "));
}

std::string scaled(const std::string& extent, const LaunchRule::Ratio& ratio) {
  const std::string product = ratio.times == 1 ? extent : fmt::format("{} * {}", extent, ratio.times);
  return ratio.over == 1 ? product : fmt::format("({} + {}) / {}", product, ratio.over - 1, ratio.over);
}

std::string host_name(const ParsedKernel& kernel, std::size_t parameter, const std::string& field) {
  return kernel.definition.host_parameters[parameter].name +
         field.substr(kernel.info.parameters[parameter].name.size());
}

std::string argument_name(const ParsedKernel& kernel, const LaunchRule::Value& value) {
  return host_name(kernel, value.parameter, field_of(kernel, value).name);
}

// In double, which cannot overflow.
std::string product_text(const ParsedKernel& kernel, const LaunchRule::Product& product) {
  std::string text = argument_name(kernel, product.factors.front());
  if (product.factors.size() > 1 || product.number > 1) text = "double(" + text + ")";
  for (const LaunchRule::Value& factor : std::span(product.factors).subspan(1))
    text += " * " + argument_name(kernel, factor);
  return product.number > 1 ? fmt::format("{} * {}", text, product.number) : text;
}

// A product that divides another is in range if that one is.
std::vector<std::string> product_conditions(const ParsedKernel& kernel,
                                            const std::vector<LaunchRule::Product>& products) {
  std::set<LaunchRule::Value> factors;
  std::vector<std::string> signs;
  std::vector<std::string> lines;
  for (const LaunchRule::Product& product : products) {
    for (const LaunchRule::Value& factor : product.factors)
      if (factors.insert(factor).second) signs.push_back(argument_name(kernel, factor) + " > 0");
    const auto covers_it = [&](const LaunchRule::Product& other) {
      return other != product && other.number >= product.number &&
             std::ranges::includes(other.factors, product.factors);
    };
    const bool is_an_int = product.number == 1 && product.factors.size() == 1 && product.factors[0].bytes == 4 &&
                           field_of(kernel, product.factors[0]).type.kind == Scalar::Kind::kSigned;
    if (!is_an_int && std::ranges::none_of(products, covers_it))
      lines.push_back(fmt::format("{} <= {:#x}", product_text(kernel, product), LaunchRule::Product::kLargest));
  }
  if (!signs.empty()) lines.insert(lines.begin(), fmt::format("{}", fmt::join(signs, " && ")));
  return lines;
}

// As few lines as they fit on. Where the rule fixes the block, the grid alone gives the number of threads.
std::vector<std::string> boundary_conditions(const Variant& variant, const std::string& grid,
                                             const std::string& block) {
  const LaunchRule& rule = variant.rule;
  const std::optional<Dim3> fixed = rule.has_flat_axes() ? std::nullopt : rule.block;
  std::vector<std::string> lines;
  constexpr std::size_t kLongestLine = 80;
  const auto add = [&](const std::string& condition) {
    if (lines.empty() || lines.back().size() + condition.size() > kLongestLine) return lines.push_back(condition);
    lines.back() += " && " + condition;
  };
  const auto blocks_for = [](std::uint64_t threads, std::uint64_t each) { return (threads + each - 1) / each; };

  const auto add_for_all_threads = [&](const char* test, std::uint64_t threads, std::uint64_t rounding) {
    const std::string blocks = fmt::format("size_t({0}.x) * {0}.y * {0}.z", grid);
    add(fixed ? fmt::format("{} {} {}", blocks, test, (threads + rounding) / fixed->volume())
              : fmt::format("{0} * {1}.x * {1}.y * {1}.z {2} {3}", blocks, block, test, threads));
  };
  if (rule.boundary.threads > 0) add_for_all_threads(">=", rule.boundary.threads, fixed.value_or(Dim3{}).volume() - 1);
  if (rule.boundary.most_threads > 0) add_for_all_threads("<=", rule.boundary.most_threads, 0);
  for (int axis = 0; axis < 3; ++axis) {
    const std::uint64_t threads = rule.boundary.threads_along[axis];
    if (threads == 0) continue;
    add(fixed ? fmt::format("{} >= {}", member(grid, axis), blocks_for(threads, (*fixed)[axis]))
              : fmt::format("size_t({}) * {} >= {}", member(grid, axis), member(block, axis), threads));
  }
  for (const Boundary::Size& size : rule.boundary.sizes) {
    const std::string name = host_name(*variant.kernel, size.least.parameter, size_name(variant.kernel->info, size));
    add(fmt::format("{} >= {}", name, size.least.value));
    if (size.multiple > 1) add(fmt::format("{} % {} == 0", name, size.multiple));
  }
  return lines;
}

std::vector<std::string> block_conditions(const LaunchRule& rule, const std::string& grid, const std::string& block) {
  std::vector<std::string> sizes;
  std::vector<std::string> free_sizes;
  std::vector<std::string> lines;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string size = member(block, axis);
    if (!rule.is_flat[axis]) {
      sizes.push_back(fmt::format("{} == {}", size, (*rule.block)[axis]));
      continue;
    }
    free_sizes.push_back(free_sizes.empty() ? "size_t(" + size + ")" : size);
    std::string& line = lines.emplace_back(
        fmt::format("size_t({}) * {} <= {:#x}", member(grid, axis), size, LaunchRule::kMostThreadsPerAxis));
    if (axis > 0) line += fmt::format(" && {} <= {}", member(grid, axis), LaunchRule::kLargestGrid[axis]);
    if (axis > 1) line += fmt::format(" && {} <= {}", size, LaunchRule::kLargestBlock[axis]);
  }
  if (!free_sizes.empty())
    sizes.insert(sizes.begin(), fmt::format("{} <= {}", fmt::join(free_sizes, " * "), LaunchRule::kLargestBlock.x));
  lines.insert(lines.begin(), fmt::format("{}", fmt::join(sizes, " && ")));
  return lines;
}

}  // namespace

RuleText rule_text(const Variant& variant, const std::string& grid, const std::string& block,
                   const std::string& shared_bytes) {
  const LaunchRule& rule = variant.rule;
  const std::optional<Dim3> fixed = variant.tuned_block();
  std::vector<std::string> conditions = boundary_conditions(variant, grid, block);
  if (rule.block) std::ranges::move(block_conditions(rule, grid, block), std::back_inserter(conditions));
  if (rule.shared_bytes) conditions.push_back(fmt::format("{} == {}", shared_bytes, *rule.shared_bytes));
  for (const LaunchRule::Value& value : rule.values)
    conditions.push_back(fmt::format("{} == {}", argument_name(*variant.kernel, value), value.value));
  std::ranges::move(product_conditions(*variant.kernel, rule.products), std::back_inserter(conditions));

  // A block that is reshaped after its axes have changed places may have the original's shape again.
  const bool has_new_block = fixed && (fixed != rule.block || fixed != rule.permuted(*fixed) || rule.has_flat_axes());
  std::vector<std::string> passed(3);
  for (int axis = 0; axis < 3; ++axis)
    passed[axis] = member(grid, axis) + (rule.is_flat[axis] ? " * " + member(block, axis) : "");
  std::vector<std::string> grid_extents;
  std::vector<std::string> block_extents;
  for (int axis = 0; axis < 3; ++axis) {
    const unsigned spread = rule.permuted(rule.spread)[axis];
    const std::string blocks = scaled(passed[rule.axes[axis]], {.times = spread});
    const bool is_flat = rule.is_flat[rule.axes[axis]];
    const std::string threads = member(block, rule.axes[axis]);
    const LaunchRule::Ratio ratio = rule.grid_ratio(axis);
    grid_extents.push_back(scaled(blocks, ratio));
    block_extents.push_back(has_new_block ? std::to_string((*fixed)[axis]) : threads);

    const bool has_moved = rule.axes[axis] != LaunchRule::kSameAxes[axis];
    std::vector<std::string> parts;
    if (spread > 1) {
      const std::string extent = member(grid, rule.axes[axis]);
      parts.push_back(fmt::format("{} <= {}", is_flat ? fmt::format("size_t({}) * {}", extent, threads) : extent,
                                  rule.most_spread_blocks(static_cast<int>(rule.axes[axis])) / spread));
    }
    if (!fixed && rule.merged[axis] > 1) parts.push_back(fmt::format("{} % {} == 0", threads, rule.merged[axis]));
    if (!fixed && has_moved && axis == 2)
      parts.push_back(fmt::format("{} <= {}", threads, LaunchRule::kLargestBlock.z));
    if (rule.counts_threads(axis) && !is_flat)
      parts.push_back(fmt::format("size_t({}) * {} <= {:#x}", blocks, threads, LaunchRule::kMostThreadsPerAxis));
    if (axis > 0 && (has_moved || is_flat || ratio.times > ratio.over))
      parts.push_back(fmt::format("{} <= {}", grid_extents.back(), LaunchRule::kLargestGrid[axis]));
    if (!parts.empty()) conditions.push_back(fmt::format("{}", fmt::join(parts, " && ")));
  }
  std::vector<std::string> divisors;
  divisors.reserve(rule.divisors.size());
  for (const LaunchRule::Product& divisor : rule.divisors) divisors.push_back(product_text(*variant.kernel, divisor));
  return {conditions,
          dim3_of(grid, grid_extents),
          dim3_of(block, block_extents),
          rule.shared_bytes ? "0" : shared_bytes,
          fixed ? std::to_string(fixed->volume()) : fmt::format("size_t({0}.x) * {0}.y * {0}.z", block),
          dim3_of(grid, passed),
          divisors};
}

std::string inverse_helper(const std::string& name) {
  return fmt::format(
      "// The multiplier and the shift that stand for a division by a number from 1 to 0x7fffffff.\n"
      "template <class @Number>\n"
      "static inline uint2 {}(Number @number) {{\n"
      "  const unsigned long long @divisor = static_cast<unsigned long long>(number);\n"
      "  unsigned @shift = 0;\n"
      "  while (1ULL << shift < divisor) ++shift;\n"
      "  return make_uint2(unsigned((((1ULL << shift) - divisor) << 32) / divisor + 1), shift);\n"
      "}}",
      name);
}

}  // namespace autotune::rewriter

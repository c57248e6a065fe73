#include "rewriter/print/rule_text.h"

#include <fmt/format.h>

#include <algorithm>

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

std::string argument_name(const ParsedKernel& kernel, const LaunchRule::Value& value) {
  const Parameter& parameter = kernel.info.parameters[value.parameter];
  const std::string& field = std::ranges::find(parameter.scalars, value.offset, &ScalarField::offset)->name;
  return kernel.definition.host_parameters[value.parameter].name + field.substr(parameter.name.size());
}

}  // namespace

RuleText rule_text(const Variant& variant, const std::string& grid, const std::string& block,
                   const std::string& shared_bytes) {
  const LaunchRule& rule = variant.rule;
  const std::optional<Dim3> fixed = variant.tuned_block();
  std::vector<std::string> conditions;
  if (rule.block) {
    conditions.push_back(fmt::format("{0}.x == {1} && {0}.y == {2} && {0}.z == {3}", block, rule.block->x,
                                     rule.block->y, rule.block->z));
  }
  if (rule.shared_bytes) conditions.push_back(fmt::format("{} == {}", shared_bytes, *rule.shared_bytes));
  for (const LaunchRule::Value& value : rule.values)
    conditions.push_back(fmt::format("{} == {}", argument_name(*variant.kernel, value), value.value));

  // A block that is reshaped after its axes have changed places may have the original's shape again.
  const bool has_new_block = fixed && (fixed != rule.block || fixed != rule.permuted(*fixed));
  std::vector<std::string> grid_extents;
  std::vector<std::string> block_extents;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string blocks = member(grid, rule.axes[axis]);
    const std::string threads = member(block, rule.axes[axis]);
    const LaunchRule::Ratio ratio = rule.grid_ratio(axis);
    grid_extents.push_back(scaled(blocks, ratio));
    block_extents.push_back(has_new_block ? std::to_string((*fixed)[axis]) : threads);

    const bool has_moved = rule.axes[axis] != LaunchRule::kSameAxes[axis];
    std::vector<std::string> parts;
    if (!fixed && rule.merged[axis] > 1) parts.push_back(fmt::format("{} % {} == 0", threads, rule.merged[axis]));
    if (!fixed && has_moved && axis == 2)
      parts.push_back(fmt::format("{} <= {}", threads, LaunchRule::kLargestBlock.z));
    if (rule.counts_threads(axis))
      parts.push_back(fmt::format("size_t({}) * {} <= {:#x}", blocks, threads, LaunchRule::kMostThreadsPerAxis));
    if (axis > 0 && (has_moved || ratio.times > ratio.over))
      parts.push_back(fmt::format("{} <= {}", grid_extents.back(), LaunchRule::kLargestGrid[axis]));
    if (!parts.empty()) conditions.push_back(fmt::format("{}", fmt::join(parts, " && ")));
  }
  return {conditions, dim3_of(grid, grid_extents), dim3_of(block, block_extents),
          rule.shared_bytes ? "0" : shared_bytes,
          fixed ? std::to_string(fixed->volume()) : fmt::format("size_t({0}.x) * {0}.y * {0}.z", block)};
}

}  // namespace autotune::rewriter

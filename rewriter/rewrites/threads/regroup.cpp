// regroup(width,8) or regroup(18,32,channels)
//
//   int i = blockIdx.x * blockDim.x + threadIdx.x;   ->   const unsigned position = the same, within bands of 8 rows
//   out[i % width * height + i / width] = in[i];            of `width` threads, counted down the columns;
//                                                         int i = position;
//
// The threads along x change places, so that a warp covers a few columns of several rows where it covered a piece of
// one. A cell of that table may be a run of threads that stay together. Any sizes give each thread one place, so they
// need not match what the kernel does with its index. The threads must be independent.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "rewriter/analysis/launch_values.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;
using Product = LaunchRule::Product;

constexpr int kMostRows = 256;
constexpr int kLargestNumber = 1 << 22;

// The kernel's own words for an argument.
NodePtr argument_value(const Variant& variant, const LaunchRule::Value& factor) {
  const Variable& parameter = *variant.kernel->function->parameters[factor.parameter];
  const NodePtr load = find_node(variant.kernel->function->body, [&](const Node& node) {
    return node.is(Kind::kLoad) && node.type->kind == Type::Kind::kInteger && !node.type->is_enum &&
           has_text(node[0]) && offset_in(*node[0], parameter) == static_cast<std::int64_t>(factor.offset);
  });
  if (!load)
    refuse({}, fmt::format("the kernel's own text does not read '{}'", field_of(*variant.kernel, factor).name));
  return build::cast(unsigned_type(), duplicate(load));
}

// `18*channels`
Product product_argument(const Step& step, std::size_t position, const KernelInfo& info) {
  Product product;
  for (const auto& letters : std::views::split(step.arguments[position], '*')) {
    const std::string word(letters.begin(), letters.end());
    const std::size_t known = product.factors.size();
    for (std::size_t parameter = 0; parameter < info.parameters.size(); ++parameter) {
      for (const ScalarField& field : info.parameters[parameter].scalars)
        if (field.name == word && can_be_factor(field))
          product.factors.push_back({parameter, field.offset, field.type.bytes});
    }
    if (product.factors.size() > known) continue;
    if (word.empty() || word.find_first_not_of("0123456789") != std::string::npos)
      throw InputError(fmt::format("in '{}', the kernel has no integer argument '{}'", to_string({step}), word));
    product.number *= number_argument({step.rewrite, {word}}, 0, 1, kLargestNumber / static_cast<int>(product.number));
  }
  return product;
}

NodePtr value_of(const Variant& variant, const Product& product) {
  NodePtr value;
  for (const LaunchRule::Value& factor : product.factors)
    value = value ? binary(value, "*", argument_value(variant, factor)) : argument_value(variant, factor);
  const NodePtr number = build::constant(static_cast<std::int64_t>(product.number));
  return !value ? number : product.number > 1 ? binary(value, "*", number) : value;
}

void apply(const Step& step, Variant& variant) {
  const Product columns = product_argument(step, 0, variant.kernel->info);
  const int row_count = number_argument(step, 1, 2, kMostRows);
  const Product run = step.arguments.size() > 2 ? product_argument(step, 2, variant.kernel->info) : Product{};
  Product whole{columns.number * run.number * row_count, columns.factors};
  whole.factors.insert(whole.factors.end(), run.factors.begin(), run.factors.end());
  std::ranges::sort(whole.factors);
  if (whole.number > Product::kLargest) refuse({}, "a band of rows would have more threads than a grid");

  const NodePtr body = body_with_positions(variant);
  refuse_dependent_threads(body, "belongs to the threads of one block");
  require_in_range(variant.rule, whole);
  variant.rule.is_regrouped = true;

  Nodes prelude{
      build::comment(fmt::format("The same threads, counted down the columns of {} rows at a time.", row_count))};
  const auto named = [&](const char* wish, const NodePtr& value) {
    const VariablePtr variable = position_variable(variant, wish);
    prelude.push_back(build::declaration(variable, value));
    return build::value_of(variable);
  };
  const NodePtr rows = variant.constant("rows", row_count, unsigned_type());
  const NodePtr size = variant.block_size(0);
  const bool has_runs = run != Product{};
  const NodePtr width = named("columns", value_of(variant, columns));
  const NodePtr length = has_runs ? named("run", value_of(variant, run)) : nullptr;
  const NodePtr band = named("band", binary(rows, "*", has_runs ? binary(width, "*", length) : width));
  const NodePtr flat = named("flat", global_position(variant, 0));
  const NodePtr in_band = named("in_band", binary(flat, "%", band));
  const NodePtr cell = has_runs ? named("cell", binary(in_band, "/", length)) : in_band;
  const NodePtr start = named("band_start", binary(flat, "-", in_band));
  NodePtr moved = binary(binary(binary(cell, "%", rows), "*", width), "+", binary(cell, "/", rows));
  if (has_runs) moved = binary(binary(moved, "*", length), "+", binary(in_band, "%", length));
  const NodePtr left = binary(binary(build::builtin(Builtin::kGridDim, 0), "*", size), "-", start);
  const NodePtr position =
      named("regrouped", build::conditional(binary(band, "<=", left), binary(start, "+", moved), flat));

  Positions positions;
  positions[0] = {.thread = binary(position, "%", size), .block = binary(position, "/", size), .global = position};
  variant.body = build::with_prelude(replace_positions(body, positions, variant.tuned_block()),
                                     duplicate(build::sequence(prelude))->children);
}

}  // namespace

const Rewrite kRegroup{"regroup", "regroup(COLUMNS,ROWS) or regroup(COLUMNS,ROWS,RUN)", 2, 3, apply, false};

}  // namespace autotune::rewriter

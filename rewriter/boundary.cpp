#include "rewriter/boundary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace autotune::rewriter {

std::optional<Boundary::Size> as_size(std::size_t parameter, const ScalarField& field) {
  const bool is_signed = field.type.kind == Scalar::Kind::kSigned;
  if ((!is_signed && field.type.kind != Scalar::Kind::kUnsigned) || field.type.bytes > sizeof(std::int64_t))
    return std::nullopt;
  return Boundary::Size{{parameter, field.offset, field.type.bytes}, is_signed};
}

const std::string& size_name(const KernelInfo& info, const Boundary::Size& size) {
  // The members of a union share an offset.
  const auto is_it = [&](const ScalarField& field) {
    const std::optional<Boundary::Size> other = as_size(size.least.parameter, field);
    return other && other->least.offset == size.least.offset && other->least.bytes == size.least.bytes &&
           other->is_signed == size.is_signed;
  };
  return std::ranges::find_if(info.parameters[size.least.parameter].scalars, is_it)->name;
}

Recipe boundary_steps(const KernelInfo& info, const Boundary& boundary) {
  Recipe steps;
  const auto add = [&](const std::string& target, auto least) {
    if (least > 0) steps.push_back({std::string(kBoundaryStep), {target, std::to_string(least)}});
  };
  add(kAllThreads, boundary.threads);
  for (int axis = 0; axis < 3; ++axis) add(kThreadsAlong[axis], boundary.threads_along[axis]);
  for (const Boundary::Size& size : boundary.sizes) {
    add(size_name(info, size), size.least.value);
    if (size.multiple > 1) steps.back().arguments.push_back(std::to_string(size.multiple));
  }
  if (boundary.most_threads > 0)
    steps.push_back({std::string(kUpperBoundaryStep), {kAllThreads, std::to_string(boundary.most_threads)}});
  return in_order(steps);
}

bool has_boundary_steps(const Recipe& recipe) {
  return std::ranges::any_of(
      recipe, [](const Step& step) { return step.rewrite == kBoundaryStep || step.rewrite == kUpperBoundaryStep; });
}

std::string describe_boundary(const KernelInfo& info, const Boundary& boundary) {
  std::vector<std::string> parts;
  if (boundary.threads > 0) parts.push_back(fmt::format("{} or more threads", boundary.threads));
  for (int axis = 0; axis < 3; ++axis) {
    if (const std::uint64_t threads = boundary.threads_along[axis]; threads > 0)
      parts.push_back(fmt::format("{} or more {}along {}", threads, parts.empty() ? "threads " : "", "xyz"[axis]));
  }
  for (const Boundary::Size& size : boundary.sizes) {
    parts.push_back(fmt::format("{} >= {}", size_name(info, size), size.least.value));
    if (size.multiple > 1) parts.back() += fmt::format(" and a multiple of {}", size.multiple);
  }
  if (boundary.most_threads > 0) parts.push_back(fmt::format("at most {} threads", boundary.most_threads));
  if (parts.size() > 1) parts.back().insert(0, "and ");
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace autotune::rewriter

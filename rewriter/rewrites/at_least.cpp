// at-least(all-threads,262144), at-least(x-threads,512), at-least(depth,16) or at-least(width,512,4)
//
//   if (...) Kernel_tuned<<<...>>>(...);   ->   if (size_t(grid.x) * block.x >= 512 && depth >= 16 && ...)
//                                                 Kernel_tuned<<<...>>>(...);
//
// The host function runs the original for a launch with fewer threads, or whose argument is smaller or is no multiple
// of the third number. No device code changes, so nothing must hold. It is never proposed: the tuner adds these steps
// to its winner, once it has timed smaller launches.
#include "rewriter/rewrites/at_least.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "rewriter/boundary.h"
#include "rewriter/rewrites/arguments.h"

namespace autotune::rewriter {
namespace {

// No argument can have one of these names.
constexpr const char* kAllThreads = "all-threads";
constexpr std::array kThreadsAlong{"x-threads", "y-threads", "z-threads"};

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

std::int64_t wide_argument(const Step& step, std::size_t position, std::int64_t least, std::int64_t most) {
  const std::string& word = step.arguments[position];
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error == std::errc() && end == word.data() + word.size() && number >= least && number <= most) return number;
  throw InputError(fmt::format("in '{}', '{}' should be a number from {} to {}", to_string({step}), word, least, most));
}

Boundary::Size named_size(const Step& step, const KernelInfo& info) {
  std::vector<std::string> names{kAllThreads, kThreadsAlong[0], kThreadsAlong[1], kThreadsAlong[2]};
  for (std::size_t position = 0; position < info.parameters.size(); ++position) {
    for (const ScalarField& field : info.parameters[position].scalars) {
      const std::optional<Boundary::Size> size = as_size(position, field);
      if (size && field.name == step.arguments[0]) return *size;
      if (size && field.name.find('[') == std::string::npos) names.push_back(field.name);
    }
  }
  throw InputError(fmt::format("in '{}', the kernel has no integer argument '{}'. The step takes: {}",
                               to_string({step}), step.arguments[0], fmt::join(names, ", ")));
}

void apply(const Step& step, Variant& variant) {
  Boundary& boundary = variant.rule.boundary;
  const auto* const axis = std::ranges::find(kThreadsAlong, step.arguments[0]);
  if (axis != kThreadsAlong.end() || step.arguments[0] == kAllThreads) {
    if (step.arguments.size() != 2) reject_form(step, kAtLeast.usage);
    (axis == kThreadsAlong.end() ? boundary.threads : boundary.threads_along[axis - kThreadsAlong.begin()]) =
        wide_argument(step, 1, 0, kLargest);
    return;
  }
  Boundary::Size size = named_size(step, variant.kernel->info);
  // Compilers warn of a comparison that the argument's type decides.
  const std::size_t bits = std::min<std::size_t>(8 * size.least.bytes - (size.is_signed ? 1 : 0), 63);
  const std::int64_t most = kLargest >> (63 - bits);
  size.least.value = wide_argument(step, 1, 1, most);
  if (step.arguments.size() == 3) size.multiple = wide_argument(step, 2, 1, most);
  boundary.sizes.insert(std::ranges::upper_bound(boundary.sizes, size), size);
}

}  // namespace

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
  return in_order(steps);
}

bool has_boundary_steps(const Recipe& recipe) { return std::ranges::count(recipe, kBoundaryStep, &Step::rewrite) > 0; }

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
  if (parts.size() > 1) parts.back().insert(0, "and ");
  return fmt::format("{}", fmt::join(parts, ", "));
}

const Rewrite kAtLeast{kBoundaryStep,
                       "at-least(all-threads,N), at-least(x-threads,N), at-least(ARGUMENT,N) or "
                       "at-least(ARGUMENT,N,MULTIPLE)",
                       2,
                       3,
                       [](Survey&) {},
                       apply};

}  // namespace autotune::rewriter

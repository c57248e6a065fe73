// at-least(all-threads,262144), at-least(x-threads,512), at-least(depth,16) or at-least(width,512,4),
// and at-most(all-threads,65536)
//
//   if (...) Kernel_tuned<<<...>>>(...);   ->   if (size_t(grid.x) * block.x >= 512 && depth >= 16 && ...)
//                                                 Kernel_tuned<<<...>>>(...);
//
// The host function runs the original for a launch with fewer threads, or whose argument is smaller or is no multiple
// of the third number. No device code changes, so nothing must hold. It is never proposed: the tuner adds these steps
// to its winner, once it has timed smaller launches.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "rewriter/boundary.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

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

void apply_at_most(const Step& step, Variant& variant) {
  if (step.arguments[0] != kAllThreads) reject_form(step, kAtMost.usage);
  variant.rule.boundary.most_threads = wide_argument(step, 1, 1, kLargest);
}

}  // namespace

const Rewrite kAtMost{kUpperBoundaryStep, "at-most(all-threads,N)", 2, 2, apply_at_most};

const Rewrite kAtLeast{kBoundaryStep,
                       "at-least(all-threads,N), at-least(x-threads,N), at-least(ARGUMENT,N) or "
                       "at-least(ARGUMENT,N,MULTIPLE)",
                       2, 3, apply};

}  // namespace autotune::rewriter

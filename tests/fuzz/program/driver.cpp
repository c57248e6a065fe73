#include "tests/fuzz/program/driver.h"

#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/executor/block.h"
#include "tests/executor/environment.h"
#include "tests/fuzz/program/watch.h"

namespace autotune::fuzz {
namespace {

// Ends a variant that hangs, however busy the machine is.
constexpr rlimit kCpuSeconds{60, 61};

Observed run(int setting, int variant, int launch, void* const* pointers) {
  const Plan& plan = kPlans[setting];
  std::printf("start %d %d %d\n", setting, variant, launch);
  std::fflush(stdout);
  setenv(testing::kThreadOrderVariable, (variant + launch) % 2 == 0 ? "forward" : "reverse", 1);
  const Call& call = plan.calls[launch];
  begin_run(variant == 0);
  plan.variants[variant](call.grid, call.block, call.shared_bytes, pointers, call.integers);
  return end_run();
}

void compare(int setting, int launch, const std::vector<char*>& buffers, const std::set<std::string>& left_out) {
  const Plan& plan = kPlans[setting];
  std::vector<void*> pointers;
  for (int index = 0; index < plan.buffer_count; ++index) {
    const auto [buffer, offset] = plan.calls[launch].pointers[index];
    pointers.push_back(buffers[buffer] + std::ptrdiff_t{offset} * plan.buffers[buffer].bytes);
  }
  Observed original;
  for (int variant = 0; variant < plan.variant_count; ++variant) {
    if (plan.variants[variant] == nullptr || left_out.contains(std::to_string(setting) + "v" + std::to_string(variant)))
      continue;
    const Observed seen = run(setting, variant, launch, pointers.data());
    if (variant == 0) original = seen;
    if (!seen.problem.empty()) {
      std::printf("wrong %d %d %d %s\n", setting, variant, launch, seen.problem.c_str());
      if (variant == 0) return;
      continue;
    }
    const bool is_tuned = std::string_view(testing::latest_launch().kernel).find("_tuned") != std::string_view::npos;
    std::printf("same %d %d %d %d %d %d %d %d %d\n", setting, variant, launch, is_tuned, seen.packs > original.packs,
                original.stores > seen.stores, seen.shared_reads > original.shared_reads,
                seen.storing_blocks > original.storing_blocks, seen.order != original.order);
  }
}

}  // namespace

void run_threads(const char* kernel, void (*thread)(void*), void* closure, dim3 grid, dim3 block, size_t shared_bytes) {
  testing::run_launch({.kernel = kernel,
                       .grid = grid,
                       .block = block,
                       .shared_bytes = shared_bytes,
                       .run_thread = thread,
                       .closure = closure});
}

}  // namespace autotune::fuzz

int main(int count, char** arguments) {
  using namespace autotune::fuzz;
  setrlimit(RLIMIT_CPU, &kCpuSeconds);
  const std::set<std::string> left_out(arguments + 1, arguments + count);
  unsetenv(autotune::testing::kTraceVariable);
  for (int setting = 0; setting < kPlanCount; ++setting) {
    const Plan& plan = kPlans[setting];
    std::vector<char*> buffers(plan.buffer_count);
    for (int index = 0; index < plan.buffer_count; ++index) buffers[index] = set_buffer(index, plan.buffers[index]);
    for (int launch = 0; launch < plan.call_count; ++launch)
      if (!left_out.contains(std::to_string(setting) + "l" + std::to_string(launch)))
        compare(setting, launch, buffers, left_out);
  }
}

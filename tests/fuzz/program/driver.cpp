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
constexpr rlimit kCpuSeconds{30, 31};

Observed run(int variant, int launch, void* const* pointers) {
  std::printf("start %d %d\n", variant, launch);
  std::fflush(stdout);
  setenv(testing::kThreadOrderVariable, (variant + launch) % 2 == 0 ? "forward" : "reverse", 1);
  const Call& call = kPlan.calls[launch];
  begin_run(variant == 0);
  kPlan.variants[variant](call.grid, call.block, call.shared_bytes, pointers, call.integers);
  return end_run();
}

void compare(int launch, const std::vector<char*>& buffers, const std::set<std::string>& left_out) {
  std::vector<void*> pointers;
  for (int index = 0; index < kPlan.buffer_count; ++index) {
    const auto [buffer, offset] = kPlan.calls[launch].pointers[index];
    pointers.push_back(buffers[buffer] + std::ptrdiff_t{offset} * kPlan.buffers[buffer].bytes);
  }
  Observed original;
  for (int variant = 0; variant < kPlan.variant_count; ++variant) {
    if (kPlan.variants[variant] == nullptr || left_out.contains("v" + std::to_string(variant))) continue;
    const Observed seen = run(variant, launch, pointers.data());
    if (variant == 0) original = seen;
    if (!seen.problem.empty()) {
      std::printf("wrong %d %d %s\n", variant, launch, seen.problem.c_str());
      if (variant == 0) return;
      continue;
    }
    const bool is_tuned = std::string_view(testing::latest_launch().kernel).find("_tuned") != std::string_view::npos;
    std::printf("same %d %d %d %d %d %d\n", variant, launch, is_tuned, seen.packs > original.packs,
                seen.stores<original.stores, seen.shared_reads> original.shared_reads);
  }
}

}  // namespace
}  // namespace autotune::fuzz

int main(int count, char** arguments) {
  using namespace autotune::fuzz;
  setrlimit(RLIMIT_CPU, &kCpuSeconds);
  const std::set<std::string> left_out(arguments + 1, arguments + count);
  std::vector<char*> buffers(kPlan.buffer_count);
  for (int index = 0; index < kPlan.buffer_count; ++index) buffers[index] = add_buffer(kPlan.buffers[index]);
  for (int launch = 0; launch < kPlan.call_count; ++launch)
    if (!left_out.contains("l" + std::to_string(launch))) compare(launch, buffers, left_out);
}

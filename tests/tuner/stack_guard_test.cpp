#include "tuner/system/stack_guard.h"

#include <gtest/gtest.h>

#include <array>
#include <future>

namespace autotune::tuner {
namespace {

// Takes a kibibyte of stack for each level.
[[gnu::noinline]] int count_down(int levels) {
  std::array<volatile char, 1024> frame{};
  frame[0] = 1;
  return levels == 0 ? 0 : count_down(levels - 1) + frame[0];
}

TEST(StackGuard, ThreadsGoDeeperThanTheUsualEightMebibytes) {
  give_threads_deep_stacks();
  EXPECT_EQ(std::async(std::launch::async, count_down, 12'000).get(), 12'000);
}

TEST(StackGuardDeathTest, ACrashThatIsNoOverflowStaysACrash) {
  const auto crash = [] {
    const StackGuard guard("too deep", 2);
    *reinterpret_cast<volatile int*>(16) = 1;
  };
  EXPECT_EXIT(crash(), ::testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace autotune::tuner

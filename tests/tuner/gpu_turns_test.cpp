#include "tuner/system/gpu_turns.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <future>

namespace autotune::tuner {
namespace {

std::string own_gpu(const std::string& name) { return "test-" + std::to_string(getpid()) + "-" + name; }

TEST(GpuTurns, OneRunWaitsUntilTheOtherIsDone) {
  GpuTurns first;
  GpuTurns second;
  first.share(own_gpu("a"));
  second.share(own_gpu("a"), {.patience = Seconds(600)});
  std::future<bool> has_had_turn;
  {
    const GpuTurns::Turn turn = first.take();
    EXPECT_TRUE(turn.is_held());
    has_had_turn = std::async(std::launch::async, [&] { return second.take().is_held(); });
    EXPECT_EQ(has_had_turn.wait_for(Seconds(0.05)), std::future_status::timeout);
  }
  EXPECT_TRUE(has_had_turn.get());
}

TEST(GpuTurns, ARunThatKeepsItsTurnHoldsUpNeitherOtherGpusNorItsOwnForLong) {
  GpuTurns first;
  GpuTurns second;
  GpuTurns elsewhere;
  first.share(own_gpu("a"), {.longest_turn = Seconds(0)});
  second.share(own_gpu("a"), {.patience = Seconds(0.01)});
  elsewhere.share(own_gpu("b"));
  {
    const GpuTurns::Turn turn = first.take();
    EXPECT_TRUE(elsewhere.take().is_held());
    EXPECT_FALSE(second.take().is_held());
  }
  EXPECT_TRUE(second.take().is_held());
}

TEST(GpuTurns, ATurnLastsOverRequestsThatFollowEachOther) {
  GpuTurns second;
  second.share(own_gpu("a"), {.patience = Seconds(0)});
  {
    GpuTurns first;
    first.share(own_gpu("a"), {.patience = Seconds(0), .longest_turn = Seconds(600), .longest_pause = Seconds(600)});
    EXPECT_TRUE(first.take().is_held());
    EXPECT_FALSE(second.take().is_held());
    EXPECT_TRUE(first.take().is_held());
  }
  EXPECT_TRUE(second.take().is_held());
}

}  // namespace
}  // namespace autotune::tuner

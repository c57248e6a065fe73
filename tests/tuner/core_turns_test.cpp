#include "tuner/system/core_turns.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <future>
#include <optional>

#include "tuner/system/cancellation.h"

namespace autotune::tuner {
namespace {

std::vector<std::string> two_cores() {
  const std::string stem = "test-core-" + std::to_string(getpid());
  return {stem + "a", stem + "b"};
}

TEST(CoreTurns, ARunAlwaysHasOneAndMoreOnlyWhenTheyAreFree) {
  CoreTurns first(two_cores());
  CoreTurns second(two_cores());
  const CoreTurns::Turn one(first);
  std::optional<CoreTurns::Turn> other(std::in_place, first);
  const CoreTurns::Turn own(second);
  std::future<void> more = std::async(std::launch::async, [&] { const CoreTurns::Turn turn(second); });
  EXPECT_EQ(more.wait_for(Seconds(0.1)), std::future_status::timeout);
  other.reset();
  EXPECT_EQ(more.wait_for(Seconds(600)), std::future_status::ready);
}

TEST(CoreTurns, ACancelledWaitEnds) {
  CoreTurns turns({});
  const CoreTurns::Turn one(turns);
  std::stop_source source;
  std::future<void> more = std::async(std::launch::async, [&] {
    const CancellableWaits waits(source.get_token());
    const CoreTurns::Turn turn(turns);
  });
  EXPECT_EQ(more.wait_for(Seconds(0.1)), std::future_status::timeout);
  source.request_stop();
  EXPECT_EQ(more.wait_for(Seconds(600)), std::future_status::ready);
}

}  // namespace
}  // namespace autotune::tuner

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

TEST(CoreTurns, AWaitingRunSaysHowManyItHas) {
  CoreTurns turns(two_cores());
  const CoreTurns::Turn one(turns);
  std::optional<CoreTurns::Turn> other(std::in_place, turns);
  const std::future<void> more = std::async(std::launch::async, [&] { const CoreTurns::Turn turn(turns); });
  bool is_said = false;
  for (const Stopwatch stopwatch; !is_said && stopwatch.elapsed() < Seconds(60); more.wait_for(Seconds(0.003)))
    is_said = !Claim(turns.name_of_need(2), Seconds(0)).is_held();
  EXPECT_TRUE(is_said);
  other.reset();
}

TEST(CoreTurns, AFreeCoreIsLeftToARunThatHasFewerButNotForEver) {
  std::vector<std::string> cores = two_cores();
  cores.push_back(cores[0] + "c");
  for (const bool is_patient : {true, false}) {
    CoreTurns turns(cores, Seconds(is_patient ? 600 : 0.01));
    Claim need(turns.name_of_need(1), Seconds(0));
    const CoreTurns::Turn one(turns);
    const CoreTurns::Turn other(turns);
    const std::future<void> more = std::async(std::launch::async, [&] { const CoreTurns::Turn turn(turns); });
    if (is_patient) {
      EXPECT_EQ(more.wait_for(Seconds(0.1)), std::future_status::timeout);
      need = {};
    }
    EXPECT_EQ(more.wait_for(Seconds(60)), std::future_status::ready);
  }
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

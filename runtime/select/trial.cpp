#include "runtime/select/trial.h"

#include <algorithm>
#include <chrono>

#include "runtime/select/capturing.h"
#include "runtime/select/scratch.h"
#include "runtime/timer.h"

namespace autotune::runtime {
namespace {

// Starts a run only if one as long as the longest so far would end in time.
class Deadline {
 public:
  explicit Deadline(double seconds) : seconds_(seconds) {}

  // Runs `work`, which must wait for the GPU. False if there was no time for it.
  template <class Work>
  bool run(const Work& work) {
    const double before = elapsed();
    if (before + longest_ >= kShare * seconds_) return false;
    work();
    longest_ = std::max(longest_, elapsed() - before);
    return true;
  }

 private:
  static constexpr double kShare = 0.9;  // the rest is for cleaning up
  using Clock = std::chrono::steady_clock;

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  double seconds_;
  Clock::time_point start_ = Clock::now();
  double longest_ = 0;
};

// False if time ran out.
bool verify(const Loaded& loaded, VariantSet variants, Scratch& scratch, Deadline& deadline, Trial& trial) {
  const Comparer comparer(loaded.device());
  const auto learn = [&] {
    scratch.reset();
    scratch.launch(0);
    scratch.keep_results_as_expected();
    synchronize();
  };
  const auto matches = [&](std::size_t variant) {
    scratch.reset();
    scratch.launch(variant);
    return scratch.has_expected_results(comparer);
  };
  const auto repeat = [&] {
    if (matches(0)) return;
    // As with float atomics. Those that reorder need no verdict, and can still be timed.
    variants &= reordering_variants(loaded.description());
    if (variants.none()) throw Error("two runs of the original differ, so no finalist can be verified");
  };
  if (!deadline.run(learn) || !deadline.run(repeat)) return false;
  for (std::size_t variant = 1; variant < variants.size(); ++variant) {
    const auto judge = [&] {
      try {
        const bool is_same = matches(variant);
        if (!loaded.description().variants[variant].reorders)
          (is_same ? trial.verdicts.identical : trial.verdicts.different).set(variant);
      } catch (const DriverError&) {
        synchronize();  // which fails too if the kernel ran and faulted
        trial.failed_to_launch.set(variant);
      }
    };
    if (variants[variant] && !deadline.run(judge)) return false;
  }
  return true;
}

}  // namespace

Trial run_trial(const Loaded& loaded, const Call& call, const VariantSet& variants, const std::vector<Buffer>& buffers,
                const Budget& budget) {
  const Description& description = loaded.description();
  if (!description.scratch_obstacle.empty())
    throw Error("the kernel cannot run on scratch copies: " + description.scratch_obstacle);
  if (is_capturing(call.stream) || is_capturing(CU_STREAM_LEGACY))
    throw Error("it must wait for the GPU, which it cannot do while a stream is being captured");
  synchronize();

  Deadline deadline(budget.seconds);
  Scratch scratch(loaded, call, buffers, budget.bytes);
  Trial trial;
  if (!verify(loaded, variants, scratch, deadline, trial)) return trial;

  trial.raced = trial.verdicts.identical | (variants & reordering_variants(description) & ~trial.failed_to_launch) |
                VariantSet(1);
  Race race(in_order(trial.raced, description));
  if (!race.is_settled()) {
    Timer timer = Timer::without_gate(loaded.device(), std::max<std::size_t>(budget.bytes - scratch.bytes(), 1));
    const auto take_turn = [&] {
      // Verifying has warmed each one up.
      const Race::Turn turn = race.next();
      if (!turn.is_timed) return;
      scratch.reset();
      race.report(turn.variant, timer.microseconds([&] { scratch.launch(turn.variant); }));
      ++trial.timed_launches;
    };
    while (!race.is_settled() && deadline.run(take_turn)) {
    }
    if (!race.all_have_times()) return trial;
  }
  trial.race = std::move(race);
  return trial;
}

}  // namespace autotune::runtime

#include <thread>

#include "tests/runtime/fake_application.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

using Selecting = FakeApplication;

CUstream stream_number(std::intptr_t number) { return reinterpret_cast<CUstream>(0x100 * number); }

TEST_F(Selecting, SettlesOnTheFastestWithinFiftyLaunchesThatEachRunOnceAndNeverWait) {
  AddKernel& kernel = start();
  EXPECT_EQ(choice(kernel).basis, Basis::kPending);
  EXPECT_EQ(choice(kernel).variant, "merge(x,2)");
  launch(kernel, 50);
  EXPECT_EQ(choice(kernel).basis, Basis::kMeasured);
  EXPECT_EQ(choice(kernel).variant, "pad(a,1)");
  EXPECT_THAT(choice(kernel).reason, AllOf(HasSubstr("pad(a,1) 544.0 us; merge(x,2) 576.0 us; original 640.0 us"),
                                           HasSubstr("grid 64-127 x 1 x 1, shared bytes 0, job.rounds 1")));
  EXPECT_EQ(sums.back(), 50 * kLength);
  EXPECT_EQ(count, 50);
  EXPECT_EQ(fake_driver().waits, 0);
  EXPECT_EQ(fake_driver().live_events, 0);

  const int recorded = fake_driver().events_recorded;
  const int before = padded.launches;
  launch(kernel, 10);
  EXPECT_EQ(padded.launches, before + 10);
  EXPECT_EQ(fake_driver().events_recorded, recorded);
}

TEST_F(Selecting, RunsTheBestKnownWhileTheGpuLagsBehind) {
  AddKernel& kernel = start();
  fake_driver().is_busy = true;
  launch(kernel, 200);
  EXPECT_EQ(choice(kernel).basis, Basis::kPending);
  EXPECT_EQ(merged.launches, 180);
  fake_driver().is_busy = false;
  EXPECT_EQ(choice(kernel).variant, "pad(a,1)");
  EXPECT_EQ(fake_driver().waits, 0);
}

TEST_F(Selecting, EachGpuHasItsOwnChoice) {
  AddKernel& kernel = start();
  for (int step = 0; step < 100; ++step) {
    enter_fake_context(1 + step % 2);
    launch(kernel);
  }
  EXPECT_EQ(choice(kernel).variant, "merge(x,2)");
  enter_fake_context(1);
  EXPECT_EQ(choice(kernel).variant, "pad(a,1)");
}

TEST_F(Selecting, SizeClassesGoByTheBlockAndByPowersOfTwo) {
  AddKernel& kernel = start();
  // Unless times are scaled by the grid, a variant can win by getting the small ones.
  for (int step = 0; step < 50; ++step) launch(kernel, 1, step % 9 == 0 || step % 9 == 5 || step % 9 == 7 ? 32 : 62);
  const auto basis = [&](dim3 grid, dim3 block, size_t bytes, int rounds) {
    return kernel(grid, block, bytes).choice({rounds, sums.data()}, input.data()).basis;
  };
  EXPECT_EQ(choice(kernel, 63).variant, "pad(a,1)");
  EXPECT_EQ(basis(63, 32, 0, 1), Basis::kMeasured);
  EXPECT_EQ(basis(64, 32, 0, 1), Basis::kPending);
  EXPECT_EQ(basis(31, 32, 0, 1), Basis::kPending);
  EXPECT_EQ(basis({63, 2}, 32, 0, 1), Basis::kPending);
  EXPECT_EQ(basis(63, 34, 0, 1), Basis::kPending);
  EXPECT_EQ(basis(63, 32, 16, 1), Basis::kPending);
  EXPECT_EQ(basis(63, 32, 0, 2), Basis::kPending);
}

TEST_F(Selecting, TooManySizeClassesGetTheTunersChoice) {
  AddKernel& kernel = start();
  for (unsigned threads = 1; threads <= 1024; ++threads) kernel(1, threads).choice(job(), input.data());
  launch(kernel, 10);
  EXPECT_EQ(merged.launches, 10);
  EXPECT_THAT(choice(kernel).reason, HasSubstr("too many size classes"));
}

TEST_F(Selecting, AFinalistSitsOutALaunchThatItsGuardOrItsLimitsRuleOut) {
  padded.most_threads = 256;
  AddKernel& kernel = start();
  for (int step = 0; step < 10; ++step) EXPECT_TRUE(kernel(kLength, 511)(job(), input.data()));
  EXPECT_EQ(original.launches, 10);
  EXPECT_THAT(kernel(kLength, 511).choice(job(), input.data()).reason,
              AllOf(HasSubstr("merge(x,2) is left out: its guard"), HasSubstr("pad(a,1) is left out: the block")));
}

TEST_F(Selecting, FinalistsGetAsMuchDynamicSharedMemoryAsTheGpuLeavesThem) {
  original.most_dynamic_bytes = 100 << 10;
  padded.static_shared_bytes = 20 << 10;
  AddKernel& kernel = start();
  for (int step = 0; step < 10; ++step) EXPECT_TRUE(kernel(kLength, 32, 90 << 10)(job(), input.data()));
  EXPECT_EQ(merged.launches, 5);
  EXPECT_EQ(padded.launches, 0);
}

TEST_F(Selecting, TheOriginalStandsInForAFinalistThatFailsToLaunchOrToLoad) {
  merged.fails_to_launch = true;
  description.kernel_addresses[2] = nullptr;
  AddKernel& kernel = start();
  launch(kernel, 10);
  EXPECT_EQ(original.launches, 10);
  EXPECT_THAT(choice(kernel).reason, AllOf(HasSubstr("refused to launch"), HasSubstr("cannot load it on Fake GPU 0")));
}

TEST_F(Selecting, EmbeddedSourceFallsBackOnTheOriginalAndThenOnAnError) {
  description.cuda.reset();
  description.symbols.clear();
  description.variants = {{"original", "Add", true}, {"pad(a,1)", "Padded", true}};
  description.source = "__global__ void Add() {}\n#ifndef CUDA_AUTOTUNE_ORIGINAL_ONLY\n#error not here\n#endif\n";
  const FakeKernel& compiled = fake_driver().kernels["Add"];
  AddKernel& kernel = start();
  launch(kernel, 3);
  EXPECT_EQ(compiled.launches, 3);
  EXPECT_THAT(choice(kernel).reason, AllOf(HasSubstr("NVRTC rejects the finalists"), HasSubstr("not here")));

  description.source = "nonsense";
  EXPECT_THAT(start()(1, 1)(job(), nullptr).error, HasSubstr("NVRTC cannot compile Add for sm_90"));
}

TEST_F(Selecting, ABadLaunchIsAnErrorAndCostsNoFinalistItsPlace) {
  AddKernel& kernel = start();
  for (int step = 0; step < 10; ++step) {
    EXPECT_EQ(kernel(0, 32)(job(), input.data()).error,
              "cannot launch Add: launching a kernel: invalid configuration argument");
  }
  launch(kernel, 50);
  EXPECT_EQ(choice(kernel).variant, "pad(a,1)");
}

TEST_F(Selecting, EventsThatFailCostNoLaunchAndLeaveNothingInTheCache) {
  fake_driver().events_fail = true;
  AddKernel& kernel = start();
  launch(kernel, 50);
  EXPECT_EQ(count, 50);
  EXPECT_EQ(choice(kernel).basis, Basis::kUntimed);
  EXPECT_TRUE(is_empty(cache.path()));
}

TEST_F(Selecting, ACapturedStreamGetsTheBestKnownAndOtherStreamsGoOn) {
  AddKernel& kernel = start();
  fake_driver().captured_stream = stream_number(1);
  launch(kernel, 5, kLength, stream_number(1));
  EXPECT_EQ(merged.launches, 5);
  launch(kernel, 10, kLength, stream_number(2));
  launch(kernel, 1, kLength, stream_number(1));
  EXPECT_EQ(padded.last_stream, stream_number(1));
  EXPECT_FALSE(fake_driver().capture_is_broken);
}

TEST_F(Selecting, TheNullStreamIsTheThreadsOwnIfTheApplicationIsBuiltSo) {
  description.has_per_thread_streams = true;
  launch(start());
  EXPECT_EQ(merged.last_stream, CU_STREAM_PER_THREAD);
}

TEST_F(Selecting, UnverifiedFinalistsNeedAnOptIn) {
  make_unverified();
  AddKernel& kernel = start();
  launch(kernel, 10);
  EXPECT_EQ(original.launches, 10);
  EXPECT_THAT(choice(kernel).reason, HasSubstr("pad(a,1) is left out: it is unverified"));
  kernel.select(Selection::kUnverified);
  launch(kernel, 50);
  EXPECT_EQ(choice(kernel).variant, "pad(a,1)");

  EXPECT_EQ(choice(start()).variant, "original");
  setenv("CUDA_AUTOTUNE_SELECT", "unverified", 1);
  EXPECT_EQ(choice(start()).variant, "pad(a,1)");
}

TEST_F(Selecting, ItCanBeSwitchedOffAndTheEnvironmentHasTheLastWord) {
  AddKernel& kernel = start();
  kernel.select(Selection::kOff);
  launch(kernel, 5);
  setenv("CUDA_AUTOTUNE_SELECT", "off", 1);
  setenv("CUDA_AUTOTUNE_VARIANT", "1", 1);
  AddKernel& other = start();
  other.select(Selection::kUnverified);
  launch(other, 5);
  EXPECT_EQ(original.launches, 10);
  EXPECT_EQ(choice(other).reason, "selection is off");
}

TEST_F(Selecting, AVariantIsForcedByItsNumberOrItsRecipeButNotPastItsGuard) {
  make_unverified();
  for (const char* value : {"1", "merge(x, 2)", "original;Add:1", "ns::Add:2;Add:merge(x,2);0"}) {
    setenv("CUDA_AUTOTUNE_VARIANT", value, 1);
    AddKernel& kernel = start();
    launch(kernel, 5);
    EXPECT_EQ(choice(kernel).basis, Basis::kForced) << value;
    EXPECT_TRUE(kernel(kLength, 33)(job(), input.data()));
    EXPECT_THAT(kernel(kLength, 33).choice(job(), input.data()).reason, HasSubstr("cannot be obeyed"));
  }
  EXPECT_EQ(merged.launches, 20);
  EXPECT_EQ(original.launches, 4);
  EXPECT_EQ(fake_driver().events_recorded, 0);
}

TEST_F(Selecting, AMistakeInTheEnvironmentRunsTheOriginalAndIsExplained) {
  setenv("CUDA_AUTOTUNE_VARIANT", "7", 1);
  EXPECT_THAT(choice(start()).reason, HasSubstr("asks for '7', and Add has: 0 or original; 1 or merge(x,2)"));
  unsetenv("CUDA_AUTOTUNE_VARIANT");
  setenv("CUDA_AUTOTUNE_SELECT", "yes", 1);
  AddKernel& kernel = start();
  launch(kernel, 5);
  EXPECT_EQ(original.launches, 5);
  EXPECT_THAT(choice(kernel).reason, HasSubstr("must be off, verified or unverified"));
}

TEST_F(Selecting, ThreadsOnTwoGpusLaunchAskAndTuneAtOnce) {
  constexpr int kThreads = 6;
  constexpr int kLaunches = 200;
  description.symbols.clear();
  AddKernel& kernel = start();
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int number = 0; number < kThreads; ++number) {
    threads.emplace_back([&, number] {
      enter_fake_context(number % 3);  // one that has none gets the first GPU
      std::vector<int> own(kLength);
      const Job job{1, own.data()};
      const auto launch = kernel(number < 3 ? kLength : 8, 32, 0, stream_number(1 + number));
      for (int step = 0; step < kLaunches; ++step) {
        EXPECT_TRUE(launch(job, input.data()));
        if (step == number) EXPECT_TRUE(launch.tune({{own.data(), 256}, {input.data(), 256}}, {60}, job, input.data()));
        if (step % 10 == 0) launch.choice(job, input.data());
        if (step % 50 == 0) kernel.select(Selection::kUnverified);
      }
      EXPECT_EQ(own[0], kLaunches);
      EXPECT_EQ(launch.choice(job, input.data()).variant, number % 3 == 2 ? "merge(x,2)" : "pad(a,1)");
    });
  }
}

// `merged` is the tuner's choice, and `padded` the fastest here.
class ReorderedSums : public FakeApplication {
 protected:
  ReorderedSums() { description.variants[1].reorders = true; }

  cuda_autotune::Status tune(AddKernel& kernel) {
    return kernel(kLength, 32)
        .tune({{sums.data(), sums.size() * sizeof(int)}, {input.data(), input.size() * sizeof(int)}}, {60}, job(),
              input.data());
  }
};

TEST_F(ReorderedSums, RunOnlyIfTheApplicationAllowsThem) {
  AddKernel& kernel = start();
  kernel.select(Selection::kUnverified);
  EXPECT_EQ(tune(kernel).error, "");
  launch(kernel, 60);
  EXPECT_THAT(choice(kernel).reason, ::testing::HasSubstr("opt in with allow_reordering()"));
  setenv("CUDA_AUTOTUNE_VARIANT", "1", 1);
  launch(start());
  EXPECT_EQ(merged.launches, 0);
}

TEST_F(ReorderedSums, KeepToOneVariantForASizeClass) {
  AddKernel& kernel = start();
  kernel.allow_reordering();
  launch(kernel, 30);
  EXPECT_EQ(tune(kernel).error, "");
  launch(kernel, 30);
  EXPECT_EQ(merged.launches, 60);
  EXPECT_EQ(original.launches + padded.launches, 0);
  EXPECT_EQ(choice(kernel).variant, "merge(x,2)");
  EXPECT_EQ(choice(kernel).basis, Basis::kUntimed);
}

TEST_F(ReorderedSums, AreTimedByTuneThoughTheirBitsDiffer) {
  merged.run = [](const LaunchShape&, void** arguments) { static_cast<Job*>(arguments[1])->sums[0] = -1; };
  description.variants[2].verified = false;
  description.finalists_won = false;
  merged.microseconds_a_block = {2, 2};
  AddKernel& kernel = start();
  kernel.allow_reordering();
  EXPECT_EQ(tune(kernel).error, "");
  EXPECT_EQ(choice(kernel).basis, Basis::kMeasured);
  const int earlier = merged.launches;
  launch(kernel, 10);
  EXPECT_EQ(merged.launches, earlier + 10);

  AddKernel& later = start();
  later.allow_reordering();
  EXPECT_EQ(choice(later).variant, "merge(x,2)");
  EXPECT_EQ(choice(later).basis, Basis::kCached);
}

TEST_F(ReorderedSums, AreTimedThoughTheOriginalDiffersFromItself) {
  original.run = [runs = 0](const LaunchShape&, void** arguments) mutable {
    static_cast<Job*>(arguments[0])->sums[0] = ++runs;
  };
  description.variants[2].verified = false;
  AddKernel& kernel = start();
  EXPECT_THAT(tune(kernel).error, ::testing::HasSubstr("two runs of the original differ"));
  kernel.allow_reordering();
  EXPECT_EQ(tune(kernel).error, "");
  EXPECT_EQ(choice(kernel).basis, Basis::kMeasured);
}

}  // namespace
}  // namespace autotune::testing

#include "tests/runtime/fake_application.h"

namespace autotune::testing {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

class ExplicitCall : public FakeApplication {
 protected:
  static constexpr std::size_t kBytes = kLength * sizeof(int);
  static constexpr double kAmple = 600;

  ExplicitCall() { make_unverified(); }

  std::string tune(AddKernel& kernel, const cuda_autotune::Budget& budget = {kAmple}) {
    return kernel(kLength, 32).tune({{sums.data(), kBytes}, {input.data(), kBytes}}, budget, job(), input.data()).error;
  }

  void spoil(FakeKernel& kernel, const std::function<void(int* sums)>& damage) {
    kernel.run = [this, damage](const LaunchShape& shape, void** arguments) {
      add(shape.grid.x, arguments);
      damage(static_cast<Job*>(arguments[0])->sums);
    };
  }
};

TEST_F(ExplicitCall, ChoosesAtOnceAndLeavesBuffersAndSymbolsAsTheyWere) {
  count = 7;
  AddKernel& kernel = start();
  EXPECT_EQ(tune(kernel), "");
  EXPECT_THAT(sums, Each(0));
  EXPECT_EQ(count, 7);
  EXPECT_EQ(fake_driver().live_allocations, 0);
  EXPECT_EQ(choice(kernel).basis, Basis::kMeasured);
  EXPECT_EQ(choice(kernel).variant, "pad(a,1)");
  EXPECT_EQ(choice(kernel, 8).basis, Basis::kPending) << "verified finalists take part at other sizes";
}

TEST_F(ExplicitCall, ASecondProcessNeitherVerifiesNorTimes) {
  EXPECT_EQ(tune(start()), "");
  original.launches = 0;
  AddKernel& kernel = start();
  EXPECT_EQ(choice(kernel).variant, "pad(a,1)");
  EXPECT_EQ(tune(kernel), "");
  EXPECT_EQ(choice(kernel).basis, Basis::kCached);
  EXPECT_EQ(original.launches, 0);

  enter_fake_context(2);
  EXPECT_EQ(choice(kernel).variant, "original") << "another GPU needs its own verdict";
}

TEST_F(ExplicitCall, AFinalistThatDiffersInABufferASymbolOrBeyondIsBannedEverywhere) {
  description.variants[2].verified = true;
  const std::vector<std::function<void(int*)>> damages{[](int* out) { out[kLength - 1] ^= 1; }, [&](int*) { ++count; },
                                                       [](int* out) { out[kLength] = 0; }};
  for (const auto& damage : damages) {
    description.digest += "1";
    spoil(padded, damage);
    AddKernel& kernel = start();
    EXPECT_EQ(tune(kernel), "");
    EXPECT_EQ(choice(kernel).variant, "merge(x,2)");
    AddKernel& later = start();
    later.select(Selection::kUnverified);
    EXPECT_THAT(choice(later, 8).reason, HasSubstr("pad(a,1) is left out: tune() found that its results differ"));
  }
}

TEST_F(ExplicitCall, CopiesKeepAliasingAndAlignment) {
  std::vector<int> memory(2 * std::size_t{kLength});
  int* const first = memory.data() + 1;
  int runs = 0;
  padded.run = [&](const LaunchShape& shape, void** arguments) {
    const int* copy = static_cast<Job*>(arguments[0])->sums;
    EXPECT_NE(copy, first);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(copy) % 256, reinterpret_cast<std::uintptr_t>(first) % 256);
    EXPECT_EQ(*static_cast<int**>(arguments[1]), copy + 3);
    add(shape.grid.x, arguments);
    ++runs;
  };
  EXPECT_TRUE(start()(kLength, 32).tune({{first + 3, kBytes}, {first, kBytes}}, {kAmple}, {1, first}, first + 3));
  EXPECT_GT(runs, 0);
}

TEST_F(ExplicitCall, AllocationsThatTouchAreCopiedApart) {
  std::vector<int> memory(2 * std::size_t{kLength}, 1);
  int* const second = memory.data() + kLength;
  fake_driver().allocation_start = second;
  AddKernel& kernel = start();
  EXPECT_TRUE(
      kernel(kLength, 32).tune({{memory.data(), kBytes}, {second, kBytes}}, {kAmple}, {1, second}, memory.data()));
  EXPECT_EQ(choice(kernel).variant, "pad(a,1)");
}

TEST_F(ExplicitCall, KeepsToItsBudgets) {
  AddKernel& kernel = start();
  EXPECT_THAT(tune(kernel, {kAmple, 1000}), HasSubstr("bytes, and the budget is 1000"));
  EXPECT_THAT(tune(kernel, {0}), HasSubstr("must be positive"));
  EXPECT_THAT(tune(kernel, {1e-12}), HasSubstr("the time budget ran out"));
  EXPECT_EQ(original.launches, 0);
  EXPECT_EQ(choice(kernel).variant, "original");

  fake_driver().bytes_allocated = 0;
  EXPECT_EQ(tune(kernel, {kAmple, 10000}), "");
  EXPECT_LE(fake_driver().bytes_allocated, 10000 + 32) << "beside the comparison's totals, which are freed first";
}

TEST_F(ExplicitCall, RefusesWhatCouldTouchTheApplicationsMemoryOrProveNothing) {
  EXPECT_EQ(start()(kLength, 32).tune({{sums.data(), kBytes}}, {}, job(), &count).error,
            "cannot tune Add: 'input' points into none of the buffers that were given");

  auto* const stream = reinterpret_cast<CUstream>(0x100);
  fake_driver().captured_stream = stream;
  EXPECT_THAT(start()(kLength, 32, 0, stream).tune({}, {}, job(), nullptr).error, HasSubstr("being captured"));
  EXPECT_FALSE(fake_driver().capture_is_broken);
  fake_driver().captured_stream = nullptr;

  spoil(original, [&](int* out) { out[0] = original.launches; });
  EXPECT_THAT(tune(start()), HasSubstr("two runs of the original differ"));
  EXPECT_EQ(count, 0);

  description.scratch_obstacle = "the memory of 'input' holds pointers";
  EXPECT_THAT(tune(start()), HasSubstr("cannot run on scratch copies: the memory of 'input' holds pointers"));
}

TEST_F(ExplicitCall, AFinalistThatFailsToLaunchDoesNotStopTheOthers) {
  padded.fails_to_launch = true;
  AddKernel& kernel = start();
  EXPECT_EQ(tune(kernel), "");
  EXPECT_EQ(choice(kernel).variant, "merge(x,2)");
  EXPECT_EQ(choice(kernel).basis, Basis::kMeasured);
}

TEST_F(ExplicitCall, SymbolsAreSetAndReadByName) {
  AddKernel& kernel = start();
  long value = 5;
  EXPECT_TRUE(kernel.set_symbol("count", &value, sizeof(int)));
  launch(kernel);
  EXPECT_TRUE(kernel.get_symbol("count", &value, sizeof(int)));
  EXPECT_EQ(value, 6);
  EXPECT_THAT(kernel.set_symbol("count", &value, sizeof value).error, HasSubstr("has 4 bytes, not 8"));
  EXPECT_THAT(kernel.get_symbol("total", &value, 1).error, HasSubstr("uses no symbol 'total', only count"));
}

}  // namespace
}  // namespace autotune::testing

// Work is counted in the deadline's steps, which are the same on any machine.
#include <fmt/format.h>

#include <functional>

#include "rewriter/deadline.h"
#include "rewriter/diagnosis.h"
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using rewriter::Deadline;
using rewriter::OutOfTime;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// `{0}` in the pattern counts from zero.
std::string lines(int count, const char* pattern) {
  std::string text;
  for (int number = 0; number < count; ++number) text += fmt::format(fmt::runtime(pattern), number) + "\n";
  return text;
}

std::string program(const std::string& body) {
  return "__global__ void Kernel(float* y, const float* x, int n) {\n"
         "const int i = blockIdx.x * blockDim.x + threadIdx.x;\nfloat s = 0;\n" +
         body + "y[i] = s;\n}\nvoid run(float* y, float* x, int n) { Kernel<<<n / 256, 256>>>(y, x, n); }\n";
}

std::string stores(int count) { return program(lines(count, "y[n * ({0} + 1) + i] = x[i] * {0};")); }

std::string nest(int depth) {
  return program(lines(depth, "for (int j{0} = 0; j{0} < n; ++j{0})") + "s += x[i" + lines(depth, " + j{0}") + "];\n");
}

std::string long_kernel() {
  return program(lines(250, "if (x[i + {0}] > s) {{\n  s = s * 3 + x[i * 2 + {0}];\n  y[n + i] += s;\n}}"));
}

double steps_of(const std::function<void()>& work) {
  const std::uint64_t before = Deadline::steps_taken();
  work();
  return static_cast<double>(Deadline::steps_taken() - before);
}

// What every run does before its search, and so outside the budget.
double steps_before_the_search(const std::string& source) {
  const Subject subject(source);
  return steps_of([&] {
    const rewriter::Kernel& kernel = subject.kernel();
    kernel.infer_launch({});
    EXPECT_THAT(kernel.diagnose(kernel.assumed_launch()).accesses, Not(IsEmpty()));
    EXPECT_GT(kernel.device_code({}, kernel.assumed_launch()).modelled_cost, 0);
  });
}

TEST(LargeKernels, StoresCostInProportionToTheirNumber) {
  EXPECT_LT(steps_before_the_search(stores(800)), 6 * steps_before_the_search(stores(200)));
}

TEST(LargeKernels, HundredsOfStoresAreMerged) {
  EXPECT_THAT(Subject(stores(800)).patched("merge(x,2)"), HasSubstr("Kernel_tuned"));
}

// If each level doubled it, the ratio would be 4,096.
TEST(LargeKernels, ALevelOfLoopsDoesNotDoubleTheWork) {
  EXPECT_LT(steps_before_the_search(nest(24)), 16 * steps_before_the_search(nest(12)));
}

TEST(LargeKernels, ProposingEndsWithItsAllowance) {
  constexpr double kSteps = 1e6;
  for (const std::string& source : {stores(800), nest(12), long_kernel()}) {
    const Subject subject(source);
    const Deadline deadline({.steps = kSteps});
    EXPECT_LT(steps_of([&] { subject.proposals(); }), 1.1 * kSteps);
    EXPECT_TRUE(deadline.has_interrupted());
  }
}

TEST(LargeKernels, ASlowRewriteLeavesStepsForTheOthers) {
  const Subject subject(program("__shared__ float tile[256][32];\ntile[threadIdx.x][0] = x[i];\n__syncthreads();\n" +
                                lines(100, "y[n * ({0} + 1) + i] = tile[threadIdx.x ^ 1][0];")));
  const Deadline deadline({.steps = steps_of([&] { subject.proposals(); }) / 2});
  EXPECT_THAT(subject.proposals(), Contains(HasSubstr("(tile")));
  EXPECT_TRUE(deadline.has_interrupted());
}

TEST(LargeKernels, InferringMakesDoWithASmallLaunchWhenItsTimeIsUp) {
  const Subject subject(program("if (i >= n) return;\n" + lines(50, "s += x[i + {0}];")));
  EXPECT_GT(subject.kernel().infer_launch({}).facts.integers.at("n"), 1000);
  const rewriter::InferredLaunch hurried = subject.kernel().infer_launch({}, 0);
  EXPECT_EQ(hurried.facts.integers.at("n"), 2);
  EXPECT_THAT(hurried.assumptions, Contains(HasSubstr("--budget")));
}

TEST(Deadline, AnOuterOneHoldsInsideAnother) {
  const Deadline outer({.steps = 5'000});
  const Deadline inner({.steps = 1e9});
  EXPECT_NO_THROW(Deadline::step(4'000));
  EXPECT_FALSE(outer.has_interrupted());
  EXPECT_THROW(Deadline::step(4'000), OutOfTime);
  EXPECT_TRUE(outer.has_interrupted());
}

TEST(Deadline, EndsOnRequestAndHoldsOnlyWhileItLives) {
  const Subject subject(stores(50));
  {
    const std::stop_source stop;
    const Deadline deadline({}, stop.get_token());
    stop.request_stop();
    EXPECT_THROW(subject.patched("merge(x,2)"), OutOfTime);
  }
  EXPECT_THAT(subject.patched("merge(x,2)"), HasSubstr("Kernel_tuned"));
}

}  // namespace
}  // namespace autotune::testing

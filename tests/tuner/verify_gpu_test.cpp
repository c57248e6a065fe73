#include <fmt/format.h>

#include <algorithm>

#include <regex>

#include "tests/tuner/captured_program.h"
#include "tuner/launch/capture.h"
#include "tuner/measure/sanitizer.h"

namespace autotune::tuner {
namespace {

using ::testing::HasSubstr;

constexpr const char* kUpdate = "y[i] = y[i] * x[i] + 3.0f;";

// One kernel signature, with any body. It runs on 2^20 threads, and `y` has as many floats.
std::string kernel_with(const std::string& body, const std::string& first_parameter = "") {
  return fmt::format(R"(
    __device__ int last;
    __global__ void Work({}float* y, float* x, float* sums) {{
      __shared__ float tile[1024];
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i == 0) last += 1;
      {}
    }})",
                     first_parameter, body);
}

constexpr const char* kMain = R"(
__global__ void Prepare(float* y, float* x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = __sinf(i), x[i] = __cosf(3 * i);
}
int main() {
  float *y, *x, *sums;
  cudaMalloc(&y, 4 << 20), cudaMalloc(&sums, 1000), cudaMalloc(&x, (4 << 20) + 4), cudaMemset(sums, 0, 1000);
  Prepare<<<1024, 1024>>>(y, x);
  Work<<<1024, 1024>>>(y, x, sums);
})";

class VerifyOnGpu : public CapturedProgram {
 protected:
  void SetUp() override {
    CapturedProgram::SetUp();
    if (IsSkipped()) return;
    build(kernel_with(kUpdate) + kMain);
    gpu.emplace(workspace, toolkit,
                Inputs{capture({.signature = "Work(float*, float*, float*)",
                                .parameters = {pointer("y", {4}), pointer("x", {4}), pointer("sums", {4, true})},
                                .symbols = {{"last"}}})},
                Cache(), Seconds(2));
  }

  Binary work(const std::string& body, Contraction contraction = Contraction::kFused) {
    return from_nvrtc(kernel_with(body), "Work", contraction);
  }

  Match verify(const std::string& original, const std::string& variant) {
    return gpu->verify(work(original), work(variant), [&] {
      return std::pair(work(original, Contraction::kUnfused), work(variant, Contraction::kUnfused));
    });
  }

  // "status: detail" of a variant that must fail.
  std::string failure_of(const Binary& variant) {
    try {
      gpu->verify(from_program("Work(float*, float*, float*)"), variant,
                  [&] { return std::pair(work(kUpdate, Contraction::kUnfused), variant); });
    } catch (const VariantFailure& failure) {
      return fmt::format("{}: {}", to_string(failure.status()), failure.what());
    }
    return "passed";
  }

  std::optional<Gpu> gpu;
};

TEST_F(VerifyOnGpu, CatchesEachKindOfBadVariantAndCarriesOn) {
  const std::string update = kUpdate;
  EXPECT_THAT(failure_of(work("")), HasSubstr("wrong: y differs"));
  EXPECT_THAT(failure_of(work("if (i + 1 < 1 << 20) " + update)), HasSubstr("wrong: y differs in 1 floats"));
  EXPECT_THAT(failure_of(work(update + "if (i == 9) x[i] = 5;")), HasSubstr("wrong: x differs"));
  EXPECT_THAT(failure_of(work(update + "if (i == 0) last = 9;")), HasSubstr("wrong: last differs"));
  EXPECT_THAT(failure_of(work(update + "if (i == 9) y[i] = nanf(\"\");")),
              HasSubstr("wrong: y differs in 1 places, some not finite"));
  EXPECT_THAT(failure_of(from_nvrtc("__device__ int last; __global__ void Work(float* y, float* x, float*) {"
                                    "int i = blockIdx.x * blockDim.x + threadIdx.x;" +
                                        update + "}",
                                    "Work")),
              HasSubstr("wrong: last differs"));
  EXPECT_THAT(failure_of(work(update + "if (i == 0) sums[250] = 0;")), HasSubstr("wrong: it writes outside"));
  EXPECT_THAT(failure_of(work(update + "if (i == 9) y[i] = nextafterf(y[i], 9);")),
              HasSubstr("even with --fmad=false"));
  EXPECT_THAT(failure_of(from_nvrtc("__global__ void __launch_bounds__(64) Work(float*, float*, float*) {}", "Work")),
              HasSubstr("over-limit: it allows 64 threads"));
  EXPECT_THAT(failure_of(work("*(volatile int*)8 = 1;")), HasSubstr("fault: "));
  // It ends by itself after about half a minute, so a test that fails does not leave the GPU busy.
  EXPECT_THAT(
      failure_of(work("for (auto end = clock64() + 50000000000; i == 0 && clock64() < end;) __nanosleep(1000);")),
      HasSubstr("timeout: "));
  EXPECT_EQ(failure_of(work(update)), "passed");
}

TEST_F(VerifyOnGpu, AllowsTheTwoFloatCasesAndNoOthers) {
  EXPECT_EQ(verify(kUpdate, kUpdate), Match::kIdentical);
  EXPECT_EQ(verify(kUpdate, "y[i] = __fmul_rn(y[i], x[i]) + 3.0f;"), Match::kFusedMultiplyAdd);

  const std::string scatter = "atomicAdd(&sums[i % 250], x[i]);";
  EXPECT_EQ(verify(scatter, scatter), Match::kAtomicOrder);
  EXPECT_THROW(verify(scatter, "if (i != 0) " + scatter), VariantFailure);

  EXPECT_THAT(gpu->baseline(work("y[i] = clock();")).instability, HasSubstr("between two runs of the original, y"));
}

TEST_F(VerifyOnGpu, PerturbedFloatsCatchWhatConstantInputsHide) {
  const std::string original = "y[i] = sums[i % 250];";
  const std::string wrong = "y[i] = sums[0];";
  EXPECT_EQ(verify(original, wrong), Match::kIdentical);
  EXPECT_THAT(gpu->baseline(work(original)).weakness, HasSubstr("a single value"));
  gpu->use({gpu->inputs().capture, true});
  EXPECT_EQ(gpu->baseline(work(original)).weakness, "");
  EXPECT_THROW(verify(original, wrong), VariantFailure);
}

TEST_F(VerifyOnGpu, SaysWhenACheckProvesLittle) {
  const auto weakness_of = [&](const std::string& body) {
    return gpu
        ->baseline(from_nvrtc("__global__ void Work(float* y, float* x, float*) { int i = threadIdx.x; " + body + " }",
                              "Work"))
        .weakness;
  };
  EXPECT_THAT(weakness_of(""), HasSubstr("changes no memory"));
  EXPECT_THAT(weakness_of("if (i > 5) y[i] = sqrtf(x[i] - 2);"), HasSubstr("is NaN"));
  EXPECT_EQ(weakness_of("y[i] = sqrtf(x[i]);"), "");
}

TEST_F(VerifyOnGpu, ARaggedLaunchCatchesADroppedTail) {
  const std::string whole_groups = std::string("if (blockIdx.x < gridDim.x / 4 * 4) ") + kUpdate;
  EXPECT_EQ(verify(kUpdate, whole_groups), Match::kIdentical);
  Inputs inputs = gpu->inputs();
  inputs.resized = {{643}, load_capture(inputs.capture).arguments};
  gpu->use(inputs);
  EXPECT_EQ(verify(kUpdate, kUpdate), Match::kIdentical);
  EXPECT_THROW(verify(kUpdate, whole_groups), VariantFailure);
}

TEST_F(VerifyOnGpu, TheCheckAfterTimingCatchesAVariantThatWorksOnlyOnce) {
  const Binary lazy =
      work(std::string("static __device__ bool done[1 << 20]; if (done[i]) return; done[i] = true;") + kUpdate);
  EXPECT_EQ(failure_of(lazy), "passed");
  const CheckedSamples result = gpu->time_and_check({work(kUpdate), lazy}, {3, 3, 0});
  EXPECT_EQ(result.checks[0].difference, "");
  EXPECT_THAT(result.checks[1].difference, HasSubstr("y differs"));
  EXPECT_GT(result.state.megahertz, 0);
}

TEST_F(VerifyOnGpu, TheSanitizerCatchesWhatComparingMayMiss) {
  using Outcome = SanitizerRun::Outcome;
  if (!exists(toolkit.nvcc().replace_filename("compute-sanitizer"))) GTEST_SKIP() << "no compute-sanitizer";
  const Sanitizer sanitizer(workspace, toolkit, [] {});
  const Resizing launch{{1024}, load_capture(gpu->inputs().capture).arguments};
  const auto run = [&](const char* tool, const std::string& body) {
    return sanitizer.run(tool, Sanitizer::inputs_for(tool, gpu->inputs(), launch), work(body));
  };
  const SanitizerRun right =
      run("racecheck", "tile[threadIdx.x] = x[i]; __syncthreads(); y[i] = tile[threadIdx.x ^ 32];");
  EXPECT_EQ(right.outcome, Outcome::kClean) << right.detail;
  const SanitizerRun race = run("racecheck", "tile[threadIdx.x] = x[i]; y[i] = tile[threadIdx.x ^ 32];");
  EXPECT_EQ(race.outcome, Outcome::kErrors) << race.detail;
  const SanitizerRun overrun = run("memcheck", "y[i] = sums[i % 251];");
  EXPECT_EQ(overrun.outcome, Outcome::kErrors);
  EXPECT_THAT(overrun.detail, HasSubstr("Invalid __global__ read"));
}

TEST_F(VerifyOnGpu, AMergedVariantGetsTheOriginalGrid) {
  Binary merged = from_nvrtc(kernel_with(std::string("for (; i < grid.x * blockDim.x; i += gridDim.x * blockDim.x) ") +
                                             kUpdate + "if (gridDim.x != 256) __trap();",
                                         "dim3 grid, "),
                             "Work");
  merged.rule.merged.x = 4;
  EXPECT_EQ(failure_of(merged), "passed");
  merged.rule.merged.x = 3;
  EXPECT_THAT(failure_of(merged), HasSubstr("over-limit"));
}

TEST_F(VerifyOnGpu, TimesInRoundsAndCountsBankConflicts) {
  const auto through_tile = [&](const std::string& index) {
    return work("tile[threadIdx.x] = x[i]; __syncthreads(); y[i] = tile[" + index + "];");
  };
  const std::vector<Binary> binaries{through_tile("threadIdx.x % 32 * 32"), through_tile("threadIdx.x ^ 1")};
  const Samples samples = gpu->time(binaries, {5, 5, 0});
  ASSERT_EQ(samples.size(), 2);
  EXPECT_THAT(samples, ::testing::Each(::testing::AllOf(::testing::SizeIs(5), ::testing::Each(::testing::Gt(0)))));

  std::vector<double> conflicts;
  try {
    for (const Binary& binary : binaries) {
      const std::vector<Counter> counters = gpu->profile(binary);
      const auto found = std::ranges::find(counters, "shared_bank_conflicts", &Counter::name);
      ASSERT_NE(found, counters.end());
      conflicts.push_back(found->value);
    }
  } catch (const std::runtime_error& error) {
    if (!std::regex_search(error.what(), std::regex("PRIVILEGES|VIRTUALIZED|MULTIPLE_SUBSCRIBERS|HARDWARE_BUSY")))
      throw;
    GTEST_SKIP() << "counters are denied: " << error.what();
  }
  constexpr double kWarps = (1 << 20) / 32.0;
  EXPECT_GE(conflicts[0], 31 * kWarps);
  EXPECT_LT(conflicts[1], 3 * kWarps);
}

}  // namespace
}  // namespace autotune::tuner

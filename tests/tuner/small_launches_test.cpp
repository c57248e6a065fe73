// The winner's boundary, through the whole command on the fake GPU.
#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class SmallLaunches : public FakeGpu {
 protected:
  std::string output_of(std::vector<std::string> words = {"--recipe", "pad(tile,1)"}) {
    words.insert(words.begin(), {"--grid=16,16", "--block=32,32", "--arg=side=512"});
    const ProcessResult result = run(words);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }

  // For the timings of every grid that has under `blocks` along x.
  void answer_below(int blocks, const json& reply) {
    for (int x = 1; x < blocks; ++x) {
      const json inputs{{"resized", {{"grid", {{"x", x}}}}}};
      script.requests.push_back({{{"do", "time"}, {"inputs", inputs}}, RequestRule::kReply, reply});
    }
  }
  void lose_below(int blocks) { answer_below(blocks, {{"result", {std::vector(3, 10.0), std::vector(3, 20.0)}}}); }

  json best() const { return tool.report()["best"]; }
};

TEST_F(SmallLaunches, LeavesAWinnerThatNeverLosesInPlace) {
  EXPECT_THAT(output_of(), HasSubstr("It lost in none of"));
  EXPECT_EQ(best()["recipe"], "pad(tile,1)");
  EXPECT_EQ(best()["diff"], "in-place");
  EXPECT_FALSE(best().contains("boundary"));
  EXPECT_GT(requests({{"plan", {{"is_repeated", true}}}, {"inputs", {{"resized", {{"grid", {{"x", 1}}}}}}}}), 0);
}

TEST_F(SmallLaunches, GuardsAWinnerThatLosesOnThem) {
  script.requests = {{.when = {{"do", "profile"}}, .reply = {{"result", json::array()}}}};
  lose_below(4);
  EXPECT_THAT(output_of(), AllOf(HasSubstr("2.00x faster"), HasSubstr("is 2.00x slower on a launch with grid 2x2"),
                                 HasSubstr("runs for launches with 128 or more threads along x, and the original")));
  const json found = best();
  const std::string diff = tool.read("out/best.diff");
  EXPECT_EQ(found["recipe"], "pad(tile,1) at-least(x-threads,128)");
  EXPECT_EQ(found["variant"], "pad(tile,1)");
  EXPECT_EQ(found["diff"], "guarded");
  EXPECT_EQ(tool.report()["best_in_place"], nullptr);
  EXPECT_THAT(diff, HasSubstr("size_t(grid.x) * block.x >= 128"));
  EXPECT_THAT(tool.read("out/variants.cuh"), AllOf(HasSubstr("pad(tile,1)"), Not(HasSubstr("at-least"))));

  const std::string again = output_of();
  EXPECT_TRUE(has_only_cached_work(again)) << again;
  EXPECT_EQ(tool.read("out/best.diff"), diff);

  EXPECT_THAT(output_of({"--recipe", found["recipe"]}), HasSubstr("That boundary is the recipe's"));
  EXPECT_EQ(tool.read("out/best.diff"), diff);
  EXPECT_EQ(best()["machine_code"], found["machine_code"]);
  EXPECT_EQ(requests({{"plan", {{"is_repeated", true}}}}), 0);
}

TEST_F(SmallLaunches, VerifiesTheTunedKernelBeyondItsBoundary) {
  const json ragged{{"do", "compare"}, {"inputs", {{"resized", {{"grid", {{"x", 13}}}}}}}};
  script.requests = {{ragged, RequestRule::kReply, {{"error", "out differs"}, {"status", 4}}}};
  EXPECT_THAT(output_of({"--recipe", "pad(tile,1) at-least(x-threads,512)"}),
              HasSubstr("on a smaller, ragged launch: out differs"));
}

TEST_F(SmallLaunches, ClaimsNoGainForALaunchBeyondTheRecipesBoundary) {
  EXPECT_THAT(output_of({"--recipe", "pad(tile,1) at-least(side,513)"}),
              AllOf(HasSubstr("but not as a diff"), HasSubstr("would run the original for this launch")));
}

TEST_F(SmallLaunches, PassesOverAWinnerThatLosesAndCannotBeGuarded) {
  lose_below(4);
  EXPECT_THAT(
      output_of({"--recipe", "pad(tile,1)", "--keep-launch"}),
      AllOf(HasSubstr("but not as a diff"), HasSubstr("--keep-launch rules out: the edited one is 2.00x slower")));
  EXPECT_THAT(output_of({"--recipe", "pad(tile,1) at-least(all-threads,0)", "--keep-launch"}),
              HasSubstr("2.00x faster"));
}

TEST_F(SmallLaunches, TakesTheRunnerUpInThatCase) {
  script.kernels.push_back({.shared_bytes = padded_by(2), .microseconds_a_block = 0.8});
  lose_below(3);
  script.requests = {script.requests.back()};
  script.requests.front().times = 1;  // the winner's
  EXPECT_THAT(output_of({"--only", "pad", "--keep-launch"}), HasSubstr("1.25x faster with pad(tile,2)"));
}

TEST_F(SmallLaunches, KeepsTheResultWhereOneFaults) {
  answer_below(4, {{"error", "an illegal address"}, {"status", 5}});
  EXPECT_THAT(output_of({"--recipe", "specialize(block,32,32,1) pad(tile,1)"}), HasSubstr("2.00x faster"));
  EXPECT_THAT(best()["recipe"], HasSubstr("at-least(x-threads,128)"));
  EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("grid.x >= 4"));
}

TEST_F(SmallLaunches, DoesWithoutAPrivateSizeThatTheGridCovers) {
  tool.folder.write("k.cu", R"(class Extent {
  int side_;
 public:
  __device__ int side() const { return side_; }
};
__global__ void Transpose(float* out, const float* in, int side, Extent extent) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 32 + threadIdx.y) * side + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  const int row = blockIdx.x * 32 + threadIdx.y;
  if (row < extent.side()) out[row * side + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
)");
  lose_below(4);
  output_of({"--recipe", "pad(tile,1)", "--arg=extent.side_=512"});
  EXPECT_EQ(best()["recipe"], "pad(tile,1) at-least(x-threads,128)");
  EXPECT_THAT(best()["other_launches"].dump(), HasSubstr("extent.side_ = 128"));
}

TEST_F(SmallLaunches, HasAModelledBoundaryWithoutAGpu) {
  tool.folder.write("k.cu", R"(__global__ void Transpose(float* out, const float* in, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i];
  })");
  EXPECT_THAT(run({"--no-gpu", "--block=256", "--recipe", "merge(x,4) vectorize(threads)"}).output,
              HasSubstr("147456 or more threads, and the original for others. That boundary is the static model's"));
  EXPECT_THAT(tool.read("out/unmeasured.diff"), HasSubstr(">= 147456"));
}

TEST_F(SmallLaunches, RejectsADiffWhoseTunedKernelNvccLeavesOut) {
  tool.folder.write("k.cu", "template <int N>\n" + kernel + R"(
template __global__ void Transpose<1>(float*, const float*, int);
template <int N>
void Run(float* data) { Transpose<N><<<1, dim3(32, 32)>>>(data, data, 32); }
#ifdef __clang__
template void Run<1>(float*);
#endif
)");
  EXPECT_THAT(output_of({"--recipe", "specialize(block,32,32,1) pad(tile,1)"}),
              AllOf(HasSubstr("but not as a diff"), HasSubstr("nvcc leaves Transpose_tuned out")));
}

}  // namespace
}  // namespace autotune::testing

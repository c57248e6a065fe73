// --reorder, on the fake GPU.
#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kRecipe = "specialize(block,32,1,1) spread-sums(j@5,64)";

class Reorder : public FakeGpu {
 protected:
  Reorder() {
    tool.folder.write("k.cu", R"(__global__ void Transpose(float* out, const float* in, int rows, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float sum = 0;
  for (int j = 0; j < n; ++j) sum += in[i * n + j];
  out[i] = sum;
}
void launch(float* out, float* in, int rows, int n) { Transpose<<<(rows + 31) / 32, 32>>>(out, in, rows, n); }
)");
    // A block for each row has a float in shared memory for each of its two warps.
    script.kernels = {{.shared_bytes = 2 * sizeof(float), .microseconds_a_block = 1.0 / 128}};
  }

  std::string output_of(std::vector<std::string> words) {
    words.insert(words.begin(), {"--grid=16", "--block=32", "--arg=rows=512", "--arg=n=256"});
    const ProcessResult result = run(words);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }
};

TEST_F(Reorder, GivesBothErrorsInTheReportAndInTheDiff) {
  script.requests = {
      {.when = {{"do", "errors"}}, .reply = {{"result", {{"original", 31.0}, {"tuned", 1.0}}}}, .times = 1},
      {.when = {{"do", "errors"}}, .reply = {{"result", {{"original", 7.0}, {"tuned", 1.5}}}}}};
  EXPECT_THAT(output_of({"--reorder", "--recipe", kRecipe}),
              AllOf(HasSubstr("4.00x faster"),
                    HasSubstr("the largest error is 1.5 units in the last place, and the original's is 31.0"),
                    HasSubstr("only after allow_reordering()")));
  EXPECT_EQ(tool.report()["best"]["match"], "reordered");
  EXPECT_EQ(tool.report()["best"]["error_ulps"], json({{"original", 31.0}, {"tuned", 1.5}}));
  EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("1.5 ulp, and 31.0 ulp before."));
  EXPECT_THAT(tool.read("out/variants.cuh"), HasSubstr("(verified, reorders sums)"));
  EXPECT_GT(requests({{"do", "compare"},
                      {"inputs", {{"perturbed", true}}},
                      {"binary", {{"twin", {{"dependent", {{"parameters", {0}}}}}}}}}),
            0);
}

TEST_F(Reorder, OffersNoVariantThatIsFarFromItsTwin) {
  script.kernels[0].act = KernelRule::kWrong;
  EXPECT_THAT(output_of({"--reorder", "--recipe", kRecipe}), HasSubstr("No change"));
  EXPECT_THAT(variant(kRecipe)["detail"], HasSubstr("out is off by up to"));
}

TEST_F(Reorder, WithoutTheFlagOnlySaysThatItWouldPay) {
  EXPECT_THAT(output_of({"--skip",
                         "spread-lanes,partial-sums,merge,stage,prefetch,unroll,vectorize,block-shape,launch-bounds"}),
              AllOf(HasSubstr("No change"), HasSubstr("--reorder lets sums of floats change their order"),
                    HasSubstr("screened at 4.00x")));
  EXPECT_THAT(tool.report()["with_reorder"]["recipe"], HasSubstr("spread-sums"));
  EXPECT_THAT(tool.report()["variants"].dump(), Not(HasSubstr("-sums")));
  EXPECT_EQ(tool.read("out/best.diff"), "");
  EXPECT_THAT(tool.read("out/variants.cuh"), Not(HasSubstr("-sums")));
}

TEST_F(Reorder, NoOtherOptionAllowsIt) {
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"--recipe", kRecipe}, {"--only", "specialize,partial-sums"}}) {
    const ProcessResult result = run(words);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.errors, HasSubstr("so it needs --reorder"));
  }
}

}  // namespace
}  // namespace autotune::testing

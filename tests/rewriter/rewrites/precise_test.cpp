// A twin's source runs on the CPU executor, with a main() that prints its results.
#include <fmt/format.h>

#include "runtime/compiler.h"
#include "tests/rewriter/subject.h"
#include "tests/support/paths.h"

namespace autotune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// The body starts on line 4.
rewriter::PreciseTwin twin_of(const std::string& body, const std::string& recipe) {
  const Subject subject(
      fmt::format(R"(__device__ float tally; __device__ void operator-=(float2& a, float b) {{ a.y -= b; }}
__global__ void Kernel(float* out, double* wide, const float* in, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  {}
}})",
                  body));
  rewriter::PreciseTwin twin = subject.kernel().precise_twin(rewriter::parse_recipe(recipe));
  const runtime::Compilation compiled =
      runtime::Compiler({cuda_root()})
          .compile(twin.code.source, twin.code.kernel,
                   {"-arch=sm_90", "-default-device", "-I" + (cuda_root() / "include").string()});
  EXPECT_TRUE(compiled.succeeded()) << compiled.log << twin.code.source;
  return twin;
}

// The inputs are 2^24, 1000 ones and -2^24, of which a float loses the ones. The corrections are added to `out`.
std::string results_of(const rewriter::PreciseTwin& twin, int threads = 1) {
  const std::string& source = twin.code.source;
  const std::string corrections = !twin.corrects_atomics
                                      ? ""
                                      : "cuda_autotune_corrections[0] = size_t(out), cuda_autotune_corrections[1] = 8, "
                                        "cuda_autotune_corrections[2] = 8;";
  const Execution run = CpuProgram(fmt::format(R"(#include "test_program.h"
{}
{}
int main() {{
  float* in = buffer_in<float>(1002, 1, 1);
  float* out = buffer_in<float>(4, 0, 0);
  double* wide = buffer_in<double>(1, 0, 0);
  in[0] = 0x1p24f, in[1001] = -0x1p24f;
  {}
  Kernel<<<1, {}>>>(out, wide, in, 1002);
  printf("%.9g %.9g %.17g\n", out[0] + out[2], out[1] + out[3], *wide);
}})",
                                               twin.corrects_atomics ? source.substr(0, source.find('\n')) : "",
                                               source.substr(source.rfind("#endif") + 6), corrections, threads))
                            .run({});
  EXPECT_TRUE(run.succeeded) << run.log << source;
  return run.output.substr(0, run.output.find('\n'));
}

TEST(PreciseTwin, LosesNoTermOfAFloatOrOfADouble) {
  EXPECT_EQ(results_of(twin_of(R"(float2 s = {0, 5}; double d = 0;
  for (int j = 0; j < n; ++j) { s.x = fmaf(in[j], 1, s.x); s.y = s.y - 2 * in[j]; s -= in[j]; d += in[j] == 1 ? 1 : in[j] * 0x1p40; }
  out[0] = s.x, out[1] = s.y, *wide = d;)",
                               "spread-sums(j@5,4)")),
            "1000 -2995 1000");
}

TEST(PreciseTwin, CarriesProductsAndSumsInMemory) {
  EXPECT_EQ(results_of(twin_of(R"(double p = 1;
  for (int j = 2; j < n; ++j) p *= j % 2 ? 1 + 0x1p-30 : 1 - 0x1p-30;
  for (int j = 0; j < n; ++j) out[i] += in[j];
  *wide = (1 - p) * 0x1p53;)",
                               "partial-sums(j@5,4) accumulate(j@6) partial-sums(j@6,2)")),
            "1000 0 4");
}

TEST(PreciseTwin, AddsUpATreeInSharedMemory) {
  const rewriter::PreciseTwin twin =
      twin_of(R"(__shared__ float s[64]; const int t = threadIdx.x; s[t] = i == 1 ? -in[0] : in[i]; __syncthreads();
  for (int h = 32; h > 0; h /= 2) { if (t < h) s[t] += s[t + h]; __syncthreads(); }
  if (i == 0) *out = s[0];)",
              "specialize(block,64,1,1) shuffle-tree(h@5)");
  EXPECT_EQ(results_of(twin, 64), "62 0 0");
  EXPECT_THAT(twin.dependent.parameters, ElementsAre(0));
}

TEST(PreciseTwin, KeepsWhatAnAtomicLoses) {
  EXPECT_EQ(results_of(twin_of("atomicAdd(out, in[i]);", "aggregate-sums(atomics)"), 1002), "1000 0 0");
}

TEST(PreciseTwin, NamesOnlyTheMemoryThatIsComputedFromTheSums) {
  const auto dependent = [](const std::string& uses) {
    return twin_of("float s = 0, m = 0; for (int j = 0; j < n; ++j) { s += in[j]; m = fmaxf(m, in[j]); }" + uses,
                   "spread-sums(j@4,4)")
        .dependent;
  };
  EXPECT_THAT(dependent("float* o = out + i; *o = sqrtf(s); wide[i] = m;").parameters, ElementsAre(0));
  EXPECT_THAT(dependent("out[i] = m; wide[i] = in[i] / s;").parameters, ElementsAre(1));
  EXPECT_THAT(dependent("out[i] = s; wide[i] = out[i];").parameters, ElementsAre(0, 1));
  EXPECT_THAT(dependent("tally = s; out[i] = m;").parameters, IsEmpty());
  EXPECT_THAT(dependent("tally = s; out[i] = m;").symbols, ElementsAre("tally"));
  EXPECT_THAT(twin_of("atomicAdd(wide, in[i]); out[i] = in[i];", "aggregate-sums(atomics)").dependent.parameters,
              ElementsAre(1));
}

}  // namespace
}  // namespace autotune::testing

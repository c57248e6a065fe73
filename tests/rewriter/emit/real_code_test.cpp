// Shapes that are common in real programs, and that no one rewrite owns.
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kInclude = "#include \"test_program.h\"\n";

TEST(RealCode, AFragmentThatCannotBeCompiledAloneIsPatchedThroughItsIncluder) {
  const std::string source = kInclude + std::string(R"(constexpr int kSide = 32;
#include "flip.inc"
int main() { Kernel<<<1, dim3(kSide, kSide)>>>(buffer<float>(kSide * kSide)); })");
  const Subject subject(source, {.headers = {{"flip.inc", R"(__global__ void Kernel(float* p) {
  __shared__ float tile[kSide][kSide];
  tile[threadIdx.y][threadIdx.x] = p[threadIdx.y * kSide + threadIdx.x];
  __syncthreads();
  p[threadIdx.y * kSide + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
})"}}});
  EXPECT_THAT(subject.patched_header("pad(tile,1)", "flip.inc"),
              HasSubstr("tile[kSide][is_as_tuned ? kSide + 1 : kSide]"));
  // Another file that includes it may give kSide another value.
  EXPECT_THAT(subject.patched("pad(tile,1)"), HasSubstr("#define Kernel_TUNED_WITH_THIS\nconstexpr int kSide"));
  subject.expect_same("pad(tile,1)");
}

TEST(RealCode, ATypeThatAFlagChoosesKeepsItsName) {
  const Subject subject(kInclude + std::string(R"(typedef ELEMENT real;
__global__ void Kernel(real* y, const real* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const real twice = 2 * x[i];
  if (i < n) y[i] += twice;
}
int main() { Kernel<<<4, 8>>>(buffer<real>(32), buffer<real>(32), 30); })"),
                        {.defines = {"ELEMENT=double"}});
  EXPECT_EQ(subject.kernel().info().parameters[0].pointers[0].contents.float_bytes, 8);
  EXPECT_THAT(subject.patched("merge(x,2)"), AllOf(HasSubstr("real twice[threads_x]"), Not(HasSubstr("double twice"))));
  subject.expect_same("merge(x,2)");
}

TEST(RealCode, ATunedKernelSeesTheSymbolsThatTheHostFillsAndReads) {
  const Subject subject(kInclude + std::string(R"(__constant__ int weights[4];
__device__ int total;
__global__ void Kernel(const int* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&total, weights[i % 4] * x[i]);
}
int main() {
  int values[4] = {3, 5, 7, 9};
  cudaMemcpyToSymbol(weights, values, sizeof values);
  Kernel<<<4, 8>>>(buffer<int>(32));
  cudaMemcpyFromSymbol(values, total, sizeof(int));
  printf("%d\n", values[0]);
})"));
  EXPECT_THAT(subject.expect_same("merge(x,2)").kernels, Contains("Kernel_tuned"));
}

// Every idea that is offered must keep the result, whichever rewrites offer them.
void expect_each_proposal_is_right(const Subject& subject) {
  const std::vector<std::string> recipes = subject.proposals();
  EXPECT_THAT(recipes, Contains("pad(tile,1)"));
  for (const std::string& recipe : recipes) subject.expect_same(recipe);
}

TEST(RealCode, ShufflesAndBallotsKeepTheirLanes) {
  expect_each_proposal_is_right(Subject(kInclude + std::string(R"(__global__ void Kernel(int* y, const int* x) {
  __shared__ int tile[32][32];
  const int i = blockIdx.x * 32 + threadIdx.x;
  tile[threadIdx.x][0] = x[i];
  __syncwarp();
  const int next = __shfl_down_sync(~0u, tile[31 - threadIdx.x][0], 1);
  y[i] = next + __ballot_sync(~0u, x[i] > 50) % 1000;
}
int main() { Kernel<<<5, 32>>>(buffer<int>(160), buffer<int>(160)); })")));
}

TEST(RealCode, AReturnBeforeABarrierAndASizeFromTheGridKeepTheirMeaning) {
  expect_each_proposal_is_right(
      Subject(kInclude + std::string(R"(__global__ void Kernel(int* y, const int* x, int blocks) {
  __shared__ int tile[32][32];
  const int n = gridDim.x * 32, i = blockIdx.x * 32 + threadIdx.x;
  if (blockIdx.x >= blocks) return;
  tile[threadIdx.x][0] = x[n - 1 - i];
  __syncthreads();
  y[i] = tile[31 - threadIdx.x][0] + n;
}
int main() { Kernel<<<5, 32>>>(buffer<int>(160), buffer<int>(160), 3); })")));
}

}  // namespace
}  // namespace autotune::testing

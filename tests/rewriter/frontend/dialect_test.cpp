#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kFlip = R"(
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = *p;
  __syncthreads();
  *p = tile[threadIdx.x][threadIdx.y];
})";

TEST(Dialect, AssemblyMayNameARegisterWithOnePercentSignAndLeaveOutAComma) {
  const std::string header = R"(#define WORDS(text) #text
__device__ long long now() { long long t; asm volatile("mov.u64 %0, %globaltimer;" : "=l"(t)); return t; }
__device__ void put(float* p, int v) { asm volatile(WORDS(st.u32) " [%1], %0;" ::"r"(v) "l"(p) : "memory"); })";
  const Subject subject(
      "#include \"timer.cuh\"\n__global__ void Kernel(float* p) { put(p, now());" + std::string(kFlip),
      {.headers = {{"timer.cuh", header}}});
  subject.compile("pad(tile,1)");
  EXPECT_THAT(subject.kernel().device_code({}, subject.kernel().assumed_launch()).source,
              AllOf(HasSubstr("%globaltimer"), HasSubstr(R"("r"(v) "l"(p))")));
}

TEST(Dialect, ASharedObjectMayHaveAConstructor) {
  const std::string source = R"(struct Total { int n = 1; __device__ void add() { atomicAdd(&n, 1); } };
static __shared__ Total outer;
template <class T> __device__ void count() { static __shared__ T inner; inner.add(); }
__global__ void Kernel(float* p) {
  __shared__ Total one, many[32][32];
  outer.add(); one.add(); count<Total>();
  *p = many[threadIdx.x][threadIdx.y].n;)" +
                             std::string(kFlip);
  const Subject subject(source);
  EXPECT_THAT(subject.findings(), Contains("bank-conflict 7 many"));
  EXPECT_THAT(subject.kernel().info().symbols, IsEmpty());
  EXPECT_FALSE(subject.kernel().info().uses_dynamic_shared);
  subject.compile("pad(many,1)");
  EXPECT_THAT(subject.patched("pad(many,1)"), HasSubstr("  __shared__ Total one, many[32][32 + 1];"));
}

TEST(Dialect, AQualifierMayTouchTheLinkagesQuote) {
  const Subject subject("extern \"C\"__global__ void Kernel(float* p) {" + std::string(kFlip));
  EXPECT_EQ(subject.kernel().info().signature, "Kernel");
  EXPECT_THAT(subject.patched("pad(tile,1)"), AllOf(HasSubstr("extern \"C\"__global__"), HasSubstr("[32 + 1]")));
}

}  // namespace
}  // namespace autotune::testing

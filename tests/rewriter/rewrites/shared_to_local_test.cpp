#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kToLocal = "specialize(block,8,1,1) shared-to-local(s)";

// Each thread has filled its four elements of `s`, from `own`, and adds them up in the end.
Subject program(const std::string& body) {
  return Subject(fmt::format(R"(#include "test_program.h"
__global__ void Kernel(float* out, const float* in, const int* keys, int n) {{
  __shared__ float s[8 * 4], other;
  const int t = threadIdx.x, i = blockIdx.x * 8 + t, own = t * 4;
  for (int k = 0; k < 4; ++k) s[own + k] = in[i * 4 + k];
  if (t == 0) other = 2;
  __syncthreads();
  float v = other;
  {}
  __syncthreads();
  for (int k = 0; k < 4; ++k) v += s[own + k] * k;
  out[i] = v;
}}
int main() {{ Kernel<<<3, 8>>>(buffer<float>(24), buffer<float>(96), buffer_in<int>(24, -9, 9), 7); }})",
                             body));
}

TEST(SharedToLocal, GivesEachThreadItsOwnElements) {
  const Subject subject = program(R"(s[own + (keys[i] & 3)] += 1;
  for (int k = 0; k < n; ++k) s[own + k % 4] *= 0.5f;
  for (int k = 0; k < 9; ++k) if (k > 4) v += s[own + k - 5];
  if (keys) s[threadIdx.x * 4 + blockIdx.x % 4]++;)");
  EXPECT_THAT(subject.patched(kToLocal), AllOf(HasSubstr("float s[4] = {};"), HasSubstr("__shared__ float other;"),
                                               HasSubstr("s[own + k - int(threadIdx.x) * 4] = in[")));
  subject.expect_same(kToLocal);
  subject.expect_same(std::string(kToLocal) + " merge(thread.x,2,adjacent) pack(x,2)");
  EXPECT_EQ(subject.nvcc_errors(kToLocal, {"-std=c++14"}), "");
}

TEST(SharedToLocal, NamesAFixedElementByItsNumber) {
  const Subject subject = program("const int third = own + 2; s[own + 1] += s[third]; s[t * 4 + 3] *= 2;");
  EXPECT_THAT(subject.patched(kToLocal), AllOf(HasSubstr("s[1] += s[2];"), HasSubstr("s[3] *= 2;")));
  subject.expect_same(kToLocal);
  EXPECT_EQ(subject.nvcc_errors(kToLocal, {}), "");
}

TEST(SharedToLocal, TakesColumnsOfSeveralDimensionsInAnyDirection) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(int* out, int n) {
  __shared__ int s[3][2][4 + 1];
  const unsigned x = 3 - threadIdx.x, y = threadIdx.y;
  if (x + y == 4) return;
  for (size_t k = 0; k < 3; ++k) s[k][y][x + 1] = out[y * 4 + x] + k;
  out[y * 4 + x] = s[n % 3][y][x + 1] * s[2][y][x + 1];
}
int main() { Kernel<<<1, dim3(4, 2)>>>(buffer<int>(8), 5); })");
  const std::string recipe = "specialize(block,4,2,1) shared-to-local(s)";
  EXPECT_THAT(subject.patched(recipe), HasSubstr("int s[3] = {};"));
  subject.expect_same(recipe);
  subject.expect_same(recipe + " remap(y)");
}

TEST(SharedToLocal, RefusesWhereAThreadMayReachAnothersElement) {
  for (const char* body : {
           "v += s[(own + 4) % 32];",
           "v += s[own + keys[i] % 4];",
           "if (n > 3 && t < 7) v += s[own + 4];",
           // A pointer may be null or not.
           "if (keys && t < 7) v += s[own + 4];",
           "if (in != out && t < 7) v += s[own + 4];",
           // Unsigned numbers wrap around.
           "for (unsigned k = 0; k < 2; ++k) if (t < 7) v += s[own + 1 + (k - 1) % 6];",
           "for (unsigned k = 0; k < 2; ++k) if (t < 7) v += s[own + 1 + min(k - 1, 5u)];",
           "if (t > 0) v += s[own + int(t * 2654435761u) % 4];",
           "if (t < 7 && int(t * 2654435761u) < 0) v += s[own + 4];",
           "if (threadIdx.x - 1 == 0xffffffffu) v += s[own + 4];",
           "if (threadIdx.x + 0xffffffffu < 3) v += s[own + 4];",
           // A condition does not hold for all that is written after it.
           "for (int k = 0; k < 5; ++k) switch (n) { case 0: if (k > 3) break; case 7: v += t < 7 ? s[own + k] : 0; }",
           "if (t < 7) for (int k = 0; k < 5; v += s[own + k], ++k) if (k > 3) continue;",
           "if (t < 7) for (int k = 0; (v += s[own + k]) < 99 && k < 4; ++k) {}",
       })
    EXPECT_THAT(program(body).refusal(kToLocal), HasSubstr("several threads may use")) << body;
}

TEST(SharedToLocal, TakesNoWrappedOffsetForALargeOne) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(int* out) {
  __shared__ int s[8];
  s[threadIdx.x * 0xffffffffu + 7] = out[threadIdx.x];
  out[threadIdx.x] += s[threadIdx.x * 0xffffffffu + 7];
})");
  EXPECT_THAT(subject.refusal(kToLocal), HasSubstr("several threads may use"));
}

TEST(SharedToLocal, SeesThePathOnWhichMergedThreadsDisagree) {
  const std::string recipe = std::string(kToLocal) + " merge(thread.x,2,adjacent)";
  program("if (t > 0) v += s[own + 1]; else v -= s[own];").expect_same(recipe);
  EXPECT_THAT(program("if (t > 0) v += s[own + 1]; else v -= s[own + 8];").refusal(recipe),
              HasSubstr("several threads may use"));
}

TEST(SharedToLocal, RefusesUsesOtherThanReadsAndWrites) {
  EXPECT_THAT(program("atomicAdd(&s[own], 1.0f);").refusal(kToLocal), HasSubstr("given to an atomic"));
  EXPECT_THAT(program("float* p = s + own; v += *p;").refusal(kToLocal), HasSubstr("used as a pointer"));
  EXPECT_THAT(program("v += sizeof(s);").refusal(kToLocal), HasSubstr("sizeof"));
}

}  // namespace
}  // namespace autotune::testing

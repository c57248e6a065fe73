#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;

// `before` is on line 2, and the body starts on line 6.
std::string program(const std::string& body, const std::string& before = "") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float4* y, const float4* x, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  {}
}}
int main() {{
  float4* y = (float4*)buffer<float>(4 * 13);
  Kernel<<<2, 7>>>(y, (float4*)buffer<float>(4 * 13), 13);
  Kernel<<<2, 7>>>(y, y, 13);
}})",
                     before, body);
}

constexpr const char* kBoth = "scalarize(x) scalarize(y)";

TEST(Scalarize, NarrowsTheAccessesToOneArray) {
  const Subject subject(program("float4 v = x[i];\n  v.x += v.w;\n  y[i] = v;\n  y[i].z += x[i].y;"));
  EXPECT_THAT(subject.proposals(), IsSupersetOf({"scalarize(x)", "scalarize(y)"}));
  EXPECT_THAT(subject.patched("scalarize(y)"), AllOf(HasSubstr("v = x[i];"), HasSubstr("store_scalars(&y[i], v);"),
                                                     HasSubstr("reinterpret_cast<float*>(&y[i])[2] += x[i].y;")));
  const Execution loads_narrow = subject.expect_same("scalarize(x)");
  EXPECT_EQ(loads_narrow.vector_loads, 0);
  EXPECT_GT(loads_narrow.vector_stores, 0);
  EXPECT_THAT(subject.refusal("scalarize(n)"), HasSubstr("no vector access to global memory through 'n'"));
}

TEST(Scalarize, TakesEverySpellingOfAnAccess) {
  const Subject subject(
      program(R"(const float4* from = x + i;
  float4& to = y[i];
  const float4 a = __ldg(from), b = *from;
  to = {a.w, b.z, from->y, ((const Box*)x)[i].value.x};
  to.y++;
  reinterpret_cast<float2&>(to.z) = reinterpret_cast<const float2&>(from->x);
  at(y, i) = at(y, i) + x[i];
  float4 c = y[i] = Splat{to.x + to.y + to.z + to.w};
  y[i++] = c + to;)",
              "struct Box { float4 value; }; "
              "struct Splat { float v; __device__ operator float4() const { return {v, 1, 2, 3}; } }; "
              "__device__ float4& at(float4* p, int k) { return p[k]; } "
              "__device__ float4 operator+(const float4& a, const float4& b) { "
              "return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }"));
  const Execution run = subject.expect_same(kBoth);
  EXPECT_EQ(run.vector_loads, 0) << subject.patched(kBoth);
  EXPECT_EQ(run.vector_stores, 0) << subject.patched(kBoth);
}

TEST(Scalarize, LeavesAnArgumentThatIsReadAfterAWriteInMemory) {
  const Subject subject(program("turn(y[i], x[i]);\n  y[i].w = x[i].x;",
                                "__device__ void turn(float4& to, const float4& v) { to.x = v.y; to.y = v.x; }"));
  EXPECT_THAT(subject.patched(kBoth), HasSubstr("turn(y[i], x[i]);"));
  subject.expect_same(kBoth);
}

TEST(Scalarize, RefusesAStoreWhoseSidesHaveAnOrder) {
  EXPECT_THAT(Subject(program("y[i] = x[i++];")).refusal("scalarize(y)"), StartsWith("6: the address and the value"));
}

}  // namespace
}  // namespace autotune::testing

// split on a shared array of structs.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// `use` is on line 9.
Subject particles(const std::string& use) {
  return Subject(fmt::format(R"(#include "test_program.h"
struct Particle {{ float x, y; int kind; float mass; }};
__device__ void push(Particle& p) {{ p.x += 1; }}
__global__ void Kernel(float* out, const float* in) {{
  __shared__ Particle p[2][32];
  const int t = threadIdx.x, i = blockIdx.x * 32 + t;
  p[1][t] = {{in[i], in[i + 1], t, 2}};
  __syncthreads();
  {}
}}
int main() {{ Kernel<<<2, 32>>>(buffer<float>(64), buffer<float>(80)); }})",
                             use));
}

TEST(SplitMembers, KeepsOnlyThoseThatAreReadAndLeavesTheStructAlone) {
  const Subject subject =
      particles("for (int k = 0; k < 8; ++k) out[i] += p[1][(t + k) % 32].x * (p[1][31 - t]).kind;");
  EXPECT_THAT(subject.proposals(), Contains("split(p)"));
  EXPECT_THAT(subject.patched("split(p)"), AllOf(HasSubstr("struct Particle { float x, y; int kind; float mass; };"),
                                                 HasSubstr("__shared__ int p_kind[2][32];"), Not(HasSubstr("p_mass"))));
  subject.expect_same("split(p)");
  subject.expect_same("split(p) merge(block.x,2)");
  EXPECT_EQ(subject.nvcc_errors("split(p)", {"-std=c++14"}), "");
}

TEST(SplitMembers, CopiesWholeElements) {
  particles(R"(if (t < 40) p[0][t] = p[1][31 - t];
  __syncthreads();
  atomicAdd(&p[0][t / 2].kind, 1);
  __syncthreads();
  const Particle own = p[0][t];
  out[i] = own.x + own.y * own.kind - own.mass;)")
      .expect_same("split(p)");
}

TEST(SplitMembers, RefusesWhatNeedsTheStructInMemory) {
  for (const char* use :
       {"push(p[1][t]); out[i] = p[1][t].x;", "out[i] = (&p[1][t].x)[1];", "out[i] = sizeof(p[1]) + p[1][t].x;",
        "int k = 0; const Particle q = p[1][k++]; out[i] = q.x + k;",
        "p[1][p[1][t].kind] = {1, 2, 0, 4}; out[i] = p[1][t].x;", "p[1][t].y = 1; out[i] = p[1][t].x;"})
    EXPECT_THAT(particles(use).refusal("split(p)"), HasSubstr("'p'")) << use;
}

}  // namespace
}  // namespace autotune::testing

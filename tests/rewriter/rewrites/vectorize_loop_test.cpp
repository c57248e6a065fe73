#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

// `before` is on line 2, and the body starts on line 5. Four threads have a row each. Then one thread runs alone, on
// buffers that overlap by every small amount.
std::string program(const std::string& body, const std::string& before = "") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* y, float* z, const float* x, int n) {{
  const int row = threadIdx.x * n;
  {}
}}
#include <initializer_list>
int main() {{
  for (int n : {{1, 3, 8, 23}}) {{
    for (int offset = 0; offset < 3; ++offset)
      Kernel<<<1, 4>>>(buffer<float>(4 * n, offset == 1), buffer<float>(4 * n), buffer<float>(4 * n, offset & 2), n);
    for (int shift : {{-4, -1, 0, 2, 4}}) {{
      float* all = buffer<float>(n + 8) + 4;
      Kernel<<<1, 1>>>(all, buffer<float>(n), all + shift, n);
      Kernel<<<1, 1>>>(all, all + shift, buffer<float>(n), n);
      Kernel<<<1, 1>>>(buffer<float>(n), all + shift, all, n);
    }}
  }}
}})",
                     before, body);
}

void expect_wide(const Subject& subject, const std::string& recipe) {
  const Execution run = subject.expect_same(recipe);
  EXPECT_GT(run.vector_loads, 0) << subject.patched(recipe);
}

TEST(VectorizeLoop, GivesAWideLoopAndKeepsTheOriginalForTheTail) {
  const Subject subject(program("for (int j = 0; j < n; ++j) y[row + j] += 2 * x[row + j];"));
  EXPECT_THAT(subject.proposals(), IsSupersetOf({"vectorize(j@5,4)", "vectorize(j@5,2)"}));
  EXPECT_THAT(subject.patched("vectorize(j@5,4)"),
              AllOf(HasSubstr("for (; j + 3LL < n; j += 4) {"), HasSubstr("y_pack[lane] += 2 * x_pack[lane];"),
                    HasSubstr("for (; j < n; ++j) y[row + j] += 2 * x[row + j];"), Not(HasSubstr("Kernel_tuned"))));
  EXPECT_GT(subject.expect_same("vectorize(j@5,4)").vector_stores, 0);
  expect_wide(subject, "vectorize(j@5,2)");
  EXPECT_THAT(subject.refusal("vectorize(k@5,4)"), HasSubstr("there is no loop k@5"));
}

TEST(VectorizeLoop, TakesEverySpellingOfACountedLoop) {
  const Subject subject(program(R"(float sum = 0; int k = 0, m;
  for (size_t a = 0; a <= size_t(n) - 1; a += 1) sum = sum * 0.5f + x[row + a] * a;
  while (k < n) { const float* from = x + row; y[row + k] = from[k] - k; k++; /* next */ }
  if (n > 2) for (m = row; unsigned(row + n) > m; m = m + 1) z[m] += __ldg(&x[m]); else m = -1;
#pragma unroll 2
  for (unsigned lane = 0; lane < short(n); lane++) { float x_pack = AT(z, row + lane); AT(y, row + lane) *= x_pack; }
  y[row] += sum + k + m;)",
                                "#define AT(p, j) p[j]"));
  expect_wide(subject, "vectorize(a@6,4) vectorize(k@7,4) vectorize(m@8,2)");
  expect_wide(subject, "vectorize(lane@10,4)");
}

TEST(VectorizeLoop, ChecksForOverlapWhereOrderMatters) {
  const Subject subject(program(R"(for (int a = 0; a < n; ++a) { y[row + a] = x[row + a]; z[row + a] += x[row + a]; }
  for (int b = 0; b < n; ++b) z[row] += x[row + b];
  for (int c = 0; c < n; ++c) if (x[row + c] > 0) y[row + c] -= 1;
  for (int d = 0; d < n - 1; ++d) y[row + d] = x[row + d] + x[row + d + 1];
  for (int e = 0; e < n; ++e) { if (x[row + e] < 0) { if (e % 3) continue; } z[row + e] *= 3; }
  for (int f = 0; f < n; ++f) ((short*)y)[2 * row + f] = 100 * (x[row + f] > 0);)"));
  const std::string all =
      "vectorize(a@5,4) vectorize(b@6,4) vectorize(c@7,4) vectorize(d@8,4) vectorize(e@9,4) vectorize(f@10,4)";
  EXPECT_THAT(subject.patched("vectorize(b@6,4)"), HasSubstr("are_apart("));
  EXPECT_THAT(subject.patched("vectorize(e@9,4)"), Not(HasSubstr("z_pack")));
  expect_wide(subject, all);
}

TEST(VectorizeLoop, ComposesWithMerging) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* y, const float* x, const float* w, int n, int m) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j < m; ++j) {
    const float weight = w[j];
    sum += weight * x[j * n + i];
  }
  y[i] = sum;
}
#include <initializer_list>
int main() {
  for (int n : {16, 27}) Kernel<<<4, 8>>>(buffer<float>(n), buffer<float>(11 * n), buffer<float>(11), n, 11);
})");
  expect_wide(subject, "merge(x,4) vectorize(j@6,4) vectorize(threads)");
}

TEST(VectorizeLoop, RefusesWithTheLineAndTheCause) {
  const Subject subject(program(R"(for (int a = 0; a < n; ++a) { if (x[a] > 0) break; }
  for (int b = n - 1; b >= 0; --b) y[b] = 0;
  for (int c = 0; c < n; ++c) { y[c] = 0; __syncthreads(); }
  for (int d = 0; d < n; ++d) y[int(x[d])] = 1;
  for (int e = 0; e < n; ++e) if (e % 2) y[e] = 0;
  for (int f = 0; f < z[0]; ++f) y[f] = 0;
  for (int g = 0; g < n; ++g) { enum { kSkip = 4 }; y[g + kSkip] = 0; }
  for (int h = 0; h < n; ++h) for (int k = 0; k < row; ++k) y[h] += 1;
  for (int m = 0; m < n; ++m) bump(y + m, x[m]);)",
                                "__device__ void bump(float* p, float v) { *p += v; }"));
  EXPECT_THAT(subject.refusal("vectorize(a@5,4)"), StartsWith("5: the loop may end early"));
  EXPECT_THAT(subject.refusal("vectorize(b@6,4)"), StartsWith("6: the loop counts down"));
  EXPECT_THAT(subject.refusal("vectorize(c@7,4)"), StartsWith("7: the barrier"));
  EXPECT_THAT(subject.refusal("vectorize(d@8,4)"), StartsWith("8: the access to 'x' may overlap the one to 'y'"));
  EXPECT_THAT(subject.refusal("vectorize(e@9,4)"), StartsWith("9: the access to 'y' is conditional"));
  EXPECT_THAT(subject.refusals(), Contains(StartsWith("vectorize 10: the loop does not count by one")));
  EXPECT_THAT(subject.refusal("vectorize(g@11,4)"), StartsWith("11: the access to 'y' has an address that cannot"));
  EXPECT_THAT(subject.refusal("vectorize(h@12,4)"), StartsWith("12: the access to 'y' is in an inner loop"));
  EXPECT_THAT(subject.refusal("vectorize(m@13,4)"), StartsWith("13: the access to 'x' may overlap"));
}

// Each thread has eight elements of its own. Then one thread runs alone, on buffers that overlap.
std::string straight(const std::string& body) {
  return fmt::format(R"(#include "test_program.h"
struct Point {{ float x, y; }};
__global__ void Kernel(float* y, const float* x, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  {}
}}
#include <initializer_list>
int main() {{
  for (int offset : {{0, 1, 2}}) Kernel<<<2, 4>>>(buffer<float>(56, offset & 2), buffer<float>(56, offset & 1), 7);
  for (int shift : {{-4, -1, 0, 2, 4}}) {{
    float* all = buffer<float>(16) + 4;
    Kernel<<<1, 1>>>(all, all + shift, 1);
  }}
}})",
                     body);
}

TEST(VectorizeStatements, PacksNeighbouringElementsAndMembers) {
  const Subject subject(straight(R"(if (i >= n) return;
  {
    y[8 * i] = x[8 * i + 3];  // reversed
    y[8 * i + 1] = x[8 * i + 2];
    y[8 * i + 2] = x[8 * i + 1];
    y[8 * i + 3] += x[8 * i];
  }
  if (n > 0) y[8 * i] -= x[8 * i + 4] * x[8 * i + 5];
  for (int k = 0; k < 2; ++k) {
    const Point* from = (const Point*)x + 4 * i + k;
    const float a = from->x;
    y[8 * i + 7] = a;
    const float b = from->y;
    if (a > b) continue;
    y[8 * i + 5] = a + b;
  })"));
  EXPECT_THAT(subject.proposals(), Contains("vectorize(statements)"));
  EXPECT_THAT(subject.patched("vectorize(statements)"),
              AllOf(HasSubstr("is_run(&x[8 * i], &x[8 * i + 1], &x[8 * i + 2], &x[8 * i + 3])"),
                    HasSubstr("y_pack[0] = x_pack[3];  // reversed"), HasSubstr("x_pack[0] * x_pack[1]"),
                    HasSubstr("const float b = x_pack[1];")));
  const Execution run = subject.expect_same("vectorize(statements)");
  EXPECT_GT(run.vector_loads, 0);
  EXPECT_GT(run.vector_stores, 0);
}

TEST(VectorizeStatements, RefusesToSkipOrToRepeatWhatItMustNot) {
  EXPECT_THAT(Subject(straight("y[2 * i] = 0; if (i == n) return; y[2 * i + 1] = 0;")).refusal("vectorize(statements)"),
              StartsWith("5: a jump between these accesses"));
  EXPECT_THAT(Subject(straight("float a = x[2 * i], b = x[2 * i + 1];\n  __syncthreads();\n  y[i] = a + b;"))
                  .refusal("vectorize(statements)"),
              StartsWith("6: the barrier"));
  EXPECT_THAT(Subject(straight("y[i] = x[i] + x[i + 1];")).refusal("vectorize(statements)"),
              HasSubstr("no statements access neighbouring elements"));
}

TEST(VectorizeLoop, PacksOfSeveralAccessesMayHalfOverlap) {
  Subject(R"(#include "test_program.h"
__global__ void Kernel(float* out, const float* in, int n) {
  for (int j = 0; j < n; ++j) out[j] = in[j] + 1;
}
int main() {
  for (int shift = -8; shift <= 8; shift += 4) {
    float* x = buffer<float>(99) + 8;
    Kernel<<<1, 1>>>(x + shift, x, 32);
  }
})")
      .expect_same("vectorize(j@3,8)");
}

}  // namespace
}  // namespace autotune::testing

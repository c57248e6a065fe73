#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// `before` is on line 2, and the body starts on line 4. The grids cover more and less than n, and the block of 7
// cannot be merged.
std::string program(const std::string& body, const std::string& before = "") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* y, const float* x, int* count, int n) {{
  {}
}}
#include <initializer_list>
int main() {{
  for (int n : {{1, 6, 131}})
    for (int block : {{7, 12, 48}})
      for (int grid : {{1, (n + block - 1) / block + 1}}) {{
        float* y = buffer<float>(n);
        Kernel<<<grid, block>>>(y, buffer<float>(n), buffer<int>(n), n);
        Kernel<<<grid, block>>>(y, y, buffer<int>(n), n);
      }}
}})",
                     before, body);
}

std::string indexed(const std::string& body, const std::string& before = "") {
  return program("const int i = blockIdx.x * blockDim.x + threadIdx.x;\n  " + body, before);
}

void expect_merged(const Subject& subject, const std::string& recipe = "merge(x,4)") {
  EXPECT_THAT(subject.expect_same(recipe).kernels, AllOf(Contains("Kernel_tuned"), Contains("Kernel")));
}

TEST(Merge, CopiesOnlyWhatDiffersAndGivesABoundsCheckTwoPaths) {
  const Subject subject(indexed(R"(const float scale = 1.0f / n;  // the same for all
  if (i < n) y[i] = scale * x[i];)"));
  EXPECT_THAT(subject.tuned_code("merge(x,4)"),
              AllOf(HasSubstr("int i[threads_x];"), HasSubstr("const float scale = 1.0f / n;  // the same for all"),
                    HasSubstr("++c) is_whole = is_whole && i[c] < n;\n  if (is_whole) {"),
                    HasSubstr("for (int c = 0; c < threads_x; ++c) y[i[c]] = scale * x[i[c]];")));
  expect_merged(subject, "merge(x,3)");

  EXPECT_THROW(subject.tuned_code("merge(w,2)"), rewriter::InputError);
}

TEST(Merge, FollowsEverySpellingOfThePosition) {
  expect_merged(Subject(program(
      R"(int tid = threadIdx.x, first = blockIdx.x, c = blockDim.x;
  size_t wide = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  unsigned i = first * c + tid;
  if (ID >= n) return;
  y[wide] = x[i] + threadIdx.x * 2 - gridDim.x + (threadIdx.x - 1 > 5) + 3 * ID;
  count[global_id()] = -global_id() % 5 + 2 * threads();)",
      R"(#define ID (blockIdx.x * blockDim.x + threadIdx.x)
namespace { using Id = long; }
__device__ int global_id() { return threadIdx.x + blockDim.x * blockIdx.x; }
__device__ Id threads() { return gridDim.x * blockDim.x - 1; })")));
}

TEST(Merge, KeepsEachThreadsWayThroughLoops) {
  expect_merged(Subject(indexed(R"(if (i >= n) return;
  int run = 0, k = 0;
  for (int j = 0; j < 6; ++j) {
    if ((i + j) % 5 == 0) break;
    ++run;
  }
  for (int j = 0, m = i; j < 4; ++j, m += 2) run += m;
  for (int j = 0; j < 5; ++j) {
    if (j == 1) continue;
    if (j == n) break;
    run += j * i;
  }
  while (k++ < 3) run ^= k + i;
  do run += 3; while (run % 4 != 0);
  for (int j = i % 7; j < 9; j += 2) {
    const int i = j + 1;
    run += i;
  }
  switch (i % 3) {
    case 0: run += 1;
    case 1: run *= 2; break;
    default: run = -run;
  }
  count[i] = run + k;
  for (int j = 0; j < 3; ++j) {
    y[i] += x[i];
    if (y[i] > 0.5f) return;
  }
  y[i] = 7;)")));
}

TEST(Merge, CopiesParametersArraysAndObjects) {
  expect_merged(Subject(indexed(
      R"(if (i >= n) return;
  y += i;
  n -= i;
  float zeros[3] = {0.f}, ones[2] = {L, L}, some[3] = {x[i], 2};
  float2 pair = {x[i], 1};
  Sum sum{};
  int whole = 0;
  int* alias = &whole;
  *alias += i;
  zeros[i % 3] = sizeof(some);
  sum.add(pair.x);
  twice(pair.y);
  *y = zeros[1] + ones[i % 2] + some[i % 3] + pair.y + sum.total + whole + n;)",
      "constexpr int L = 3; struct Sum { float total; __device__ void add(float v) { total += v; } }; "
      "__device__ void twice(float& v) { v *= 2; }")));
}

TEST(Merge, RunsTheScopeOfWhatNoArrayCanHoldCopyByCopy) {
  expect_merged(Subject(indexed(R"(if (i >= n) return;
  for (int j = 0; j < 2; ++j) {
    float& mine = y[i];
    mine += x[i];
  }
  for (Counter at(i); at.value < i + 2; ++at.value) count[i] += at.value;
  {
    TWO(i);
    count[i] += one * two;
  }
  const int table[2][2] = {{i, 1}, {2, i}};
  if (table[1][i % 2] == 2) return;
  count[i] += table[0][0];)",
                                "struct Counter { int value; __device__ Counter(int v) : value(v) {} };\n"
                                "#define TWO(v) int one = v; int two = v + 1")));
}

TEST(Merge, RunsSideEffectsOnceForEachThread) {
  expect_merged(Subject(indexed(R"(atomicAdd(count, 1);
  if (i < n) printf("tick\n");
  if (n > 1) tally(count + 1);
  for (int j = i; j < n; j += gridDim.x * blockDim.x) y[j] += x[j];)",
                                "__device__ void tally(int* p) { atomicAdd(p, 2); }")));
}

TEST(Merge, KeepsAssertionsAndComposesWithRegisters) {
  const Subject subject(indexed(R"(if (i >= n) return;
  assert(i >= 0);
  int seen[3] = {};
  for (int j = 0; j < n; ++j) seen[(i + j) % 3] += j;
  count[i] = seen[i % 3];)",
                                "#include <assert.h>"));
  expect_merged(subject, "merge(x,2) merge(block.y,2) registers(seen)");
}

TEST(Merge, WorksAlongEachAxis) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(int* out, int width, int height) {
  const int x = blockIdx.x * 4 + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= width || y >= height) return;
  out[(z * height + y) * width + x] += x + 100 * y + 1000 * z + gridDim.y * gridDim.z;
}
int main() {
  Kernel<<<dim3(3, 3, 3), dim3(4, 6, 2)>>>(buffer<int>(11 * 15 * 6), 11, 15);
  Kernel<<<dim3(3, 1, 1), dim3(3, 5, 1)>>>(buffer<int>(11 * 15), 11, 15);
})");
  for (const char* recipe : {"merge(x,4)", "merge(y,3)", "merge(x,2) merge(z,2)"}) expect_merged(subject, recipe);
}

std::string refusal(const std::string& statement, const std::string& before = "") {
  return Subject(indexed(statement, before)).refusal("merge(x,4)");
}

TEST(Merge, RefusesThreadsThatWorkTogether) {
  EXPECT_THAT(refusal("wait();", "__device__ void wait() { __syncthreads(); }"), StartsWith("2: the barrier"));
  EXPECT_THAT(refusal("__shared__ int s[48]; s[threadIdx.x] = i;"), StartsWith("5: 's' is shared memory"));
  EXPECT_THAT(refusal("y[i] = __shfl_down_sync(~0u, x[i], 1);"), StartsWith("5: the warp-level operation"));
  EXPECT_THAT(refusal("while (*(volatile int*)count < i) {}"), StartsWith("5: a volatile access"));
  EXPECT_THAT(refusal("while (atomicCAS(count, 0, 1)) {}"), StartsWith("5: this loop uses the result of an atomic"));
}

TEST(Merge, RefusesAPositionThatItCannotReplace) {
  EXPECT_THAT(refusal("y[at(1)] = 0;", "template <class T> __device__ T at(T k) { return k * threadIdx.x; }"),
              StartsWith("2: threadIdx.x is read in a function"));
}

TEST(Merge, WritesOutAFunctionThatOnlyMovesDataEvenIfATemplateIsGivenIt) {
  const Subject subject(R"(#include "test_program.h"
#ifndef NUMBER
#define NUMBER float
#endif
template <class T, int kAt> __device__ void move_one(const char* from, char* to) { *(T*)to = ((const T*)from)[kAt]; }
template <void (*move)(const char*, char*)> __global__ void Kernel(const char* in, char* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  move(in + i * 16, out + i * 8);
}
int main() { Kernel<move_one<NUMBER, 1>><<<5, 8>>>((char*)buffer<double>(80), (char*)buffer<double>(40)); })");
  EXPECT_THAT(subject.tuned_code("merge(block.x,2)"), HasSubstr("using T = float;"));
  subject.expect_same("merge(block.x,2)");
  subject.expect_original_with({"NUMBER=double"}, "merge(block.x,2)");
}

}  // namespace
}  // namespace autotune::testing

// hoist(loads) and sink(loads).
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The body starts on line 6. Each buffer ends with the last thread's element. Then one
// thread runs alone, with `a` at each place around `x`.
Subject program(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
#include <type_traits>
{}__global__ void Kernel(float* x, const float* a, const int* __restrict__ keys, float* __restrict__ out, int n) {{
  __shared__ float tile[12];
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  {}
}}
int main() {{
  Kernel<<<2, 8>>>(buffer<float>(48), buffer<float>(16), buffer_in<int>(16, 0, 3), buffer<float>(48), 16);
  for (int shift = -2; shift < 3; ++shift) {{
    float* all = buffer<float>(40) + 20;
    Kernel<<<1, 1>>>(all, all + shift, buffer_in<int>(1, 0, 0), buffer<float>(3), 1);
  }}
}})",
                             before, body));
}

constexpr const char* kHoist = "hoist(loads)";
constexpr const char* kSink = "sink(loads)";

TEST(Hoist, LoadsAHaloBeforeAnyUseAndOnlyWhereTheOriginalDoes) {
  const Subject subject = program(R"(tile[t + 1] = a[i];
  if (t == 0) tile[0] = i > 0 ? a[i - 1] : 0;
  const int next = i + 1;
  if (t == blockDim.x - 1) { if (next >= n) tile[t + 2] = 1; else tile[t + 2] = a[next] * keys[next]; }
  __syncthreads();
  out[i] = tile[t] + 2 * tile[t + 2];)");
  EXPECT_THAT(subject.patched(kHoist), AllOf(HasSubstr("if (t == 0 && i > 0) a_early = a[i - 1];"),
                                             ContainsRegex("keys_early = keys.i . 1.;.*tile.t . 1. = a.i.;")));
  subject.expect_same(kHoist);
  subject.expect_same("hoist(loads) merge(block.x,2)");
  EXPECT_EQ(subject.nvcc_errors(kHoist, {"-std=c++14"}), "");
}

TEST(Hoist, PassesAStoreThatMayOverlapOnlyIfTheHostChecks) {
  const Subject subject = program("x[i] = keys[i];\n  out[i] = a[i];");
  EXPECT_THAT(subject.refusal(kHoist), HasSubstr("no load that waits"));
  const std::vector<std::string> kernels = subject.expect_same("restrict(pointers) hoist(loads)").kernels;
  EXPECT_THAT(kernels, ElementsAre("Kernel_tuned", "Kernel", "Kernel", "Kernel", "Kernel", "Kernel"));
}

TEST(Hoist, TakesUpdatesLoopsBodiesAndIdleIndices) {
  const Subject subject = program(R"(tile[t] = 0.25f;
  if (i >= n) return;
  for (int j = 0; j < 3; ++j) {
    out[j * n + i] += keys[i];
    const int at = j * n + i;
    x[j * n + i] -= x[at] * tile[t];
  })");
  EXPECT_THAT(subject.patched(kHoist), HasSubstr("x[j * n + i] = x_early -= x_early2 * tile[t];"));
  subject.expect_same(kHoist);
  EXPECT_EQ(subject.nvcc_errors(kHoist, {}), "");
}

TEST(Hoist, LeavesALoadThatAnythingOnItsWayMayChangeOrPrevent) {
  for (const char* rest :
       {"x[i] = 1; out[n + i] = a[i];", "put(x + i); out[n + i] = a[i];", "out[n + i] = (x[i] = 2, a[i]);",
        "__syncthreads(); out[n + i] = a[i];", "if (i >= n) return; out[n + i] = a[i];",
        "if (i >= n) __trap(); out[n + i] = a[i];", "if (tile[t] > 0) out[n + i] = a[i];",
        "out[n + i] = a[int(tile[t])];", "if (i * 0.1f + n > 17) out[n + i] = a[i];",
        "typedef int key; out[n + i] = a[key(i)];", "out[n + i] = ((const volatile float*)a)[i];",
        "float part; x[i] = modff(1.5f, &part); out[n + i] = a[i];"}) {
    const Subject subject =
        program(std::string("tile[t] = keys[i]; ") + rest, "__device__ void put(float* p) { *p = 3; }");
    EXPECT_THAT(subject.refusal(kHoist), HasSubstr("no load that waits")) << rest;
  }
}

// The step applies in any case, to a load before the rest.
void expect_right_if_hoisted(const std::string& rest, const std::string& before = "") {
  const Subject subject =
      program("tile[t] = keys[i];\nif (t < 4) out[2 * n + i] = keys[i] + tile[t];\n" + rest, before);
  subject.expect_same(kHoist);
  EXPECT_EQ(subject.nvcc_errors(kHoist, {}), "") << rest;
}

TEST(Hoist, KeepsWhatIsStillUsedAndLeavesNothingUnused) {
  expect_right_if_hoisted("int k = 0; k = i; if (t < 7) out[n + i] = a[k]; out[k++] = 1;");
  expect_right_if_hoisted("int k; k = i; if (t < 7) out[n + i] = a[k]; out[next(k)] = 1;",
                          "__device__ int next(int& k) { return k++; }");
  expect_right_if_hoisted("const int N = 4; if (t < 3) out[n + i] = a[i + N]; out[i] = of<N>(0);",
                          "enum { N = 2 }; template <int kBy> __device__ int of(int k) { return k + kBy; }");
  const Subject subject(R"(__global__ void Kernel(float* __restrict__ x, const float* a, int n) {
  x[threadIdx.x] = a[0];
  n = threadIdx.x + 1;
  if (threadIdx.x < 3) x[9 + threadIdx.x] = a[n];
})");
  EXPECT_EQ(subject.nvcc_errors(kHoist, {}), "");
}

TEST(Hoist, KeepsTheMeaningOfNamesTypesAndOverloads) {
  expect_right_if_hoisted("const int N = 4; if (t < 3) out[i] = a[of<N>(i)] * (N + t);",
                          "enum { N = 2 }; template <int kBy> __device__ int of(int k) { return k + kBy; }");
  expect_right_if_hoisted("short q = 1; if (t < 3) out[i] = a[decltype(q)(i)] + q;");
  expect_right_if_hoisted(
      "if (t < 3) out[i] = f(a[i]) + 3 * ((const P*)a)[i].get() + 5 * g(a[i]);",
      "__device__ float f(const float& v) { return v; } __device__ float f(float& v) { return -v; } "
      "template <class T> __device__ float g(T& v) { return std::is_const<T>::value ? v : 0; } "
      "struct P { float u; __device__ float get() const { return u; } __device__ float get() { return 0; } };");
  expect_right_if_hoisted(
      "if (t < 3) { const auto in = table[t].in; out[i] = in.p + table[t].hidden + table[t].code; }",
      "class S { typedef int Own; enum E { kE }; public: Own hidden; E code; struct { int p; } in; }; __device__ S "
      "table[3];");
}

TEST(LoadMotion, AGlobalTypeKeepsItsMeaningWhereTheKernelHidesItsName) {
  const std::string body =
      R"( __global__ void Kernel(real* __restrict__ x, const int* __restrict__ keys, double* __restrict__ out, int n) {
  x[0] = keys[0];
  if (n > 1) out[0] = table[n];
  for (int j = 0; j < n; ++j) out[j] += table[j]; })";
  const std::string head =
      "#include \"test_program.h\"\ntypedef double real; __device__ real table[4] = {0.1, 0.2, 0.3, 0.4};\n";
  const std::string main = "\nint main() { Kernel<<<1, 1>>>(buffer<float>(1), buffer<int>(1), buffer<double>(3), 3); }";
  for (const std::string& source :
       {head + "template <class real>" + body + main,
        head + "namespace fast { typedef float real;" + body + "} using fast::Kernel;" + main})
    Subject(source).expect_same("hoist(loads) prefetch(j@6,2)");
}

TEST(Sink, KeepsADeclarationBeforeABlockWithItsOwnAndCommentsWhole) {
  program(R"(float v = 5;
  out[2 * n + i] = v;
  {
    float v = a[i]; /* the first
                       operand */
    out[i] = 1; /* the first
                   part */
    { float w = keys[i]; out[i] += 2; out[n + i] = v + w; }
  })")
      .expect_same(kSink);
}

TEST(Sink, TakesEachLoadAndItsCommentToItsFirstUse) {
  const Subject subject = program(R"(const float first = a[i];  // in volts
  const int key = keys[i];
  float other = x[i + key * n % 3 * n];
  out[i] = t;

  // The second part.
  out[n + i] = first;
  if (t > 5) return;
  out[2 * n + i] = other += key;)");
  EXPECT_THAT(subject.patched(kSink), HasSubstr(R"(
  const int key = keys[i];
  out[i] = t;

  const float first = a[i];  // in volts
  // The second part.
  out[n + i] = first;
  if (t > 5) return;
  float other = x[i + key * n % 3 * n];
)"));
  subject.expect_same(kSink);
}

TEST(Sink, StopsAtAStoreThatMayOverlapUnlessTheHostChecks) {
  const Subject subject = program("float v = a[i];\n  out[i] = 1;\n  x[i] = 2;\n  out[n + i] = v;");
  EXPECT_THAT(subject.patched(kSink), HasSubstr("out[i] = 1;\n  float v = a[i];\n  x[i] = 2;"));
  subject.expect_same(kSink);
  EXPECT_THAT(subject.patched("restrict(pointers) sink(loads)"), HasSubstr("x[i] = 2;\n  float v = a[i];"));
  subject.expect_same("restrict(pointers) sink(loads)");
}

TEST(Sink, LeavesALoadWhoseValueOrNamesMayChangeOnItsWay) {
  for (const char* body :
       {"float v = a[i]; put(x + i); out[i] = v;", "float v = a[i]; __syncthreads(); out[i] = 1; out[n + i] += v;",
        "int k = i; float v = a[k]; out[k++] = 1; out[i] += v;",
        "{ float v = a[t]; int t = 0; out[i] = t; out[i] += v; }", "float v = a[int(x[i])]; x[i] = 0; out[i] = v;",
        "int k = i, *p = &k; float v = a[k]; *p = 0; out[i] = v;", "const float& v = a[i]; out[i] = 1; out[i] += v;",
        "float v = a[i]; out[i] = sizeof(v); out[i] += v;", "float v = a[i]; out[i] = decltype(v)(1); out[i] += v;"}) {
    const Subject subject = program(body, "__device__ void put(float* p) { *p = 3; }");
    EXPECT_THAT(subject.refusal(kSink), HasSubstr("no variable is loaded")) << body;
  }
}

TEST(LoadMotion, PassesAnotherPlaneOfItsArrayIfTheHostChecksTheirDistance) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* x, unsigned n) {
  const float third = x[2 * n + threadIdx.x];
  x[threadIdx.x] += 1;
  x[n + threadIdx.x] += third;
}
int main() {
  Kernel<<<1, 1>>>(buffer<float>(3), 1);
  Kernel<<<1, 1>>>(buffer<float>(3), 0);
})");
  for (const std::string step : {kHoist, kSink}) {
    EXPECT_THAT(subject.refusal(step), HasSubstr(": no "));
    EXPECT_THAT(subject.patched("specialize(block,1,1,1) " + step), ContainsRegex("n > 0 &&.*<= 0x7fffffff"));
    EXPECT_THAT(subject.expect_same("specialize(block,1,1,1) " + step).kernels, ElementsAre("Kernel_tuned", "Kernel"));
  }
  for (const char* body :
       {"float v = x[i + n]; ((double*)x)[i / 2] = 1; out[i] = v;", "float v = x[i + n]; x[i + 1] = 1; out[i] = v;",
        "float v = x[i + keys[i]]; x[i] = 1; out[i] = v;", "char v = ((char*)(x + i))[n]; x[i] = 1; out[i] = v;"})
    EXPECT_THAT(program(body).refusal("specialize(block,8,1,1) sink(loads)"), HasSubstr("no variable")) << body;
}

TEST(LoadMotion, TrustsNoDistanceThatWrappingOrABitFieldHides) {
  for (const char* body :
       {"unsigned now = 0, last = (now - 1) % 2; float v = x[2 * i + 1]; x[2 * i + last] = 5; out[i] = v;",
        "unsigned bit = ~0u; bit >>= 31; float v = x[2 * i + 1]; x[2 * i + bit] = 5; out[i] = v;",
        "unsigned all = 0; --all; float v = x[2 * i + 1]; x[2 * i + min(all, 1u)] = 5; out[i] = v;",
        "unsigned all = 0; --all; float v = x[2 * i + 1]; x[2 * i + (all > 7)] = 5; out[i] = v;",
        "unsigned all = 0; --all; float v = x[2 * i + 1]; x[2 * i + (size_t(all) >> 31)] = 5; out[i] = v;",
        "size_t all = 0; --all; float v = x[2 * i + 1]; x[2 * i + all % 2] = 5; out[i] = v;",
        "char v = ((char*)x)[8 * i + 4]; ((Flags*)x)[i].flag = 7; out[i] = v;",
        "float v = x[__mul24(t, n) + 1]; x[__mul24(t + 1, n) + 1] = 5; out[i] = v;"}) {
    const Subject subject = program(body, "struct Flags { int count; unsigned flag : 4; };");
    EXPECT_THAT(subject.refusal("specialize(block,8,1,1) sink(loads)"), HasSubstr("no variable")) << body;
  }
  program("float v = x[2 * i + 1]; x[2 * i] = 5; out[i] = v;").expect_same(kSink);
}

TEST(LoadMotion, KeepsTheBranchesOfOtherBuilds) {
  const Subject subject = program(R"(const float v = a[i];
  tile[t] = keys[i];
#ifdef SHIFTED
  x[i] = 0;
#endif
  if (t < 4) out[i] = a[i] + v;)");
  for (const char* recipe : {kHoist, kSink}) {
    subject.expect_same(recipe);
    subject.expect_original_with({"SHIFTED"}, recipe, rewriter::DiffKind::kGuarded);
  }
}

}  // namespace
}  // namespace autotune::testing

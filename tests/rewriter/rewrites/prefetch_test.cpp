#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// `before` is on line 2, and the body starts on line 5. Each buffer ends just after what a loop to `n` reaches. Then
// `a` lies at each place around `x`, with steps that are negative, zero and positive.
Subject program(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* x, const float* a, const int* __restrict__ keys, float* __restrict__ out, int n, int step) {{
  float sum = 0;
  {}
  *out = sum;
}}
int main() {{
  for (int n = 1; n < 15; ++n)
    Kernel<<<1, 1>>>(buffer<float>(n), buffer<float>(n), buffer_in<int>(n, 0, 2), buffer<float>(1), n, 1);
  const int* keys = buffer_in<int>(16, 0, 3);
  for (int shift = -12; shift < 13; ++shift) {{
    for (int step = -2; step < 3; ++step) {{
      float* all = buffer<float>(120) + 60;
      Kernel<<<1, 1>>>(all, all + shift, keys, buffer<float>(1), 11, step);
    }}
  }}
}})",
                             before, body));
}

// For loops over `i` on each of these lines.
std::string steps(int first, int last, int batch = 4) {
  std::string recipe;
  for (int line = first; line <= last; ++line) recipe += fmt::format("prefetch(i@{},{}) ", line, batch);
  return recipe;
}

TEST(Prefetch, LoadsABatchAndHandsARecurrenceOnInRegisters) {
  const Subject subject = program("for (int i = 1; i < n; ++i) x[i] -= a[i] * x[i - 1];");
  EXPECT_THAT(subject.patched("prefetch(i@5,4)"),
              AllOf(HasSubstr("float x_ahead[batch + 1];"), HasSubstr("a_ahead[ahead] = a[i + ahead];"),
                    HasSubstr("x[i + ahead] = x_ahead[ahead + 1] -= a_ahead[ahead] * x_ahead[ahead];"),
                    HasSubstr("for (; i < n; ++i) x[i] -= a[i] * x[i - 1];")));
  subject.expect_same("prefetch(i@5,4)");
  subject.expect_same("prefetch(i@5,3) merge(block.x,2)");
}

TEST(Prefetch, TakesStridesAndWalkersInBothDirections) {
  program(R"(for (int i = 1; i < n; ++i) x[i * step] += x[(i - 1) * step] * a[i];
  for (int i = n - 2; i >= 0; i--) x[i] = x[i + 1] * 0.5f + a[i * step];
  for (unsigned i = 0; i < unsigned(n); i += 2) (x - 30)[30 + i * step] += (a - 30)[30 + i];
  { const float* p = a; for (size_t i = 0; i < size_t(n); ++i, p += step) x[i] = *p + 1; sum += p - a; }
  { int i = 0; while (i < n) { sum += a[i]; x[n - 1 - i] = sum; i += step > 0 ? step : 1; } sum += i; }
  for (int i = 6; i < n; ++i) x[i] = x[i - 6] + x[i - 2] + a[i];
  for (int i = -3; i < unsigned(n); ++i) sum += a[i + 3];)")
      .expect_same(steps(5, 11));
}

TEST(Prefetch, LoadsOnlyWhatTheOriginalDoes) {
  const Subject subject = program(R"(for (int i = 0; i < n + 5; ++i) if (i < n) sum += a[i];
  for (int i = -4; i < n + 4; ++i) { if (i < 0 || i >= n) continue; x[i] += i > 0 ? x[i - 1] : a[i]; }
  for (int i = 0; i < n; ++i) sum += step != 0 && i % step == 0 ? a[i / step] : 1;
  for (int i = 1; i < n; ++i) { if (keys[i]) x[i] = sum; sum += x[i - 1] + x[i]; }
  for (int i = 0; i < n; ++i) { sum += a[i]; if (keys[i] > 5) sum += a[i + 1000]; })");
  subject.expect_same(steps(5, 9));
  EXPECT_EQ(subject.nvcc_errors(steps(5, 9), {"-std=c++14"}), "");
}

TEST(Prefetch, TakesNamesThatTheLoopDeclares) {
  const Subject subject = program(
      R"(for (int i = 0; i < n; ++i) { const int last = n - 1, back = last - i; const int at = back; sum += a[at]; }
  for (int i = 0; i < n; ++i) { const float* p = a + i; int n = i, ahead = 2; n = n / ahead; sum += *p * a[n]; }
  for (int i = 1; i < n; ++i) { constexpr int kBack = 1; sum += a[i - kBack] * AT(x, i); }
  for (int i = 0; i < n / 2; ++i) { const Pair pair = ((const Pair*)a)[i]; sum += pair.x * x[i] - pair.y; }
  for (int i = 0; i < n; ++i) { int at; at = i; sum += __ldg(&a[at]); })",
      "struct Pair { const float x, y; }; extern const int kBack = 0;\n#define AT(p, i) p[i]");
  subject.expect_same(steps(6, 10));
  EXPECT_EQ(subject.nvcc_errors(steps(6, 10), {}), "");
}

TEST(Prefetch, CrossesBarriersOnlyWithLoadsThatNoThreadChanges) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* __restrict__ x, const float* __restrict__ a, int n) {
  __shared__ float row[4];
  const int t = threadIdx.x;
  for (int i = 0; i < n; ++i) {
    row[t] = a[i * 4 + t] + x[i * 4 + (t ^ 1)];
    __syncthreads();
    x[i * 4 + 4 + t] = row[3 - t];
    __syncthreads();
  }
}
int main() { Kernel<<<1, 4>>>(buffer<float>(44), buffer<float>(40), 10); })");
  EXPECT_THAT(subject.patched("prefetch(i@5,4)"), AllOf(HasSubstr("a_ahead"), Not(HasSubstr("x_ahead"))));
  subject.expect_same("prefetch(i@5,4)");
  subject.expect_same("specialize(block,4,1,1) prefetch(i@5,4) pack(x,2)");
}

TEST(Prefetch, RefusesLoadsThatCannotMove) {
  const Subject subject = program(R"(for (int i = 0; i < n; ++i) x[keys[0] & int(sum)] = sum += x[i];
  for (int i = 0; i < n; ++i) { if (sum > 1) break; sum += a[i]; }
  for (int i = 0; i < n; ++i) if (sum < 1) sum += a[i];
  for (int i = 0; i < n; ++i) { sum += a[i]; __threadfence(); }
  for (int i = threadIdx.x; i < n; ++i) { sum += keys[i]; __syncthreads(); }
  for (int i = 1; i < n; i *= 2) sum += a[i];
  for (int i = 0; i < n; ++i) { sum += x[i]; x[i + 1]++; }
  if (threadIdx.x == 0) for (int i = 0; i < n; ++i) { sum += x[i]; __syncwarp(); } else { x[1] = 0; __syncwarp(); })");
  int line = 5;
  for (const char* cause :
       {"the store to 'x'", "may end early", "no load whose address", "keeps loads from moving",
        "may differ between threads", "does not count evenly", "the store to 'x'", "the store to 'x'"}) {
    EXPECT_THAT(subject.refusal(steps(line, line)), HasSubstr(cause)) << line;
    ++line;
  }
}

// Two copies of a sum may be fused differently, and then the batch would lack an element that the iteration uses.
TEST(Prefetch, DoesNotRepeatASumOfFloats) {
  for (const char* body : {"if (i * 0.1f - step > 0.5f) sum += a[i];", "sum += a[int(i * 0.5f + 0.25f)];",
                           "const int k = int(i * 0.5f + 0.25f); sum += a[k] * k;"}) {
    EXPECT_THAT(program(fmt::format("for (int i = 0; i < n; ++i) {{ {} }}", body)).refusal("prefetch(i@5,4)"),
                HasSubstr("no load whose address is known"))
        << body;
  }
  program("for (int i = 0; i < n; ++i) if (i * 0.5f > step) sum += a[int(i * 0.5f)];").expect_same("prefetch(i@5,4)");
}

TEST(Prefetch, FollowsAnIndexThatStepsUnderAConditionWhichStays) {
  for (const char* body :
       {"int k = 0; for (int i = 0; i < n; ++i) if (step > 0) { sum += keys[k]; k = k + 1; } sum += k;",
        "int k = -1; const bool on = step != 1; for (int i = 0; i < n; ++i) { if (!on) { sum *= 2; } else if (n > 5) { "
        "const int old = k; k++; if (i > 0) sum += keys[k] * old; } sum += keys[k + (k < 0)]; } sum += k;",
        "const int* p = keys + n - 1; for (int i = 1; i < n; ++i) { sum += *p * i; if (step < 0) p -= 1; } sum += "
        "*p;"}) {
    const Subject subject = program(body);
    EXPECT_THAT(subject.patched("prefetch(i@5,4)"), HasSubstr("keys_ahead")) << body;
    subject.expect_same("prefetch(i@5,4)");
  }
  for (const char* condition : {"i % 2", "sum > 1", "x[0] > 0", "step * 0.1f + n > 2"}) {
    EXPECT_THAT(
        program(fmt::format("int k = 0; for (int i = 0; i < n; ++i) {{ sum += keys[k]; if ({}) ++k; }}", condition))
            .refusal("prefetch(i@5,4)"),
        HasSubstr("no load whose address is known"))
        << condition;
  }
}

TEST(Prefetch, AnElseStaysWithItsIfWhenAnUpdateGoes) {
  program(
      "int k = 0; for (int i = 0; i < n; ++i) { sum += keys[k]; if (step > -2) if (step > 0) sum *= 2; else k++; else "
      "sum -= 1; }")
      .expect_same("prefetch(i@5,4)");
}

TEST(Prefetch, AnUpdateStaysWhereTheLoopHidesOneOfItsNames) {
  for (const char* body : {"if (above<kSide>(n)) k++; { constexpr int kSide = 3; sum += k * kSide; }",
                           "if (n > kSide) k++; { enum { kSide = 3 }; sum += k * kSide; }",
                           "k += kSide; { enum { kSide = 3 } side = kSide; sum += k * side; }"}) {
    program(fmt::format("int k = 0; for (int i = 0; i < n; ++i) {{ sum += keys[i]; {} }}", body),
            "constexpr int kSide = 7; template <int N> __device__ bool above(int n) { return n > N; }")
        .expect_same("prefetch(i@5,4)");
  }
}

TEST(Prefetch, AnElseStaysWithItsIfWhenAnUpdateGoesFromTheEndOfAChain) {
  program(
      "int k = 0; for (int i = 0; i < n; ++i) { sum += keys[k]; if (step > -2) if (step > 1) sum += 1; else if (step < "
      "0) sum *= 2; "
      "else k++; else sum -= 3; }")
      .expect_same("prefetch(i@5,4)");
}

TEST(Prefetch, KeepsTheTypeOfAVariableThatIsSetFromABitField) {
  program("Bits bits{2}; for (int i = 0; i < n; ++i) { const unsigned low = bits.low; if (low - i > 3) sum += a[i]; }",
          "struct Bits { unsigned low : 4; };")
      .expect_same(steps(5, 5));
}

TEST(Prefetch, TellsAWideUnsignedRemainderFromASignedOne) {
  program(
      "const int back = -1 - step * step; for (int i = 3; i < n - 3; ++i) sum = 3 * sum + a[i + back % 4] - 2 * a[i + "
      "back % sizeof(int)];")
      .expect_same(steps(5, 5));
}

TEST(Prefetch, LoadsAnArgumentForAReferenceOnlyIfTheFunctionSurelyReadsIt) {
  const auto calling = [](const std::string& body, const std::string& element) {
    return program("for (int i = 0; i < n; ++i) sum += take(i + 1 < n, " + element + ");",
                   "__device__ float pick(bool c, const float& x) { return c ? x : 0; } "
                   "__device__ float take(bool c, const float& x) { " +
                       body + " }");
  };
  for (const char* body :
       {"return c ? x : 0;", "if (!c) return 0; return x;", "return pick(c, x);",
        "for (int k = 0; k < 0; ++k) c = x; return c;", "float s = 0; for (int k = 0; k < c; ++k) s += x; return s;"})
    EXPECT_THAT(calling(body, "a[i + 1]").refusal(steps(5, 5)), HasSubstr("has no load")) << body;
  for (const char* body : {"return x > 0 && c;", "float s = c; for (int k = 0; k < 2; ++k) s += x; return s;"})
    calling(body, "a[i]").expect_same(steps(5, 5));
}

}  // namespace
}  // namespace autotune::testing

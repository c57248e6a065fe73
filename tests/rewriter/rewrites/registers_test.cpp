#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

// `before` starts on line 3, and with no line ends in it the body starts on line 7. Each thread has N results, and
// keys from [0, N). The bound n takes zero, one, a middle value, the extent, and then `more`.
std::string program(const std::string& body, const std::string& before = "", const std::string& more = "") {
  return fmt::format(R"(#include "test_program.h"
#define N 12
{}
__global__ void Kernel(float* results, const float* inputs, const int* all_keys, int n) {{
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  float* out = results + t * N; const float* in = inputs + t * 32; const int* keys = all_keys + t * 32;
{}
}}
int main() {{
  const int bounds[] = {{0, 1, 5, N{}}};
  for (int n : bounds) Kernel<<<3, 8>>>(buffer<float>(24 * N), buffer<float>(24 * 32), buffer_in<int>(24 * 32, 0, N), n);
}})",
                     before, body, more);
}

// One step for each letter, which names an array.
std::string each_of(std::string_view arrays) {
  std::string recipe;
  for (const char name : arrays) recipe += fmt::format("registers({}) ", name);
  return recipe;
}

void expect_in_registers(const Subject& subject, const std::string& recipe) {
  constexpr const char* kNoFrame = " 0 bytes stack frame";
  EXPECT_THAT(subject.compile("original"), Not(HasSubstr(kNoFrame)));
  EXPECT_THAT(subject.compile(recipe), HasSubstr(kNoFrame)) << subject.tuned_code(recipe);
  subject.expect_same(recipe);
}

TEST(Registers, RunsALoopOverTheExtentUnderItsOwnCondition) {
  const Subject subject(program(R"(  float sum[N];
  for (int c = 0; c < n; ++c) sum[c] = 0;
  for (int f = 0; f < n; ++f) {
#pragma unroll 2
    for (int c = 0; c < n; ++c) {
      sum[c] += in[f] * in[c];  // one product
    }
  }
  for (int c = n - 1; c >= 0; c--)  // backwards
    out[c] = sum[c];)"));
  EXPECT_EQ(subject.tuned_code("registers(sum)"), program(R"(  float sum[N];
  #pragma unroll
  for (int c = 0; c < N; ++c) {
    if (c < n) sum[c] = 0;
  }
  for (int f = 0; f < n; ++f) {
    #pragma unroll
    for (int c = 0; c < N; ++c) {
      if (c < n) {
        sum[c] += in[f] * in[c];  // one product
      }
    }
  }
  // backwards
  #pragma unroll
  for (int c = N - 1; c >= 0; c--) {
    if (c <= n - 1) out[c] = sum[c];
  }
  static_assert(N == 12,
      "Kernel was tuned for this; run cuda-autotune --revert, and tune again");)"));
  EXPECT_THAT(subject.proposals(), Contains("registers(sum)"));
  expect_in_registers(subject, "registers(sum)");
}

TEST(Registers, ExtendsLoopsHoweverTheyAreSpelled) {
  const Subject subject(program(R"(  float a[N], b[N], c[N], d[N];
  int i;
  for (i = 0; i < n; i++) a[i] = in[i];
  for (unsigned u = 0; u < n; u += 1) b[u] = a[u] * 2;
  for (size_t s = 1; s <= n; s = s + 1) c[s - 1] = b[s - 1] + s;
  for (i = -1; n - 1 > i; ++i) d[i + 1] = c[i + 1];
  for (unsigned u = n; u > 0; --u) d[u - 1] -= u;
  for (i = keys[0]; i < n; ++i) d[i] *= 3;
  for (i = 1; i < n; ++i) d[i] += d[i - 1];
  for (auto w = long(n) - 1; w >= 0; --w) d[w] += (w << 33) > 0 ? sizeof(w) : 0;
  for (int j = 0; j < n;) { d[j] += 1; ++j; }
  for (i = 0; i < n; ++i)
    for (int j = 0; j <= i; ++j) a[i] += d[j] * in[j];
  for (i = 0; i < n; ++i) {
    out[i] = a[i];
    if (in[i] < -0.5f) continue;
    if (in[i] > 0.8f) break;
    out[i] += d[i];
  })"));
  EXPECT_THAT(subject.tuned_code(each_of("abcd")), Not(HasSubstr("_at(")));
  expect_in_registers(subject, each_of("abcd"));
}

TEST(Registers, KeepsIterationsPastTheExtentThatDoSomething) {
  const Subject subject(program(R"(  float a[N] = {}, b[N] = {}, c[N] = {};
  float total = 0;
  for (int i = 0; i < n; ++i) { if (i < N) a[i] = in[i]; total += in[i]; }
  for (int i = 0; i < n; ++i) { const float v = in[i]; if (i < N && v > 0) b[i] = v; }
  for (int i = 0; i < n; ++i) { total *= 0.5f; if (i == N) break; c[i] = total; }
  for (int i = n - 1; i >= -2; --i) { total += 1; if (i >= 0 && i < N) c[i] += total; }
  for (int i = 0; i < N; ++i) out[i] = a[i] + b[i] + c[i] + total;)",
                                "", ", N + 1, 30"));
  EXPECT_THAT(subject.tuned_code("registers(a)"), HasSubstr("for (int i = N; i < n; ++i)"));
  EXPECT_THAT(subject.tuned_code("registers(b)"), Not(HasSubstr("int i = N;")));
  expect_in_registers(subject, each_of("abc"));
}

TEST(Registers, KeepsAnAssertionThatGuardsTheExtent) {
  const Subject subject(program(R"(  float a[N] = {};
  for (int i = 0; i < n; ++i) { assert(i < N); a[i] = in[i]; }
  out[0] = a[0];)",
                                "#include <assert.h>"));
  EXPECT_THAT(subject.tuned_code("registers(a)"), HasSubstr("i < n; ++i) { assert(i < N); set_at("));
}

TEST(Registers, UsesSelectsWhereALoopCannotBeExtended) {
  const Subject subject(program(R"(  float a[N] = {}, b[N] = {}, c[N] = {}, d[N] = {}, f[N] = {};
  int i, j = 0;
  for (i = 0; i < n; ++i) a[i] = in[i];
  while (j < n) { b[j] = i; j += 2; }
  for (int k = -keys[0]; k < unsigned(n); ++k) c[k] = 1;
  for (int k = 0; k < n; ++k) { constexpr int kOwn = N; float e[kOwn]; e[k] = in[k]; out[k] = e[k] + 1; }
  for (int k = t % 2; k < t % 2 + 2; ++k) { d[k] = n; __syncthreads(); }
  for (int k = 0; k < n; ++k) { static __device__ int kept; if (k < N) f[k] = kept; out[0] += 1; }
  for (int k = 0; k < N; ++k) out[k] += a[k] + b[k] + c[k] + d[k] + f[k];)"));
  EXPECT_THAT(subject.tuned_code(each_of("abcdef")),
              AllOf(HasSubstr("for (i = 0; i < n; ++i) set_at(a, i, in[i]);"), HasSubstr("set_at(b, j, i);"),
                    HasSubstr("set_at(c, k, 1);"), HasSubstr("set_at(d, k, n);"), HasSubstr("set_at(e, k, in[k]);"),
                    HasSubstr("set_at(f, k, kept);")));
  expect_in_registers(subject, each_of("abcdef"));
}

TEST(Registers, TurnsEachKindOfAccessIntoSelects) {
  const Subject subject(program(R"(  int c[N] = {0};
  unsigned char w[N] = {255, 255, 255, 255};
  float s[N] = {}, kept[N];
  bool f[N];
  int used = 0;
  for (int i = 0; i < n; ++i) {
    const int k = keys[i];
    c[k]++;
    if (i & 1) c[k] -= 3; else++c[keys[i + 1]];
    c[k] |= 8; c[k] ^= i; c[k] *= 3; c[k] += 0.5f;
    out[i] = w[k]++;
    out[i] += --w[k];
    s[k] += in[i] * in[i + 1];
    f[k] = in[i];
    out[i] += f[k] + (s[c[k] & 7] = 2);
    if (in[i] > 0) kept[used++] = in[i];
  }
  while (used > 0) out[0] = kept[--used] - out[0];
  for (int i = 0; i < N; ++i) out[i] += c[i] + s[i] + w[i];)"));
  const std::string recipe = each_of("cwsf") + "registers(kept)";
  EXPECT_THAT(subject.tuned_code(recipe),
              AllOf(HasSubstr("add_at(c, k, 1);"), HasSubstr("else add_at(c, keys[i + 1], 1);"),
                    HasSubstr("set_at(c, k, get_at(c, k) + 0.5f);"), HasSubstr("= swap_at(w, k, get_at(w, k) + 1);"),
                    HasSubstr("set_at(s, k, get_at(s, k) + in[i] * in[i + 1]);"), HasSubstr("kept[N] = {};"),
                    HasSubstr("set_at(kept, used++, in[i]);")));
  expect_in_registers(subject, recipe);
}

TEST(Registers, SortsByInsertion) {
  const Subject subject(program(R"(  float best[N];
  for (int i = 0; i < n; ++i) {
    int j = i - 1;
    for (; j >= 0 && best[j] > in[i]; --j) best[j + 1] = best[j];
    best[j + 1] = in[i];
  }
  for (int i = 0; i < n; ++i) out[i] = best[i];)"));
  expect_in_registers(subject, "registers(best)");
}

TEST(Registers, TakesTwoDimensions) {
  const Subject subject(program(R"(  float m[3][4];
  const int rows = n / 4, columns = n % 5 + (n == N ? 2 : 0);
  for (int r = 0; r < rows; ++r)
    for (int c = 0; c < columns; ++c) m[r][c] = in[r * 4 + c];
  int h[2][3] = {};
  for (int i = 0; i < n; ++i) out[i] = h[keys[i] % 2][keys[i] % 3]++;
  for (int c = 0; c < columns; ++c)
    for (int r = 0; r < rows; ++r) out[r * 4 + c] += m[r][c];)"));
  EXPECT_THAT(subject.tuned_code("registers(m)"), Not(HasSubstr("_at")));
  expect_in_registers(subject, each_of("mh"));
}

TEST(Registers, WorksOnACopyOfAStructOrAHalf) {
  const Subject subject(program(R"(  float2 v[N] = {};
  struct { float low; int count; } s[4] = {};
  Sum u[4] = {};
  const float* p[2] = {in, in + 1};
  __half h[4] = {};
  for (int i = 0; i < n; ++i) {
    const int k = keys[i];
    v[k] = {in[i], v[k].x};
    if (i & 1) v[k].y += in[i] * v[keys[i + 1]].x;
    s[k % 4].count++;
    u[k % 4] += in[i];
    twice(u[k % 4].value);
    p[k % 2]++;
    h[k % 4] += __float2half(in[i]);
    out[i] = v[k].y + s[k % 4].count + u[k % 4].half() + *p[k % 2] + __half2float(h[k % 4]);
  })",
                                R"(#include <cuda_fp16.h>
struct Sum {
  float value;
  __device__ void operator+=(float more) { value += more; }
  __device__ float half() const { return value / 2; }
};
__device__ void twice(float& x) { x *= 2; })"));
  EXPECT_THAT(subject.tuned_code("registers(s)"), HasSubstr(R"(    {
      auto element = get_at(s, k % 4);
      element.count++;
      set_at(s, k % 4, element);
    })"));
  expect_in_registers(subject, each_of("vsuph"));
}

TEST(Registers, KeepsMacrosAndAvoidsTheirNames) {
  const Subject subject(program(R"(  count_t c[N] = {};
  float a[N] = {}, b[N] = {};
  for (int i = 0; i < n; ++i) c[keys[i]] += 2, a[keys[i]] = /* newest */ in[i];
  for (int i = 0; i < n; ++i) c[keys[i]]++;
  for (int i = 0; i < n; ++i) out[i] = SQUARE(a[keys[i]]) + c[i] + AT_KEY(i) + get_at;)",
                                R"(#define SQUARE(x) ((x) * (x))
#define AT_KEY(i) b[keys[i]]
#define T 1
#define value 2
typedef int count_t;
constexpr int get_at = 3;)"));
  EXPECT_THAT(subject.tuned_code(each_of("ac")), AllOf(HasSubstr("SQUARE(get_at2(a, keys[i]))"),
                                                       HasSubstr("/* newest */"), HasSubstr("<count_t, int>::kHolds")));
  subject.expect_same(each_of("ac"));
  subject.expect_same(each_of("abc"));
}

TEST(Registers, LetsCalleesAndCastsUseConstantSubscripts) {
  const Subject subject(program(R"(  float a[N];
  alignas(16) float b[4];
  clear(a);
  *reinterpret_cast<float4*>(b) = *reinterpret_cast<const float4*>(in);
  for (int i = 0; i < n; ++i) a[keys[i]] += b[keys[i] % (sizeof(b) / sizeof(b[0]))];
  for (int i = 0; i < n; ++i) out[i] = a[i] + first(a);)",
                                R"(__device__ void clear(float* all) { for (int i = 0; i < N; ++i) all[i] = 0; }
__device__ float first(const float (&all)[N]) { return all[0]; })"));
  expect_in_registers(subject, each_of("ab"));
}

TEST(Registers, FollowsAnArrayIntoCalledFunctions) {
  const Subject subject(program(R"(  float a[N], b[N] = {}, c[N] = {};
  clear(a, n);
  for (int i = 0; i < n; ++i) put(a, keys[i] % n, in[i]);
  lend(b, keys[0]);
  put_twice<2>(c + 1, keys[1] % (N - 2));
  for (int i = 0; i < n; ++i) out[i] = a[i] + b[i] + c[i];)",
                                R"(__device__ void clear(float* all, int n) { for (int i = 0; i < n; ++i) all[i] = 0; }
__device__ void put(float* all, int k, float x) { all[k] += x; }
__device__ void lend(float (&all)[N], int k) { all[k] = 1; }
template <int kTimes, class T> __device__ void put_twice(T* all, int k) { put(all, k, kTimes); all++; *(all + k) = 5; })"));
  EXPECT_THAT(subject.tuned_code("registers(a)"),
              AllOf(HasSubstr("clear_registers(a, a, n);"), HasSubstr("if (i < n) a_all[i] = 0;"),
                    HasSubstr("__device__ void put(float* all, int k, float x) { all[k] += x; }")));
  expect_in_registers(subject, each_of("abc"));
}

TEST(Registers, FollowsPointersReferencesAndCasts) {
  const Subject subject(program(R"(  float a[3][4] = {}, b[N] = {}, c[N] = {};
  float4 d[3] = {};
  unsigned e[3] = {};
  ((float*)a)[keys[0]] = 1;
  float* p = b + 2; p[keys[1] - 2] = in[0];
  float& chosen = c[keys[2]]; chosen += in[1];
  for (int i = 0; i < n; ++i) reinterpret_cast<float*>(d)[i] = in[i];
  count((unsigned char*)e, keys[3]);
  for (int i = 0; i < N; ++i) out[i] = a[i / 4][i % 4] + b[i] + c[i] + d[i % 3].y + e[i % 3];)",
                                "__device__ void count(unsigned char* bytes, int k) { ++bytes[k]; }"));
  EXPECT_THAT(subject.tuned_code(each_of("ab")),
              AllOf(HasSubstr("set_at(a_flat, keys[0], 1);"), HasSubstr("set_at(b, &p[keys[1] - 2] - b, in[0]);")));
  expect_in_registers(subject, each_of("abcde"));
}

TEST(Registers, LeavesNoAccessToARestrictPointerAndKeepsAnAccessorMacro) {
  const Subject subject(
      program("  float a[N] = {};\n  put(a, keys[0]);\n  for (int i = 0; i < N; ++i) out[i] = a[i] + in[i];",
              "#define AT(k) all[k]\n"
              "__device__ void put(float* __restrict__ all, int k) { AT(k) = 2; all[1] += 1; }"));
  EXPECT_THAT(subject.tuned_code("registers(a)"), HasSubstr("set_at(a_all, &AT(k) - a_all, 2);\n  a_all[1] += 1;"));
  subject.expect_same("registers(a)");
}

TEST(Registers, RefusesARunTimeIndexThatItCannotReach) {
  const Subject subject(program(R"(  float a[N] = {}; float* p = a; p[n] = 1; ((int*)a)[keys[0]] = 1;
  float2 b[N] = {}; float2* q = b + keys[0]; q->x = 1;
  char c[16] = {}; ((int*)c)[n] = 1;
  float d[N] = {}; float* r = d; r[n] = 1; r = out;
  float e[3][4] = {}; for (int i = 0; i < N; ++i) e[0][i] = in[i];
  float f[N] = {}; counted(f, n);
  out[0] = a[1] + b[1].x + c[1] + d[1] + e[n][n] + f[1];)",
                                "__device__ void counted(float* all, int k) { static int calls; all[k] = ++calls; }"));
  EXPECT_THAT(
      subject.refusals(),
      ::testing::IsSupersetOf({StartsWith("registers 7: 'a' gets run-time indices as both float and int"),
                               StartsWith("registers 8: 'b' gets a run-time index through `->`"),
                               StartsWith("registers 9: 'c' is read as int, to whose size it is not aligned"),
                               StartsWith("registers 10: a pointer into 'd' may also point elsewhere"),
                               StartsWith("registers 11: a subscript of 'e' runs on into the next row"),
                               StartsWith("registers 3: counted would have to be copied, and it declares 'calls'")}));
}

TEST(Registers, RefusesWhatASelectWouldChange) {
  const Subject subject(program(R"(  int k = keys[0];
  float a[N] = {}; a[k++] = k;
  float b[N] = {}; b[k++] *= 2;
  float c[N] = {}; trade(c[k], c[n]);
  float d[N] = {}; add_twice(d[0], d[k]);
  float2 e[N] = {}; out[0] = e[k].x = 1;
  float2 f[N] = {}; for (f[k].x = 0; k < n; ++k) out[k] = 1;
  float2 g[N] = {}; g[k].x = k++;
  volatile float h[N]; h[k] = 1;
  float i[400]; i[k] = 1;
  float j[N]; j[0] = 1;
  float l[N]; l[k] = 1; [&] { out[0] = l[1]; }();
  Built m[N]; out[0] = m[k].x;
  float o[N] = {}; out[0] = peek(o[k]);)",
                                "__device__ void trade(float& x, float& y) { x += y; y = x - y; x -= y; } "
                                "__device__ void add_twice(float& x, const float& y) { x += y; x += y; } "
                                "__device__ float peek(float& x) { return x; } struct Built { float x = 1; };"));
  std::vector<std::string> reasons;
  for (const char name : std::string_view("abcdefghijlmo")) reasons.push_back(subject.refusal(each_of({&name, 1})));
  EXPECT_THAT(reasons, ElementsAre(StartsWith("8: the order of evaluation matters"),
                                   StartsWith("9: a subscript of 'b' has a side effect"),
                                   StartsWith("10: the statement may reach one element of 'c' in two ways"),
                                   StartsWith("11: add_twice takes an element of 'd' by reference"),
                                   StartsWith("12: this update of 'e' would have to be a statement"),
                                   StartsWith("13: this update of 'f' would have to be a statement"),
                                   StartsWith("14: the statement may change a subscript of 'g'"),
                                   StartsWith("15: 'h' is volatile"), StartsWith("16: 'i' has 1600 bytes"),
                                   StartsWith("17: every subscript of 'j' is a constant"),
                                   StartsWith("18: 'l' is mentioned where it cannot be followed"),
                                   StartsWith("19: the elements of 'm' have a constructor"),
                                   StartsWith("20: peek takes an element of 'o' by reference")));
}

TEST(Registers, DoesNotTrustWhatAnotherBuildReadsDifferently) {
  const Subject subject(program(R"(  float a[N] = {}, b[N] = {};
  for (int i = 0; i < n; ++i) {
#ifdef STOP_EARLY
    if (in[0] > 0) continue;
#endif
    a[i] = 1;
  }
#undef N
#define N 2
  for (int k = 0; k < n; ++k) b[k] = a[k];
  out[0] = b[keys[0]];
#undef N
#define N 12)"));
  EXPECT_THAT(subject.tuned_code(each_of("ab")), AllOf(HasSubstr("set_at(a, i, 1);"), HasSubstr("set_at(b, k,")));
  subject.expect_same(each_of("ab"));
}

TEST(Registers, DoesNotBoundALoopByAnExtentWhoseNameHasAnotherMeaningThere) {
  const auto after = [](const std::string& line) {
    return Subject(program("  float a[kSize + sizeof(Row)] = {};\n" + line +
                               "\n  for (int i = 0; i < n; ++i) a[i] = in[i];\n  out[0] = a[keys[0]];",
                           "constexpr int kSize = 6; using Row = char[6];"));
  };
  for (const char* line : {"#define kSize 2", "enum { kSize = 2 };", "using Row = char;", "char Row = 0;"})
    EXPECT_THAT(after(line).tuned_code("registers(a)"), HasSubstr("set_at(a, i,")) << line;
  after("#define kSize 2").expect_same("registers(a)");
  EXPECT_THAT(after("#define OTHER 2\nusing Other = Row;").tuned_code("registers(a)"), HasSubstr("if (i < n) a[i]"));
}

TEST(Registers, GivesNoInitialValueThatAJumpWouldPass) {
  const Subject subject(program(R"(  switch (n) {
    case 0: out[0] = 1;
      float a[N];
    default: a[keys[0]] = in[0]; out[1] = a[keys[0]];
  }
  if (n == 1) goto done;
  float b[N];
  b[keys[1]] = 2;
  out[2] = b[keys[1]];
done:;)"));
  subject.expect_same(each_of("ab"));
}

TEST(Registers, LeavesShortConstantLoopsToTheCompiler) {
  const Subject subject(program(R"(  float a[N];
  for (int i = 0; i < N; ++i) a[i] = in[i];
  for (int i = 0; i < N; ++i) out[i] = a[N - 1 - i];)"));
  EXPECT_THAT(subject.proposals(), Not(Contains(HasSubstr("registers"))));
}

TEST(Registers, GuardsOneInstantiationOfATemplate) {
  const Subject subject(R"(#include "test_program.h"
template <class T, int N>
__global__ void Kernel(T* out, const int* keys, int n) {
  T counts[N] = {};
  for (int i = 0; i < n; ++i) counts[keys[i] % N] += 1;
  for (int i = 0; i < n; ++i) out[i] = counts[i];
}
int main() {
  Kernel<int, 8><<<1, 1>>>(buffer<int>(8), buffer<int>(8), 7);
  Kernel<float, 4><<<1, 1>>>(buffer<float>(8), buffer<int>(8), 3);
})",
                        {.entry = "Kernel<int,8>"});
  EXPECT_THAT(subject.expect_same("registers(counts)").kernels, ElementsAre("Kernel_tuned", "Kernel"));
  EXPECT_THAT(subject.compile("registers(counts)"), HasSubstr(" 0 bytes stack frame"));
}

TEST(Registers, ComposesWithMergeAndVectorize) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* out, const float* in, const int* keys, int count, int n) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= count) return;
  float sum[4];
  int seen[4] = {};
  for (int c = 0; c < n; ++c) sum[c] = in[c * count + t];
  if (n > 0) sum[keys[t] % n] *= 2;
  seen[keys[t] % 4]++;
  for (int c = 0; c < n; ++c) out[c * count + t] = sum[c] + seen[c];
}
int main() {
  for (int count = 61; count <= 64; count += 3)
    for (int n = 0; n <= 4; ++n)
      Kernel<<<8, 8>>>(buffer<float>(4 * count), buffer<float>(4 * count), buffer<int>(count), count, n);
})");
  expect_in_registers(subject, "merge(x,2) registers(sum) registers(seen)");
  expect_in_registers(subject, "merge(x,4) registers(sum) registers(seen) vectorize(threads)");
}

TEST(Registers, LosesNoIterationOfALoopThatStartsAtANamedConstant) {
  for (const char* loop : {"for (int c = kFirst; c < n; ++c) { sum += in[c]; if (c > 0) a[c - 1] = sum; }",
                           "for (int c = kFirst - 0; c < n; ++c) { sum += in[c]; if (c > 1) a[c - 2] = sum; }",
                           "for (size_t c = kFirst; c < size_t(n); ++c) a[c + 1] = in[c];"}) {
    Subject(program(fmt::format("float a[N + 1] = {{}}, sum = 0; {} for (int c = 0; c < N; ++c) out[c] = a[c] + sum;",
                                loop),
                    "constexpr int kFirst = 0;"))
        .expect_same("registers(a)");
  }
}

TEST(Registers, TellsTwoStructsOfOneSizeApart) {
  Subject(program("A a[2] = {{in[0], in[1]}, {in[2], in[3]}}; out[0] = ((B*)a)[keys[0] & 1].x;",
                  "struct alignas(8) A { float x, y; }; struct alignas(8) B { float y, x; };"))
      .expect_same("registers(a)");
}

}  // namespace
}  // namespace autotune::testing

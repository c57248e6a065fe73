#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// `before` is on line 2, and the body starts on line 6. A ragged grid runs loops of several lengths. Then one thread
// runs alone, with `out` at each place in `in`.
Subject program(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* out, const float* in, const int* __restrict__ keys, int size, int n) {{
  const int i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (i >= size) return;
  {}
}}
int main() {{
  const int* keys = buffer_in<int>(64, 0, 4);
  for (int n = -1; n < 20; n += 5) Kernel<<<2, dim3(8, 3)>>>(buffer<float>(1000), buffer<float>(1000), keys, 41, n);
  for (int shift = -10; shift < 11; ++shift) {{
    float* all = buffer<float>(200) + 100;
    Kernel<<<1, dim3(8, 3)>>>(all + shift, all, keys, 1, 9);
  }}
}})",
                             before, body));
}

std::string with_block(const std::string& steps) { return "specialize(block,8,3,1) " + steps; }

TEST(SpreadLanes, SharesTheTermsAndKeepsAProductWithItsSum) {
  const Subject subject = program(
      "float sum = 0; for (int j = 0; j < n; ++j) { float d = in[i * n + j] - 1, p = d * d; sum += p; } out[i] += "
      "sum;");
  EXPECT_THAT(subject.refusal(with_block("spread-lanes(j@6,4)")), HasSubstr("not refused"));
  subject.expect_same(with_block("spread-lanes(j@6,4)"));

  const Subject plain =
      program("float sum = 0; for (int j = 0; j < n; ++j) sum += in[j] * expf(in[i + j]); out[i] = sum;");
  EXPECT_THAT(plain.tuned_code(with_block("spread-lanes(j@6,8)")),
              AllOf(HasSubstr("term2 = expf(in[i + (trips + lane)]);"), HasSubstr("if (lane == 0) out[i] = sum;"),
                    HasSubstr("sum += term_in_turn * term2_in_turn;"), HasSubstr("grid.x <= 262143"),
                    HasSubstr("tuned_grid(grid.x * 8")));
  plain.expect_same(with_block("spread-lanes(j@6,8)"));
  EXPECT_EQ(plain.nvcc_errors(with_block("spread-lanes(j@6,8)"), {"-std=c++14"}), "");
}

TEST(SpreadLanes, SharesTheLastIterationsTooAndLeavesWhatStepsWithThemAtItsEnd) {
  const std::string recipe = with_block("spread-lanes(j@6,8)");
  const Subject ragged = program(
      "const float* p = in; int j = keys[i]; float s = 0; for (; j < n; j += 2) s += *p++; out[i] = s + *p * j;");
  ragged.expect_same(recipe);
  EXPECT_THAT(ragged.tuned_code(recipe), HasSubstr("if (trips + turn < iterations)"));

  const Subject whole = program("float s = 0; for (int j = 0; j < 16; ++j) s += in[i + j]; out[i] = s;");
  whole.expect_same(recipe);
  EXPECT_THAT(whole.tuned_code(recipe), Not(HasSubstr("if (trips + ")));
  EXPECT_EQ(whole.nvcc_errors(recipe, {}), "");
}

TEST(SpreadLanes, TakesSeveralPassesOverARowThatMayOverlapItsResult) {
  program(R"(const float* row = in + i * n; float* o = out + i * n; float top = -2;
  for (int j = 0; j < n; ++j) if (row[j] > top) top = row[j];
  double sum = 0; for (int j = 0; j < n; ++j) { o[j] = expf(row[j] - top); sum += o[j]; }
  for (int j = n - 1; j >= 0; --j) o[j] /= sum + gridDim.x;)")
      .expect_same(with_block("spread-lanes(j@7,4) spread-lanes(j@8,4) spread-lanes(j@9,4)"));
}

TEST(SpreadLanes, KeepsBranchesAndLastValuesInOrder) {
  for (
      const char* body :
      {"int last = -1; for (int j = 0; j < n; ++j) if (keys[j] == i % 4) last = j; out[i] = last;",
       "float a = 0, b = 1; for (int j = 0; j < n; j += 2) { if (keys[j] == 1) continue; float2 p = {in[j], in[j + 1]};"
       " if (p.x > 0) { a += p.y; } else { char c = keys[j]; b = b * 0.5f + c; } } out[2 * i] = a; out[2 * i + 1] = b;",
       "float s = 0; for (int j = 0; j < n; ++j) { float t = 0; for (int k = 0; k < keys[j]; ++k) t += in[k];"
       " s = s > 1 ? t : s + t; } put(out + i, s);"})
    program(body, "__device__ void put(float* to, float value) { *to = value; }")
        .expect_same(with_block("spread-lanes(j@6,2)"));
}

TEST(SpreadLanes, RefusesWhatOnlyOneLaneMayDoOrMustStayInOrder) {
  const auto refusal = [](const std::string& body) { return program(body).refusal(with_block("spread-lanes(j@6,4)")); };
  EXPECT_THAT(refusal("float s = 0; for (int j = 0; j < n; ++j) { s += in[j]; out[i * n + j] = s; }"),
              HasSubstr("an access to memory here depends on earlier iterations"));
  EXPECT_THAT(refusal("float s = atomicAdd(out, 1); for (int j = 0; j < n; ++j) s += in[j]; out[i + 1] = s;"),
              HasSubstr("a part of an expression that every lane needs"));
  EXPECT_THAT(refusal("float s = 0; for (int j = 0; j < n; ++j) s = s * s + 1; out[i] = s;"),
              HasSubstr("all the loop's work depends on earlier iterations"));
  EXPECT_THAT(refusal("float s = 0, *p = &s; for (int j = 0; j < n; ++j) *p += in[j]; out[i] = s;"),
              HasSubstr("may hand 's' to the next through its address"));
  EXPECT_THAT(refusal("float s = 0, *p = n > 3 ? &s : out + i; *p = 1; for (int j = 0; j < n; ++j) s += in[j];"),
              HasSubstr("one of the thread's own variables"));
  EXPECT_THAT(refusal("__syncwarp(); for (int j = 0; j < n; ++j) out[i * n + j] = 1;"),
              HasSubstr("ties the threads together"));
  EXPECT_THAT(refusal("for (int j = 0; j < n; ++j) { out[i * n + j] = 1; __syncthreads(); }"),
              HasSubstr("ties the iterations together"));
  EXPECT_THAT(refusal("const int all = __syncthreads_count(1); for (int j = 0; j < n; ++j) out[i * n + j] = all;"),
              HasSubstr("depends on which threads take part"));
}

TEST(SpreadLanes, RefusesToPartANameInATypeFromItsDeclaration) {
  for (const char* statements :
       {"constexpr int W = 4; s = step<W>(s, in[j]);", "float v = in[j]; s += decltype(v)(2) * v;"}) {
    EXPECT_THAT(
        program(fmt::format("float s = 0; for (int j = 0; j < n; ++j) {{ {} }} out[i] = s;", statements),
                "constexpr int W = 9; template <int N> __device__ float step(float s, float v) { return s / N + v; }")
            .refusal(with_block("spread-lanes(j@6,4)")),
        HasSubstr("in a type or as a constant"))
        << statements;
  }
  program("float s = 0; for (int j = 0; j < n; ++j) { const int k = j + 1, m = 2 * k; s += in[m] * m; } out[i] = s;")
      .expect_same(with_block("spread-lanes(j@6,4)"));
}

TEST(SpreadLanes, KeepsATermsTypeWhereTheKernelHidesItsName) {
  const Subject subject =
      program("using real = float; double s = 0; for (int j = 0; j < n; ++j) s += third(in[j]); out[i] = real(s);",
              "typedef double real; __device__ real third(float x) { return x / 3.0; }");
  EXPECT_THAT(subject.tuned_code(with_block("spread-lanes(j@6,4)")), HasSubstr("double term = 0;"));
  subject.expect_same(with_block("spread-lanes(j@6,4)"));
}

TEST(SpreadLanes, TakesASumInMemoryOnceItIsInAVariable) {
  program(
      "add(out + i, in, n);",
      "__device__ void add(float* y, const float* x, int n) { for (int k = 0; k < n; ++k) *y += x[k] + threadIdx.y; }")
      .expect_same(with_block("spread-lanes(k@2,4) accumulate(k@2)"));
}

TEST(SpreadLanes, LeavesNoUnusedVariableWhenItsLoadsAreFetchedAhead) {
  const Subject subject = program("float sum = 0; for (int j = 0; j < n; ++j) sum += expf(in[i + j]); out[i] = sum;");
  const std::string recipe = with_block("spread-lanes(j@6,4) prefetch(trips@6,2)");
  subject.expect_same(recipe);
  EXPECT_EQ(subject.nvcc_errors(recipe, {}), "");
}

// The patched program, which is right.
std::string with_integer_loop(const std::string& declared, const std::string& body) {
  const Subject subject = program(fmt::format(
      "{} for (int j = 0; j < n; ++j) {{ const int k = keys[(i + j * j) % 64] - 2; {} }} out[i] = float(s % 9973);",
      declared, body));
  subject.expect_same(with_block("spread-lanes(j@6,4)"));
  return subject.tuned_code(with_block("spread-lanes(j@6,4)"));
}

TEST(SpreadLanes, EachLaneGathersAPartOfAnInteger) {
  for (const auto& [declared, body] : std::vector<std::pair<std::string, std::string>>{
           {"int s = 7;", "if (k > 0) ++s; else s = k * j + s - 3;"},
           {"long s = -5;", "for (int c = 0; c < k; ++c) s -= unsigned(c - j);"},
           {"unsigned s = 9;", "s ^= k * j;"},
           {"int s = -1;", "s = s & ~(4 << (k + j + 2));"},
           {"int s = 1;", "s = min(k * j, s);"},
           {"unsigned s = 1;", "if (k * j > s) s = k * j;"},
           {"long long s = 0;", "s = s < k - j ? s : k - j;"}}) {
    EXPECT_THAT(with_integer_loop(declared, body), AllOf(HasSubstr("__shfl_xor_sync"), Not(HasSubstr("__shfl_sync"))))
        << body;
  }
}

TEST(SpreadLanes, APartOfASignedSumCannotOverflow) {
  EXPECT_THAT(with_integer_loop("int s = 0;", "s += j % 2 ? -2000000000 : 2000000000 + k;"),
              HasSubstr("unsigned s_part = 0;"));
}

TEST(SpreadLanes, AnIntegerWhoseOrderShowsStaysInOrder) {
  for (const char* body :
       {"s += k; s ^= j;", "s = k - s;", "if (s < 3) s += k;", "s += k * 0.7f;", "s = s * 2 + k;",
        "s = (s * 3 + sizeof(int) * k) % 99;", "if (k > s) s = k + 1;", "if (unsigned(k) > s) s = k;",
        "if (k > s) { s = k; at = j; }", "at = at * 2 + k; s += at;", "s = k > s ? k : j;"}) {
    EXPECT_THAT(with_integer_loop("int s = 0, at = 0; (void)at;", body), Not(HasSubstr("__shfl_xor_sync"))) << body;
  }
}

TEST(SpreadLanes, ACountAndASumOfFloatsShareOneLoop) {
  EXPECT_THAT(with_integer_loop("int s = 0; float f = 0;", "if (k > 0) { ++s; f += in[j] * k; }"),
              AllOf(HasSubstr("__shfl_xor_sync"), HasSubstr("__shfl_sync")));
}

TEST(SpreadLanes, EveryLaneStoresToItsOwnVariablesThroughAPointer) {
  program(
      "float2 total = {}; float* all = reinterpret_cast<float*>(&total); all[n & 1] = 2; const float scale = total.x; "
      "for (int j = 0; j < n; ++j) { float2 pair = {in[j], 1}; float* parts = (float*)&pair; "
      "for (int c = 0; c < 2; ++c) parts[c] += c + scale; if (pair.y > 2) out[i * n + j] = pair.x; }")
      .expect_same(with_block("spread-lanes(j@6,4)"));
}

constexpr const char* kPairOperators =
    "__device__ float2 operator*(float2 a, float b) { return {a.x * b, a.y * b}; } "
    "__device__ float2 operator/(float2 a, float b) { return {a.x / b, a.y / b}; } "
    "__device__ void operator+=(float2& a, float2 b) { a.x += b.x; a.y += b.y; }";

TEST(SpreadLanes, PassesSmallStructsAndKeepsTheirProductsWithTheSum) {
  const auto with_term = [](const std::string& term) {
    const Subject subject = program(
        fmt::format(
            "float2 s = {{}}; for (int j = 0; j < n; ++j) {{ const float2 p = {{in[j], in[i + j]}}; s += {}; }} "
            "out[2 * i] = s.x; out[2 * i + 1] = s.y;",
            term),
        kPairOperators);
    subject.expect_same(with_block("spread-lanes(j@6,4)"));
    EXPECT_EQ(subject.nvcc_errors(with_block("spread-lanes(j@6,4)"), {"-std=c++14"}), "");
    return subject.tuned_code(with_block("spread-lanes(j@6,4)"));
  };
  EXPECT_THAT(with_term("p * p.x / (p.y + 3)"),
              AllOf(HasSubstr("= shuffle_words(group, term, turn, lanes);"), HasSubstr("s += term_in_turn;")));
  EXPECT_THAT(with_term("p * p.x"), HasSubstr("s += term_in_turn * term2_in_turn;"));
}

// The body starts on line 6.
Subject blocks(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
__global__ void Kernel(float* __restrict__ out, const float* __restrict__ in, int size, int n) {{
  __shared__ float tile[2][8];
  const int t = threadIdx.x, i = (blockIdx.x * 2 + threadIdx.y) * blockDim.x + t;
  float* row = tile[threadIdx.y]; float sum = 0; {}
  {}
}}
int main() {{
  for (int n = 0; n < 30; n += 7) Kernel<<<3, dim3(8, 2)>>>(buffer<float>(2000), buffer<float>(2000), 41, n);
}})",
                             before, body));
}

constexpr const char* kFourLanes = "specialize(block,8,2,1) spread-lanes(j@6,4)";

TEST(SpreadLanes, BlocksThatOnlyFillTogetherBecomeSeveral) {
  for (const char* body :
       {"for (int first = 0; first < n; first += 8) { const int at = first + t; row[t] = at < n ? in[at] : 0; "
        "__syncthreads(); for (int j = 0; j < min(8, n - first); ++j) sum += expf(row[j] * in[i]); __syncthreads(); } "
        "if (i < size) out[i] = sum;",
        "int k = t; if (k % 2) k += 8; for (int round = 0; round < n; ++round, (void)0) { if (round == 9) break; "
        "__syncthreads(); row[7 - t] = in[k]; k += 3; __syncthreads(); "
        "for (int j = 0; j < 7; ++j) sum += row[j] / (k + 1); } out[i] = sum + gridDim.x;"}) {
    const Subject subject = blocks(body);
    EXPECT_THAT(subject.tuned_code(kFourLanes), AllOf(HasSubstr("still fills"), HasSubstr("tuned_grid(grid.x * 4")))
        << body;
    subject.expect_same(kFourLanes);
    EXPECT_EQ(subject.nvcc_errors(kFourLanes, {}), "") << body;
  }
}

TEST(SpreadLanes, AFillMayShareItsCounterWithTheLoop) {
  const Subject subject = blocks(
      "if (i >= size) return; for (j = 0; j < n; ++j) out[i * n + j] += row[j % 8]; if (n % 2) out[i * n] = sum;",
      "int j; for (j = t; j < 8; j += blockDim.x) row[j] = in[blockIdx.x + j]; __syncthreads();");
  EXPECT_THAT(subject.tuned_code(kFourLanes), HasSubstr("for (j_filling = t_filling;"));
  subject.expect_same(kFourLanes);
}

TEST(SpreadLanes, OtherBlocksGrow) {
  constexpr const char* kLoop = "for (int j = 0; j < n; ++j) sum += expf(in[i + j]);";
  for (const char* body :
       {// The loop's result goes into shared memory.
        "{} row[t] = sum; __syncthreads(); out[i] = row[7 - t] + blockDim.x * gridDim.x;",
        // A thread uses what it has filled, with no barrier between. The same round a loop.
        "row[t] = in[i]; sum = row[t]; __syncthreads(); {} out[i] = sum + row[0];",
        "for (int k = 0; k < 3; ++k) {{ row[t] = in[i + k]; __syncthreads(); sum += row[t]; }} {} out[i] = sum;",
        // Threads exchange through global memory.
        "row[t] = 1; out[i] = in[i]; __syncthreads(); {} out[i + 100] = out[i ^ 7] + sum + row[0];",
        // Some threads leave, or fill with what the rest of the kernel needs.
        "if (t > 5) return; row[t] = in[i]; __syncthreads(); {} out[i] = sum + row[5 - t];",
        "float own = 0; if (n > 0) {{ own = in[i]; row[t] = own; }} else row[t] = 0; __syncthreads(); {} out[i] = sum "
        "+ own * row[7 - t];",
        "float own = in[i] * 3 + 1; row[t] = own; __syncthreads(); {} out[i] = sum + (own == row[t]);",
        "int k = t, *p = &k; row[*p] = in[i]; __syncthreads(); {} out[i] = sum + row[7 - t];",
        "for (int k = t; k < 16; k += 8) {{ row[t] = in[k]; __syncthreads(); sum += row[0]; __syncthreads(); }} {} "
        "out[i] = sum;"}) {
    const Subject subject = blocks(fmt::format(fmt::runtime(body), kLoop));
    EXPECT_THAT(subject.tuned_code(kFourLanes), AllOf(Not(HasSubstr("still fills")), HasSubstr("threadIdx.x / lanes")))
        << body;
    subject.expect_same(kFourLanes);
  }
}

TEST(SpreadLanes, RefusesABlockThatCanNeitherPartNorGrow) {
  EXPECT_THAT(
      blocks("for (int j = 0; j < n; ++j) sum += expf(in[i + j]); row[t % 8] = sum; __syncthreads(); out[i] = row[0];")
          .refusal("specialize(block,256,2,1) spread-lanes(j@6,4)"),
      HasSubstr("the block cannot grow to 2048 threads"));
}

TEST(SpreadLanes, SplitCountsTheOriginalsThreadsInAGrownBlock) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* out, const float* in, int n) {
  __shared__ float pool[32];
  float *a = pool, *b = pool + 16; float sum = 0;
  const int t = threadIdx.y * 8 + threadIdx.x;
  for (int j = 0; j < n; ++j) sum += expf(in[t + j]);
  b[15 - t] = 1; a[t] = sum;
  __syncthreads();
  out[t] = a[15 - t] + b[t];
}
int main() { Kernel<<<1, dim3(8, 2)>>>(buffer<float>(16), buffer<float>(40), 9); })");
  const std::string recipe = std::string(kFourLanes) + " split(pool)";
  EXPECT_THAT(subject.tuned_code(recipe), HasSubstr("a[16]"));
  subject.expect_same(recipe);
}

TEST(SpreadLanes, ABlockThatFillsFromATextureStaysWhole) {
  EXPECT_THAT(blocks("row[t] = tex1Dfetch<float>(n, i); __syncthreads(); for (int j = 0; j < 8; ++j) sum += "
                     "expf(row[j]); out[i] = sum;")
                  .tuned_code(kFourLanes),
              Not(HasSubstr("still fills")));
}

TEST(SpreadLanes, SeesIntoAFunctionThatAddsToTheSum) {
  for (const char* call : {"s = pulled(s, in[i], in[j]);", "pull(s, in[i], in[j]);"}) {
    const Subject subject = program(
        fmt::format("float2 s = {{}}; for (int j = 0; j < n; ++j) {} out[2 * i] = s.x; out[2 * i + 1] = s.y;", call),
        "__device__ void pull(float2& all, float own, float other) { const float d = other - own, w = expf(-d * d); "
        "all.x += d * w; all.y += w; } "
        "__device__ float2 pulled(float2 all, float own, float other) { const float d = other - own, w = expf(-d * d); "
        "all.x += d * w; all.y += w; return all; }");
    EXPECT_THAT(subject.tuned_code(with_block("spread-lanes(j@6,4)")),
                ::testing::ContainsRegex("\\.y \\+= term[0-9]*_in_turn;"))
        << call;
    subject.expect_same(with_block("spread-lanes(j@6,4)"));
  }
}

TEST(SpreadLanes, AProductInAVariableOrAStructStaysWithItsSum) {
  for (const char* update :
       {"const float p = in[j] * in[i + j]; s.x += p;", "float p; p = in[j] * in[i + j]; const float q = p; s.x -= q;",
        "s += make_float2(in[j] * in[i + j], 1);", "const float2 p = make_float2(in[j], 1) * in[i + j]; s.x += p.x;",
        "const float2 p = {in[j] * in[i + j], 1}; s += p;"}) {
    const Subject subject = program(
        fmt::format("float2 s = {{}}; for (int j = 0; j < n; ++j) {{ {} }} out[2 * i] = s.x; out[2 * i + 1] = s.y;",
                    update),
        kPairOperators);
    EXPECT_THAT(subject.tuned_code(with_block("spread-lanes(j@6,4)")), HasSubstr("_in_turn * term")) << update;
    subject.expect_same(with_block("spread-lanes(j@6,4)"));
  }
}

TEST(BlockAtomics, KeepTheirThreadsInOneBlock) {
  const Subject subject =
      program("float s = 0; for (int j = 0; j < n; ++j) s += in[j]; atomicAdd_block(out + blockIdx.x, s);");
  for (const char* step :
       {"spread-lanes(j@6,4)", "spread-sums(j@6,64)", "block-shape(32,1,1)", "regroup(4,2)", "merge(x,2)"})
    EXPECT_THAT(subject.refusal(with_block(step)), HasSubstr("the block's own atomicAdd_block")) << step;
}

}  // namespace
}  // namespace autotune::testing

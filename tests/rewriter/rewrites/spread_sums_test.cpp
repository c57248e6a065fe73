#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// Small whole numbers, whose sums are exact in any order. One in `odd` is a NaN, an infinity or a zero of either sign.
constexpr const char* kWholeNumbers = R"(#include <initializer_list>
float* whole(int count, int odd = 1 << 30) {
  static float host[20000];
  const float specials[] = {NAN, INFINITY, -INFINITY, 0.0f, -0.0f};
  for (int i = 0; i < count; ++i) {
    const int dice = int(test_program::random_fraction() * (1 << 30));
    host[i] = dice % odd == 0 ? specials[dice / odd % 5] : float(dice % 7 - 3);
  }
  float* device = buffer<float>(count);
  cudaMemcpy(device, host, count * sizeof(float), cudaMemcpyHostToDevice);
  return device;
})";

// `before` is on line 2, and the body starts on line 6. A ragged grid runs rows of several lengths. Then one thread
// runs alone, with `out` at several places in `in`.
Subject rows(const std::string& body, const std::string& before = "", const std::string& inputs = "whole(1400)") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* out, const float* in, int size, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= size) return;
  {}
}}
{}
int main() {{
  for (int n : {{-1, 0, 3, 37, 150}}) Kernel<<<3, 4>>>(whole(1400), {}, 9, n);
  for (int shift = -9; shift < 10; shift += 3) {{
    float* all = whole(100) + 40;
    Kernel<<<1, 4>>>(all + shift, all, 1, 9);
  }}
}})",
                             before, body, kWholeNumbers, inputs));
}

// The body starts on line 5. Five blocks run rows of several lengths.
Subject teams(const std::string& block, const std::string& body) {
  return Subject(fmt::format(R"(#include "test_program.h"

__device__ float warp_total(float v) {{ for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(~0u, v, d); return v; }}
__global__ void Kernel(float* out, const float* in, int size, int n) {{
  {}
}}
{}
int main() {{
  for (int n : {{0, 33, 700}}) Kernel<<<5, dim3({})>>>(whole(7000), whole(7000), 9, n);
}})",
                             body, kWholeNumbers, block));
}

std::string with_block(const std::string& steps) { return "specialize(block,4,1,1) " + steps; }

constexpr const char* kTwoPasses = R"(float sum = 1, squares = 0;
  for (int j = 0; j < n; ++j) { const float x = in[i * n + j]; sum += x; squares = fmaf(x, x, squares); }
  for (int j = 0; j < n; ++j) out[i * n + j] = in[i * n + j] * sum - squares;)";

TEST(SpreadSums, GivesARowToSomeLanesOrToABlock) {
  const Subject subject = rows(kTwoPasses);
  for (const char* team : {"4", "32,4", "64", "128,2"})
    subject.expect_same(with_block(fmt::format("spread-sums(j@7,{0}) spread-sums(j@8,{0})", team)));
  EXPECT_THAT(subject.patched(with_block("spread-sums(j@7,32)")),
              AllOf(HasSubstr("for (int j = lane; j < n; j += lanes)"), HasSubstr("sum = -0.0f;"),
                    HasSubstr("sum = __fadd_rn(sum, __shfl_xor_sync(group, sum, offset, lanes));"),
                    HasSubstr("in another order here"), HasSubstr("The error has not been measured")));
  EXPECT_EQ(subject.nvcc_errors(with_block("spread-sums(j@7,256,4) spread-sums(j@8,256,4)"), {"-std=c++14"}), "");
}

TEST(SpreadSums, LoadsRunsOfARowAtOnce) {
  const Subject subject = rows(kTwoPasses);
  const std::string recipe =
      with_block("spread-sums(j@7,8,4) spread-sums(j@8,8,4) vectorize(in_run@7,4) vectorize(in_run@8,4)");
  EXPECT_THAT(subject.patched(recipe), HasSubstr("reinterpret_cast<const float4*>"));
  subject.expect_same(recipe);
}

TEST(SpreadSums, TakesAnyBlockOfIndependentThreads) {
  const Subject subject = rows(kTwoPasses);
  EXPECT_THAT(subject.patched("spread-sums(j@7,8)"), Not(HasSubstr("block.x == 4")));
  subject.expect_same("spread-sums(j@7,8) spread-sums(j@8,8)");
  subject.expect_same("spread-sums(j@7,64) spread-sums(j@8,64)");
  EXPECT_THAT(
      rows("float s = threadIdx.x; for (int j = 0; j < n; ++j) s += in[j]; out[i] = s;").refusal("spread-sums(j@6,8)"),
      HasSubstr("depends on the block's shape"));
}

TEST(SpreadSums, TakesEachSpellingOfASumAndOfAProduct) {
  const Subject subject =
      rows(R"(float a = 2, b = 0, c = -0.0f, p = 3; double d = 0; int count = 0; const float* walker = in + i;
  for (int j = 0; j < n; ++j) { a = in[j] + a - 2; if (in[j] > 0) { b -= *walker; ++count; } ++walker; c += -0.0f; d++;
    p = (in[j] > 2 ? 2 : in[j] < -2 ? 0.5f : 1) * p; for (int k = 0; k < 2; ++k) d += in[j + k] * 0.5; }
  out[6 * i] = a, out[6 * i + 1] = b, out[6 * i + 2] = c, out[6 * i + 3] = d, out[6 * i + 4] = p, out[6 * i + 5] = count;)");
  subject.expect_same(with_block("spread-sums(j@7,4)"));
  subject.expect_same(with_block("spread-sums(j@7,64)"));
}

TEST(SpreadSums, TakesSumsInStructsArraysFunctionsAndMemory) {
  rows(R"(float2 pull = {1, 2}; float bins[3] = {}; Pair pair{0, 1};
  for (int j = 0; j < n; ++j) { pull += make_float2(in[j], in[i + j]); bins[j % 3] += in[j]; add(pair.b, in[j]); }
  out[i] = pull.x + 3 * pull.y + 5 * bins[0] + 7 * bins[2] + pair.a + 11 * pair.b;)",
       "struct Pair { double a, b; }; __device__ void operator+=(float2& a, float2 b) { a.x += b.x; a.y += b.y; } "
       "__device__ void add(double& sum, float term) { sum += term; }")
      .expect_same(with_block("spread-sums(j@7,4)"));
  rows("int j; for (j = 0; j < n; j++) out[i] += in[i * n + j];")
      .expect_same(with_block("accumulate(j@6) spread-sums(j@6,4)"));
}

TEST(SpreadSums, SettlesTiesNansAndInfinitiesAsTheOriginalDoes) {
  const Subject subject =
      rows(R"(float first = -INFINITY, last = 9, low = in[i], top = -9; int at = -1, other = -1; bool odd = false;
  for (int j = 0; j < n; ++j) { const float x = in[i * n + j]; if (x > first) { at = j; first = x; odd = j % 2; }
    if (j != 2 && last >= x * 0) { last = x * 0; other = j; } low = x < low ? x : low; top = fmaxf(top, x + 0.5f); }
  float* o = out + 7 * i; o[0] = first, o[1] = last, o[2] = low, o[3] = top, o[4] = at, o[5] = other, o[6] = odd;)",
           "", "whole(1400, 4)");
  for (const char* team : {"4", "8,2", "64"}) subject.expect_same(with_block(fmt::format("spread-sums(j@7,{})", team)));
  EXPECT_THAT(subject.patched(with_block("spread-sums(j@7,4)")), Not(HasSubstr("in another order")));
}

TEST(SpreadSums, KeepsTheNansAndInfinitiesOfASum) {
  rows("float s = 0; for (int j = 0; j < n; ++j) s += in[i * n + j]; out[i] = s != s ? 77 : s;", "", "whole(1400, 40)")
      .expect_same(with_block("spread-sums(j@6,8)"));
}

TEST(SpreadSums, RefusesWhatSeesTheOrderOfItsTerms) {
  const auto refusal = [](const std::string& body) { return rows(body).refusal(with_block("spread-sums(j@6,4)")); };
  EXPECT_THAT(refusal("float s = 0, c = 0; for (int j = 0; j < n; ++j) {\nfloat y = in[j] - c, t = s + y;\nc = (t - s) "
                      "- y; s = t; } out[i] = s;"),
              HasSubstr("7: 'c' is used here before it is complete, as in a compensated sum"));
  EXPECT_THAT(refusal("float s = 0; for (int j = 0; j < n; ++j) { s += in[j];\nout[i * n + j] = s; }"),
              HasSubstr("7: 's' is used here"));
  for (const char* update : {"s = s * 0.5f + in[j];", "s = in[j] - s;", "s += in[j], s *= 2;", "s += in[j]; s *= 2;",
                             "s = int(s) + in[j];", "if (s < 5) s += in[j];", "if (in[j] > s) s = in[j] + 1;"})
    EXPECT_THAT(refusal(fmt::format("float s = 0; for (int j = 0; j < n; ++j) {{ {} }} out[i] = s;", update)),
                HasSubstr("before it is complete"))
        << update;
  EXPECT_THAT(refusal("float m = 0; for (int j = 0; j < n; ++j) m = m > in[j] ? m : in[j]; out[i] = m;"),
              HasSubstr("a NaN would take the place of 'm'"));
  EXPECT_THAT(refusal("float s = 0; for (int j = 0; j < n; ++j) { s += in[j]; if (in[j] > 1) break; } out[i] = s;"),
              HasSubstr("may end early"));
  EXPECT_THAT(refusal("float m = 0, second = 0; for (int j = 0; j < n; ++j) if (in[j] > m) { second = m; m = in[j]; } "
                      "out[i] = second;"),
              HasSubstr("'m' is used here"));
  EXPECT_THAT(refusal("float s = 0, x = 0; for (int j = 0; j < n; ++j) { x = in[j]; s += x; } out[i] = s + x;"),
              HasSubstr("leaves in 'x' may be used"));
  EXPECT_THAT(refusal("float s = 0; int j = 0; for (; j < n; ++j) s += in[j]; out[i] = s + j;"),
              HasSubstr("leaves in 'j' may be used"));
  EXPECT_THAT(refusal("float s = 0; int j = 0; for (int k = 0; k < 2; ++k) for (; j < n; ++j) s += in[j]; out[i] = s;"),
              HasSubstr("leaves in 'j' may be used"));
}

TEST(SpreadSums, RefusesTheStandardLibrarysMaximumOfFloats) {
  const Subject subject(R"(#include <cuda/std/__algorithm_>
__global__ void Kernel(float* out, const float* in, int n) {
  float m = 0;
  for (int j = 0; j < n; ++j) m = cuda::std::max(in[j], m);
  out[threadIdx.x] = m;
})");
  EXPECT_THAT(subject.refusal(with_block("spread-sums(j@4,4)")), HasSubstr("a NaN would take the place of 'm'"));
}

constexpr const char* kWarpForEachRow =
    R"(const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (row >= size) return; float sum = 0;
  for (int j = lane; j < n; j += 32) sum += in[row * n + j];
  sum = warp_total(sum);
  for (int j = lane; j < n; j += 32) out[9 + row * n + j] = in[row * n + j] - sum;
  if (lane == 0) out[row] = sum + gridDim.x;)";

TEST(SpreadSums, GivesARowThatHasAWarpSeveral) {
  const Subject subject = teams("64", kWarpForEachRow);
  subject.expect_same("specialize(block,64,1,1) spread-sums(j@7,4,1,warps) spread-sums(j@9,4,1,warps)");
  subject.expect_same("specialize(block,64,1,1) spread-sums(j@7,2,2,warps)");
  EXPECT_THAT(subject.refusal("specialize(block,64,1,1) spread-sums(j@7,4)"), HasSubstr("ties the threads together"));

  teams("32, 2", R"(const int row = blockIdx.x * blockDim.y + threadIdx.y; float best = -9; int at = -1;
  if (row < size) { for (int j = threadIdx.x; j < n; j += 32) if (in[row * n + j] > best) { best = in[row * n + j]; at = j; }
    out[row * 32 + threadIdx.x] = warp_total(best) + at; })")
      .expect_same("specialize(block,32,2,1) spread-sums(j@6,8,1,warps)");
}

TEST(SpreadSums, GivesARowThatHasABlockMoreThreads) {
  teams("16, 2", R"(__shared__ float tree[32]; const int t = threadIdx.y * 16 + threadIdx.x; float sum = 0;
  for (int j = t; j < n; j += 32) sum += in[blockIdx.x * n + j];
  tree[t] = sum; __syncthreads();
  for (int half = 16; half > 0; half /= 2) { if (t < half) tree[t] += tree[t + half]; __syncthreads(); }
  for (int j = t; j < n; j += 32) out[blockIdx.x * n + j] = tree[0] + threadIdx.z + blockDim.z;)")
      .expect_same("specialize(block,16,2,1) spread-sums(j@6,4,1,warps) spread-sums(j@9,4,1,warps)");
}

TEST(SpreadSums, RefusesMoreWarpsWhereThreadsWouldMissABarrier) {
  const auto refusal = [](const std::string& guard) {
    return teams(
               "64",
               guard + "\nfloat s = 0; for (int j = 0; j < n; ++j) s += in[j]; out[blockIdx.x * 64 + threadIdx.x] = s;")
        .refusal("specialize(block,64,1,1) spread-sums(j@6,2,1,warps)");
  };
  for (const char* guard : {"if (threadIdx.x >= size) return;", "if (threadIdx.x / 16 > 0) return;",
                            "if ((threadIdx.x + 8) / 32 > 0) return;", "if ((int(threadIdx.x) - 32) / 32 < 0) return;",
                            "if (in[threadIdx.x] > 0) return;"})
    EXPECT_THAT(refusal(guard), HasSubstr("5: a warp's threads may part here")) << guard;
  EXPECT_EQ(refusal("if (threadIdx.x >> 5 > size) return;"), "not refused");
  EXPECT_THAT(refusal("float t = 0; if (threadIdx.x < 3) { t = 1; out[999] = t; } n += t;"),
              HasSubstr("does more than store"));
  EXPECT_THAT(refusal("n += __activemask() & 1;"), HasSubstr("__activemask"));
}

TEST(SpreadSums, IsProposedOnlyIfTheOrderIsFree) {
  const auto recipes = [](const Subject& subject, unsigned block, rewriter::Order order) {
    rewriter::ModelLaunch launch{{.grid = {256}, .block = {block}}, {{}, {}, {}, {}}};
    for (std::size_t position = 0; const std::int64_t value : {1LL << 40, 1LL << 41, 8192LL, 4096LL}) {
      const auto* bytes = reinterpret_cast<const std::byte*>(&value);
      launch.arguments[position].assign(bytes, bytes + (position < 2 ? 8 : 4));
      ++position;
    }
    std::vector<std::string> texts;
    for (const rewriter::Proposal& each : subject.kernel().propose({}, launch, {}, order).proposals)
      texts.push_back(to_string(each.recipe));
    return texts;
  };
  const Subject subject = rows(kTwoPasses);
  EXPECT_THAT(recipes(subject, 32, rewriter::Order::kKept), Not(Contains(HasSubstr("-sums"))));
  EXPECT_THAT(recipes(subject, 32, rewriter::Order::kFree),
              AllOf(Contains("specialize(block,32,1,1) spread-sums(j@7,32) spread-sums(j@8,32)"),
                    Contains("partial-sums(j@7,4)"),
                    Contains(HasSubstr("spread-sums(j@8,256,4) vectorize(in_run@7,4) vectorize(in_run@8,4)"))));
  EXPECT_THAT(recipes(teams("64", kWarpForEachRow), 64, rewriter::Order::kFree),
              Contains("specialize(block,64,1,1) spread-sums(j@7,32,1,warps) spread-sums(j@9,32,1,warps)"));
}

TEST(PartialSums, GathersInSeveralPartsAndKeepsTheIterationsOrder) {
  const Subject subject = rows(R"(float sum = 1, p = 1, top = 0; int last = 0;
  for (int j = 0; j < n; ++j) { if (in[j] == 1) continue; sum += in[i + j]; p *= in[j] > 2 ? -1 : 1; last = last * 3 % 101 + j; out[i] = last; top = fmaxf(top, j); }
  out[20 + i] = sum * p + top;)");
  EXPECT_THAT(subject.patched("partial-sums(j@7,4)"),
              AllOf(HasSubstr("sum_parts[trip] += in[i + (j + trip)];"),
                    HasSubstr("sum += (sum_parts[0] + sum_parts[1]) + (sum_parts[2] + sum_parts[3]);"),
                    Not(HasSubstr("_tuned"))));
  subject.expect_same("partial-sums(j@7,4)");
  subject.expect_same("partial-sums(j@7,3)");
}

TEST(PartialSums, RefusesACompensatedSumAndALoopWithoutASum) {
  const auto refusal = [](const std::string& body) { return rows(body).refusal("partial-sums(j@6,4)"); };
  EXPECT_THAT(refusal("float s = 0, c = 0; for (int j = 0; j < n; ++j) { float t = s + in[j]; c += (s - t) + in[j]; s "
                      "= t; } out[i] = s + c;"),
              HasSubstr("'s' is used here before it is complete"));
  EXPECT_THAT(refusal("for (int j = 0; j < n; ++j) out[i * n + j] = 1;"), HasSubstr("gathers no sum"));
}

TEST(SpreadSums, SeesIntoTheUsersOperatorsOnVectors) {
  const auto with = [](const std::string& operators) {
    return rows(
        "float2 s = {1, 2}; for (int j = 0; j < n; ++j) { s = s + in[j]; s += in[i + j]; } out[i] = s.x + 3 * s.y;",
        operators);
  };
  const std::string plus =
      "__device__ float2 operator+(const float2& a, float b) { return make_float2(a.x + b, 2 * b + a.y); }";
  const std::string add = "__device__ void operator+=(float2& a, float b) { a.x += b; a.y -= b; }";
  with(plus + add).expect_same(with_block("spread-sums(j@6,4)"));
  for (const std::string& other :
       {add + "__device__ float2 operator+(float2 a, float b) { return make_float2(a.y + b, a.x + b); }",
        add + "__device__ float2 operator+(float2 a, float b) { return make_float2(a.x + b, a.y * b); }",
        plus + "__device__ void operator+=(float2& a, float b) { a.x += b; a.y += a.x; }",
        plus + "__device__ void operator+=(float2& a, float b) { a.x += b; a.y = b; }"})
    EXPECT_THAT(with(other).refusal(with_block("spread-sums(j@6,4)")), HasSubstr("'s' is used here")) << other;
}

TEST(SpreadSums, KeepsARowThatIsReadTwiceInRegisters) {
  const auto with = [](const std::string& second) {
    return teams(
        "4",
        R"(const int i = blockIdx.x * 4 + threadIdx.x; if (i >= size) return; const float* x = in + i * n; float sum = 0;
  for (int j = 0; j < n; ++j) sum += x[j];
  )" + second);
  };
  const std::string recipe = with_block("restrict(pointers) spread-sums(j@6,8,1,keep=6) spread-sums(k@7,8,1,keep=6)");
  const Subject subject =
      with("for (int k = 0; k < n; ++k) if (in[i * n + k] > 0) out[i * n + k] = x[k] * sum + x[0];");
  EXPECT_THAT(subject.patched(recipe),
              AllOf(HasSubstr("in_kept[kept] = x[j];"), HasSubstr("= in_kept[kept] * sum + x[0];")));
  subject.expect_same(recipe);
  EXPECT_THAT(subject.refusal(with_block("spread-sums(j@6,8,1,keep=6) spread-sums(k@7,8,1,keep=6)")),
              HasSubstr("surely leaves as it is"));
  for (const char* other : {"for (int k = 1; k < n; ++k) out[i * n + k] = x[k];",
                            "for (int k = 0; k <= n; ++k) out[i * (n + 1) + k] = x[k];",
                            "for (int k = 0; k < n; ++k) out[i * n + k] = x[k + 1];",
                            "++x; for (int k = 0; k < n; ++k) out[i * n + k] = x[k];",
                            "n += 2; for (int k = 0; k < n; ++k) out[i * n + k] = x[k];"})
    EXPECT_THAT(with(other).refusal(recipe), HasSubstr("no two of the loops load a row")) << other;
}

std::string tiled_product(const std::string& fill, const std::string& after = "") {
  return R"(__shared__ float a[8][8], b[8][8]; const int x = threadIdx.x, y = threadIdx.y; float sum = 1;
  for (int t = 0; t < n; t += 8) { )" +
         fill + R"( b[y][x] = t + y < n ? in[(t + y) * 8 + x] : 0;
    __syncthreads(); for (int k = 0; k < 8; ++k) sum += a[y][k] * b[k][x]; __syncthreads(); }
  out[blockIdx.x * 64 + y * 8 + x] = sum;)" +
         after;
}

TEST(SpreadSums, SplitsTheSumOfATiledProduct) {
  const char* recipe = "specialize(block,8,8,1) spread-sums(t@6,4,1,warps)";
  const std::string fill = "if (t + x < n) a[y][x] = in[(blockIdx.x + y) * 500 + t + x];";
  const Subject subject = teams("8, 8", tiled_product(fill + " else a[y][x] = 0;"));
  EXPECT_THAT(subject.patched(recipe), HasSubstr("sum += a[member][y][k] * b[member][k][x];"));
  subject.expect_same(recipe);

  const auto refusal = [&](const std::string& body) { return teams("8, 8", body).refusal(recipe); };
  EXPECT_THAT(refusal(tiled_product(fill)), HasSubstr("as an earlier one stored them"));
  EXPECT_THAT(refusal(tiled_product("a[y][(x + t) % 8] = 1;")), HasSubstr("as an earlier one stored them"));
  EXPECT_THAT(refusal(tiled_product("a[y][x] += 1;")), HasSubstr("more to 'a' than fill a tile"));
  EXPECT_THAT(refusal(tiled_product("a[y][x] = b[y][x];")), HasSubstr("'b' is used here"));
  EXPECT_THAT(refusal(tiled_product("a[y][x] = t;", "out[999 + x] = a[0][x];")), HasSubstr("'a' is used here"));
  EXPECT_THAT(refusal(tiled_product("a[y][x] = t; if (t % 16) __syncthreads();")),
              HasSubstr("not a statement of the loop's own body"));
}

std::string block_sum(const std::string& tree, const std::string& after = "") {
  return R"(__shared__ float s[96], m[96]; const unsigned t = threadIdx.y * blockDim.x + threadIdx.x, all = blockDim.x * blockDim.y;
  s[t] = in[blockIdx.x * 96 + t]; m[t] = s[t] + 0.5f; __syncthreads();
  )" + tree +
         "\nout[blockIdx.x * 96 + t] = s[0] + 100 * m[0];" + after;
}

constexpr const char* kHalving =
    "for (unsigned h = all / 2; h > 0; h >>= 1) { if (t < h) s[t] += s[t + h]; __syncthreads(); }";

TEST(ShuffleTree, TakesATreeOfAnySpelling) {
  const Subject halving = teams("64", block_sum(kHalving));
  EXPECT_THAT(halving.patched("specialize(block,64,1,1) shuffle-tree(h@7)"),
              AllOf(HasSubstr("float s_part = s[thread];"), HasSubstr("in another order")));
  halving.expect_same("specialize(block,64,1,1) shuffle-tree(h@7)");
  teams("16, 2", block_sum(kHalving)).expect_same("specialize(block,16,2,1) shuffle-tree(h@7)");
  const Subject interleaved =
      teams("48, 2", block_sum(R"(for (int h = 1; h < all; h *= 2) { __syncthreads(); const int i = 2 * h * t;
    if (i + h < all) { s[i] = s[i + h] + s[i]; m[i] = fmaxf(m[i], m[i + h]); } } __syncthreads();)"));
  interleaved.expect_same("specialize(block,48,2,1) shuffle-tree(h@7)");
  EXPECT_EQ(interleaved.nvcc_errors("specialize(block,48,2,1) shuffle-tree(h@7)", {}), "");
}

TEST(ShuffleTree, TakesAnArrayThatIsFilledAgain) {
  const Subject subject = teams("64", R"(__shared__ float s[64]; const int t = threadIdx.x;
  for (int row = 0; row < 3; ++row) { float sum = 0; for (int j = t; j < n; j += 64) sum += in[row * n + j]; s[t] = sum; __syncthreads();
    for (int h = 32; h > 0; h /= 2) { if (t < h) s[t] += s[t + h]; __syncthreads(); }
    const float total = s[0]; __syncthreads(); s[63 - t] = total + t; __syncthreads(); out[(blockIdx.x * 3 + row) * 64 + t] = s[t]; __syncthreads(); })");
  subject.expect_same("specialize(block,64,1,1) shuffle-tree(h@7)");
  subject.expect_same("specialize(block,64,1,1) shuffle-tree(h@7) spread-sums(j@6,2,1,warps)");
}

TEST(ShuffleTree, RefusesWhatIsNoWholeTreeOrShowsItsRounds) {
  const auto refusal = [](const std::string& tree, const std::string& after = "") {
    return teams("64", block_sum(tree, after)).refusal("specialize(block,64,1,1) shuffle-tree(h@7)");
  };
  const auto rounds = [](const std::string& header, const std::string& work) {
    return "for (" + header + ") { " + work + " __syncthreads(); }";
  };
  const std::string halves = "int h = 32; h > 0; h /= 2";
  EXPECT_THAT(refusal(rounds("int h = 32; h > 1; h /= 2", "if (t < h) s[t] += s[t + h];")),
              HasSubstr("each of the others once"));
  EXPECT_THAT(refusal(rounds("int h = 16; h > 0; h /= 2", "if (t < h) s[t] += s[t + h];")),
              HasSubstr("each of the others once"));
  EXPECT_THAT(refusal(rounds(halves, "if (t < h && t + h < n) s[t] += s[t + h];")),
              HasSubstr("more than the block's shape"));
  EXPECT_THAT(refusal(rounds(halves, "if (t < h) s[t] += m[t + h];")), HasSubstr("one flat array"));
  EXPECT_THAT(refusal(rounds(halves, "if (t < h) s[t] -= s[t + h];")), HasSubstr("does more than combine"));
  EXPECT_THAT(refusal(rounds(halves, "if (t < h) { s[t] += s[t + h]; m[t] = h; }")),
              HasSubstr("does more than combine"));
  EXPECT_THAT(refusal(kHalving, "out[999] = s[1];"), HasSubstr("8: this may read what the tree leaves"));
  EXPECT_THAT(refusal(kHalving, "__syncthreads(); if (t < 32) s[t] = 1; __syncthreads(); out[999 + t] = s[t];"),
              HasSubstr("may read what the tree leaves"));
  EXPECT_THAT(refusal(std::string("for (int again = 0; again < 2; ++again) ") + kHalving),
              HasSubstr("may read what the tree leaves"));
}

TEST(SpreadSums, TakesNestedCallsChoicesCommasAndTheLibrarysLoadsAndStores) {
  rows(R"(float a = 1, b = 2, top = -9;
  for (int j = 0; j < n; ++j) { const float x = __ldcs(in + j); a = fmaf(x, 2, __fmaf_rn(x, x, a)), b = x > 0 ? b + x : b;
    top = fmaxf(fmaxf(top, x + 0.5f), in[i + j] + 0.25f); }
  __stcs(out + i, out[i] + a + 3 * b + top);)")
      .expect_same(with_block("spread-sums(j@7,4)"));
  const auto refusal = [](const std::string& update) {
    return rows("float s[2] = {}; int k = 0; for (int j = 0; j < n; ++j) { int l = 0; " + update + " } out[i] = s[k];",
                "__device__ float step(int& k) { return k ^= 1; }")
        .refusal(with_block("spread-sums(j@6,4)"));
  };
  for (const char* update :
       {"s[0] = fmaf(s[0], 2, in[j]);", "s[0] = in[j] > 0 ? s[0] + 1 : 0;", "s[0] = fmaxf(s[0] + 1, in[j]);",
        "s[0] = s[0] > 3 ? s[0] : s[0] + 1;", "s[l] = s[l] + step(l);"})
    EXPECT_THAT(refusal(update), HasSubstr("'s'")) << update;
}

TEST(SpreadSums, DoesNoArithmeticOnAMemberThatTheLoopLeavesAlone) {
  const Subject subject = rows(R"(float4 s = {0, 1, 2, __int_as_float(0x7f800001 + i)};
  for (int j = 0; j < n; ++j) { s.x += in[j]; s.z -= 1; }
  out[2 * i] = s.x + s.y + s.z, out[2 * i + 1] = s.w;)");
  EXPECT_THAT(subject.patched(with_block("spread-sums(j@7,4)")),
              AllOf(HasSubstr("s.z = -0.0f"), Not(HasSubstr("s.w = ")), Not(HasSubstr("s.y = "))));
  subject.expect_same(with_block("spread-sums(j@7,4)"));
}

TEST(SpreadSums, RefusesABlockWhoseWarpsPeekAtAnAtomic) {
  EXPECT_THAT(rows("float s = 0; for (int j = 0; j < n; ++j) s += in[j]; if (s > out[0]) atomicExch(out, s);")
                  .refusal(with_block("spread-sums(j@6,64)")),
              HasSubstr("atomics may change 'out'"));
}

}  // namespace
}  // namespace autotune::testing

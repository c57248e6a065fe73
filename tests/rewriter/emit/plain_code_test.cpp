// The tuned code reads as a person would have written it.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using rewriter::DiffKind;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// The body starts on line 5. The inputs are whole numbers, whose sums are exact in any order.
Subject rows(const std::string& body, const std::string& lengths = "1, 2, 3, 9, 37", const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* __restrict__ out, const int* __restrict__ in, float* a, float* b, int n) {{
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  {}
}}
int main() {{
  const int lengths[] = {{{}}};
  for (int n : lengths)
    Kernel<<<2, 8>>>(buffer<float>(2000), buffer_in<int>(2000, -3, 4), buffer<float>(2000), buffer<float>(2000), n);
}}
)",
                             before, body, lengths));
}

std::string fixed(const std::string& steps) { return "specialize(block,8,1,1) " + steps; }

// The tuned copy, without the original.
std::string copy_in(const Subject& subject, const std::string& recipe) {
  const std::string text = subject.tuned_code(recipe, DiffKind::kGuarded);
  const std::size_t begin = text.find("Kernel_tuned(");
  return text.substr(begin, text.find("\n}\n", begin) + 3 - begin);
}

constexpr const char* kSum = "float sum = 0;\n  for ({}) sum += in[row + j];\n  out[row] = sum;";

TEST(PlainCode, AFewConditionsOnAllCopiesAreNamedLoopsAndManyShareAHelper) {
  const std::string recipe = fixed("merge(block.x,4)");
  const Subject few = rows("if (row < n) out[row] = in[row];");
  EXPECT_THAT(few.patched(recipe),
              AllOf(HasSubstr("is_whole = is_whole && c < blocks_left_x && row[c] < n;\n  if (is_whole) {"),
                    Not(HasSubstr("all_copies"))));
  few.expect_same(recipe);

  std::string checks;
  for (int each = 0; each < 4; ++each)
    checks += fmt::format("if (row + {0} < n) out[row + 16 * {0}] = in[row];\n  __syncthreads();\n  ", each);
  EXPECT_THAT(rows(checks).patched(recipe), AllOf(HasSubstr("all_copies<blocks_x>("), Not(HasSubstr("is_whole"))));
}

TEST(PlainCode, ACheckForACopyJoinsTheUsersOwn) {
  const std::string recipe = fixed("merge(block.x,4)");
  const Subject branch = rows("if (row < n || row == 11) out[row] = in[row];");
  EXPECT_THAT(copy_in(branch, recipe), HasSubstr("if (c < blocks_left_x && (row[c] < n || row[c] == 11))"));
  branch.expect_same(recipe);
  const Subject leaving = rows("if (row >= n) return;\n  out[row] = in[row];\n  a[row] = 1;");
  EXPECT_THAT(copy_in(leaving, recipe), HasSubstr("if (c >= blocks_left_x || row[c] >= n) continue;"));
  leaving.expect_same(recipe);
}

TEST(PlainCode, AVariableThatOnlyABranchStepsIsNotReadElsewhere) {
  const Subject subject = rows(R"(int at; float sum = 0; const bool is_edge = row < 3;
  if (is_edge) at = row;
  for (int j = 0; j < n; ++j) {
    sum += in[j];
    if (is_edge) { at += 2; sum += in[at]; }
  }
  out[row] = sum;)");
  EXPECT_THAT(subject.patched("prefetch(j@7,4)"), HasSubstr("if (is_edge) at += batch * 2;"));
  subject.expect_same("prefetch(j@7,4)");
  EXPECT_THAT(subject.patched(fixed("stage(j@7,8)")), AllOf(HasSubstr("at += "), Not(HasSubstr("at += is_edge"))));
  subject.expect_same(fixed("stage(j@7,8)"));
}

// `at` is an index that only some threads set.
Subject edges(const std::string& declaration, const std::string& at, const std::string& before = "") {
  return rows(fmt::format(R"({0} const bool is_edge = row < 3;
  if (is_edge) {1} = row * 40;
  for (int j = 0; j < n; ++j) {{
    const float value = b[row * 40 + j];
    if (is_edge) a[{1} + j] = value;
  }})",
                          declaration, at),
              "3, 9", before);
}

TEST(PlainCode, ACheckReadsNoVariableWithoutAValue) {
  const Subject subject = edges("int other, at; other = 0; out[row] = other;", "at");
  EXPECT_THAT(subject.patched("prefetch(j@7,4)"), HasSubstr("int other, at = 0;"));
  subject.expect_same("prefetch(j@7,4)");
  const Subject array = edges("int at[2];", "at[1]");
  EXPECT_THAT(array.patched("prefetch(j@7,4)"), HasSubstr("int at[2] = {};"));
  array.expect_same("prefetch(j@7,4)");
  const Subject member = edges("int2 at;", "at.y");
  EXPECT_THAT(member.patched("prefetch(j@7,4)"), HasSubstr("int2 at = {};"));
  member.expect_same("prefetch(j@7,4)");
}

TEST(PlainCode, ACheckOfSharedIterationsReadsNoVariableWithoutAValue) {
  const Subject subject = edges("int at;", "at");
  EXPECT_THAT(copy_in(subject, fixed("spread(j@7,2)")), HasSubstr("int at = 0;"));
  subject.expect_same(fixed("spread(j@7,2)"));
}

TEST(PlainCode, ACountReadsNoStrideWithoutAValue) {
  const Subject subject =
      rows("int by; if (n > 0) by = 2; " + fmt::format(kSum, "int j = 0; j < n; j += by"), "0, 9, 37");
  EXPECT_THAT(subject.patched("prefetch(j@6,4)"), HasSubstr("int by = 0;"));
  subject.expect_same("prefetch(j@6,4)");
}

TEST(PlainCode, AVariableThatALabelPassesCannotGetAZero) {
  const Subject subject = rows("switch (n) { case 0: int by; default: if (n > 0) by = 2; { " +
                                   fmt::format(kSum, "int j = 0; j < n; j += by") + " } }",
                               "9");
  EXPECT_THAT(subject.refusal("prefetch(j@6,4)"), HasSubstr("may have no value"));
}

TEST(PlainCode, AVariableThatIsAlwaysSetGetsNoZero) {
  const Subject subject = edges("int at; if (n > 4) at = 1; else at = 2;", "at");
  EXPECT_THAT(subject.patched("prefetch(j@7,4)"), HasSubstr("int at; if"));
}

TEST(PlainCode, ASharedLoopWithAKnownCountHasNoSecondCopy) {
  const Subject subject = rows(fmt::format(kSum, "int j = 0; j < n; ++j"));
  const std::string recipe = fixed("spread-sums(j@6,4)");
  EXPECT_THAT(copy_in(subject, recipe),
              AllOf(HasSubstr("for (int j = lane; j < n; j += lanes)"), HasSubstr("sum += in[row + j];"),
                    Not(HasSubstr("trip")), Not(HasSubstr("else"))));
  EXPECT_THAT(subject.patched(recipe), HasSubstr("n > 0 && double(n) * 2 <= 0x7fffffff"));
  // A recipe still calls the loop by the step's name for it.
  subject.expect_same(recipe + " prefetch(trip@6,2)");
  rows(fmt::format(kSum, "int j = 0; j < n; ++j"), "0, -5").expect_fallback(recipe);
}

TEST(PlainCode, AKnownCountAllowsForStartsAndStrides) {
  for (const char* header : {"int j = 1; j < n; ++j", "int j = 3; j <= n; j += 2", "int j = 1; j < 2 * n; j += 3",
                             "size_t j = 0; j < n; ++j", "unsigned j = 2; j < 19; j += 4"}) {
    const Subject subject = rows(fmt::format(kSum, header));
    for (const std::string& recipe : {fixed("spread-sums(j@6,4)"), fixed("spread-lanes(j@6,2)")}) {
      EXPECT_THAT(subject.patched(recipe), Not(HasSubstr("trip_count"))) << header;
      subject.expect_same(recipe);
    }
  }
}

TEST(PlainCode, ACountThatTheHostCannotCheckKeepsTheLoopAsItWas) {
  const Subject subject = rows(fmt::format(kSum, "int j = 0; j < n - row; ++j"));
  EXPECT_THAT(copy_in(subject, fixed("spread-sums(j@6,4)")),
              AllOf(HasSubstr("trip_count(0, n - row, 1)"), HasSubstr("for (int j = 0; j < n - row; ++j)")));
  subject.expect_same(fixed("spread-sums(j@6,4)"));
}

TEST(PlainCode, ACounterThatNothingReadsDrawsNoWarning) {
  for (const char* start : {"int j = 1", "j = 0"}) {
    const Subject subject =
        rows(fmt::format("float sum = 0; {}\n  for ({}; j < n; ++j) sum += in[row];\n  out[row] = sum;",
                         start[0] == 'j' ? "int j;" : "", start));
    EXPECT_EQ(subject.nvcc_errors(fixed("spread-sums(j@6,4)"), {}), "") << start;
  }
}

TEST(PlainCode, NeighbouringStoresShareTheirBarriers) {
  const Subject subject = rows(R"(float sum = 0;
  for (int j = 0; j < n; ++j) sum += in[row + j];
  a[row] = sum;
  b[row] = a[row] + 1;
  sum += b[row];
  out[row] = sum;)");
  EXPECT_THAT(copy_in(subject, fixed("spread-sums(j@6,4)")), HasSubstr(R"(
  __syncwarp(group);
  if (lane == 0) {
    a[row] = sum;
    b[row] = a[row] + 1;
  }
  __syncwarp(group);
  sum += b[row];
  __syncwarp(group);
  if (lane == 0) out[row] = sum;
}
)"));
  for (const char* step : {"spread-sums(j@6,4)", "spread-sums(j@6,64)", "spread-lanes(j@6,4)"})
    subject.expect_same(fixed(step));
}

TEST(PlainCode, TheLastBarrierOfALoopStays) {
  const Subject subject = rows(R"(for (int round = 0; round < 3; ++round) {
    float sum = a[row];
    for (int j = 0; j < n; ++j) sum += in[row + j] * 0;
    a[row] = sum * 2;
  })");
  EXPECT_THAT(copy_in(subject, fixed("spread-sums(j@7,4)")), HasSubstr("a[row] = sum * 2;\n    __syncwarp(group);\n"));
  subject.expect_same(fixed("spread-sums(j@7,4)"));
}

TEST(PlainCode, BracesStayOnlyWhereTheyKeepNamesApart) {
  const std::string loop = "float sum = 0;\n  for (int j = 0; j < n; ++j) sum += in[row + j];\n";
  const Subject alone = rows(loop + "  out[row] = sum;");
  EXPECT_THAT(alone.patched("prefetch(j@6,4)"), HasSubstr("  float sum = 0;\n  int j = 0;\n"));
  EXPECT_THAT(copy_in(alone, fixed("pack(x,2)")), Not(ContainsRegex("\n *[{]\n")));

  const Subject hidden = rows(loop + "  out[row] = sum + j;", "9", "constexpr int j = 7;");
  EXPECT_THAT(hidden.patched("prefetch(j@6,4)"), HasSubstr("  {\n    int j = 0;\n"));
  hidden.expect_same("prefetch(j@6,4)");
  hidden.expect_same(fixed("spread-sums(j@6,4) prefetch(trip@6,2)"));
}

TEST(PlainCode, ALongCheckHasANameAndTheRemainderALabel) {
  const Subject subject = rows(R"(for (int j = 0; j < n; ++j) {
    // Blends two rows.
    a[row * 40 + j] = b[row * 40 + j] + b[row * 40 + j + 700];  // in place
  })");
  EXPECT_THAT(subject.tuned_code("prefetch(j@5,4)"),
              AllOf(HasSubstr("const bool can_reorder ="), HasSubstr("if (can_reorder) {"), HasSubstr("(batch - 1)"),
                    HasSubstr("// Blends two rows."), HasSubstr(R"(
  // The iterations that are left.
  for (; j < n; ++j) {
    a[row * 40 + j] = b[row * 40 + j] + b[row * 40 + j + 700];
  }
)")));
  subject.expect_same("prefetch(j@5,4)");
}

TEST(PlainCode, NamesInScopesOfTheirOwnHaveNoNumbers) {
  const Subject subject = rows(R"(float sum = 0, squares = 0;
  for (int j = 0; j < n; ++j) sum += in[row + j];
  for (int j = 0; j < n; ++j) squares += in[j] * in[j];
  out[row] = sum + squares;)");
  EXPECT_THAT(copy_in(subject, fixed("spread-sums(j@6,64) spread-sums(j@7,64)")),
              AllOf(Not(ContainsRegex("(offset|trip)[0-9]")), HasSubstr("int offset = 16;")));
}

TEST(PlainCode, AMergedBlockOfOneThreadCountsOnlyCopies) {
  const Subject subject = rows("a[row] += in[row];");
  EXPECT_THAT(copy_in(subject, fixed("merge(thread.x,8)")), AllOf(Not(HasSubstr("tuned_dim")), HasSubstr("new_a[c]")));
  subject.expect_same(fixed("merge(thread.x,8)"));
}

TEST(PlainCode, AnArgumentHasNoParenthesesOfItsOwn) {
  const Subject subject = rows(R"(__shared__ float tile[64];
  tile[(threadIdx.x * 8 + 1)] = in[row];
  out[row] = tile[(threadIdx.x * 8 + 1)];)");
  EXPECT_THAT(subject.tuned_code("skew(tile,8)"), HasSubstr("tile[tile_skewed(threadIdx.x * 8 + 1)]"));
}

TEST(PlainCode, TheIndentIsTheCommonestStep) {
  const Subject subject(R"(__global__ void Kernel(float* out, const float* in, int n) {
        if (n > 0) {
            float sum = 0;
            for (int j = 0; j < n; ++j) {
                sum += in[j];
            }
            *out = sum;
        }
})");
  EXPECT_THAT(subject.patched("prefetch(j@4,4)"),
              HasSubstr("trips -= batch) {\n                float in_ahead[batch];"));
}

TEST(PlainCode, BreakingALongLineLeavesItsNeighboursAlone) {
  const std::string name(50, 'v');
  const Subject subject = rows(fmt::format(R"(float sum = 0; const float* {0} = a; 
  // About the loop.
  for (int j = 0; j < n; ++j) b[row * 40 + j] = {0}[row * 40 + j];  
  out[row] = sum;)",
                                           name));
  EXPECT_THAT(subject.patched("prefetch(j@7,4)"),
              AllOf(Not(HasSubstr("\n#pragma")), HasSubstr("= a; \n  // About the loop.\n"),
                    HasSubstr("[row * 40 + j];  \n  out[row]")));
}

TEST(PlainCode, NotesAndIncludesGoWhereAPersonWouldPutThem) {
  const Subject subject(R"(#include <cstdio>  // printf
#include "test_program.h"

constexpr int kGain = 2;

/* Where the thread is. */
// Along x only.
__device__ int position() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void Kernel(float* y) { y[position()] *= kGain; }
int main() { Kernel<<<2, 8>>>(buffer<float>(16)); }
)");
  EXPECT_THAT(
      subject.patched("merge(x,2)"),
      AllOf(HasSubstr("// printf\n#include <type_traits>  // added by cuda-autotune for is_as_tuned\n#include \""),
            HasSubstr("--refresh\n/* Where the thread is. */\n// Along x only.\n__device__ int position")));
}

}  // namespace
}  // namespace autotune::testing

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

// The declaration is on line 4, and `extra` on line 7.
std::string flip(const std::string& declaration, const std::string& extra = "") {
  return fmt::format(R"(#include "test_program.h"
#define TILE 32
__global__ void Kernel(float* out, const float* in, int mode) {{
  {}
  const int t = threadIdx.y * TILE + threadIdx.x;
  tile[threadIdx.y][threadIdx.x] = in[t];
  {}
  __syncthreads();
  out[t] = tile[threadIdx.x][threadIdx.y];
}}
int main() {{
  for (int mode = 0; mode < 2; ++mode) Kernel<<<1, dim3(TILE, TILE)>>>(buffer<float>(1024), buffer<float>(1024), mode);
}})",
                     declaration, extra);
}

constexpr const char* kTile = "__shared__ float tile[TILE][TILE];";

TEST(Pad, ChangesOnlyTheLastDimensionAndKeepsItsMacro) {
  const Subject subject(flip(kTile));
  EXPECT_EQ(subject.tuned_code("pad(tile,1)"), flip("__shared__ float tile[TILE][TILE + 1];"));
  subject.expect_same("pad(tile,1)");
  subject.expect_same("pad(tile,4)");
}

TEST(Pad, OffersOneAmountForEachAlignmentOfARowTheBestFirst) {
  const std::vector<std::string> proposals = Subject(flip(kTile)).proposals();
  EXPECT_THAT(proposals, IsSupersetOf({"pad(tile,1)", "pad(tile,2)", "pad(tile,4)"}));
  EXPECT_THAT(proposals, Not(Contains("pad(tile,3)")));
  EXPECT_LT(std::ranges::find(proposals, "pad(tile,1)"), std::ranges::find(proposals, "pad(tile,2)"));
}

TEST(Pad, LeavesAnArrayWithoutConflictsAlone) {
  EXPECT_THAT(Subject(flip("__shared__ float tile[TILE][TILE + 1];")).proposals(), Not(Contains(HasSubstr("pad("))));
}

TEST(Pad, RowsOfBytesNeedAWholeWord) {
  const Subject subject(flip("__shared__ signed char tile[TILE][128];"));
  EXPECT_THAT(subject.proposals(), Contains("pad(tile,4)"));
  subject.expect_same("pad(tile,4)");
}

TEST(Pad, EditsOneDeclaratorOfSeveralAndBracketsALooseExtent) {
  const Subject subject(flip("__shared__ float other[2][2], tile[TILE][1 << 5], last[2];"));
  EXPECT_THAT(subject.tuned_code("pad(tile,1)"), HasSubstr("other[2][2], tile[TILE][(1 << 5) + 1], last[2];"));
}

TEST(Pad, AnElementMayGoToAnAtomicOrToSizeof) {
  Subject(flip(kTile, "atomicAdd(&tile[threadIdx.y][threadIdx.x], sizeof(tile[0][0]));")).expect_same("pad(tile,1)");
}

TEST(Pad, AVectorThatStartsAtAnElementNeedsWholeVectorsOfPadding) {
  const Subject subject(flip("__shared__ __align__(16) float tile[TILE][TILE];",
                             "__syncthreads(); if (threadIdx.x % 4 == 0) *(float4*)&tile[threadIdx.y][threadIdx.x] = "
                             "make_float4(t, 1, 2, 3);"));
  EXPECT_THAT(subject.proposals(), Contains("pad(tile,4)"));
  EXPECT_THAT(subject.refusal("pad(tile,1)"), StartsWith("4: 'tile' is accessed 4 elements at a time"));
  EXPECT_THAT(subject.refusal("transpose(tile)"), StartsWith("7: the address of an element"));
  subject.expect_same("pad(tile,4)");
}

TEST(Pad, ARowWithAHaloThatIsWalkedDiagonallyNeedsMore) {
  const Subject subject(R"(__global__ void Kernel(int* out) {
  __shared__ int score[33][33];
  out[threadIdx.x] = score[threadIdx.x + 1][32 - threadIdx.x];
}
void launch() { Kernel<<<1, 32>>>(0); })");
  EXPECT_THAT(subject.proposals(), Contains("pad(score,1)"));
  EXPECT_THAT(subject.proposals("pad(score,1)"), Not(Contains(HasSubstr("skew"))));
}

TEST(Pad, RefusesWhatWouldSeeTheRowLength) {
  EXPECT_THAT(Subject(flip(kTile, "if (mode) out[t] = sizeof(tile[0]);")).refusal("pad(tile,1)"),
              StartsWith("7: sizeof"));
  EXPECT_THAT(Subject(flip(kTile, "if (mode) { float* all = &tile[0][0]; all[t] = 1; }")).refusal("pad(tile,1)"),
              StartsWith("7: "));
  EXPECT_THAT(Subject(flip(kTile, "auto set = [&]() mutable { tile[0][0] = 1; };")).refusal("pad(tile,1)"),
              StartsWith("7: 'tile' is mentioned where it cannot be followed"));
}

TEST(Pad, LeavesABuildWithAMentionThatThisOneSkipsAsItWas) {
  const std::string rivals = "#ifdef DUMP\n#define SPILL() (&tile[0][0])[32] = 1\n#else\n#define SPILL()\n#endif\n";
  for (const std::string& source :
       {flip(kTile, "\n#ifdef DUMP\n  (&tile[0][0])[32] = 1;\n#endif\n"), rivals + flip(kTile, "SPILL();")}) {
    const Subject subject(source);
    EXPECT_THAT(subject.tuned_code("pad(tile,1)"), AllOf(HasSubstr("#if !defined(DUMP)"), HasSubstr("is_as_tuned ? ")));
    subject.expect_original_with({"DUMP"}, "pad(tile,1)");
  }
  Subject("#define DUMP(x)\n" + flip(kTile, "DUMP(tile);")).expect_same("pad(tile,1)");
}

TEST(Pad, IsNotProposedWhereASubscriptRunsOnIntoTheNextRow) {
  const Subject subject(flip(kTile, "if (mode == 7) tile[0][t] = 1;"));
  EXPECT_THAT(subject.proposals(),
              AllOf(Contains("swizzle(tile,32)"), Contains("skew(tile,32)"), Not(Contains(HasSubstr("pad(")))));
  subject.expect_same("swizzle(tile,32)");
  EXPECT_THAT(subject.refusals(), Contains(StartsWith("pad 7: a subscript of 'tile' runs past its dimension")));
}

TEST(Pad, RefusesToPassTheStaticLimit) {
  const Subject subject(flip("__shared__ float tile[TILE][TILE], rest[11][1024];"));
  EXPECT_THAT(subject.refusal("pad(tile,1)"), HasSubstr("48 KiB"));
}

TEST(Pad, CountsScalarsAndTheArraysOfFunctionsTowardsTheLimit) {
  const Subject with_scalar(flip("__shared__ float tile[TILE][TILE], rest[351][32], total;"));
  EXPECT_THAT(with_scalar.refusal("pad(tile,1)"), HasSubstr("48 KiB"));
  const Subject in_function(R"(__device__ float gather(const float* in) {
  __shared__ float s[12288];
  s[threadIdx.x * 32] = in[threadIdx.x];
  __syncthreads();
  return s[threadIdx.x];
}
__global__ void Kernel(float* out, const float* in) { out[threadIdx.x] = gather(in); })");
  EXPECT_THAT(in_function.refusal("pad(s,1,32)"), HasSubstr("48 KiB"));
}

TEST(Pad, TellsArraysOfOneNameApartByLine) {
  const Subject subject(flip(kTile, "{ __shared__ int tile[2][2]; if (t == 0) tile[0][0] = 1; }"));
  EXPECT_THAT(subject.tuned_code("pad(tile@7,1)"), HasSubstr("int tile[2][2 + 1]"));
  EXPECT_THROW(subject.tuned_code("pad(tile,1)"), rewriter::InputError);
}

}  // namespace
}  // namespace autotune::testing

#include <fmt/format.h>

#include "rewriter/diagnosis.h"
#include "tests/rewriter/subject.h"
#include "tests/support/paths.h"

namespace autotune::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

// Each statement has a line of its own, from line 7.
Subject with_statements(const std::vector<std::string>& statements, const std::string& helpers = "") {
  return Subject(fmt::format(R"(__constant__ float table[64];
{}
__global__ void Kernel(float* out, const float* in, const int* order, int n) {{
  __shared__ float s[4096]; __shared__ double d[1024]; __shared__ float4 v[512];
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  float sum = s[0];
  {}
  out[i] = sum;
}}
void launch() {{ Kernel<<<64, 64>>>(0, 0, 0, 0); }})",
                             helpers, fmt::join(statements, "\n  ")));
}

rewriter::Diagnosis diagnosis_of(const Subject& subject) {
  return subject.kernel().diagnose(subject.kernel().assumed_launch());
}

std::vector<std::string> messages(const Subject& subject) {
  std::vector<std::string> texts;
  for (const rewriter::Finding& finding : diagnosis_of(subject).findings)
    for (const auto& site : finding.sites) texts.push_back(fmt::format("{}: {}", site.where.place.line, site.message));
  return texts;
}

TEST(Findings, GiveTheDegreeOfAConflictForEachWidth) {
  EXPECT_THAT(messages(with_statements({"sum += s[2 * t];", "sum += s[32 * t];", "sum += d[4 * t];",
                                        "{ float4 x = v[2 * t]; sum += x.x; }"})),
              UnorderedElementsAre("7: 2-way bank conflict on 's': neighbouring lanes are 2 words apart",
                                   "8: 32-way bank conflict on 's': neighbouring lanes are 32 words apart",
                                   "9: 4-way bank conflict on 'd': neighbouring lanes are 8 words apart",
                                   "10: 2-way bank conflict on 'v': neighbouring lanes are 8 words apart"));
}

TEST(Findings, BroadcastsOddStridesAndWideElementsAreNoConflict) {
  EXPECT_THAT(with_statements({"sum += s[t / 8] + s[33 * t] + d[t];", "{ float4 x = v[t]; sum += x.x; }",
                               "if (t % 32 == 0) sum += s[32 * t];", "sum += table[n];"})
                  .findings(),
              IsEmpty());
}

TEST(Findings, FollowAnIndexThroughPointersFunctionsAndStructs) {
  const Subject subject = with_statements({"{ float* row = s + 16 * t; row += 1; sum += *row; }",
                                           "{ View view; view.data = in; view.pitch = n; sum += at(view, i); }"},
                                          "struct View { const float* data; int pitch; }; __device__ float at(const "
                                          "View& v, int r) { return v.data[r * v.pitch]; }");
  EXPECT_THAT(subject.findings(), UnorderedElementsAre("bank-conflict 7 s", "uncoalesced 2 in"));
}

TEST(Findings, FollowACounterThatDoublesOrAPointerThatIsBumped) {
  EXPECT_THAT(with_statements({"for (int step = 1; step < 32; step *= 2) sum += s[2 * step * t];",
                               "{ const float* p = in + i * n; int k = 0; while (k++ < 5) sum += *p++; }"})
                  .findings(),
              UnorderedElementsAre("bank-conflict 7 s", "uncoalesced 8 in"));
}

TEST(Findings, ALocalArrayIsInMemoryOnlyIfUnrollingLeavesAnIndexOpen) {
  EXPECT_THAT(
      with_statements({"float a[8], b[8];", "for (int k = 0; k < 8; ++k) for (int j = 0; j <= k; ++j) a[j] = b[k] = k;",
                       "for (int k = 0; k < n; ++k) sum += b[k] + a[3];"})
          .findings(),
      ElementsAre("local-memory 9 b"));
}

TEST(Findings, ConstantMemoryDivergesOnlyWhereLanesDiffer) {
  EXPECT_THAT(with_statements({"sum += table[t % 4] + table[blockIdx.x];"}).findings(),
              ElementsAre("constant-divergence 7 table"));
}

TEST(Findings, AStreamOfScalarsIsNarrow) {
  EXPECT_THAT(Subject("__global__ void Kernel(short* p) { p[blockIdx.x * blockDim.x + threadIdx.x] = 1; }").findings(),
              Contains("narrow-access 1 p"));
}

TEST(Findings, SoIsAGridStrideLoopButNotItsTailBesideWideAccesses) {
  const Subject subject(R"(__global__ void Kernel(float* p, float* q, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int k = i; k < n; k += blockDim.x * gridDim.x) p[k] = 1;
  if (blockIdx.x == 0) q[i] = 1;
})");
  EXPECT_THAT(subject.findings(), ElementsAre("narrow-access 3 p"));
}

TEST(Findings, AnIndexFromDataOrFromAnUnknownArgumentIsLeftOpen) {
  EXPECT_THAT(
      messages(with_statements({"sum += in[order[i]];", "sum += s[t * n];", "sum += table[order[i]];"})),
      UnorderedElementsAre("7: the loads of 'in' may be scattered: the index depends on data",
                           "8: 's' may have bank conflicts: the index depends on the value of 'n'",
                           "9: lanes may read different addresses of the constant 'table': the index depends on data"));
}

TEST(Findings, AnIndexThatTheModelLosesIsNotBlamedOnData) {
  EXPECT_THAT(messages(with_statements({"for (int k = 0, side = t; k < 9; ++k, side = 63 - side) sum += s[side];"})),
              ElementsAre("7: 's' may have bank conflicts: the index is known only at run time"));
}

TEST(Findings, NameAStrideThatIsAnArgumentAndInventNoNumberForIt) {
  EXPECT_THAT(messages(with_statements({"sum += in[i * n];", "sum += in[i * 3 * n];", "sum += in[i * 8];"})),
              UnorderedElementsAre(
                  "7: each load of 'in' touches 32 sectors where 4 would do: neighbouring lanes are 'n' elements apart",
                  "8: each load of 'in' touches 32 sectors where 4 would do",
                  "9: each load of 'in' touches 32 sectors where 4 would do: neighbouring lanes are 32 bytes apart"));
}

TEST(Findings, AOneTimeCopyIsNone) {
  EXPECT_THAT(with_statements({"s[t] = table[t];", "for (int k = 0; k < 4096; ++k) sum += s[k];"}).findings(),
              IsEmpty());
}

TEST(Findings, TheMembersOfAnAlignedStructAreOneAccessAndThoseOfAnotherAreNot) {
  const Subject subject(R"(struct Pixel { float r, g, b, a; };
__global__ void Kernel(float4* out, const float4* in, const Pixel* pixels) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const Pixel pixel = pixels[i];
  out[i].x = in[i].x; out[i].y = in[i].y; out[i].z = in[i].z; out[i].w = in[i].w * pixel.a;
})");
  EXPECT_THAT(messages(subject),
              ElementsAre(HasSubstr("4: each thread loads its 16 bytes of 'pixels' in pieces of 4")));
}

TEST(Findings, FloatAtomicsOnOneAddressContend) {
  EXPECT_THAT(with_statements({"atomicAdd(&out[blockIdx.x], sum);"}).findings(),
              ElementsAre("atomic-contention 7 out"));
}

TEST(Findings, ABranchOnTheLaneSplitsWarpsAndOneOnTheWarpOrABoundDoesNot) {
  EXPECT_THAT(
      messages(with_statements({"if (i >= n) return;", "if (t % 2) sum = sum * sum + 1; else sum = sum / 3 - 1;",
                                "if (t / 32 == 1) sum = sum * sum + 1; else sum = sum / 3 - 1;",
                                "if (t == 0) s[0] = sum;", "sum += t % 2 ? 1.0f : -sum;"})),
      ElementsAre("8: this branch splits the warp in 100% of its runs"));
}

TEST(Findings, SwitchesAndLoopsSplitWarpsToo) {
  EXPECT_THAT(
      with_statements({"switch (t % 3) { case 0: sum = sinf(sum); break; default: sum = cosf(sum) * expf(sum); }",
                       "for (int k = 0; k < t % 8; ++k) sum = sum * sum + 1;"})
          .findings(),
      UnorderedElementsAre("branch-divergence 7 t % 3", "branch-divergence 8 k < t % 8"));
}

TEST(Findings, ABranchOnDataIsLeftOpen) {
  EXPECT_THAT(messages(with_statements({"if (in[i] > 0) for (int k = 0; k < 9; ++k) sum = sinf(sum);"})),
              ElementsAre("7: this branch may split warps: the condition depends on data"));
}

TEST(Findings, ADiagonalThroughTheGridSplitsTooFewWarps) {
  const Subject subject(R"(__global__ void Kernel(double* out) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  if (x < y) out[y * 1024 + x] = sqrt(1.0 * x) + sqrt(1.0 * y);
}
void launch() { Kernel<<<1, dim3(32, 32)>>>(0); })");
  EXPECT_THAT(subject.findings(), IsEmpty());
}

TEST(Findings, TheSamplesHaveThoseThatTheManualShows) {
  const auto in_sample = [](const std::string& file, const std::string& entry) {
    return Subject(read_file(kernels_folder() / file),
                   {entry, {{"sample.cuh", read_file(kernels_folder() / "sample.cuh")}}})
        .findings();
  };
  EXPECT_THAT(in_sample("tone_curve.cu", "ToneCurve"), ElementsAre("constant-divergence 17 curve"));
  EXPECT_THAT(in_sample("scale_runs.cu", "Scale"), ElementsAre("uncoalesced 12 in", "uncoalesced 13 out"));
  EXPECT_THAT(in_sample("three_faults.cu", "Sharpen"),
              ElementsAre("uncoalesced 13 in", "uncoalesced 23 out", "bank-conflict 14 cells", "bank-conflict 16 cells",
                          "branch-divergence 18 threadIdx.x % 2 == 0"));
}

TEST(Diagnosis, RemarksOnUniformConstantsAndOnCodeThatItCannotSee) {
  const rewriter::Diagnosis diagnosis =
      diagnosis_of(with_statements({"sum += table[n];", "[&] { sum += s[32 * t]; }();"}));
  ASSERT_EQ(diagnosis.remarks.size(), 2);
  EXPECT_THAT(diagnosis.remarks[0].message, HasSubstr("same address of the constant 'table'"));
  EXPECT_THAT(diagnosis.remarks[1].message, HasSubstr("cannot see into this code"));
  EXPECT_EQ(diagnosis.remarks[1].where.place.line, 8);
}

TEST(Diagnosis, PointsAtTheAccessOrAtTheMacroThatHoldsIt) {
  const rewriter::Diagnosis diagnosis =
      diagnosis_of(with_statements({"sum += s[32 * t];", "ADD(d);"}, "#define ADD(a) sum += a[2 * t]"));
  ASSERT_EQ(diagnosis.findings.size(), 2);
  const auto marked = [&](int index) {
    const rewriter::Excerpt& where = diagnosis.findings[index].sites[0].where;
    return where.line.substr(where.column - 1, where.length);
  };
  EXPECT_EQ(marked(0), "s[32 * t]");
  EXPECT_EQ(marked(1), "d");
  EXPECT_EQ(diagnosis.listings.at(0).first.line, 3);
  EXPECT_EQ(diagnosis.listings.at(0).lines.back(), "}");
}

TEST(Diagnosis, SchedulesEachWordOfAConflictOnItsBank) {
  const rewriter::BankSchedule schedule =
      diagnosis_of(with_statements({"sum += s[t / 2 * 16];"})).findings.at(0).accesses.at(0).worst;
  EXPECT_EQ(schedule.wavefronts, 8);
  ASSERT_EQ(schedule.words.size(), 16);
  EXPECT_EQ(schedule.words[3].bank, 16);
  EXPECT_EQ(schedule.words[3].wavefront, 1);
  EXPECT_THAT(schedule.words[3].lanes, ElementsAre(6, 7));
}

}  // namespace
}  // namespace autotune::testing

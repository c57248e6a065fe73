#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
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

std::vector<std::string> messages(const Subject& subject) {
  std::vector<std::string> texts;
  for (const rewriter::Finding& each : subject.kernel().findings(subject.kernel().assumed_launch()))
    texts.push_back(fmt::format("{}: {}", each.place.line, each.message));
  return texts;
}

TEST(Findings, GiveTheDegreeOfAConflictForEachWidth) {
  EXPECT_THAT(messages(with_statements({"sum += s[2 * t];", "sum += s[32 * t];", "sum += d[4 * t];",
                                        "{ float4 x = v[2 * t]; sum += x.x; }"})),
              UnorderedElementsAre("7: 2-way bank conflict", "8: 32-way bank conflict", "9: 4-way bank conflict",
                                   "10: 2-way bank conflict"));
}

TEST(Findings, BroadcastsOddStridesAndWideElementsAreNoConflict) {
  EXPECT_THAT(with_statements({"sum += s[t / 8] + s[33 * t] + d[t];", "{ float4 x = v[t]; sum += x.x; }",
                               "if (t % 32 == 0) sum += s[32 * t];", "sum += table[n] + in[order[i]];"})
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

}  // namespace
}  // namespace autotune::testing

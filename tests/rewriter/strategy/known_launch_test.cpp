// What is proposed where the grid and the arguments are known.
#include <fmt/format.h>

#include <cstring>

#include "rewriter/diagnosis.h"
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;

// Of a kernel that takes two pointers and then ints.
rewriter::ModelLaunch launch(unsigned blocks, unsigned threads, const std::vector<int>& integers) {
  rewriter::ModelLaunch result{{.grid = {blocks}, .block = {threads}},
                               Arguments(2, std::vector<std::byte>(sizeof(void*)))};
  for (const int value : integers)
    std::memcpy(result.arguments.emplace_back(sizeof value).data(), &value, sizeof value);
  return result;
}

// The body starts on line 3.
Subject kernel(const std::string& body) {
  return Subject(
      "__global__ void Kernel(float* __restrict__ out, const float* __restrict__ in, int n, int m) {\n"
      "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n" +
      body + "\n}");
}

std::vector<std::string> proposals(const Subject& subject, const rewriter::ModelLaunch& known) {
  std::vector<std::string> recipes;
  for (const rewriter::Proposal& proposal : subject.kernel().propose({}, known).proposals)
    recipes.push_back(to_string(proposal.recipe));
  return recipes;
}

std::vector<std::string> variations(const Subject& subject, const char* base, const rewriter::ModelLaunch& known) {
  std::vector<std::string> recipes;
  for (const rewriter::Proposal& each : subject.kernel().vary(rewriter::parse_recipe(base), known).proposals)
    recipes.push_back(to_string(each.recipe));
  return recipes;
}

TEST(KnownLaunch, ASmallGridGetsMoreThreadsAndNeverFewerBlocks) {
  const Subject subject = kernel("for (int j = 0; j < m; ++j) out[j * n + i] = in[j * n + i] * 2;");
  EXPECT_THAT(proposals(subject, launch(8, 256, {2048, 500})),
              AllOf(Contains(HasSubstr("spread(j@3,")), Contains(HasSubstr("block-shape(32,1,1)")),
                    Contains(HasSubstr("prefetch(j@3,32) launch-bounds(1)")), Each(Not(HasSubstr("merge(block")))));
  EXPECT_THAT(proposals(subject, launch(16384, 256, {1 << 22, 100})),
              AllOf(Each(Not(HasSubstr("spread"))), Contains(HasSubstr("merge(block"))));
  EXPECT_THAT(subject.proposals(), Each(AllOf(Not(HasSubstr("spread")), Not(HasSubstr("prefetch")))));
}

TEST(KnownLaunch, ARowForEachThreadGoesToLanes) {
  const Subject subject = kernel("float s = 0; for (int j = 0; j < m; ++j) s += expf(in[i * m + j]); out[i] = s;");
  EXPECT_THAT(proposals(subject, launch(2048, 256, {0, 512})),
              Contains("specialize(block,256,1,1) spread-lanes(j@3,8)"));
}

TEST(KnownLaunch, AFlatTranspositionIsRegroupedAndDividesCheaply) {
  EXPECT_THAT(proposals(kernel("out[i] = in[i % n * m + i / n];"), launch(16384, 256, {2048, 2048})),
              AllOf(Contains("regroup(n,8) divide(arguments)"), Contains("divide(arguments)")));
}

TEST(KnownLaunch, ABlockWithBarriersIsFoldedIntoAWarpOrAThread) {
  const Subject subject = kernel(R"(__shared__ float s[64], own[64];
  s[threadIdx.x] = own[threadIdx.x] = in[i];
  __syncthreads();
  out[i] = s[63 - threadIdx.x] + own[threadIdx.x];)");
  EXPECT_THAT(proposals(subject, launch(1 << 16, 64, {0, 0})),
              AllOf(Contains("specialize(block,64,1,1) merge(thread.x,2) pack(x,4)"),
                    Contains("specialize(block,64,1,1) merge(thread.x,64) pack(x,128)"),
                    Contains("specialize(block,64,1,1) shared-to-local(own)")));
}

TEST(KnownLaunch, OnlyArgumentsThatNoOtherLaunchChangesAreFixed) {
  const Subject subject = kernel("out[i * n] = in[i + m];");
  rewriter::ModelLaunch known = launch(4096, 256, {2, 3});
  EXPECT_THAT(proposals(subject, known), Contains("specialize(m,3) specialize(n,2)"));
  known.others.push_back(launch(4096, 256, {2, 4}));
  EXPECT_THAT(proposals(subject, known), AllOf(Contains("specialize(n,2)"), Each(Not(HasSubstr("specialize(m")))));
}

TEST(KnownLaunch, AVariantOfExpandedTextCanBeDiagnosed) {
  const Subject subject = kernel(
      "#define EACH(j) for (int j = 0; j < m; ++j)\n#define AT(j) in[i * m + j]\nEACH(j) out[i * m + j] = AT(j);");
  const rewriter::Diagnosis diagnosis =
      subject.kernel().diagnose(launch(8, 256, {0, 64}), rewriter::parse_recipe("prefetch(j@5,4)"));
  ASSERT_FALSE(diagnosis.accesses.empty());
  for (const rewriter::AccessFigures& access : diagnosis.accesses)
    EXPECT_THAT(access.where.line, HasSubstr("EACH(j) out["));
}

TEST(KnownLaunch, OperandsThatAllWarpsLoadAreAFinding) {
  const auto kinds = [](const std::string& term) {
    const Subject subject = kernel("float s = 0; for (int j = 0; j < m; ++j) s += " + term + "; out[i] = s;");
    std::vector<std::string> found;
    for (const rewriter::Finding& finding : subject.kernel().diagnose(launch(512, 256, {1 << 17, 400})).findings)
      found.emplace_back(finding.kind_name());
    return found;
  };
  EXPECT_THAT(kinds("in[j] * i"), Contains("repeated-loads"));
  EXPECT_THAT(kinds("in[j * n + i]"), Not(Contains("repeated-loads")));
}

TEST(KnownLaunch, AConstantThatWidensFloatsGetsARemark) {
  const auto remarks = [](const std::string& body) {
    return kernel(body).kernel().diagnose(launch(8, 256, {0, 0})).remarks;
  };
  EXPECT_THAT(remarks("out[i] = in[i] * 0.1 + 1;").at(0).message, HasSubstr("a constant without an f"));
  EXPECT_TRUE(remarks("out[i] = in[i] * 0.1f + double(in[0]) * 0.5 + n * 0.5;").empty());
}

TEST(KnownLaunch, ContendedAtomicsAreGatheredAndTheBestIsVaried) {
  const Subject subject(
      "__global__ void Kernel(int* bins, const int* keys) { atomicAdd(bins + keys[blockIdx.x * blockDim.x + "
      "threadIdx.x], 1); }");
  const rewriter::ModelLaunch known = launch(4096, 256, {});
  EXPECT_THAT(proposals(subject, known), AllOf(Contains("privatize(bins,256)"), Contains("aggregate(atomics)")));
  EXPECT_THAT(variations(subject, "privatize(bins,256)", known),
              AllOf(Contains("privatize(bins,128)"), Contains("privatize(bins,512)")));
}

TEST(KnownLaunch, ARegroupingGetsOtherNumbersOfRowsAfterAMergeToo) {
  const Subject subject = kernel("out[i] = in[i % n * m + i / n];");
  EXPECT_THAT(variations(subject, "regroup(n,4) merge(block.x,4)", launch(4096, 256, {1024, 1024})),
              AllOf(Contains("regroup(n,8) merge(block.x,4)"), Contains("regroup(n,2) merge(block.x,4)")));
}

TEST(KnownLaunch, NeighbouringAccessesGetTheAlignmentThatTheLaunchHas) {
  const Subject subject = kernel("out[i] = in[blockIdx.x * n + 2 * i] - in[blockIdx.x * n + 2 * i + 1];");
  EXPECT_THAT(proposals(subject, launch(4096, 256, {6, 0})), Contains("align(in,8) align(n,2)"));
  EXPECT_THAT(proposals(subject, launch(4096, 256, {7, 0})), Each(Not(HasSubstr("align"))));
  EXPECT_THAT(proposals(kernel("out[i] = in[2 * i];"), launch(4096, 256, {6, 0})), Each(Not(HasSubstr("align"))));
}

TEST(KnownLaunch, IdleBarriersGoAndASumIsSharedIfTheBuffersAreApart) {
  const Subject subject(R"(__global__ void Kernel(float* out, const float* in, int n, int m) {
  for (int tile = 0; tile < m; ++tile) {
    for (int j = 0; j < n; ++j) out[blockIdx.x * 32 + threadIdx.x] += in[(threadIdx.x * m + tile) * n + j];
    __syncthreads();
  }
})");
  rewriter::ModelLaunch known = launch(4, 32, {64, 50});
  known.arguments[0][0] = std::byte{16};
  known.arguments[1][0] = std::byte{128};
  known.allocations = {{16, 100}, {128, 200}};
  EXPECT_THAT(
      proposals(subject, known),
      Contains("specialize(block,32,1,1) restrict(pointers) drop(barriers) spread-lanes(j@3,32) accumulate(tile@2)"));
  known.allocations = {{16, 200}};
  EXPECT_THAT(proposals(subject, known), Each(Not(HasSubstr("restrict"))));
}

TEST(KnownLaunch, ALoopOfMillionsOfIterationsIsTheHotOne) {
  const Subject subject = kernel(R"(for (int j = 0; j < n; ++j) out[j + i] = in[j];
  for (int j = n; j < m; ++j) out[j + i] = in[j];)");
  EXPECT_THAT(proposals(subject, launch(1, 1, {100, 1 << 24})),
              AllOf(Contains("prefetch(j@4,8)"), Each(Not(HasSubstr("prefetch(j@3")))));
}

TEST(KnownLaunch, LoadsGoUpPastBranchesAndManyGoDownPastStores) {
  const Subject halo = kernel(R"(__shared__ float tile[258];
  tile[threadIdx.x + 1] = in[i];
  if (threadIdx.x == 0) tile[0] = in[i - 1];
  __syncthreads();
  out[i] = tile[threadIdx.x];)");
  EXPECT_THAT(proposals(halo, launch(4096, 256, {6, 0})),
              AllOf(Contains("hoist(loads)"), Each(Not(HasSubstr("sink")))));

  std::string loads;
  std::string stores;
  for (int each = 0; each < 16; ++each) {
    loads += fmt::format("const float v{0} = in[{0} * n + i];\n", each);
    stores += fmt::format("out[{0} * n + i] = expf(v{0});\n", each);
  }
  rewriter::ModelLaunch known = launch(4096, 256, {1 << 20, 0});
  known.arguments[0][0] = std::byte{16};
  known.arguments[1][0] = std::byte{128};
  known.allocations = {{16, 100}, {128, 200}};
  EXPECT_THAT(proposals(kernel(loads + stores), known),
              AllOf(Contains("sink(loads)"), Each(Not(HasSubstr("restrict")))));
  const Subject plain(
      "__global__ void Kernel(float* out, const float* in, int n, int m) {\nconst int i = threadIdx.x;\n" + loads +
      stores + "}");
  EXPECT_THAT(proposals(plain, known), Contains("restrict(pointers) sink(loads)"));
}

TEST(KnownLaunch, AProgramThatVariesItsBlockGetsOneShapeForAll) {
  rewriter::ModelLaunch known = launch(65536, 32, {1 << 21, 3});
  known.others = {launch(2048, 1024, {1 << 21, 3})};
  EXPECT_THAT(proposals(kernel("if (i < n) out[i] = in[i] * m;"), known), Contains("block-shape(256,1,1)"));
  EXPECT_THAT(proposals(kernel("if (i < n) out[i] = in[i] * threadIdx.x;"), known),
              Contains("specialize(block,32,1,1) block-shape(256,1,1)"));
}

TEST(KnownLaunch, ALoopWhoseLengthIsInTheDataMayBeLong) {
  const Subject subject = kernel(R"(const int* starts = reinterpret_cast<const int*>(in); float sum = 0;
  for (int j = starts[i]; j < starts[i + 1]; ++j) sum += in[j];
  out[i] = sum;)");
  EXPECT_THAT(proposals(subject, launch(4096, 256, {0, 0})),
              AllOf(Contains("prefetch(j@4,8)"), Contains(HasSubstr("spread-lanes(j@4,32)"))));
}

TEST(KnownLaunch, ASmallGridWithBarriersGetsLanesAndASumByCubIsFolded) {
  const Subject tiled = kernel(R"(__shared__ float tile[256]; tile[threadIdx.x] = in[threadIdx.x]; __syncthreads();
  float sum = 0; for (int j = 0; j < m; ++j) sum += expf(tile[j] * i);
  out[i] = sum;)");
  EXPECT_THAT(proposals(tiled, launch(16, 256, {0, 256})), Contains(HasSubstr("spread-lanes(j@4,32)")));
  const Subject counting(R"(#include <cub/block/block_reduce.cuh>
__global__ void Kernel(int* out, const int* in) {
  __shared__ cub::BlockReduce<int, 256>::TempStorage storage;
  const int all = cub::BlockReduce<int, 256>(storage).Sum(in[blockIdx.x * 256 + threadIdx.x]);
  if (threadIdx.x == 0) out[blockIdx.x] = all;
})");
  EXPECT_THAT(proposals(counting, launch(4096, 256, {})),
              Contains(HasSubstr("write-out(sums) merge(thread.x,8) pack(x,")));
}

}  // namespace
}  // namespace autotune::testing

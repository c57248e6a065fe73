#include <gmock/gmock.h>

#include <algorithm>

#include "rewriter/recipe.h"
#include "tests/fuzz/campaign.h"
#include "tests/support/files.h"

namespace autotune::fuzz {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::vector<std::string> rewrites_never_on_the_tuned_path(const Tally& tally) {
  std::vector<std::string> names = rewriter::rewrite_names();
  for (const auto& [form, pairs] : tally.by_form)
    if (pairs[kTuned] > 0) std::erase(names, form.substr(0, form.find('(')));
  return names;
}

// Refusals and fallbacks must not pass for success, so it goes on until every rewrite has run.
TEST(RandomRewrites, AgreeWithTheirOriginals) {
  Tally tally;
  std::uint64_t seed = 0;
  while (seed < 21) add_seed(++seed, tally);
  for (std::vector<std::string> missing; seed < 200 && !(missing = rewrites_never_on_the_tuned_path(tally)).empty();) {
    const Case made = make_case(++seed);
    const auto has_missing_step = [&](const Patched& each) {
      return std::ranges::find_first_of(each.recipe, missing, {}, &rewriter::Step::rewrite) != each.recipe.end();
    };
    if (std::ranges::any_of(made.recipes.applied, has_missing_step)) add_case(made, seed, tally);
  }
  EXPECT_THAT(tally.faults, IsEmpty());
  EXPECT_THAT(rewrites_never_on_the_tuned_path(tally), IsEmpty()) << tally.summary();
  EXPECT_GT(tally.all[kSecond], tally.all[kPairs] * 3 / 4);
  EXPECT_GT(tally.all[kOther], tally.all[kTemplatePairs] * 3 / 4);
}

// A variant that keeps the tuned configuration's macros in every build is what a careless diff amounts to.
TEST(RandomKernels, DoSomethingElseInAnotherConfiguration) {
  int configurations = 0;
  int noticed = 0;
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    const RandomKernel kernel = kernel_of(seed);
    std::string frozen;
    for (const Setting& setting : kernel.settings)
      for (const std::string& define : setting.defines) frozen += "#undef " + define.substr(0, define.find('=')) + "\n";
    for (std::string define : kernel.settings[0].defines)
      frozen += "#define " + define.replace(define.find('='), 1, " ") + "\n";
    const std::vector<Verdicts> verdicts = compare({{kernel.source}, {frozen + kernel.source, 1}}, kernel.settings);
    EXPECT_THAT(verdicts[0].at(1).problems, IsEmpty()) << seed;
    const std::size_t second = kernel.settings[1].is_other_instance ? 2 : 1;
    ++configurations;
    noticed += !verdicts[second].at(1).problems.empty();
  }
  EXPECT_GT(noticed, configurations / 2);
}

constexpr const char* kOriginal = R"(__global__ void Kernel(float* out, const float* in, int n) {
  __shared__ float tile[8];
  const int i = blockIdx.x * 8 + threadIdx.x;
  tile[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  if (i < n) out[i] = tile[threadIdx.x ^ 1] * 3 + in[i];
}
void run(dim3 grid, dim3 block, unsigned, void* const* pointers, const int* integers) {
  Kernel<<<grid, block>>>((float*)pointers[0], (const float*)pointers[1], integers[0]);
})";

std::string with(const std::string& from, const std::string& to, std::string text = kOriginal) {
  return text.replace(text.find(from), from.size(), to);
}

Call call_with(Pointer in) { return {{2}, {8}, 0, {{0, 0}, in}, {13}}; }

// Apart, in place, and shifted by one so that the original races.
Verdicts verdicts_on(const std::vector<std::string>& sources) {
  std::vector<Variant> variants{{kOriginal}};
  for (const std::string& source : sources) variants.push_back({source});
  return compare(variants,
                 {{.buffers = {{}, {}}, .calls = {call_with({1, 1}), call_with({0, 0}), call_with({0, 1})}}})[0];
}

TEST(Comparison, DropsALaunchInWhichTheOriginalRaces) {
  Verdicts verdicts = verdicts_on({with("* 3 + in[i]", "* 3.0f + in[i]")});
  EXPECT_THAT(verdicts[0].problems, ElementsAre(AllOf(HasSubstr("launch 2"), HasSubstr("a race on"))));
  EXPECT_THAT(verdicts[1].problems, IsEmpty());
  EXPECT_THAT(verdicts[1].agreements, SizeIs(2));
}

TEST(Comparison, CatchesPlantedFaults) {
  const std::vector<std::pair<std::string, std::string>> planted{
      {with("if (i < n)", "if (i < n / 4 * 4)"), "another value in number 12"},
      {with("if (i < n) out[i] = tile[threadIdx.x ^ 1] * 3 + in[i]",
            "if (i <= n) out[i] = i == n ? out[i] : tile[threadIdx.x ^ 1] * 3 + in[i]"),
       "only the variant"},
      {with("i < n ? in[i] : 0", "in[i] * (i < n)"), "only the variant reads number 1"},
      {with("* 3 + in[i]", "* 3.0000002f + in[i]"), "another value"},
      {with("__syncthreads();", ""), "a race on shared memory"},
      {with("out[i] = tile[threadIdx.x ^ 1] * 3 + in[i];", "out[i] = tile[threadIdx.x ^ 1] * 3, out[i] += in[i];"),
       "launch 1: another value"},
      {with("? in[i] :", "? (i > 0 ? in[i] : ((const float2*)in)->x) :"), "misaligned"},
      {with("tile[8]", "tile[7]"), "out of bounds"},
      {with("const int i", "const int j"), "does not compile"}};
  std::vector<std::string> variants;
  variants.reserve(planted.size());
  for (const auto& each : planted) variants.push_back(each.first);
  Verdicts verdicts = verdicts_on(variants);
  for (std::size_t index = 0; index < planted.size(); ++index)
    EXPECT_THAT(verdicts[index + 1].problems, Contains(HasSubstr(planted[index].second))) << planted[index].first;
}

TEST(Comparison, TakesAWarpsBarrierToOrderOnlyItsOwnLanes) {
  const std::string wide = with("tile[8]", "tile[64]", with("* 8", "* 64"));
  const std::string across = with("^ 1", "^ 32", wide);
  const auto problems = [](const std::string& original, const std::string& barrier) {
    const Setting setting{.buffers = {{}, {}}, .calls = {{{2}, {64}, 0, {{0, 0}, {1, 0}}, {128}}}};
    return compare({{original}, {with("__syncthreads();", barrier, original)}}, {setting})[0].at(1).problems;
  };
  const auto races = Contains(HasSubstr("a race on shared memory"));
  EXPECT_THAT(problems(wide, "__syncwarp();"), IsEmpty());
  EXPECT_THAT(problems(across, "__syncwarp();"), races);
  const std::string of_pairs = "__syncwarp(3u << threadIdx.x % 32 / 2 * 2);";
  EXPECT_THAT(problems(wide, of_pairs), IsEmpty());
  EXPECT_THAT(problems(with("^ 1", "^ 2", wide), of_pairs), races);
  EXPECT_THAT(problems(wide, "__shfl_sync(0xffffffff, 0, 0); __syncwarp(1u << threadIdx.x % 32);"), races);
}

constexpr const char* kConfigurable = R"(#ifndef ROOM
#define ROOM 8
#endif
template <int W>
__global__ void Kernel(float* out, const float* in) {
  __shared__ float tile[ROOM];
  tile[threadIdx.x] = in[blockIdx.x * 8 + threadIdx.x];
  out[blockIdx.x * 8 + threadIdx.x] = tile[threadIdx.x] * W + ROOM;
}
template <int W>
void run(dim3 grid, dim3 block, unsigned, void* const* pointers, const int*) {
  Kernel<W><<<grid, block>>>((float*)pointers[0], (const float*)pointers[1]);
}
template void run<1>(dim3, dim3, unsigned, void* const*, const int*);)";

// The faults and the counts of one variant of kConfigurable. Settings 1 and 3 have W = 2, and 2 and 3 a large ROOM.
Tally tally_of(const std::string& from, const std::string& to, bool is_guarded = false, bool shows_other = false) {
  Case made{.kernel = {.source = kConfigurable, .shows_other_instance = shows_other}};
  for (int index = 0; index < 4; ++index) {
    made.kernel.settings.push_back({.configuration = index / 2,
                                    .is_other_instance = index % 2 == 1,
                                    .defines = std::vector<std::string>(index / 2, "ROOM=7000"),
                                    .runner = index % 2 == 0 ? "run<1>" : "run<2>",
                                    .buffers = {{}, {}},
                                    .calls = {call_with({1, 0})}});
  }
  made.recipes.applied = {{rewriter::parse_recipe("pad(tile,1)"), with(from, to, kConfigurable), is_guarded}};
  Tally tally;
  add_case(made, 1, tally);
  return tally;
}

auto fault_in(int setting, const std::string& words) {
  return AllOf(HasSubstr("setting " + std::to_string(setting)), HasSubstr(words));
}

TEST(Settings, ARightVariantCountsOnceInEach) {
  const Tally tally = tally_of("[ROOM]", "[ROOM + 1]");
  EXPECT_THAT(tally.faults, IsEmpty());
  for (const Count count : {kPairs, kTuned, kSecond, kSecondTuned, kOther, kOtherTuned}) EXPECT_EQ(tally.all[count], 1);
  EXPECT_EQ(tally.all[kRuns], 4);
}

TEST(Settings, CatchWhatOnlyTheyShow) {
  EXPECT_THAT(tally_of("+ ROOM", "+ 8").faults,
              ElementsAre(fault_in(2, "another value"), fault_in(3, "another value")));
  EXPECT_THAT(tally_of("* W", "* 1").faults, ElementsAre(fault_in(1, "another value"), fault_in(3, "another value")));
  EXPECT_THAT(tally_of("[ROOM];", "[ROOM]; char spare[9 - ROOM];").faults,
              ElementsAre(fault_in(2, "does not compile"), fault_in(3, "does not compile")));
  EXPECT_THAT(tally_of("[ROOM]", "[2 * ROOM]").faults,
              ElementsAre(fault_in(2, "too much shared"), fault_in(3, "too much shared")));
}

TEST(Settings, OnlyAnInPlaceDiffMayStopABuildAndOnlyOneThatWasNotSeen) {
  const std::string of_macro = "[ROOM]; static_assert(ROOM == 8);";
  const Tally stopped = tally_of("[ROOM];", of_macro);
  EXPECT_THAT(stopped.faults, IsEmpty());
  EXPECT_EQ(stopped.all[kSecondAsserted], 1);
  EXPECT_EQ(stopped.all[kSecond], 0);
  EXPECT_THAT(tally_of("[ROOM];", of_macro, true).faults, Contains(fault_in(2, "static assertion")));

  const std::string of_argument = "[ROOM]; static_assert(W == 1);";
  const Tally unseen = tally_of("[ROOM];", of_argument);
  EXPECT_THAT(unseen.faults, IsEmpty());
  EXPECT_EQ(unseen.all[kOtherAsserted], 1);
  EXPECT_EQ(unseen.all[kSecond], 1);
  EXPECT_THAT(tally_of("[ROOM];", of_argument, false, true).faults, ElementsAre(fault_in(1, "static assertion")));
}

TEST(Tally, AddsUpFilesButNoSeedTwice) {
  const testing::TempFolder folder;
  for (const int seed : {1, 2}) {
    Tally part{.seeds = {static_cast<std::uint64_t>(seed)}, .faults = {"fault " + std::to_string(seed)}};
    part.all[kPairs] = part.by_form["pad"][kSecond] = 10L * seed;
    part.save(folder.path() / std::to_string(seed));
  }
  Tally sum;
  sum.add_file(folder.path() / "1");
  sum.add_file(folder.path() / "2");
  EXPECT_THAT(sum.summary(), AllOf(HasSubstr("| `pad` | 0 | 0 | 30 |"), HasSubstr("| All | 30 |")));
  EXPECT_THAT(sum.faults, ElementsAre("fault 1", "fault 2"));
  EXPECT_THROW(sum.add_file(folder.path() / "2"), std::runtime_error);
  EXPECT_THROW(sum.add_file(folder.write("other", "[]")), std::runtime_error);
}

}  // namespace
}  // namespace autotune::fuzz

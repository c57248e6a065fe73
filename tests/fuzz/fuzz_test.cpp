#include <gmock/gmock.h>

#include "rewriter/recipe.h"
#include "tests/fuzz/campaign.h"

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
    if (pairs.tuned > 0) std::erase(names, form.substr(0, form.find('(')));
  return names;
}

// Refusals and fallbacks must not pass for success, so it goes on until every rewrite has run.
TEST(RandomRewrites, AgreeWithTheirOriginals) {
  Tally tally;
  for (std::uint64_t seed = 1; seed <= 60 && (seed <= 18 || !rewrites_never_on_the_tuned_path(tally).empty()); ++seed)
    tally.add_seed(seed);
  EXPECT_THAT(tally.faults, IsEmpty());
  EXPECT_THAT(rewrites_never_on_the_tuned_path(tally), IsEmpty()) << tally.summary();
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

std::string with(const std::string& from, const std::string& to) {
  std::string text = kOriginal;
  return text.replace(text.find(from), from.size(), to);
}

// Apart, in place, and shifted by one so that the original races.
std::vector<Verdict> verdicts_on(std::vector<std::string> variants) {
  variants.insert(variants.begin(), kOriginal);
  const auto call = [](Pointer in) { return Call{{2}, {8}, 0, {{0, 0}, in}, {13}}; };
  return compare(variants, {{}, {}}, {call({1, 1}), call({0, 0}), call({0, 1})});
}

TEST(Comparison, DropsALaunchInWhichTheOriginalRaces) {
  const std::vector<Verdict> verdicts = verdicts_on({with("* 3 + in[i]", "* 3.0f + in[i]")});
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
  const std::vector<Verdict> verdicts = verdicts_on(variants);
  for (std::size_t index = 0; index < planted.size(); ++index)
    EXPECT_THAT(verdicts[index + 1].problems, Contains(HasSubstr(planted[index].second))) << planted[index].first;
}

}  // namespace
}  // namespace autotune::fuzz

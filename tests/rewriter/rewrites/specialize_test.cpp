#include <fmt/format.h>

#include <cstring>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

Subject filter(const std::string& body) {
  return Subject(fmt::format(R"(#include "test_program.h"
struct Window {{ short step; unsigned taps; }};
__global__ void Kernel(float* out, const float* in, int n, int radius, Window window) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  {}
  out[i] = sum;
}}
int main() {{
  Kernel<<<2, 8>>>(buffer<float>(13), buffer<float>(200), 13, 3, Window{{1, 5}});
  Kernel<<<2, 8>>>(buffer<float>(13), buffer<float>(200), 13, 2, Window{{1, 4}});
}})",
                             body));
}

std::vector<std::string> proposals_for_launch(const Subject& subject, int radius = 3) {
  const auto bytes_of = [](std::int64_t value, std::size_t size) {
    std::vector<std::byte> bytes(size);
    std::memcpy(bytes.data(), &value, size);
    return bytes;
  };
  const rewriter::ModelLaunch launch{
      {{64}, {128}},
      {bytes_of(1 << 20, 8), bytes_of(1 << 24, 8), bytes_of(8192, 4), bytes_of(radius, 4), bytes_of(0, 8)}};
  std::vector<std::string> recipes;
  for (const auto& proposal : subject.kernel().propose({}, launch).proposals)
    recipes.push_back(to_string(proposal.recipe));
  return recipes;
}

TEST(Specialize, FixesAnArgumentBehindACheckAndUnrollsItsLoop) {
  const Subject subject = filter("for (int d = 0; d <= 2 * radius; ++d) sum += in[i + d] * window.taps;");
  const std::string recipe = "specialize(radius,3) specialize(window.taps,5)";
  EXPECT_THAT(subject.patched(recipe),
              AllOf(HasSubstr("constexpr int fixed_radius = 3;"), HasSubstr("window.taps == 5"),
                    HasSubstr("#pragma unroll\n  for (int d = 0; d <= 2 * fixed_radius; ++d)")));
  EXPECT_THAT(subject.expect_same(recipe).kernels, AllOf(Contains("Kernel_tuned"), Contains("Kernel")));
  EXPECT_THAT(proposals_for_launch(subject), Contains("specialize(radius,3)"));
}

TEST(Specialize, FixesFlagsAndSizesUpToABlocksButNoEnumeration) {
  const Subject subject(R"(#include "test_program.h"
enum Mode { kAdd, kSet };
__global__ void Kernel(int* out, bool flips, short width, Mode mode) {
  out[threadIdx.x] = (flips ? -width : width) + ~int(flips) + (mode == kAdd);
  if (threadIdx.x < unsigned(width)) out[threadIdx.x] /= width;
}
int main() {
  for (int run = 0; run < 4; ++run) Kernel<<<1, 4>>>(buffer<int>(4), run < 2, run % 2 * 1024, kAdd);
})");
  EXPECT_THAT(subject.expect_same("specialize(flips,1) specialize(width,1024)").kernels,
              ::testing::ElementsAre("Kernel", "Kernel_tuned", "Kernel", "Kernel"));
  subject.expect_same("specialize(flips,0) specialize(width,0) merge(x,2)");
  EXPECT_EQ(subject.nvcc_errors("specialize(flips,0) specialize(width,0)", {}), "");
  EXPECT_THAT(subject.refusal("specialize(mode,1)"), HasSubstr("is an enumeration"));
  for (const char* recipe : {"specialize(flips,2)", "specialize(width,1025)"})
    EXPECT_THROW(subject.patched(recipe), rewriter::InputError) << recipe;
}

TEST(Specialize, ProposesASizeOfTheProblemOnlyIfItIsTiny) {
  const Subject subject = filter("for (int d = 0; d < radius; ++d) sum += in[d * n + i];");
  EXPECT_THAT(proposals_for_launch(subject, 8), Not(Contains(HasSubstr("specialize(radius"))));
  EXPECT_THAT(proposals_for_launch(subject, 3), Contains("specialize(radius,3)"));
}

TEST(Specialize, RefusesWhatIsNotConstant) {
  EXPECT_THAT(filter("while (radius--) sum += in[radius];").refusal("specialize(radius,3)"),
              HasSubstr("may change 'radius'"));
  EXPECT_THAT(filter("").refusal("specialize(shared,64)"), HasSubstr("exactly one array"));
  EXPECT_THROW(filter("").patched("specialize(in,3)"), rewriter::InputError);
}

}  // namespace
}  // namespace autotune::testing

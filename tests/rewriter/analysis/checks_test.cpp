// What the rewriter works out for the verifier's extra checks.
#include <fmt/format.h>

#include <cstring>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Subject kernel_with(const std::string& body) {
  return Subject(fmt::format(R"(struct Image {{ int width; float* pixels; }};
__constant__ float scales[4];
__device__ int bin_of(float value) {{ return int(value); }}
__device__ void fetch(float& to, const float* from) {{ to = *from; }}
__global__ void Kernel(int w, int h, int step, float* out, const float* a, const int* b, Image image) {{
  
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  {}
}})",
                             body));
}

std::vector<std::string> steering_in(const std::string& body) { return kernel_with(body).kernel().steering_floats(); }

TEST(SteeringFloats, AreNotThoseThatOnlyReachResultsOrBranches) {
  EXPECT_THAT(steering_in("if (a[x] > 0) image.pixels[b[x] * image.width] = a[x] * scales[0]; out[image.width] = 1;"),
              IsEmpty());
}

TEST(SteeringFloats, AreFollowedToAddressesAndLoopBounds) {
  EXPECT_THAT(steering_in("out[int(a[x])] = image.pixels[x];"), ElementsAre("a"));
  EXPECT_THAT(steering_in("for (float t = 0; t < image.pixels[x]; t += 1) out[x] += a[x];"), ElementsAre("image"));
  EXPECT_THAT(
      steering_in(
          "__shared__ float tile[32]; float* p = tile; p[x] = a[x]; __syncthreads(); *(out + bin_of(tile[0])) = 1;"),
      ElementsAre("a"));
  EXPECT_THAT(steering_in("float v; fetch(v, a + x); out[bin_of(v * scales[1])] = 1;"), ElementsAre("a", "scales"));
  EXPECT_THAT(steering_in("int at = 0; for (int i = 0; i < w; ++i) { out[at] = 1; at = a[i]; }"), ElementsAre("a"));
}

// The grid's x, then w, h and step.
std::vector<int> ragged(const std::string& body, int w, int h, int step,
                        decltype(&rewriter::Kernel::ragged_launch) change = &rewriter::Kernel::ragged_launch) {
  rewriter::ModelLaunch launch{.shape = {.grid = {static_cast<unsigned>(w + 31) / 32, 2}, .block = {32}}};
  for (const int value : {w, h, step})
    std::memcpy(launch.arguments.emplace_back(sizeof value).data(), &value, sizeof value);
  launch = (kernel_with(body).kernel().*change)(launch);
  std::vector<int> numbers{static_cast<int>(launch.shape.grid.x)};
  for (const std::vector<std::byte>& argument : launch.arguments)
    std::memcpy(&numbers.emplace_back(), argument.data(), sizeof(int));
  return numbers;
}

TEST(OddCounts, AreThoseOfShortLoopsInIndependentThreads) {
  const auto odd = [](const std::string& body, int h) {
    return ragged(body, 64, h, 8, &rewriter::Kernel::with_odd_counts);
  };
  const std::string row =
      "if (x < w && y == 0) { float s = 0; for (int k = 0; k < h; k += step) s += a[k]; out[x] = s; }";
  EXPECT_THAT(odd(row, 64), ElementsAre(2, 64, 63, 8));
  EXPECT_THAT(odd(row, 2), ElementsAre(2, 64, 2, 8));
  EXPECT_THAT(odd(row, 4096), ElementsAre(2, 64, 4096, 8)) << "the ragged launch has that";
  EXPECT_THAT(odd("__syncthreads(); " + row, 64), ElementsAre(2, 64, 64, 8));
}

constexpr const char* kGuarded = "if (x < w && y < h) out[y * w + x] = step;";

TEST(RaggedLaunch, ShrinksTheGridAndTheLargeBoundsToOddNumbers) {
  EXPECT_THAT(ragged(kGuarded, 2048, 2, 1000), ElementsAre(43, 1299, 2, 1000));
}

TEST(RaggedLaunch, ReachesPastTheSmallerSize) {
  for (const int size : {300, 1000, 2000, 4097, 10000000}) {
    const std::vector<int> numbers = ragged(kGuarded, size, 2, 0);
    EXPECT_GT(32 * numbers[0], numbers[1]) << size;
    EXPECT_LT(numbers[1], size);
  }
}

TEST(RaggedLaunch, KeepsTheOrderOfSizesAndTheirSmallDifferences) {
  EXPECT_THAT(ragged(kGuarded, 2048, 2050, 0), ElementsAre(43, 1299, 1301, 0));
  EXPECT_THAT(ragged(kGuarded, 64, 66, 0), ElementsAre(2, 64, 66, 0));
}

TEST(RaggedLaunch, KeepsWhatCouldMakeTwoThreadsStoreToOnePlace) {
  EXPECT_THAT(ragged("if (y < w) out[y * w + x] = 1;", 2048, 0, 0), ElementsAre(43, 2048, 0, 0));
  EXPECT_THAT(
      ragged("if (blockIdx.x < h) for (int i = 0; i < w; ++i) out[blockIdx.x * w + threadIdx.x] += 1;", 2048, 9, 0),
      ElementsAre(43, 2048, 9, 0));
  EXPECT_THAT(ragged("for (int i = x; i < w; i += step) out[i] += 1;", 2048, 0, 512), ElementsAre(43, 1299, 0, 512));
}

TEST(Probe, FlagsTheTunedSideOfEachCondition) {
  const Subject subject = kernel_with("if (x < w) out[x] = a[x];");
  EXPECT_THAT(subject.kernel().probe_code(rewriter::parse_recipe("merge(x,4) vectorize(threads)")).source,
              AllOf(HasSubstr("char cuda_autotune_probe[1];"), HasSubstr("cuda_autotune_probe[0] = 1;"),
                    Not(HasSubstr("cuda_autotune_probe[1] = 1;"))));
  EXPECT_EQ(subject.kernel().probe_code({}).source, "");
}

}  // namespace
}  // namespace autotune::testing

#include <fmt/format.h>

#include <cstring>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using rewriter::parse_recipe;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const char* const kProgram = R"(#include "test_program.h"
struct Shape { int width; unsigned char depth; };
__global__ void Kernel(float* out, Shape shape, long long height, float scale) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < shape.width && y < height)
    for (int k = 0; k < shape.depth; ++k) out[y * shape.width + x] += scale * k;
}
int main() {
  const int widths[] = {5, 16, 18, 32}, heights[] = {1, 8};
  for (const int width : widths)
    for (const int height : heights)
      Kernel<<<dim3((width + 7) / 8, (height + 3) / 4), dim3(8, 4)>>>(buffer<float>(256), Shape{width, 3}, height, 2);
}
)";

const char* const kSteps =
    "at-least(all-threads,128) at-least(height,2) at-least(shape.width,16,4) at-least(y-threads,7)";

TEST(AtMost, LeavesLargeLaunchesToTheOriginal) {
  const Subject subject(kProgram);
  for (const char* steps : {"merge(x,2) at-most(all-threads,127)", "specialize(block,8,4,1) at-most(all-threads,127)"})
    EXPECT_EQ(std::ranges::count(subject.expect_same(steps).kernels, "Kernel"), 4) << steps;
}

TEST(AtLeast, GuardsTheTunedKernel) {
  const Subject subject(kProgram);
  EXPECT_THAT(subject.patched(std::string("merge(x,2) ") + kSteps),
              AllOf(HasSubstr("size_t(grid.x) * grid.y * grid.z * block.x * block.y * block.z >= 128 &&"),
                    HasSubstr("size_t(grid.y) * block.y >= 7 && shape.width >= 16 && shape.width % 4 == 0 &&"),
                    HasSubstr("height >= 2 &&")));
  subject.expect_same(std::string("merge(x,2) ") + kSteps);
}

TEST(AtLeast, CountsBlocksWhereTheirShapeIsFixed) {
  EXPECT_THAT(Subject(kProgram).patched(std::string("specialize(block,8,4,1) ") + kSteps),
              HasSubstr("size_t(grid.x) * grid.y * grid.z >= 4 && grid.y >= 2 &&"));
}

TEST(AtLeast, ChangesOnlyTheLaunchRule) {
  const Subject subject(kProgram);
  const rewriter::Kernel& kernel = subject.kernel();
  const auto code = [&](const char* recipe) {
    return kernel.device_code(parse_recipe(recipe), kernel.assumed_launch());
  };
  EXPECT_EQ(code(kSteps).source, code("original").source);
  EXPECT_FALSE(code(kSteps).allows_in_place);
  EXPECT_TRUE(code("at-least(all-threads,0)").allows_in_place);
  EXPECT_EQ(to_string(boundary_steps(kernel.info(), code(kSteps).rule.boundary)), kSteps);
  EXPECT_EQ(describe_boundary(kernel.info(), code(kSteps).rule.boundary),
            "128 or more threads, 7 or more along y, shape.width >= 16 and a multiple of 4, and height >= 2");
}

TEST(AtLeast, SaysWhatIsWrongWithAStep) {
  const Subject subject(kProgram);
  const auto expect_error = [&](const char* recipe, const char* message) {
    EXPECT_THAT([&] { subject.patched(recipe); }, ThrowsMessage<rewriter::InputError>(HasSubstr(message)));
  };
  expect_error("at-least(scale,2)",
               "no integer argument 'scale'. The step takes: all-threads, x-threads, y-threads, "
               "z-threads, shape.width, shape.depth, height");
  expect_error("at-least(shape.depth,256)", "from 1 to 255");
  expect_error("at-least(height,8,0)", "'0' should be a number from 1");
  expect_error("at-least(x-threads,8,2)", "should have the form");
  expect_error("at-least(x-threads)", "should have the form");
}

// Every integer of the kernel's, in their order, comes from `values`.
rewriter::ModelLaunch launch_of(const rewriter::KernelInfo& info, const LaunchShape& shape,
                                const std::vector<std::int64_t>& values) {
  rewriter::ModelLaunch launch{shape};
  auto value = values.begin();
  for (const rewriter::Parameter& parameter : info.parameters) {
    std::vector<std::byte>& bytes = launch.arguments.emplace_back(parameter.bytes);
    for (const rewriter::ScalarField& field : parameter.scalars)
      std::memcpy(&bytes[field.offset], &*value++, field.type.bytes);
  }
  return launch;
}

// Each as its size, a colon, and its axes.
std::vector<std::string> dimensions(const std::string& source, const LaunchShape& shape,
                                    const std::vector<std::int64_t>& values, const char* recipe = "original") {
  const Subject subject(source);
  const rewriter::Kernel& kernel = subject.kernel();
  const rewriter::ModelLaunch launch = launch_of(kernel.info(), shape, values);
  std::vector<std::string> names;
  for (const rewriter::Dimension& each :
       kernel.dimensions(launch, kernel.device_code(parse_recipe(recipe), launch).rule)) {
    names.push_back((each.size ? size_name(kernel.info(), *each.size) : "") + ":");
    for (int axis = 0; axis < 3; ++axis)
      if (each.axes >> axis & 1) names.back() += "xyz"[axis];
    if (each.granule > 1) names.back() += fmt::format(" by {}", each.granule);
  }
  return names;
}

TEST(Dimensions, TiesEachBoundToItsAxis) {
  EXPECT_THAT(dimensions(kProgram, {{64, 64}, {8, 4}}, {512, 20, 256, 0}),
              ElementsAre("shape.width:x", "shape.depth:", "height:y"));
  EXPECT_THAT(dimensions(kProgram, {{64, 64}, {8, 4}}, {512, 20, 256, 0}, "specialize(shape.depth,20)"),
              ElementsAre("shape.width:x", "height:y"));
}

TEST(Dimensions, TellsARadiusFromASideThatSpansBothAxes) {
  EXPECT_THAT(dimensions(R"(__global__ void Kernel(float* out, const float* in, int side, int radius, int seed) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < radius || x >= side - radius || y >= side) return;
    for (int k = -radius; k <= radius; ++k) out[y * side + x] += in[y * side + x + k] * seed;
  })",
                         {{64, 64}, {16, 16}}, {1024, 4, 77}),
              ElementsAre("side:xy", "radius:"));
}

TEST(Dimensions, TakesBothFactorsOfAFlatIndex) {
  EXPECT_THAT(dimensions(R"(__global__ void Kernel(float4* out, int rows, int columns) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows * columns) out[i] = make_float4(0, 0, 0, 0);
  })",
                         {{1000}, {256}}, {1000, 256}),
              ElementsAre("rows:x by 8", "columns:x by 16"));
}

TEST(Dimensions, ShrinksAGridStrideLoopApartFromItsGridAndKeepsAStep) {
  EXPECT_THAT(dimensions(R"(__global__ void Kernel(float* out, int n, int step) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += step) out[i] = 0;
  })",
                         {{128}, {256}}, {1 << 20, 32768}),
              ElementsAre("n:", ":x"));
}

TEST(ModelledBoundary, FillsTheGpuButAdmitsTheGivenLaunch) {
  const Subject subject(R"(__global__ void Kernel(const float* a, const float* b, float* c, int m, int n, int d) {
    const int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < m && col < n) {
      float sum = 0;
      for (int k = 0; k < d; ++k) sum += a[row * d + k] * b[k * n + col];
      c[row * n + col] = sum;
    }
  })");
  const rewriter::Kernel& kernel = subject.kernel();
  const auto steps = [&](const char* recipe, const rewriter::ModelLaunch& launch) {
    return to_string(boundary_steps(kernel.info(), kernel.modelled_boundary(parse_recipe(recipe), launch)));
  };
  const char* const tiled = "specialize(block,16,16,1) stage(k@5,16) merge(block.x,4) merge(block.y,4)";
  EXPECT_EQ(steps(tiled, {{{32, 32}, {16, 16}}}),
            "at-least(all-threads,589824) at-least(d,32) at-least(x-threads,64) at-least(y-threads,64)");
  EXPECT_EQ(steps(tiled, launch_of(kernel.info(), {{32, 32}, {16, 16}}, {512, 512, 16})),
            "at-least(all-threads,229376) at-least(d,14) at-least(x-threads,64) at-least(y-threads,64)");
  EXPECT_EQ(steps("specialize(block,16,16,1)", {{{32, 32}, {16, 16}}}), "original");
}

}  // namespace
}  // namespace autotune::testing

// What the rewriter prints as variants.cuh, built into programs on both paths.
#include "rewriter/variants_header.h"

#include "tests/rewriter/subject.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr const char* kRoot = "-I" AUTOTUNE_SOURCE_DIR;
constexpr const char* kHeaders = "-I" AUTOTUNE_SOURCE_DIR "/runtime/include";

rewriter::VariantsHeader header_for(const std::string& source, const std::string& entry,
                                    const std::vector<std::string>& recipes) {
  rewriter::VariantsRequest request{.entry = entry,
                                    .verified = true,
                                    .finalists_won = true,
                                    .arch = "sm_90",
                                    .flags = {"--std=c++17"},
                                    .cuda_root = cuda_root()};
  for (const std::string& recipe : recipes) request.finalists.push_back(rewriter::parse_recipe(recipe));
  return Subject(source, {.entry = entry}).kernel().variants_header(request);
}

constexpr const char* kTypes = R"(
namespace image {
struct Rows {
  int width;
  const float* pixels;
};
}
)";

// A static template in nested namespaces, with a struct, symbols, a toolkit header, awkward bytes and hostile macros.
std::string scale_source() {
  return std::string("#include <cuda_fp16.h>\n") + kTypes +
         "#define grid 1\n#define plan 2\n#define description 3\n"
         "namespace image { inline namespace v2 { namespace {\n"
         "__constant__ float gain;\n__device__ int visits;\n"
         "template <class T, int kStep = 1>\n"
         "static __global__ void Scale(T* __restrict__ out, Rows rows, int count, int) {\r\n"
         "  // \"caf\xe9\" \\ ?\?/ )\"\r\n"
         R"(  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  T sum = __half2float(__float2half(gain));
  for (int k = 0; k < rows.width; k += kStep) sum += rows.pixels[i * rows.width + k];
  out[i] = sum + visits;
}
}}}
)";
}

constexpr const char* kScaleEntry = "image::Scale<float, 1>";
std::vector<std::string> scale_recipes() { return {"merge(x,4) vectorize(threads)", "merge(x,2) vectorize(threads)"}; }

constexpr const char* kFlip = R"(
extern "C" __global__ void Flip(float* data) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = data[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  data[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
)";

constexpr const char* kCount = R"(
__global__ void Count(int** lists) {
  static int calls;
  lists[0][blockIdx.x * blockDim.x + threadIdx.x] = calls++;
}
)";

constexpr const char* kMacro = R"(
#define FILL(name) __global__ void name(int* out) { out[threadIdx.x] = 1; }
FILL(Fill)
)";

ProcessResult build_with_nvcc(const TempFolder& folder, const std::string& source,
                              const std::vector<std::string>& flags) {
  std::vector<std::string> words{nvcc_program(), "-arch=sm_90", kHeaders, "-c", folder.write("k.cu", source)};
  words.insert(words.end(), flags.begin(), flags.end());
  return run_program(words, {folder.path()});
}

ProcessResult build_without_nvcc(const TempFolder& folder, const std::string& source,
                                 const std::vector<std::string>& flags) {
  std::vector<std::string> words{"c++",
                                 "-std=c++17",
                                 kHeaders,
                                 "-isystem",
                                 cuda_root() / "include",
                                 "-Wall",
                                 "-Wextra",
                                 "-Werror",
                                 folder.write("main.cpp", source)};
  words.insert(words.end(), flags.begin(), flags.end());
  return run_program(words, {folder.path()});
}

TEST(VariantsHeader, SeveralKernelsOfEveryShapeCompileInOneFileWithoutAWarning) {
  const TempFolder folder;
  const rewriter::VariantsHeader scale = header_for(scale_source(), kScaleEntry, scale_recipes());
  EXPECT_EQ(scale.finalists.size(), 2);
  folder.write("scale.cuh", scale.text);
  folder.write("flip.cuh", header_for(kFlip, "Flip", {"swizzle(tile,32)", "skew(tile,32)"}).text);
  folder.write("count.cuh", header_for(kCount, "Count", {}).text);
  folder.write("fill.cuh", header_for(kMacro, "Fill", {}).text);
  const ProcessResult result = build_with_nvcc(
      folder,
      std::string(kFlip) + "#include \"flip.cuh\"\n" + kCount + "void Count(char);\n#include \"count.cuh\"\n" + kMacro +
          "#include \"fill.cuh\"\n" + scale_source() + R"(#include "scale.cuh"
void launch(float* data, cudaStream_t stream) {
  Flip_variants(1, dim3(32, 32))(data);
  Count_variants(1, 1)(nullptr);
  Fill_variants(1, 1)(nullptr);
  image_Scale_float_1_variants(4, 64, 0, stream)(data, {8, data}, 256, 0);
})",
      {"-Xptxas=-v", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"});
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.errors, AllOf(HasSubstr("Flip_finalist2"), HasSubstr("image_Scale_float_1_finalist2")));
}

TEST(VariantsHeader, WithoutNvccItsSourceIsCompiledOnFirstUseAndLaunchedByItsRules) {
  const TempFolder folder;
  const std::string text = header_for(scale_source(), kScaleEntry, scale_recipes()).text;
  EXPECT_THAT(text, Not(HasSubstr(cuda_root().string())));
  folder.write("scale.cuh", text);
  const std::filesystem::path fake = AUTOTUNE_FAKE_DRIVER;
  const ProcessResult built = build_without_nvcc(folder, std::string(kTypes) + R"(
#include <cstdio>
#include "scale.cuh"
#include "tests/runtime/fake_driver.h"
int main() {
  using autotune::LaunchShape;
  auto& fake = autotune::testing::fake_driver();
  fake.variables = {{"gain", "...."}, {"visits", "...."}};
  fake.kernels["5Scale"].run = [](const LaunchShape& shape, void** arguments) {
    std::printf("original %u, count %d\n", shape.grid.x, *static_cast<int*>(arguments[2]));
  };
  for (const char* name : {"finalist1", "finalist2"}) {
    fake.kernels[name].run = [name](const LaunchShape& shape, void** arguments) {
      std::printf("%s %u of %u, count %d\n", name, shape.grid.x, static_cast<dim3*>(arguments[0])->x,
                  *static_cast<int*>(arguments[3]));
    };
  }
  auto& scale = image_Scale_float_1_variants;
  std::printf("%s", scale.set_symbol("image::v2::gain", "gain", 4).error.c_str());
  std::printf("%s\n", fake.variables["gain"].c_str());
  for (unsigned threads : {64, 6, 7}) std::printf("%s", scale(9, threads)(nullptr, {100, nullptr}, 5, 0).error.c_str());
  std::printf("%s\n", scale(9, 64).choice(nullptr, {100, nullptr}, 5, 0).reason.c_str());
})",
                                                 {"-std=c++20", kRoot, AUTOTUNE_RUNTIME_LIBRARY, fake,
                                                  "-Wl,-rpath," + fake.parent_path().string(), "-ldl", "-pthread"});
  ASSERT_EQ(built.status, 0) << built.errors;
  const ProcessResult run = run_program({folder.path() / "a.out"}, {.environment = {{"CUDA_AUTOTUNE_CACHE", "off"}}});
  EXPECT_EQ(run.output,
            "gain\nfinalist1 3 of 9, count 5\nfinalist2 5 of 9, count 5\noriginal 9, count 5\n"
            "timing is not over (block 64 x 1 x 1, grid 8-15 x 1 x 1, shared bytes 0, rows.width 64-127)\n");
  EXPECT_EQ(run.errors, "");
}

TEST(VariantsHeader, AnotherBuildGetsOnlyTheOriginal) {
  const std::string source = R"(
#ifndef TILE
#define TILE 32
#endif
#ifdef WIDE
typedef double real;
#else
typedef float real;
__constant__ float bias;
#endif
__constant__ float gain;
__device__ real biased(real value) {
#ifndef WIDE
  value += bias;
#endif
  return value;
}
__global__ void Flip(real* data, real scale) {
  __shared__ real tile[TILE][TILE];
  tile[threadIdx.y][threadIdx.x] = biased(data[threadIdx.y * TILE + threadIdx.x]);
  __syncthreads();
  data[threadIdx.y * TILE + threadIdx.x] = gain * scale * tile[threadIdx.x][threadIdx.y];
}
)";
  const TempFolder folder;
  const rewriter::VariantsHeader header =
      header_for(source, "Flip", {"swizzle(tile)", "specialize(block,32,32,1) launch-bounds(2)"});
  EXPECT_EQ(header.finalists.size(), 2) << header.refusal;
  folder.write("flip.cuh", header.text);
  for (const std::string flag : {"-DTILE=32", "-DTILE=24", "-DWIDE", "-arch=sm_89"}) {
    const ProcessResult result = run_program(
        {nvcc_program(), kHeaders, "-c", "-Xptxas=-v", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror", flag,
         folder.write(
             "k.cu",
             source + "#include \"flip.cuh\"\nvoid run(real* p) { (void)Flip_variants(1, dim3(32, 32))(p, 2); }")},
        {folder.path()});
    EXPECT_EQ(result.status, 0) << flag << result.errors;
    EXPECT_EQ(result.errors.find("Flip_finalist1") != std::string::npos, flag == "-DTILE=32" || flag == "-arch=sm_89")
        << flag;
  }
}

TEST(VariantsHeader, ServesAnUnnamedNamespaceAndNoticesAMacroThatChangesLater) {
  const std::string source = R"(#define CURVE(v) ((v) * 2)
namespace {
__global__ void Bend(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] = CURVE(*y); }
}
#ifdef LATER
#undef CURVE
#define CURVE(v) ((v) + 2)
#endif
)";
  const TempFolder folder;
  folder.write("bend.cuh", header_for(source, "Bend", {"merge(x,4)"}).text);
  folder.write("k.cu", source + "#include \"bend.cuh\"\nvoid run(float* p) { (void)Bend_variants(4, 32)(p); }");
  for (const std::string flag : {"-ULATER", "-DLATER"}) {
    const ProcessResult result = run_program(
        {nvcc_program(), kHeaders, "-c", "-Xptxas=-v", "-Werror=all-warnings", flag, "k.cu"}, {folder.path()});
    EXPECT_EQ(result.status, 0) << flag << result.errors;
    EXPECT_EQ(result.errors.find("Bend_finalist1") != std::string::npos, flag == "-ULATER") << flag;
  }
}

TEST(VariantsHeader, WrongArgumentsAndOtherTypesDoNotCompile) {
  const TempFolder folder;
  folder.write("scale.cuh", header_for(scale_source(), kScaleEntry, {}).text);
  const ProcessResult result = build_without_nvcc(folder, R"(
namespace image { struct Rows { int width; }; }
#include "scale.cuh"
void launch(int* out) { image_Scale_float_1_variants(1, 1)(out, {}, 1, 1); })",
                                                  {"-fsyntax-only"});
  EXPECT_THAT(result.errors, AllOf(HasSubstr("not those that it was tuned with"), HasSubstr("main.cpp:4:")));
}

TEST(VariantsHeader, AKernelWithItsOwnStaticHasNoFinalistsAndNoScratchRun) {
  const std::string tile = kFlip;
  const rewriter::VariantsHeader header =
      header_for(tile.substr(0, tile.rfind('}')) + "static int calls;\ncalls = 1;\n}", "Flip", {"pad(tile,1)"});
  EXPECT_THAT(header.finalists, IsEmpty());
  EXPECT_THAT(header.refusal, HasSubstr("its own static"));
  EXPECT_THAT(header.text, HasSubstr("scratch_obstacle = \"the static variable"));
}

TEST(VariantsHeader, StoredPointersRuleOutAScratchRun) {
  EXPECT_THAT(header_for("__global__ void K(int** lists) { lists[0][0] = 1; }", "K", {}).text,
              HasSubstr("scratch_obstacle = \"the memory of 'lists' holds pointers\""));
}

}  // namespace
}  // namespace autotune::testing

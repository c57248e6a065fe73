// The compile pool and nvcc, which are the real ones here.
#include <gmock/gmock.h>

#include "runtime/toolkit.h"
#include "tests/support/files.h"
#include "tuner/launch/symbols.h"
#include "tuner/measure/compile_pool.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/system/files.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Property;
using ::testing::Throws;
using ::testing::ThrowsMessage;

constexpr const char* kTile = R"(
template <int N> __global__ void Tile(float* p) {
  __shared__ float tile[N * SCALE];
  tile[threadIdx.x] = p[0] * p[1] + p[2];
  __syncthreads();
  p[threadIdx.x] = tile[threadIdx.y];
})";

auto fails_with(Status status, const std::string& words) {
  return Throws<VariantFailure>(
      AllOf(Property(&VariantFailure::status, status), Property(&VariantFailure::what, HasSubstr(words))));
}

class Compilers : public ::testing::Test {
 protected:
  runtime::Compilation compile(const std::string& source, const std::string& kernel,
                               Contraction contraction = Contraction::kFused) {
    return pool.compile(source, kernel, contraction, Seconds(300));
  }

  testing::TempFolder folder;
  Workspace workspace{folder.path() / "cache"};
  rewriter::SourceOptions options{.defines = {"SCALE=2"}, .cuda_root = runtime::Toolkit::find().root};
  CompilePool pool{workspace, options};
};

TEST_F(Compilers, ThePoolAnswersEachThreadWithItsOwnKernel) {
  std::vector<std::size_t> shared_bytes(5);
  in_parallel(shared_bytes.size(), 3, [&](std::size_t i) {
    const runtime::Compilation result = compile(kTile, "Tile<" + std::to_string(32 * (i + 1)) + ">");
    shared_bytes[i] = parse_ptxas_log(result.log).at(0).resources.shared_bytes;
  });
  EXPECT_THAT(shared_bytes, ::testing::ElementsAre(256, 512, 768, 1024, 1280));
}

TEST_F(Compilers, ThePoolTellsErrorsFromLimitsAndCarriesOn) {
  EXPECT_THAT([&] { compile("__global__ void K() { nonsense; }  // \xe9", "K"); },
              fails_with(Status::kCompileError, "nonsense"));
  EXPECT_THAT([&] { compile(kTile, "Tile<8192>"); }, fails_with(Status::kOverLimit, "shared memory"));
  EXPECT_TRUE(compile(kTile, "Tile<32>").succeeded());
}

TEST_F(Compilers, ThePoolReplacesACompilerThatMissedItsDeadline) {
  EXPECT_THAT([&] { pool.compile(kTile, "Tile<32>", Contraction::kFused, Seconds(0)); },
              fails_with(Status::kTimeout, "no end"));
  EXPECT_EQ(compile(kTile, "Tile<64>").kernel, "_Z4TileILi64EEvPf");
}

TEST_F(Compilers, ContractionReachesTheCompiler) {
  EXPECT_TRUE(compile(kTile, "Tile<32>").cubin == compile(kTile, "Tile<32>").cubin);
  EXPECT_FALSE(compile(kTile, "Tile<32>").cubin == compile(kTile, "Tile<32>", Contraction::kUnfused).cubin);
}

TEST_F(Compilers, FastMathReachesBothCompilers) {
  const std::string source = "__global__ void K(float* p) { *p = sinf(*p); }";
  const auto sizes = [&] {
    return std::pair(
        CompilePool(workspace, options).compile(source, "K", Contraction::kUnfused, Seconds(300)).cubin.size(),
        Nvcc(workspace, options).compile_slice(source, "K", Contraction::kUnfused).cubin.size());
  };
  const auto precise = sizes();
  options.use_fast_math = true;
  const auto fast = sizes();
  EXPECT_LT(fast.first, precise.first);
  EXPECT_LT(fast.second, precise.second);
}

TEST_F(Compilers, ACubinGivesItsVariablesInitialValues) {
  const runtime::Compilation result = compile(R"(
    __constant__ char first[3] = "ab", second[4] = "cde";
    __device__ char text[3] = "fg", blank[2];
    __global__ void K(int i) { blank[i] = first[i] + second[i] + text[i]++; })",
                                              "K");
  using namespace std::string_literals;
  EXPECT_EQ(initial_values(result.cubin, {{"second"}, {"text"}, {"blank"}, {"folded"}}),
            InitialValues({{"second", "cde\0"s}, {"text", "fg\0"s}, {"blank", "\0\0"s}}));
}

TEST_F(Compilers, VariablesAreFoundByTheirCppNames) {
  const runtime::Compilation result = compile(
      "namespace a { static __device__ int n; __constant__ int c; } __global__ void K(int* p) { *p = a::n++ + a::c; }",
      "K");
  const std::vector<std::string> variables = variables_in(result.cubin);
  EXPECT_TRUE(find_by_name(variables, "a::n"));
  EXPECT_EQ(find_by_name(variables, "a::c"), "_ZN1a1cE");
  EXPECT_FALSE(find_by_name(variables, "n"));
}

TEST_F(Compilers, NvccCompilesASliceThatNvrtcCannot) {
  const std::string source = std::string("#include <cstdio>\n") + kTile;
  EXPECT_THROW(compile(source, "Tile<32>"), VariantFailure);
  EXPECT_EQ(Nvcc(workspace, options).compile_slice(source, "Tile<32>", Contraction::kFused).kernel,
            "_Z4TileILi32EEvPf");
}

TEST_F(Compilers, NvccBuildsAPatchInACopyOfTheUsersFolders) {
  const auto size = folder.write("my project/size.h", "constexpr int kSize = 32;\n");
  const auto tile = folder.write("my project/include/tile.h", kTile);
  folder.write("my project/src/host_only.h", "inline int answer() { return 0; }\n");
  const std::string text = R"(
    #include "../size.h"
    #include <tile.h>
    #include "host_only.h"
    __global__ void __launch_bounds__(96) Bounded() {}
    int main() { Tile<kSize><<<1, 1>>>(nullptr); return answer(); })";
  options.file = folder.write("my project/src/main.cu", text);
  options.include_dirs = {tile.parent_path()};
  const Nvcc nvcc(workspace, options);
  const std::vector files{options.file, size, tile};

  const FileBuild built = nvcc.build_patched(
      files,
      {{size, "", "constexpr int kSize = 64;\n"}, {tile, "", std::string("#undef SCALE\n#define SCALE 3") + kTile}},
      Contraction::kFused);
  ASSERT_EQ(built.kernels.size(), 2);
  ASSERT_NE(find_kernel(built.kernels, "void Tile<64>(float*)"), nullptr);
  EXPECT_EQ(find_kernel(built.kernels, "void Tile<64>(float*)")->resources.shared_bytes, 64 * 3 * 4);
  EXPECT_EQ(find_kernel(built.kernels, "Bounded()")->launch_bound, 96);
  EXPECT_EQ(read_file(tile), kTile);

  const std::string host_error = "\n#ifndef __CUDA_ARCH__\nint broken = undeclared_on_host;\n#endif\n";
  EXPECT_THAT([&] { nvcc.build_patched(files, {{options.file, text, text + host_error}}, Contraction::kFused); },
              fails_with(Status::kCompileError, "undeclared_on_host"));
}

TEST_F(Compilers, HostCodeThatNeverCompiledIsNotHeldAgainstAPatch) {
  const std::string text = "__global__ void K() {}\n#ifndef __CUDA_ARCH__\nint broken = undeclared_on_host;\n#endif\n";
  options.file = folder.write("main.cu", text);
  const Nvcc nvcc(workspace, options);
  EXPECT_EQ(nvcc.build_original(Sides::kDevice).kernels.size(), 1);
  const auto patched = [&](const std::string& more) {
    return nvcc.build_patched({options.file}, {{options.file, text, text + more}}, Contraction::kFused);
  };
  const FileBuild built = patched("__global__ void Second() {}");
  EXPECT_EQ(built.kernels.size(), 2);
  EXPECT_TRUE(built.has_unchecked_host_code);
  EXPECT_THAT([&] { patched("__global__ void Second() { mistyped(); }"); },
              fails_with(Status::kCompileError, "mistyped"));
}

TEST_F(Compilers, AProgramThatNeedsOtherFilesIsTheUsersToMend) {
  options.file =
      folder.write("main.cu", "int elsewhere();\n__global__ void K() {}\nint main() { return elsewhere(); }");
  const Nvcc nvcc(workspace, options);
  const FileBuild built = nvcc.build_original();
  EXPECT_THAT([&] { nvcc.link(built); }, ThrowsMessage<rewriter::InputError>(HasSubstr("elsewhere")));
}

}  // namespace
}  // namespace autotune::tuner

// The whole command, without a GPU, on a build whose flags change the kernel.
#include <gmock/gmock.h>

#include <set>

#include "runtime/toolkit.h"
#include "tests/tuner/tool.h"
#include "tuner/measure/nvcc/nvcc.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

// Each compiler's figure for the shared memory tells which ROWS it saw.
constexpr const char* kKernel = R"(
template <int N> __global__ void Kernel(float* out) {
  __shared__ float tile[ROWS][N];
  tile[threadIdx.y][threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x % ROWS][threadIdx.y];
}
void launch(float* out) { Kernel<32><<<1, dim3(32, 2)>>>(out); }
)";

class BuildsFlags : public ::testing::Test {
 protected:
  // Clang, the compiler that screens, and nvcc on the patched file must all find the condition true.
  std::string expect_true(const std::string& condition, const std::string& flags, const std::string& rest = "",
                          const std::map<std::string, std::string>& environment = {}) {
    tool.folder.write("k.cu", "#if " + condition + "\n#define ROWS 4\n#else\n#define ROWS 2\n#endif" + kKernel + rest);
    tool.folder.write("build/compile_commands.json",
                      R"([{"directory": ".", "file": "../k.cu", "command": "nvcc -c ../k.cu )" + flags + "\"}]");
    const ProcessResult result =
        tool.run({"k.cu", "--entry", "Kernel", "-p", "build", "--no-gpu", "--recipe", "pad(tile,1)", "--out", "out"},
                 environment);
    EXPECT_EQ(result.status, 0) << result.errors;
    const nlohmann::json report = tool.report();
    EXPECT_EQ(report["variants"][1]["resources"]["shared_bytes"], sizeof(float) * 4 * 33) << result.output;
    EXPECT_EQ(report["finalists"][0]["resources"]["shared_bytes"], sizeof(float) * 4 * 33) << result.output;
    return result.output;
  }

  Tool tool;
};

TEST_F(BuildsFlags, MacrosOfTheHostCompilerAndTheEnvironmentReachEveryCompiler) {
  EXPECT_THAT(
      expect_true("HOST && APPENDED && defined(_OPENMP) && !defined(__unix)",
                  "-arch=sm_90 -Xcompiler -DHOST,-fopenmp -U__unix -Werror all-warnings -Xcompiler=-Wall,-Werror", "",
                  {{"NVCC_APPEND_FLAGS", "-DAPPENDED"}}),
      Not(HasSubstr("NVRTC")));
}

TEST_F(BuildsFlags, NvccScreensWhatNvrtcHasNoEqualOf) {
  EXPECT_THAT(
      expect_true("defined(__CUDACC_DEBUG__) && __CUDA_ARCH__ == 800", "-G -gencode arch=compute_80,code=compute_80"),
      HasSubstr("no equal of the build's --device-debug"));
}

TEST_F(BuildsFlags, RelocatableCodeIsLinked) {
  EXPECT_THAT(expect_true("defined(__CUDACC_RDC__)", "-arch=sm_90 -rdc=true"), Not(HasSubstr("apart from")));
}

TEST_F(BuildsFlags, AnotherKernelMayCallIntoAnotherUnit) {
  EXPECT_THAT(expect_true("defined(__CUDACC_RDC__)", "-arch=sm_90 -dc",
                          "__device__ int elsewhere();\n__global__ void Other(int* p) { *p = elsewhere(); }\n"),
              HasSubstr("links only with other units"));
}

TEST_F(BuildsFlags, TheKernelMayCallAFunctionOfAnotherUnit) {
  tool.folder.write("k.cu", R"(__device__ float twice(float);
__device__ float back(float x) { return x; }
__global__ void Kernel(float* out) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = twice(out[threadIdx.y * 32 + threadIdx.x]);
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
void launch(float* out) { Kernel<<<1, dim3(32, 32)>>>(out); })");
  tool.folder.write("other.cu", R"(__device__ float back(float);
__device__ float twice(float x) { return 2 * x; }
__global__ void Other(float* out) { *out = back(1); })");
  nlohmann::json commands;
  for (const char* file : {"k.cu", "other.cu"})
    commands.push_back(
        {{"directory", tool.folder.path()}, {"file", file}, {"arguments", {"nvcc", "-arch=sm_90", "-dc", file}}});
  tool.folder.write("compile_commands.json", commands.dump());
  const std::vector<std::string> words{"k.cu",     "--entry", "Kernel", "-p",    ".",
                                       "--no-gpu", "--only",  "pad",    "--out", "out"};
  const ProcessResult result = tool.run(words);
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(tool.report()["confirmed_on"], "file");
  EXPECT_THAT(tool.read("out/unmeasured.diff"), HasSubstr("tile[32][32 + 1]"));

  tool.folder.write("other.cu", "\n");
  EXPECT_THAT(tool.run(words).errors, HasSubstr("Undefined reference"));
}

TEST_F(BuildsFlags, AProgramLinksWithTheLibrariesThatAreNamed) {
  tool.folder.write("my libs/seven.cpp", "int seven() { return 7; }");
  tool.folder.write("k.cu", "#include <cstdio>\nint seven();\nint main() { std::printf(\"%d\", seven()); }");
  const std::filesystem::path folder = tool.folder.path() / "my libs";
  ASSERT_EQ(run_program({"sh", "-c", "c++ -c seven.cpp && ar rc libseven.a seven.o"}, {folder}).status, 0);
  tuner::Workspace workspace(tool.cache.path());
  const auto output_with = [&](const tuner::ExtraFlags& extra) {
    const tuner::Nvcc nvcc(workspace, {.file = tool.folder.path() / "k.cu", .cuda_root = runtime::Toolkit::find().root},
                           extra);
    return run_program({nvcc.link(nvcc.build_original())}).output;
  };
  EXPECT_EQ(output_with({.linker = {"--library=seven"}, .library_dirs = {folder}}), "7");
  EXPECT_EQ(output_with({.libraries = {folder / "libseven.a"}}), "7");
  EXPECT_THROW(output_with({}), rewriter::InputError);
}

TEST_F(BuildsFlags, TheKernelMayUseAVariableOfAnotherUnit) {
  tool.folder.write("k.cu", R"(extern __constant__ float gain;
extern __device__ int counts[4];
__global__ void Kernel(float* out) { out[threadIdx.x] *= gain + counts[1]; })");
  const ProcessResult result =
      tool.run({"k.cu", "--entry", "Kernel", "--no-gpu", "--recipe", "merge(x,2)", "--out", "out"},
               {{"NVCC_APPEND_FLAGS", "-rdc=true"}});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(tool.read("out/unmeasured.diff"), HasSubstr("Kernel_tuned"));
}

TEST_F(BuildsFlags, HeadersAreFoundWhereTheBuildFindsThem) {
  tool.folder.write("system/config.h", "#define OWN 0\n");
  tool.folder.write("own/config.h", "#define OWN 1\n");
  tool.folder.write("relative/extra.h", "");
  EXPECT_THAT(expect_true("OWN && defined(__AVX2__)",
                          "-arch=sm_90 -isystem ../system -I../own -include config.h -Xcompiler=-mavx2",
                          "#include <extra.h>\n", {{"CPATH", "relative"}}),
              Not(HasSubstr("cannot compile")));
}

TEST_F(BuildsFlags, ADebugBuildMeetsNoWarningOfOptimisedCode) {
  EXPECT_THAT(expect_true("1", "-arch=sm_90 -g -Xcompiler=-Wall,-Werror",
                          "int g(int);\nint pick(int a) { int x; if (a > 3) x = g(a); g(1); return g(x); }\n"),
              Not(HasSubstr("cannot compile")));
}

TEST_F(BuildsFlags, AMissingHostCompilerIsNamedAndCanBeReplaced) {
  expect_true("1", "-arch=sm_90 -ccbin /nowhere/g++", "", {{"NVCC_APPEND_FLAGS", "-ccbin=g++"}});
  const ProcessResult result = tool.run({"k.cu", "--entry", "Kernel", "-p", "build", "--no-gpu"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("-ccbin=/nowhere/g++ names a host compiler that is not on this machine"));
}

TEST_F(BuildsFlags, NoFlagWritesIntoTheUsersTree) {
  const std::string tree = tool.folder.path();
  expect_true("1",
              "-arch=sm_90 -keep -keep-dir " + tree + " -time times.csv -MD -MF k.d -Xcompiler -save-temps=cwd " +
                  "-Xcudafe --xref=names.txt -Xcudafe --list=" + tree + "/listing.txt",
              "", {{"NVCC_APPEND_FLAGS", "-time " + tree + "/appended.csv"}});
  std::set<std::string> files;
  for (const fs::path& path : fs::recursive_directory_iterator(tree))
    if (const std::string name = path.lexically_relative(tree); !name.starts_with("out")) files.insert(name);
  EXPECT_THAT(files, ::testing::ElementsAre("build", "build/compile_commands.json", "k.cu"));
}

TEST(BuildsRestrict, ChangesTheOriginalInTheSearchAndTheFinals) {
  const Tool tool;
  // Only with -restrict is the second load known to give 1, and the second array then goes.
  tool.folder.write("k.cu", R"(__global__ void Kernel(int* a, int* b, int* out) {
  __shared__ int kept[32][32], tile[32][32];
  kept[threadIdx.x][0] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = kept[31 - threadIdx.x][0];
  *a = 1;
  *b = 2;
  if (*a == 1) return;
  tile[threadIdx.x][0] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x][0];
})");
  for (const auto& [flags, bytes] : {std::pair{"", 8192}, {"-restrict", 4096}}) {
    const ProcessResult result =
        tool.run({"k.cu", "--entry", "Kernel", "--no-gpu", "--recipe", "pad(kept,1)", "--out", "out"},
                 {{"NVCC_PREPEND_FLAGS", flags}});
    ASSERT_EQ(result.status, 0) << result.errors;
    EXPECT_EQ(tool.report()["variants"][0]["resources"]["shared_bytes"], bytes) << flags;
    EXPECT_EQ(tool.report()["finalists"][0]["resources"]["shared_bytes"], bytes + 128) << flags;
  }
}

}  // namespace
}  // namespace autotune::testing

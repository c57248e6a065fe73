#include "runtime/compiler.h"

#include <gmock/gmock.h>

#include "runtime/error.h"
#include "runtime/shared_library.h"

namespace autotune::runtime {
namespace {

using ::testing::HasSubstr;

Compilation compile(const std::string& source, const std::string& kernel) {
  return Compiler(Toolkit::find()).compile(source, kernel, {"-arch=sm_90", "-Xptxas=-v"});
}

TEST(Compiler, InstantiatesATemplateAndGivesItsMangledName) {
  const Compilation result = compile("template <int N> __global__ void Fill(int* p) { *p = N; }", "Fill<3>");
  ASSERT_TRUE(result.succeeded()) << result.log;
  EXPECT_EQ(result.kernel, "_Z4FillILi3EEvPi");
  EXPECT_THAT(result.log, HasSubstr("registers"));
}

TEST(Compiler, AnErrorIsAResultWithALog) {
  const Compilation result = compile("__global__ void Broken() { undeclared(); }", "Broken");
  EXPECT_FALSE(result.succeeded());
  EXPECT_THAT(result.log, HasSubstr("undeclared"));
}

TEST(Compiler, AnAnonymousKernelGivesTheSameCubinEachTime) {
  const std::string source = "namespace { __global__ void Hidden(int* p) { *p = 1; } }";
  const Compilation first = compile(source, "Hidden");
  ASSERT_TRUE(first.succeeded()) << first.log;
  EXPECT_TRUE(first.cubin == compile(source, "Hidden").cubin);
}

TEST(SharedLibrary, AMissingLibraryOrSymbolIsAnError) {
  EXPECT_THROW(SharedLibrary("libcuda-autotune-absent.so"), Error);
  EXPECT_THROW(SharedLibrary(Toolkit::find().library("nvrtc")).find("absent"), Error);
}

TEST(Compiler, GivesPtxForAGpuThatItDoesNotKnow) {
  const Compiler compiler(Toolkit::find());
  EXPECT_EQ(compiler.target_for("sm_90a"), "sm_90a");
  const Program program = compiler.compile_program("__device__ int seen; __global__ void K() { ++seen; }",
                                                   {"K", "&seen"}, {"-arch=" + compiler.target_for("sm_990")});
  EXPECT_THAT(program.image, ::testing::HasSubstr(".entry _Z1Kv"));
  EXPECT_THAT(program.names, ::testing::ElementsAre("_Z1Kv", "seen"));
}

}  // namespace
}  // namespace autotune::runtime

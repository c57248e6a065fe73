// Launches in units that only declare the kernel.
#include "tests/rewriter/emit/project_subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

constexpr const char* kTuned = "Kernel_tuned";
constexpr const char* kDefinition = "__global__ void Kernel(float* data, int n) @\n";
constexpr const char* kMain = R"(#include "test_program.h"
__global__ void Kernel(float*, int);
int main() { Kernel<<<4, 8>>>(buffer<float>(30), 30); }
)";

TEST(Linked, DeclaresTheHostFunctionBesideTheKernelInAHeaderThatHostCodeIncludes) {
  ProjectSubject project({{"kernels.cu", R"(#include "kernels.cuh"
void early(float* p) { lib::Kernel<<<4, 8>>>(p); }
namespace lib {
__global__ void Kernel(float* __restrict__ data, int n) @
}
)"},
                          {"kernels.cuh", R"(#pragma once
#ifndef __CUDACC__
#define __global__
#endif
namespace lib {
  __global__ void Kernel(float* __restrict__ data,  // changed
                         int n = 30);  // adds one
}
void early(float* p);
)"},
                          {"main.cu", R"(#include "test_program.h"
#define stream 0
#include "kernels.cuh"
using namespace lib;
int main() {
  Kernel<<<4, 8, 0, stream>>>(buffer<float>(30));
  lib::Kernel<<<5, 7>>>(buffer<float>(30), 29);
  early(buffer<float>(30));
})"},
                          {"host.cpp", "#include \"kernels.cuh\"\n"}});
  EXPECT_EQ(project.apply().launcher_to_call, "");
  EXPECT_THAT(project.text("kernels.cuh"), HasSubstr(R"(  // adds one
#ifdef __CUDACC__
  void Kernel_launch(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream_, float* data,
      int n = 30);
#endif
})"));
  EXPECT_THAT(project.text("kernels.cu"), AllOf(HasSubstr("\nvoid Kernel_launch(dim3 grid"), Not(HasSubstr("= 30"))));
  EXPECT_THAT(project.text("main.cu"), HasSubstr("lib::Kernel_launch(5, 7, 0, 0, buffer<float>(30), 29);"));
  EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu"}), ElementsAre(kTuned, "Kernel", kTuned));
  project.expect_nvcc({"kernels.cu", "main.cu", "host.cpp"});
}

TEST(Linked, FollowsEachLocalDeclarationWithItsOwnDefaultsAndLineEnds) {
  ProjectSubject project({{"kernels.cu", "__global__ void Kernel(float* data, int n = 1) @\n"},
                          {"main.cu", R"(#include "test_program.h"
void other(float*);
int main() {
  extern __global__ void Kernel(float* grid, int = 20);
  Kernel<<<4, 8>>>(buffer<float>(30));
  other(buffer<float>(30));
})"},
                          {"other.cu",
                           "__global__ void Kernel(float*, int);\r\n"
                           "template <class T> void run(T* p) { Kernel<<<4, 8>>>(p, 30); }\r\n"
                           "void other(float* p) { run(p); }\r\n"}});
  project.apply();
  EXPECT_THAT(project.text("other.cu"), HasSubstr("cudaStream_t stream, float*, int);\r\ntemplate"));
  EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu", "other.cu"}), ElementsAre(kTuned, kTuned));
  project.expect_nvcc({"-rdc=true", "kernels.cu", "main.cu", "other.cu"});
}

TEST(Linked, HasTheKernelsLanguageLinkage) {
  ProjectSubject project({{"kernels.cu", std::string("#include \"kernels.cuh\"\n") + kDefinition},
                          {"kernels.cuh", "extern \"C\" {\n__global__ void Kernel(float* data, int n);\n}\n"},
                          {"main.cu", R"(#include "test_program.h"
namespace local { extern "C" __global__ void Kernel(float*, int); }
int main() { local::Kernel<<<4, 8>>>(buffer<float>(30), 30); })"}});
  project.apply();
  EXPECT_THAT(project.text("kernels.cuh"), HasSubstr("\nvoid Kernel_launch("));
  EXPECT_THAT(project.text("main.cu"), HasSubstr("extern \"C\" void Kernel_launch("));
  EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu"}), ElementsAre(kTuned));
  project.expect_nvcc({"kernels.cu", "main.cu"});
}

TEST(Linked, InstantiatesTheHostFunctionWhereverTheTemplateIs) {
  ProjectSubject project(
      {{"kernels.cu", R"(#include "kernels.cuh"
namespace lib {
template <class T, int N>
__global__ void Kernel(T* data, int n) @
#define INSTANTIATE(T) \
  template __global__ void Kernel<T, 2>(T* data, int n)
INSTANTIATE(float);
INSTANTIATE(int);
}
template __global__ void lib::Kernel<float, 1>(float*, int);
)"},
       {"kernels.cuh", "namespace lib {\ntemplate <class T, int N>\n__global__ void Kernel(T*, int);\n}\n"},
       {"main.cu", R"(#include "test_program.h"
#include "kernels.cuh"
template <class T> void run(T* p) { lib::Kernel<T, 2><<<4, 8>>>(p, 30); }
int main() {
  lib::Kernel<float, 2><<<4, 8>>>(buffer<float>(30), 30);
  lib::Kernel<float, 1><<<4, 8>>>(buffer<float>(30), 30);
  run(buffer<float>(30));
  run(buffer<int>(30));
})"}});
  project.apply("Kernel<float,2>");
  EXPECT_THAT(project.text("kernels.cu"),
              AllOf(HasSubstr("(T* data, int n); \\\n  template void Kernel_launch<T, 2>(dim3, dim3, size_t, "
                              "cudaStream_t, T* data, int n)\nINSTANTIATE"),
                    HasSubstr("\ntemplate void lib::Kernel_launch<float, 1>(dim3, ")));
  EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu"}), ElementsAre(kTuned, "Kernel", kTuned, "Kernel"));
  project.expect_nvcc({"-static-global-template-stub=false", "kernels.cu", "main.cu"});
}

TEST(Linked, LeavesNamesakesAndTheirNamesAlone) {
  ProjectSubject project({{"kernels.cu", kDefinition},
                          {"main.cu", R"(#include "test_program.h"
__global__ void Kernel(float*, int);
__global__ void Kernel(int* data, int n) @
namespace other { __global__ void Kernel(float* data, int n) @ }
void own(float*);
int main() {
  Kernel<<<4, 8>>>(buffer<float>(30), 30);
  Kernel<<<4, 8>>>(buffer<int>(30), 30);
  other::Kernel<<<4, 8>>>(buffer<float>(30), 30);
  own(buffer<float>(30));
})"},
                          {"own.cu",
                           "static __global__ void Kernel(float* data, int n) @\n"
                           "void own(float* p) { Kernel<<<4, 8>>>(p, 30); }"},
                          {"names.cpp", "void Kernel_tuned(float*, int) {}\nint Kernel_launch;"}});
  project.apply();
  EXPECT_TRUE(project.is_untouched("own.cu"));
  EXPECT_EQ(project.notes, "");
  EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu", "own.cu", "names.cpp"}),
              ElementsAre("Kernel_tuned2", "Kernel", "Kernel", "Kernel"));
}

TEST(Linked, PassesOnAttributesThatAnotherUnitSets) {
  const std::string launch = R"(#include "test_program.h"
__global__ void Kernel(float*, int);
void allow(const void* kernel);
int main() { SETTING; Kernel<<<4, 8, 60000>>>(buffer<float>(30), 30); })";
  const std::string setting = "cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000)";
  for (const std::string& direct : {"auto* kernel = Kernel; " + setting, std::string("allow((const void*)Kernel)")}) {
    ProjectSubject project({{"kernels.cu", kDefinition},
                            {"main.cu", "#define SETTING " + direct + "\n" + launch},
                            {"allow.cpp", "void allow(const void* kernel) { " + setting + "; }"}});
    EXPECT_TRUE(project.parse().info().uses_dynamic_shared);
    project.apply();
    EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu", "allow.cpp"}), ElementsAre(kTuned));
  }
}

TEST(Linked, RefusesAKernelThatAnotherUnitMayRunInClusters) {
  const std::string setting = "(kernel, cudaFuncAttributeRequiredClusterWidth, 2); }";
  for (const char* name : {"set.cu", "set.cpp"}) {
    ProjectSubject project({{"kernels.cu", kDefinition},
                            {"main.cu", kMain + std::string("void set(void*);\nvoid start() { set((void*)Kernel); }")},
                            {name, "void set(void* kernel) { cudaFuncSetAttribute" + setting}});
    EXPECT_THAT([&] { project.apply(); }, ThrowsMessage<rewriter::Refused>(HasSubstr("it runs in clusters")));
  }
}

TEST(Linked, IsExportedFromASharedLibraryOnlyIfTheKernelIs) {
  const std::vector<std::string> library{"-shared", "-Xcompiler=-fPIC,-fvisibility=hidden", "kernels.cu", "-o=libk.so"};
  ProjectSubject exported(
      {{"kernels.cu", std::string("__attribute__((visibility(\"default\")))\n") + kDefinition}, {"main.cu", kMain}});
  exported.apply();
  EXPECT_THAT(exported.text("main.cu"), HasSubstr("Kernel_launch(4, 8"));
  exported.expect_nvcc(library);
  exported.expect_nvcc({"main.cu", "libk.so"});

  ProjectSubject hidden({{"kernels.cu", kDefinition}, {"main.cu", kMain}});
  hidden.units[0].is_position_independent = hidden.units[0].hides_kernels_only = true;
  hidden.apply();
  EXPECT_THAT(hidden.text("kernels.cu"), HasSubstr("__attribute__((visibility(\"hidden\")))\nvoid Kernel_launch("));

  ProjectSubject listed({{"kernels.cu", kDefinition}, {"main.cu", kMain}});
  listed.units[0].has_export_list = true;
  listed.apply();
  EXPECT_THAT(listed.notes, HasSubstr("main.cu:3 alone: a list of exported names"));
}

TEST(Linked, TellsProgramsApartWhereAnotherHasItsOwnDefinition) {
  ProjectSubject project(
      {{"kernels.cu", kDefinition}, {"main.cu", kMain}, {"rival.cu", kDefinition}, {"test.cu", kMain}});
  project.units[0].target = project.units[1].target = "app";
  project.units[2].target = project.units[3].target = "test";
  project.apply();
  EXPECT_THAT(project.text("main.cu"), HasSubstr("Kernel_launch(4, 8"));
  EXPECT_TRUE(project.is_untouched("test.cu"));
  EXPECT_THAT(project.notes, HasSubstr("test.cu:3 alone: test.cu may be linked with the definition in rival.cu"));
}

TEST(Linked, LeavesAFileThatIsAlsoBuiltForAnotherDefinition) {
  ProjectSubject project({{"kernels.cu", kDefinition}, {"main.cu", kMain}, {"rival.cu", kDefinition}});
  project.units.push_back(project.units[1]);
  project.units[0].target = project.units[1].target = "app";
  project.units[2].target = project.units[3].target = "test";
  EXPECT_EQ(project.apply().launcher_to_call, "Kernel_launch");
  EXPECT_TRUE(project.is_untouched("main.cu"));
  EXPECT_THAT(project.text("kernels.cu"), HasSubstr("static inline void Kernel_launch("));
}

TEST(Linked, ServesASecondBuildOfTheSameFilesOnlyIfItsKernelIsTheSame) {
  ProjectSubject project({{"kernels.cu", "__global__ void Kernel(REAL* data, int n) @\n"},
                          {"main.cu", "__global__ void Kernel(REAL*, int);\nint main() { Kernel<<<4, 8>>>(0, 0); }"}});
  project.units = {project.units[0], project.units[1], project.units[0], project.units[1]};
  project.units[0].source.defines = project.units[1].source.defines = {"REAL=float"};
  project.units[2].source.defines = project.units[3].source.defines = {"REAL=double"};
  EXPECT_THAT(project.parse().launch_notes(), ::testing::Contains(HasSubstr("main.cu:2 alone")));

  project.units[2].source.defines = project.units[3].source.defines = {"REAL=float", "TESTING"};
  project.apply();
  EXPECT_THAT(project.text("main.cu"), HasSubstr("Kernel_launch(4, 8"));
}

TEST(Linked, LeavesALaunchThatASecondBuildLinksToOtherCodeOfTheSameName) {
  ProjectSubject project({{"kernels.cu", "__global__ void Kernel(float* data, int n) { data[threadIdx.x] = FACTOR; }"},
                          {"main.cu", kMain}});
  project.units = {project.units[0], project.units[1], project.units[0], project.units[1]};
  for (std::size_t at = 0; at < 4; ++at) {
    project.units[at].target = at < 2 ? "plain" : "by_block";
    project.units[at].source.defines = {at < 2 ? "FACTOR=2" : "FACTOR=blockIdx.x"};
  }
  project.apply("Kernel", "original");
  EXPECT_TRUE(project.is_untouched("main.cu"));
  EXPECT_THAT(project.notes, HasSubstr("may be linked with the definition in kernels.cu"));
}

TEST(Linked, EditsNoFileThatTheBuildWrites) {
  ProjectSubject project({{"kernels.cu", kDefinition},
                          {"build/CMakeCache.txt", ""},
                          {"build/copied.cuh", "__global__ void Kernel(float*, int);"},
                          {"main.cu", "#include \"build/copied.cuh\"\nint main() { Kernel<<<4, 8>>>(0, 0); }"}});
  EXPECT_THAT(project.parse().launch_notes(), ElementsAre(HasSubstr("a file that the build writes")));

  project.folder.write("build/CMakeLists.txt", "# a build among the source");
  project.apply();
  EXPECT_THAT(project.text("main.cu"), HasSubstr("Kernel_launch(4, 8"));
}

TEST(Linked, FindsAUnitThatNamesItsHeaderByAMacro) {
  ProjectSubject project(
      {{"kernels.cu", kDefinition}, {"main.cu", "#define BODY \"body.inc\"\n#include BODY\n"}, {"body.inc", kMain}});
  project.apply();
  EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu"}), ElementsAre(kTuned));
}

TEST(Linked, TakesAUnitWhoseErrorsLieElsewhere) {
  ProjectSubject project({{"kernels.cu", kDefinition},
                          {"main.cu", std::string("#include <omp.h>\n") + kMain + "int n = omp_get_max_threads();"}});
  project.apply();
  EXPECT_THAT(project.text("main.cu"), HasSubstr("Kernel_launch(4, 8"));
}

TEST(Linked, ListsTheUnitsToCompileAndTheFilesToWatch) {
  const std::string include = "#include \"kernels.cuh\"\n";
  ProjectSubject project({{"kernels.cu", include + kDefinition},
                          {"kernels.cuh", "__global__ void Kernel(float*, int);\n"},
                          {"idle.cu", include + "#error not worth a parse"},
                          {"idle_too.cu", include},
                          {"main.cu", include + "int main() { Kernel<<<4, 8>>>(0, 0); }"},
                          {"apart.cu", "// Kernel<<<4, 8>>>(0, 0);"}});
  const auto in_folder = [&](const char* name) { return project.folder.path() / name; };
  EXPECT_THAT(project.parse().other_files(),
              ElementsAre(in_folder("idle.cu"), in_folder("idle_too.cu"), in_folder("main.cu")));
  EXPECT_EQ(project.parse().info().block, Dim3{8});
  std::vector<std::filesystem::path> compiled;
  for (const rewriter::FileChange& change : project.apply().files)
    for (const rewriter::Dependent& each : change.dependents) compiled.push_back(each.unit.source.file);
  EXPECT_THAT(compiled, ElementsAre(in_folder("idle.cu"), in_folder("main.cu")));
  EXPECT_EQ(project.notes, "");
}

struct LeftAlone {
  const char* name;
  const char* source;  // of other.cu
  const char* note;
  const char* rival = "";  // of rival.cpp
};

class LinkedLeavesAlone : public ::testing::TestWithParam<LeftAlone> {};

TEST_P(LinkedLeavesAlone, AndSaysWhy) {
  ProjectSubject project(
      {{"kernels.cu", kDefinition}, {"other.cu", GetParam().source}, {"rival.cpp", GetParam().rival}});
  project.apply();
  EXPECT_TRUE(project.is_untouched("other.cu")) << project.text("other.cu");
  EXPECT_THAT(project.notes, ::testing::ContainsRegex(GetParam().note));
}

#define DECLARED "__global__ void Kernel(float*, int);\n"
#define LAUNCHED "\nvoid run(float* p) { Kernel<<<4, 8>>>(p, 30); }"

INSTANTIATE_TEST_SUITE_P(
    , LinkedLeavesAlone,
    ::testing::Values(
        LeftAlone{"InAMacro",
                  DECLARED "#define RUN(k, ...) k<<<__VA_ARGS__>>>(p, 30)\nvoid run(float* p) { RUN(Kernel, 4, 8); }",
                  "other.cu:3 alone: .*on the kernel's own name"},
        LeftAlone{"OnTheDevice", DECLARED "__global__ void Parent(float* p) { Kernel<<<4, 8>>>(p, 30); }",
                  "other.cu:2 alone"},
        LeftAlone{"OnEitherSide", DECLARED "__host__ __device__ void run(float* p) { Kernel<<<4, 8>>>(p, 30); }",
                  "other.cu:2 alone"},
        LeftAlone{"DeclaredByAMacro",
                  "#define DECLARE(name) __global__ void name(float*, int);\nDECLARE(Kernel)" LAUNCHED,
                  "other.cu:3 alone: a declaration of the kernel cannot be copied"},
        LeftAlone{"MissingHeader", "#include \"generated.h\"\n" DECLARED LAUNCHED,
                  "other.cu:4 alone: Clang cannot parse other.cu .'generated.h' is not found"},
        LeftAlone{"BrokenOverload", DECLARED "__global__ void Kernel(Unknown, int);" LAUNCHED,
                  "other.cu:3 alone: Clang cannot parse other.cu .*Unknown"},
        LeftAlone{"DeclaredInEitherBranch", "#ifdef NDEBUG\n" DECLARED "#else\n" DECLARED "#endif" LAUNCHED,
                  "another declaration of the kernel"},
        LeftAlone{"HostRival", DECLARED LAUNCHED, "linked with the definition in rival.cpp",
                  "void Kernel(float* data, int n) {}"},
        LeftAlone{"SkippedRival", DECLARED "#ifdef SLOW\n__global__ void Kernel(float*, int) {}\n#endif" LAUNCHED,
                  "linked with the definition in other.cu"}),
    [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace autotune::testing

// Launches in several units that include the kernel's definition.
#include "tests/rewriter/emit/project_subject.h"

namespace autotune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr const char* kTuned = "Kernel_tuned";
constexpr const char* kTemplate = "#pragma once\ntemplate <class T>\n__global__ void Kernel(T* data, int n) @\n";
constexpr const char* kMain = R"(#include "test_program.h"
#include "kernel.cuh"
void other(float*, int*);
int main() {
  Kernel<<<4, 8>>>(buffer<float>(30), 30);
  other(buffer<float>(30), buffer<int>(30));
})";

TEST(Included, RedirectsEveryUnitsLaunchesOfTheInstance) {
  ProjectSubject project({{"main.cu", kMain}, {"kernel.cuh", kTemplate}, {"other.cu", R"(int Kernel_launch;
#include "kernel.cuh"
template <class T> struct Runner { static void run(T* p) { Kernel<T><<<4, 8>>>(p, 30); } };
void other(float* p, int* q) {
  Kernel<<<4, 8>>>(p, 30);
  Kernel<<<4, 8>>>(q, 30);
  Runner<float>::run(p);
  Runner<int>::run(q);
})"}});
  project.apply();
  EXPECT_THAT(project.text("kernel.cuh"), HasSubstr("static inline void Kernel_launch2("));
  EXPECT_THAT(project.text("other.cu"), HasSubstr("Kernel<<<4, 8>>>(q, 30);"));
  EXPECT_THAT(project.expect_same({"main.cu", "other.cu"}), ElementsAre(kTuned, kTuned, "Kernel", kTuned, "Kernel"));
  project.expect_nvcc({"main.cu", "other.cu"});
}

TEST(Included, LeavesAUnitWhoseFlagsMakeOtherCodeOfTheKernel) {
  const std::string other = "#include \"kernel.cuh\"\nvoid run(float* p) { Kernel<<<4, 8>>>(p, 30); }";
  ProjectSubject project({{"main.cu", kMain},
                          {"kernel.cuh",
                           "__device__ inline int step() { return STEP; }\n"
                           "static __global__ void Kernel(float* data, int n) { data[threadIdx.x] = step(); }\n"},
                          {"same.cu", other},
                          {"wide.cu", other}});
  project.units[0].source.defines = {"STEP=1"};
  project.units[1].source.defines = {"STEP=1", "UNUSED"};
  project.units[2].source.defines = {"STEP=2"};
  project.apply("Kernel", "original");
  EXPECT_THAT(project.text("same.cu"), HasSubstr("Kernel_launch(4, 8"));
  EXPECT_TRUE(project.is_untouched("wide.cu"));
  EXPECT_THAT(project.notes, HasSubstr("wide.cu:2 alone: the flags of wide.cu make other code of the kernel"));
}

// No rewrite's conditions were shown for the other unit's factor(), which merging would break.
TEST(Included, NeitherEditsNorRedirectsWhatAnotherUnitCompilesIntoOtherCode) {
  for (const std::string head : {"static", "template <int N = 1>"}) {
    ProjectSubject project({{"main.cu", "#include \"kernel.cuh\"\nvoid first(float* p) { run(p); }"},
                            {"kernel.cuh", R"(#ifdef PER_BLOCK
__device__ inline int factor() { return blockIdx.x; }
#else
__device__ inline int factor() { return 2; }
#endif
)" + head + R"( __global__ void Kernel(float* data) { for (int k = 0; k < 8; ++k) data[k] *= factor(); }
static void run(float* p) { Kernel<<<4, 8>>>(p); })"},
                            {"other.cu", "#define PER_BLOCK\n#include \"kernel.cuh\""}});
    EXPECT_THAT([&] { project.apply("Kernel", "original"); },
                ThrowsMessage<rewriter::Refused>(HasSubstr("left alone")));
    EXPECT_THAT([&] { project.apply("Kernel", "unroll(k@6,2)", rewriter::DiffKind::kInPlace); },
                ThrowsMessage<rewriter::Refused>(HasSubstr("other.cu make other code of it")));
  }
}

TEST(Included, EditsInPlaceWhatOtherUnitsOnlyDeclareOrImportDifferently) {
  ProjectSubject project(
      {{"main.cu", "#include \"kernel.cuh\"\nusing namespace lib;\nvoid* first = (void*)Kernel<float>;"},
       {"kernel.cuh", R"(namespace lib {
struct Step { int size; };
template <class T> __global__ void Kernel(T* data, Step step) { for (int k = 0; k < 8; ++k) data[k] += step.size; }
})"},
       {"other.cu",
        "namespace lib { struct Step; }\n#include \"kernel.cuh\"\nvoid* second = (void*)lib::Kernel<int>;"}});
  project.apply("Kernel", "unroll(k@3,2)", rewriter::DiffKind::kInPlace);
  EXPECT_THAT(project.text("kernel.cuh"), HasSubstr("#pragma unroll 2"));
}

TEST(Included, SeesOtherCodeInALaterDeclaratorAndInADefaultArgument) {
  for (const std::string size :
       {"constexpr int kRows = 4, kSize = TILE;",
        "template <int N = TILE> struct Tile { enum { kN = N }; };\nconstexpr int kSize = Tile<>::kN;"}) {
    ProjectSubject project({{"main.cu", "#define TILE 8\n#include \"kernel.cuh\""},
                            {"kernel.cuh", size + "\nstatic __global__ void Kernel(int* p) { *p = kSize; }"},
                            {"other.cu", "#define TILE 3\n#include \"kernel.cuh\""}});
    EXPECT_THAT(project.parse().launch_notes(), ElementsAre(HasSubstr("other code"))) << size;
  }
}

TEST(Included, SeesNoOtherCodeInAPathAnUnusedOperatorOrAHostFunction) {
  ProjectSubject project({{"main.cu", "#include \"kernel.cuh\"\nvoid* first = (void*)Kernel<float>;"},
                          {"kernel.cuh", R"(#include <cassert>
int limit();
struct View { int size; bool fits() const { return size < limit(); } };
template <class T> __global__ void Kernel(T* p, View view) { assert(view.size > 0); *p = *p + *p; })"},
                          {"sub/other.cu", R"(__device__ inline float3 operator+(float3 a, float3) { return a; }
#include "../kernel.cuh"
int limit() { return 4; }
void* second = (void*)Kernel<float>;)"}});
  EXPECT_THAT(project.parse().launch_notes(), ::testing::IsEmpty());
}

TEST(Included, LeavesAHeadersLaunchThatMeansAnotherKernelInAnotherUnit) {
  const std::string own = "static __global__ void Kernel(float* data, int n) @\n#include \"run.cuh\"\n";
  ProjectSubject project(
      {{"main.cu", own}, {"run.cuh", "static void run(float* p) { Kernel<<<4, 8>>>(p, 30); }"}, {"other.cu", own}});
  EXPECT_THAT([&] { project.apply(); }, ThrowsMessage<rewriter::Refused>(HasSubstr("must be left alone")));
  EXPECT_THAT(project.notes, HasSubstr("run.cuh:1 alone: in other.cu it launches another kernel"));
}

TEST(Included, LinksForAHeadersLaunchThatAnotherUnitCompilesWithoutTheDefinition) {
  ProjectSubject project(
      {{"kernels.cu", "#include \"run.cuh\"\n__global__ void Kernel(float* data, int n) @\n"},
       {"run.cuh", "__global__ void Kernel(float*, int);\ninline void run(float* p) { Kernel<<<4, 8>>>(p, 30); }\n"},
       {"main.cu", "#include \"test_program.h\"\n#include \"run.cuh\"\nint main() { run(buffer<float>(30)); }"}});
  project.apply();
  EXPECT_TRUE(project.is_untouched("main.cu"));
  EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu"}), ElementsAre(kTuned));
}

TEST(Included, LeavesAnInstanceThatIsSpecialisedOrInstantiatedElsewhere) {
  const std::string launch = "\nvoid run(float* p) { Kernel<<<4, 8>>>(p, 30); }";
  ProjectSubject project(
      {{"main.cu", kMain},
       {"kernel.cuh", kTemplate},
       {"special.cu", "#include \"kernel.cuh\"\ntemplate <> __global__ void Kernel(float*, int) {}" + launch},
       {"extern.cu", "#include \"kernel.cuh\"\nextern template __global__ void Kernel(float*, int);" + launch}});
  project.apply();
  EXPECT_TRUE(project.is_untouched("special.cu") && project.is_untouched("extern.cu"));
  EXPECT_THAT(project.notes, ::testing::AllOf(HasSubstr("special.cu:3 alone: there the template is specialised"),
                                              HasSubstr("extern.cu:3 alone: another unit instantiates")));
}

TEST(Included, KeepsATableThatAnotherUnitMayLinkToInConstantMemory) {
  ProjectSubject project({{"kernels.cu",
                           "__constant__ float table[32];\n"
                           "__global__ void Kernel(float* data) { data[threadIdx.x] = table[threadIdx.x % 32]; }"},
                          {"other.cu", "extern __constant__ float table[32];"}});
  project.units[0].is_relocatable = project.units[1].is_relocatable = true;
  EXPECT_THAT([&] { project.apply("Kernel", "constant(table,global)", rewriter::DiffKind::kInPlace); },
              ThrowsMessage<rewriter::Refused>(HasSubstr("other.cu may declare it extern")));
}

}  // namespace
}  // namespace autotune::testing

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using rewriter::InputError;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using ::testing::ThrowsMessage;

constexpr const char* kMany = R"(
namespace outer { namespace { template <class T, int N> __global__ void Scan(T* p) { *p = N; } } }
__global__ void Fill(int* p) { *p = 1; }
__global__ void Fill(float* p) { *p = 1; }
extern "C" __global__ void Plain() {}
static __global__ void Hidden(unsigned n) {}
void launch() { outer::Scan<int, 512><<<1, 1>>>(0); outer::Scan<float, 4><<<1, 1>>>(0); }
)";

rewriter::KernelInfo info_of(const std::string& entry) { return Subject(kMany, {entry}).kernel().info(); }

auto fails_with(const std::string& words) { return ThrowsMessage<InputError>(HasSubstr(words)); }

TEST(Entry, ListsKernelsInstantiationsAndOverloads) {
  const TempFolder folder;
  EXPECT_THAT(
      rewriter::list_kernels(source_options(folder.write("many.cu", kMany))),
      ElementsAre("outer::Scan<int, 512>", "outer::Scan<float, 4>", "Fill(int *)", "Fill(float *)", "Plain", "Hidden"));
}

TEST(Entry, MayLeaveOutNamespacesAndSpaces) {
  const rewriter::KernelInfo info = info_of("Scan<int,512>");
  EXPECT_EQ(info.signature, "void outer::(anonymous namespace)::Scan<int, 512>(int*)");
  EXPECT_THAT(info.instantiations, SizeIs(2));
}

TEST(Entry, SignaturesAreWhatADemanglerGives) {
  EXPECT_EQ(info_of("Fill(float*)").signature, "Fill(float*)");
  EXPECT_EQ(info_of("Plain").signature, "Plain");
  EXPECT_EQ(info_of("Hidden").signature, "Hidden(unsigned int)");
}

TEST(Entry, AWrongOrAmbiguousNameListsTheChoices) {
  EXPECT_THAT([] { info_of("Fil"); }, AllOf(fails_with("no kernel named 'Fil'")));
  EXPECT_THAT([] { info_of("Fill"); }, fails_with("Give one of:\n  Fill(int *)\n  Fill(float *)"));
}

TEST(Entry, OnlyErrorsThatTheKernelReachesCount) {
  const std::string source =
      "__device__ int broken() { return missing; }\n__global__ void Kernel(int* p) { *p = 1; }\n"
      "__global__ void Caller(int* p) { *p = broken(); }";
  Subject(source).compile("original");
  EXPECT_THAT([&] { Subject(source, {"Caller"}); },
              fails_with("program.cu:1:34: error: use of undeclared identifier 'missing'"));
}

TEST(Entry, AHeaderThatOnlyTheHostNeedsMayBeMissing) {
  const std::string includes = "#include <absent/window.h>\n#include \"../gone.h\"\nvoid show() { Window().open(); }\n";
  Subject(includes + "__global__ void Kernel(int* p) { *p = 1; }").compile("original");
  EXPECT_THAT([&] { Subject(includes + "__global__ void Kernel(Pixel* p) {}"); },
              fails_with("not found, and -I may name their folders: absent/window.h, ../gone.h"));
}

TEST(Entry, ATemplateIsInstantiatedAsAsked) {
  const std::string source = "namespace lib { template <class T, int N = 8> __global__ void Scan(T* p) { *p = N; } }";
  const Subject subject(source, {"Scan<unsigned>"});
  EXPECT_EQ(subject.kernel().info().signature, "void lib::Scan<unsigned int, 8>(unsigned int*)");
  subject.compile("original");
  EXPECT_THAT([&] { Subject(source, {"Scan"}); }, fails_with("never instantiates the template 'Scan'"));
  EXPECT_THAT([&] { Subject(source, {"Scan<Absent>"}); }, fails_with("Absent"));
}

TEST(Entry, HostErrorsInAFileWithoutKernelsDoNotFailTheList) {
  const TempFolder folder;
  const auto list = [&](const std::string& source) {
    return rewriter::list_kernels(source_options(folder.write("k.cu", source)));
  };
  EXPECT_THAT(list("int main() { return misspelt; }"), ::testing::IsEmpty());
  EXPECT_THAT([&] { list("#include \"kernels.cuh\"\nint main() { K<<<1, 1>>>(); }"); }, fails_with("kernels.cuh"));
}

TEST(Entry, AMissingFileIsNamed) {
  EXPECT_THAT([] { rewriter::list_kernels(source_options("absent.cu")); }, fails_with("cannot read absent.cu"));
}

}  // namespace
}  // namespace autotune::testing

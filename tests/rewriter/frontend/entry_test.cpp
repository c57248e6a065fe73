#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "rewriter/inventory.h"
#include "runtime/compiler.h"
#include "tests/rewriter/subject.h"
#include "tests/support/paths.h"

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

// Many of these have a default, so that a name which loses an argument still names some instance.
constexpr const char* kInstances = R"(
template <int N = 1> __device__ void step() {}
__device__ void twice(int) {}
__device__ void twice(float) {}
template <int N = 1> __device__ int table[N];
template <void (*F)()> struct Wrap { enum Mode { kOn }; struct Inner {}; static __device__ void run() {} };
template <auto V> struct Value {};
struct Point { int x, y; template <int N = 1> __device__ int get() { return N; } };
namespace lib { enum class Kind : unsigned char { kA, kB }; }
template <auto... V> __global__ void Values() {}
template <class T> __global__ void Typed() {}
template __global__ void Values<step<256>>();
template __global__ void Values<step<2>, &table<3>>();
template __global__ void Values<static_cast<void (*)(float)>(twice)>();
template __global__ void Values<&Point::y, &Point::get<4>, &Wrap<step<5>>::run>();
template __global__ void Values<lib::Kind::kB, lib::Kind(7), Wrap<step<6>>::kOn>();
template __global__ void Values<'<', '\'', (unsigned char)200, (short)-3, true>();
template __global__ void Values<-1, 4294967295U, 18446744073709551615ULL, -2147483647 - 1, -9223372036854775807L - 1>();
template __global__ void Values<(int*)nullptr, nullptr>();
template __global__ void Typed<const Wrap<step<7>>*>();
template __global__ void Typed<Value<(Value<0>*)nullptr>>();
template __global__ void Typed<Wrap<Wrap<step<8>>::run>::Inner>();
template __global__ void Typed<Value<3U>>();
)";

TEST(Entry, APrintedNameGivesACompilerTheSameInstance) {
  const TempFolder folder;
  const auto kernels = rewriter::take_inventory(source_options(folder.write("k.cu", kInstances))).kernels;
  ASSERT_THAT(kernels, SizeIs(12));
  EXPECT_EQ(kernels[0].info.name, "Values<&step<256>>");
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const auto& kernel : kernels) names.push_back(kernel.info.name);
  const runtime::Program program = runtime::Compiler({cuda_root()}).compile_program(kInstances, names, {"-arch=sm_90"});
  ASSERT_THAT(program.names, SizeIs(names.size())) << program.log;
  for (std::size_t at = 0; at < names.size(); ++at) {
    const std::unique_ptr<char, decltype(&std::free)> compiled(
        abi::__cxa_demangle(program.names[at].c_str(), nullptr, nullptr, nullptr), &std::free);
    EXPECT_STREQ(compiled.get(), kernels[at].info.signature.c_str()) << names[at];
  }
}

TEST(Entry, ASymbolNamesItsKernel) { EXPECT_EQ(info_of("_Z4FillPf").name, "Fill(float *)"); }

TEST(Entry, ArgumentsForOneOfSeveralTemplatesAreAmbiguous) {
  const std::string source =
      "namespace a { template <int N> __global__ void K() {} }\nnamespace b { template <int N> __global__ void K() {} "
      "}";
  EXPECT_THAT([&] { Subject(source, {"K<1>"}); }, fails_with("Give one of:\n  a::K<1>\n  b::K<1>"));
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

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using rewriter::Scalar;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

std::string slice_of(const Subject& subject) {
  return subject.kernel().device_code({}, subject.kernel().assumed_launch()).source;
}

TEST(Slice, KeepsThePackingOfStructs) {
  const Subject subject(R"(#pragma pack(push, 1)
struct Packed { char tag; float value; };
#pragma pack(pop)
#if 0
#pragma pack(2)
#endif
struct Plain { char tag; float value; };
__global__ void Kernel(Packed* packed, Plain* plain) {
  static_assert(sizeof(Packed) == 5 && sizeof(Plain) == 8, "");
  packed->value = plain->value;
})");
  EXPECT_THAT(subject.compile("original"), HasSubstr("Kernel"));
}

TEST(Slice, NeverTakesTheSystemsMeaningForANameThatTheFileDeclaresAgain) {
  const std::string clash = "typedef double key_t;\n";
  EXPECT_THAT([&] { Subject(clash + "__global__ void Kernel(float* x) { *x = key_t(*x); }").kernel(); },
              ::testing::ThrowsMessage<rewriter::InputError>(HasSubstr("redefinition")));
  EXPECT_THAT(slice_of(Subject(clash + "__global__ void Kernel(float* x) { *x = 1; }")), Not(HasSubstr("key_t")));
}

TEST(Slice, HoldsWhatTheKernelReachesAndNoHostCode) {
  const Subject subject(R"(#include <cfloat>
#include <cmath>
#include <cstdint>
#include <vector>
#include "lib/math.cuh"
using namespace std;
typedef struct { real weight; } Cell, *CellPointer;
static const int kUnused = 3, kScale = 2;
enum Mode { kPlain, kScaled };
vector<int> host_only() { return {min(1, 2)}; }
#undef STEP
#define STEP 5
template <> __device__ int lib::twice<int>(int x) { return x + x + STEP; }
__global__ void Kernel(Cell* cells, uint32_t n);
__global__ void Kernel(Cell* cells, uint32_t n) {
  using lib::twice;
  cells[n].weight = twice(std::sqrt(cells->weight)) * kScale + twice(int(kScaled)) + FLT_MAX * M_PI + lib::Box<real>{1}.get();
})",
                        {.headers = {{"lib/math.cuh", R"(#pragma once
#define STEP 1
typedef REAL real;
namespace lib {
template <class T> __device__ T twice(T x) { return 2 * x * STEP; }
template <class T> struct Box { T value; __device__ T get() const; };
template <class T> __device__ T Box<T>::get() const { return value; }
__device__ int never_called() { return 0; }
})"}},
                         .defines = {"REAL=double"}});
  subject.compile("original");
  EXPECT_THAT(slice_of(subject), Not(HasSubstr("host_only")));
  EXPECT_THAT(slice_of(subject), Not(HasSubstr("never_called")));
}

TEST(Slice, OnlyDeclaresAClassTemplateThatIsMerelyNamed) {
  const Subject subject(R"(#include <vector>
template <class T> struct HostList { std::vector<T> host_items; };
template <class T> struct Weight { T value; };
template <class List, class T> struct View {
  __host__ View(T* first) : data(first) {}
  List list() const { return {}; }
  T* data;
};
__global__ void Kernel(View<HostList<float>, Weight<float>> view) { view.data[threadIdx.x].value = 1; })");
  subject.compile("original");
  EXPECT_THAT(slice_of(subject), Not(HasSubstr("host_items")));
}

TEST(Slice, LeavesOutTheOverloadsThatLose) {
  const Subject subject(R"(struct Wide { double unused_part; };
__device__ float twice(float v) { return 2 * v; }
__device__ double twice(Wide v) { return 2 * v.unused_part; }
template <class T> __global__ void Kernel(T* x) { x[0] = twice(x[1]); }
template __global__ void Kernel(float*);)");
  subject.compile("original");
  EXPECT_THAT(slice_of(subject), Not(HasSubstr("unused_part")));
}

TEST(Slice, TakesAFunctionWhoseHeadIsInABranch) {
  Subject(
      "#ifdef __CUDACC__\n__device__\n#else\nstatic\n#endif\nint one() { return 1; }\n__global__ void Kernel(int* p) { "
      "*p = one(); }")
      .compile("original");
}

TEST(Slice, TakesAKernelThatItsNamespaceOnlyDeclares) {
  const std::string declared = "namespace lib { namespace detail { __global__ void Kernel(int* p); } }\n";
  Subject(declared + "__global__ void lib::detail::Kernel(int* p) { *p = 1; }").compile("original");
  Subject(declared +
          "using namespace lib::detail;\nnamespace alias = lib;\n"
          "namespace lib { namespace detail { __global__ void Kernel(int* p) { *p = 1; } } }")
      .compile("original");
}

TEST(Slice, FollowsOneUsingDirectiveThroughAnother) {
  Subject(R"(namespace detail { __device__ int id() { return threadIdx.x; } }
namespace lib { using namespace detail; }
using namespace lib;
__global__ void Kernel(int* p) { *p = id(); })")
      .compile("original");
}

TEST(Slice, LeavesOutThePrototypeOfATemplateThatIsDeclaredExtern) {
  Subject(R"(template <class T> __global__ void Kernel(T* p, int n);
extern template __global__ void Kernel<float>(float*, int);
template <class T> __global__ void Kernel(T* p, int n) { p[blockIdx.x * blockDim.x + threadIdx.x] = n; }
template __global__ void Kernel<float>(float*, int);)")
      .compile("merge(block.x,2)");
}

TEST(Slice, BringsTheToolkitsDeviceHeaders) {
  Subject(R"(#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cub/cub.cuh>
namespace cg = cooperative_groups;
__global__ void Kernel(float* out, const __nv_bfloat16* in) {
  using Reduce = cub::BlockReduce<float, 128>;
  __shared__ Reduce::TempStorage storage;
  cg::thread_block block = cg::this_thread_block();
  const float sum = Reduce(storage).Sum(__bfloat162float(in[block.thread_rank()]));
  block.sync();
  __stcs(out, sum);
})")
      .compile("original");
}

TEST(Slice, TakesManagedVariablesAndConstantsNamedThroughAnObject) {
  const Subject subject(
      "struct Tile { enum { kSize = 4 }; static const int kStep = 2; };\n__managed__ int total;\n"
      "__global__ void Kernel(Tile tile) { total = tile.kSize * tile.kStep; }");
  subject.compile("original");
  EXPECT_THAT(subject.kernel().info().symbols, ElementsAre(Field(&rewriter::Symbol::name, "total")));
}

TEST(Interface, ListsFieldsPointersAndSymbols) {
  const rewriter::KernelInfo info = Subject(R"(struct Link { Link* next; float2 at; };
struct View { short tag; float* data[2]; Link* head; };
__constant__ double table[4][2];
__device__ float total;
__device__ int unused;
__global__ void Kernel(View view, bool flag) { atomicAdd(&total, view.data[0][0] * table[flag][0]); atomicAdd(view.data[1], 1.0f); })")
                                        .kernel()
                                        .info();
  const rewriter::Parameter& view = info.parameters.at(0);
  EXPECT_EQ(view.bytes, 32U);
  EXPECT_THAT(view.scalars, ElementsAre(Field(&rewriter::ScalarField::type, Scalar{Scalar::Kind::kSigned, 2})));
  ASSERT_EQ(view.pointers.size(), 3U);
  EXPECT_EQ(view.pointers[1].name, "view.data[1]");
  EXPECT_EQ(view.pointers[1].offset, 16U);
  const std::size_t link = view.pointers[2].contents.element;
  EXPECT_THAT(info.elements.at(link).pointers, ElementsAre(Field(&rewriter::Element::Pointer::element, link)));
  EXPECT_THAT(info.symbols,
              UnorderedElementsAre(Field(&rewriter::Symbol::name, "table"), Field(&rewriter::Symbol::name, "total")));
}

TEST(Interface, TellsBfloat16FromOtherShorts) {
  const Subject subject("#include <cuda_bf16.h>\n__global__ void Kernel(__nv_bfloat162* pairs, short* counts) {}");
  EXPECT_TRUE(subject.kernel().info().parameters[0].pointers[0].contents.is_bfloat16);
  EXPECT_FALSE(subject.kernel().info().parameters[1].pointers[0].contents.has_floats());
}

TEST(Interface, KnowsWhichBuffersOnlyFloatAtomicsWrite) {
  const rewriter::KernelInfo info = Subject(
                                        "__global__ void Kernel(float* a, float* b, int* c) { atomicAdd(a, 1.0f); "
                                        "atomicAdd(b, 1.0f); b[1] = 0; atomicAdd(c, 1); }")
                                        .kernel()
                                        .info();
  std::vector<bool> flags;
  flags.reserve(info.parameters.size());
  for (const rewriter::Parameter& parameter : info.parameters)
    flags.push_back(parameter.pointers.at(0).contents.only_float_atomics);
  EXPECT_THAT(flags, ElementsAre(true, false, false));
}

TEST(Interface, TellsHandlesFromNumbersInArgumentsAndInMemory) {
  const rewriter::KernelInfo info = Subject(R"(struct Views { long n; cudaSurfaceObject_t out; };
__global__ void Kernel(Views views, const cudaTextureObject_t* images, unsigned long long* p) {
  *p = tex1Dfetch<int>(images[0], 0);
})")
                                        .kernel()
                                        .info();
  ASSERT_EQ(info.parameters[0].handles.size(), 1);
  EXPECT_EQ(info.parameters[0].handles[0].offset, 8);
  EXPECT_TRUE(info.parameters[0].handles[0].is_surface);
  EXPECT_EQ(info.parameters[0].scalars.size(), 1);
  const auto handles_behind = [&](int index) {
    return info.elements[info.parameters[index].pointers[0].contents.element].handles.size();
  };
  EXPECT_EQ(handles_behind(1), 1);
  EXPECT_EQ(handles_behind(2), 0);
  EXPECT_EQ(info.handle_name, "images");
}

}  // namespace
}  // namespace autotune::testing

#include "tests/tuner/captured_program.h"
#include "tuner/launch/capture.h"

namespace autotune::tuner {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using CaptureOnGpu = CapturedProgram;

// Traps unless it sees just what main() gave it, so a replay that ends at all was faithful.
constexpr const char* kFussyKernel = R"(
struct View { int count; int* begin; int* end; };
namespace ns {
__constant__ int table[2];
static __device__ int hits;
namespace {
__device__ int key;
template <int N>
__global__ void Fussy(View view, const int* alias, int* absent, char tag) {
  extern __shared__ int scratch[];
  static int calls;
  scratch[20000] = view.begin[0];
  if (view.end - view.begin != view.count || alias != view.begin + 1 || absent != nullptr || tag != 't') __trap();
  if ((unsigned long long)view.begin % 256 != 12 || scratch[20000] != 0x01010101) __trap();
  if (table[1] != 42 || key != 7 || hits != 0 || calls != 0 || gridDim.y != 3 || blockDim.z != 2) __trap();
  if (blockIdx.y + threadIdx.z == 0) view.begin[5] = N;
  if (tag == view.count) ++hits, ++calls, ++key;
}
}
}
)";

constexpr const char* kFussyMain = R"(
__global__ void Prepare(int* data) { data[threadIdx.x] = 0x01010101; }
int main() {
  int* data;
  cudaMalloc(&data, 1000 * sizeof(int));
  const int table[2] = {41, 42}, key = 7;
  cudaMemcpyToSymbol(ns::table, table, sizeof table);
  cudaMemcpyToSymbol(ns::key, &key, sizeof key);
  Prepare<<<1, 1000>>>(data);
  cudaFuncSetAttribute(ns::Fussy<2>, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000);
  ns::Fussy<2><<<dim3(1, 3), dim3(1, 1, 2), 100000>>>({997, data + 3, data + 1000}, data + 4, nullptr, 't');
  return 9;
}
)";

TEST_F(CaptureOnGpu, ReplaysPointersSymbolsAndLargeSharedMemory) {
  build(std::string(kFussyKernel) + kFussyMain);
  const std::string signature = "void ns::(anonymous namespace)::Fussy<2>(View, int const*, int*, char)";
  const auto folder = capture({.signature = signature,
                               .parameters = {{"view", 24, {{8, "view.begin"}, {16, "view.end"}}},
                                              pointer("alias"),
                                              pointer("absent"),
                                              {"tag", 1}},
                               .symbols = {{"ns::table", true},
                                           {"ns::hits"},
                                           {"ns::(anonymous namespace)::key"},
                                           {"ns::(anonymous namespace)::Fussy<2>(View, int const*, int*, char)::calls"},
                                           {"folded_away"}}});
  const Capture captured = load_capture(folder);
  EXPECT_EQ(captured.shape.shared_bytes, 100000);
  EXPECT_EQ(captured.relocations.size(), 3);
  ASSERT_EQ(captured.regions.size(), 5);
  EXPECT_EQ(captured.regions.back().bytes, 4000);

  Gpu gpu(workspace, toolkit, {folder});
  const Binary original = from_program(signature);
  EXPECT_EQ(gpu.baseline(original).weakness, "the launch changes only 4 bytes");
  EXPECT_EQ(gpu.verify(original, from_nvrtc(kFussyKernel, "ns::Fussy<2>"), never_unfused), Match::kIdentical);
}

constexpr const char* kManyWays = R"(
#include <cstdio>
#include <string>
#include <unistd.h>
extern "C" __global__ void Touch(int* p) { *p = 1; }
int main(int, char** argv) {
  const std::string way = argv[1];
  int* p;
  if (way == "managed") cudaMallocManaged(&p, 64);
  else if (way == "pooled") cudaMallocAsync(&p, 64, 0);
  else cudaMalloc(&p, 64);
  if (way == "never") return 0;
  if (way == "fail") return puts("no input file"), 3;
  if (way == "hang") pause();
  cudaLaunchConfig_t config{2, 32, 0, cudaStreamPerThread};
  if (way == "graph") cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  return cudaLaunchKernelEx(&config, Touch, p);
}
)";

TEST_F(CaptureOnGpu, TakesOtherLaunchesAndMemoryOrSaysWhyNot) {
  build(kManyWays);
  const rewriter::KernelInfo kernel{.name = "Touch", .signature = "Touch", .parameters = {pointer("p")}};
  for (const char* way : {"extended", "managed", "pooled"}) {
    const Capture captured = load_capture(capture(kernel, way));
    EXPECT_EQ(captured.shape.grid.x, 2) << way;
    EXPECT_EQ(captured.regions.size(), 1) << way;
  }
  const auto refuses = [&](const char* way, const auto& matcher, Seconds limit = Seconds(60)) {
    EXPECT_THAT([&] { capture(kernel, way, limit); }, ThrowsMessage<rewriter::InputError>(matcher)) << way;
  };
  refuses("never", HasSubstr("ended without launching"));
  refuses("fail", AllOf(HasSubstr("status 3"), HasSubstr("no input file")));
  refuses("hang", HasSubstr("by --watch before launching it"), Seconds(1));
  refuses("graph", HasSubstr("ended without launching"));  // which it never runs
}

// Five segments are reserved, and the last is left unmapped. The pointer stands in the second.
constexpr const char* kMappedBuffer = R"(
#include <cuda.h>
#include <dlfcn.h>
#define CALL(name) ((decltype(&name))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))
constexpr size_t kSegment = 2 << 20;
extern "C" __global__ void Ends(char* mapped, char* plain, char* pooled) {
  if (mapped[-(long)kSegment] != 1 || mapped[3 * kSegment - 1] != 4) __trap();
  *plain = *pooled = 1;
}
int main() {
  char *plain[3], *pooled[3];
  for (int i = 0; i < 3; ++i) cudaMalloc(plain + i, 512), cudaMallocAsync(pooled + i, 1024, 0);
  CUdeviceptr start;
  CALL(cuMemAddressReserve)(&start, 5 * kSegment, 0, 0, 0);
  CUmemAllocationProp kind{CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  for (int i = 0; i < 4; ++i) {
    CUmemGenericAllocationHandle handle;
    CALL(cuMemCreate)(&handle, kSegment, &kind, 0);
    CALL(cuMemMap)(start + i * kSegment, kSegment, 0, handle, 0);
    CALL(cuMemSetAccess)(start + i * kSegment, kSegment, &access, 1);
    cudaMemset((char*)start + i * kSegment, i + 1, kSegment);
  }
  Ends<<<1, 1>>>((char*)start + kSegment, plain[1], pooled[1]);
  return cudaDeviceSynchronize();
}
)";

TEST_F(CaptureOnGpu, TakesAllOfAMappedBufferButNoNeighbourOfAnotherAllocation) {
  build(kMappedBuffer);
  const auto folder = capture(
      {.name = "Ends", .signature = "Ends", .parameters = {pointer("mapped"), pointer("plain"), pointer("pooled")}});
  const Capture captured = load_capture(folder);
  ASSERT_EQ(captured.regions.size(), 3);
  EXPECT_EQ(captured.regions[0].bytes, 8 << 20);
  EXPECT_EQ(captured.regions[1].bytes, 512);
  EXPECT_EQ(captured.regions[2].bytes, 1024);
  EXPECT_NO_THROW(Gpu(workspace, toolkit, {folder}).baseline(from_program("Ends")));
}

}  // namespace
}  // namespace autotune::tuner

// Textures, surfaces, graphs and appended lists, through the real program. Each kernel traps unless it is replayed on
// what the program gave it.
#include <gmock/gmock.h>

#include "tests/runtime/needs_gpu.h"
#include "tests/tuner/tool.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class OtherCapturesOnGpu : public NeedsGpu {
 protected:
  ProcessResult tune(const std::string& entry, const std::string& recipe) const {
    ProcessResult result = tool.run({"k.cu", "--entry", entry, "--out", "out", "--recipe", recipe});
    EXPECT_EQ(result.status, 0) << entry << result.output << result.errors;
    EXPECT_THAT(result.output, AllOf(HasSubstr("captured launch 1"), Not(HasSubstr("changes no memory")),
                                     Not(HasSubstr("The program")), Not(HasSubstr("can be verified"))));
    return result;
  }

  Tool tool;
};

TEST_F(OtherCapturesOnGpu, TexturesAndSurfacesAreMadeAnew) {
  tool.folder.write("k.cu", R"(#include <vector>
struct Images { cudaTextureObject_t flat, pitched; };
__constant__ cudaTextureObject_t levels;
__global__ void Sample(Images images, const cudaTextureObject_t* arrays, cudaSurfaceObject_t out, int side) {
  const int x = threadIdx.x, y = blockIdx.x;
  const float own = y * side + x;
  if (tex1Dfetch<int>(images.flat, y * side + x) != y * side + x + 128 || tex2D<int>(images.pitched, x, y) != own ||
      tex2D<int>(arrays[1], x + side, y) != y * side + side - 1 || tex2DLod<int>(levels, 0.99f, 0.99f, 1) != 1023)
    __trap();
  surf2Dwrite(surf2Dread<int>(out, 4 * x, y) + 3 * x, out, 4 * x, y);
}
cudaTextureObject_t texture_of(const cudaResourceDesc& resource, bool has_levels = false) {
  cudaTextureDesc sampling{{cudaAddressModeClamp, cudaAddressModeClamp}};
  sampling.normalizedCoords = has_levels, sampling.maxMipmapLevelClamp = has_levels;
  cudaTextureObject_t made = 0;
  cudaCreateTextureObject(&made, &resource, &sampling, nullptr);
  return made;
}
int main() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  std::vector<int> numbers(8192);
  for (int i = 0; i < 8192; ++i) numbers[i] = i;
  const auto filled = [&](cudaArray_t array, int side) {
    cudaMemcpy2DToArray(array, 0, 0, numbers.data(), 4 * side, 4 * side, side, cudaMemcpyDefault);
    cudaResourceDesc resource{cudaResourceTypeArray};
    resource.res.array.array = array;
    return resource;
  };
  int* linear;
  cudaMalloc(&linear, 4 * 8192), cudaMemcpy(linear, numbers.data(), 4 * 8192, cudaMemcpyDefault);
  cudaResourceDesc flat{cudaResourceTypeLinear}, pitched{cudaResourceTypePitch2D}, mipmap{cudaResourceTypeMipmappedArray};
  flat.res.linear = {linear + 128, format, 4 * 4096};
  pitched.res.pitch2D = {linear, format, 64, 64, 256};
  cudaArray_t in, out, level;
  cudaMallocArray(&in, &format, 64, 64), cudaMallocArray(&out, &format, 64, 64, cudaArraySurfaceLoadStore);
  cudaMallocMipmappedArray(&mipmap.res.mipmap.mipmap, &format, {64, 64, 0}, 2);
  cudaGetMipmappedArrayLevel(&level, mipmap.res.mipmap.mipmap, 1), filled(level, 32);
  texture_of(flat);  // so that the replay's handles are other numbers
  const cudaTextureObject_t with_levels = texture_of(mipmap, true), list[] = {0, texture_of(filled(in, 64))};
  cudaTextureObject_t* arrays;
  cudaMalloc(&arrays, sizeof list), cudaMemcpy(arrays, list, sizeof list, cudaMemcpyDefault);
  cudaMemcpyToSymbol(levels, &with_levels, sizeof with_levels);
  const cudaResourceDesc written = filled(out, 64);
  cudaSurfaceObject_t surface;
  cudaCreateSurfaceObject(&surface, &written);
  Sample<<<64, 64>>>({texture_of(flat), texture_of(pitched)}, arrays, surface, 64);
  return cudaDeviceSynchronize();
})");
  tune("Sample", "original");
  EXPECT_THAT(tool.read("out/launch.capture/launch-1/launch.json"), HasSubstr(R"("format":3)"));
}

TEST_F(OtherCapturesOnGpu, ALaunchInAGraphGetsWhatTheNodesBeforeItLeft) {
  tool.folder.write("k.cu", R"(
__global__ void Fill(int* data, int value) { data[blockIdx.x * 256 + threadIdx.x] = value + threadIdx.x; }
__global__ void Add(int* data, int expected) {
  int& own = data[blockIdx.x * 256 + threadIdx.x];
  if (own != expected + threadIdx.x) __trap();
  own += 1;
}
cudaGraph_t recorded(int* data, int value) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaStreamCreate(&stream), cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  Fill<<<64, 256, 0, stream>>>(data, value);
  Add<<<1, 256, 0, stream>>>(data + 256 * 63, value);
  Add<<<63, 256, 0, stream>>>(data, value);
  cudaStreamEndCapture(stream, &graph);
  return graph;
}
int main() {
  int *data, first = 0;
  cudaMalloc(&data, 1 << 16);
  cudaGraph_t graph = recorded(data, 5);
  cudaGraphExec_t runnable;
  cudaGraphExecUpdateResultInfo result;
  size_t nodes = 0;
  cudaGraphInstantiate(&runnable, graph), cudaGraphGetNodes(graph, nullptr, &nodes), cudaGraphDestroy(graph);
  if (nodes != 3 || cudaGraphExecUpdate(runnable, recorded(data, 7), &result) != cudaSuccess) return 1;
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(runnable, nullptr);
  return cudaMemcpy(&first, data, 4, cudaMemcpyDefault) != cudaSuccess || first != 8;
})");
  EXPECT_THAT(tune("Add", "original").output, HasSubstr("The launch is in a CUDA graph"));
  EXPECT_EQ(tool.report()["launch"]["grid"][0], 63);
}

TEST_F(OtherCapturesOnGpu, RowsThatAtomicsPlaceMayComeInAnyOrder) {
  tool.folder.write("k.cu", R"(
__global__ void Select(int* count, int* keys, float2* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && i % 7 == 3) {
    const int at = atomicAdd(count, 1);
    keys[at] = i;
    values[at] = {i * 0.5f, 1};
  }
}
int main() {
  char* pool;
  cudaMalloc(&pool, 16 << 20), cudaMemset(pool, 0, 16 << 20);
  Select<<<1 << 16, 32>>>((int*)pool, (int*)(pool + 256), (float2*)(pool + (4 << 20)), 1 << 21);
  return cudaDeviceSynchronize();
})");
  tune("Select", "block-shape(256,1,1)");
  EXPECT_EQ(tool.report()["outcome"], "faster");
  EXPECT_THAT(tool.report().dump(), HasSubstr("atomic-order"));
}

}  // namespace
}  // namespace autotune::testing

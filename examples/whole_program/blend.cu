// This kernel already moves 16 bytes a thread, at the memory's speed. There is nothing to gain.
#include "stages.h"

static __global__ void Blend(float4* mixed, const float4* scores, const float4* prior, float weight, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float4 a = scores[i], b = prior[i];
  mixed[i] = make_float4(a.x + weight * (b.x - a.x), a.y + weight * (b.y - a.y), a.z + weight * (b.z - a.z),
                         a.w + weight * (b.w - a.w));
}

void blend(float* mixed, const float* scores, const float* prior, float weight, int count) {
  Blend<<<(count / 4 + 255) / 256, 256>>>(reinterpret_cast<float4*>(mixed), reinterpret_cast<const float4*>(scores),
                                          reinterpret_cast<const float4*>(prior), weight, count / 4);
}

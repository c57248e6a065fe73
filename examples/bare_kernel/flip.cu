// A kernel with no program around it: it mirrors each 32x32 tile of an image in the tile's diagonal.
//
//   cuda-autotune flip.cu --entry FlipTiles                        infers a launch
//   cuda-autotune flip.cu --entry FlipTiles --launch launch.toml   takes the sizes from there
#define TILE 32

__global__ void FlipTiles(float* out, const float* in, int width) {
  __shared__ float tile[TILE * TILE];
  const int pixel = (blockIdx.y * TILE + threadIdx.y) * width + blockIdx.x * TILE + threadIdx.x;
  tile[threadIdx.y * TILE + threadIdx.x] = in[pixel];
  __syncthreads();
  out[pixel] = tile[threadIdx.x * TILE + threadIdx.y];
}

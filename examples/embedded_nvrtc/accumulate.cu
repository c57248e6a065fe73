// Adds a scaled transpose to `sum`. Reading a column of the tile takes 32 turns at one bank.
__constant__ float gain;

__global__ void AddTransposed(float* sum, const float* image, int side) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = image[(blockIdx.y * 32 + threadIdx.y) * side + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  sum[(blockIdx.x * 32 + threadIdx.y) * side + blockIdx.y * 32 + threadIdx.x] += gain * tile[threadIdx.x][threadIdx.y];
}

// The layouts on arrays that are flat, dynamic, or reached through pointers, macros and functions.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

// `before` is on line 2, and `body` starts on line 5.
std::string program(const std::string& before, const std::string& body, const std::string& bytes = "0") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* out, const float* in) {{
  const int x = threadIdx.x, y = threadIdx.y, t = y * 32 + x;
  {}
}}
int main() {{ Kernel<<<2, dim3(32, 32), {}>>>(buffer<float>(1024), buffer<float>(1024)); }})",
                     before, body, bytes);
}

// Each recipe must cure the conflict, as the model sees it, and keep the result.
void expect_cured(const Subject& subject, const std::vector<std::string>& recipes) {
  const rewriter::ModelLaunch launch = subject.kernel().assumed_launch();
  const double before = subject.kernel().device_code({}, launch).modelled_cost;
  EXPECT_THAT(subject.proposals(), IsSupersetOf(recipes));
  for (const std::string& recipe : recipes) {
    EXPECT_LT(subject.kernel().device_code(rewriter::parse_recipe(recipe), launch).modelled_cost, 0.7 * before)
        << recipe;
    subject.expect_same(recipe);
  }
}

TEST(IndexMapping, AFlatArraysStrideMacroStillIndexesGlobalMemory) {
  const Subject subject(program("#define W 32",
                                "__shared__ float s[W * W];\n  s[y * W + x] = in[y * W + x]; __syncthreads();\n"
                                "  out[y * W + x] = s[x * W + y];"));
  EXPECT_THAT(subject.patched("pad(s,1,32)"),
              AllOf(HasSubstr("float s[s_padded(W * W)];"), HasSubstr("return index + index / 32;"),
                    HasSubstr("s[s_padded(y * W + x)] = in[y * W + x];")));
  expect_cured(subject, {"pad(s,1,32)", "swizzle(s,32)", "skew(s,32)"});
}

TEST(IndexMapping, AFlatArrayThatIsOnlyWalkedByColumnsIsTransposed) {
  expect_cured(
      Subject(program(
          "", "__shared__ float s[1024];\n  s[x * 32 + y] = in[t]; __syncthreads(); out[t] = s[x * 32 + 31 - y];")),
      {"transpose(s,32)"});
}

TEST(IndexMapping, AStrideThatChangesInALoopInDynamicMemoryOfAnySize) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(int* out, const int* in) {
  extern __shared__ int sums[];
  sums[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    const unsigned left = 2 * step * threadIdx.x, right = left + step;
    if (right < blockDim.x) atomicAdd(&sums[left], sums[right]);
    __syncthreads();
  }
  out[threadIdx.x] = sums[threadIdx.x];
}
int main() {
  Kernel<<<1, 256, 1024>>>(buffer<int>(256), buffer<int>(256));
  for (int n = 1; n < 200; n += 33) Kernel<<<1, n, 4 * n>>>(buffer<int>(n), buffer<int>(n));
})");
  expect_cured(subject, {"swizzle(sums,32)", "skew(sums,32)"});
  EXPECT_THAT(subject.refusal("pad(sums,1,32)"), StartsWith("3: 'sums' is dynamic shared memory"));
}

TEST(IndexMapping, DynamicMemoryCarvedIntoArraysOfSeveralTypes) {
  const Subject subject(program("", R"(extern __shared__ __align__(16) char bytes[];
  float* tile = reinterpret_cast<float*>(bytes);
  short* marks = (short*)(tile + 1024);
  tile[t] = in[t]; marks[t] = t; __syncthreads();
  out[t] = tile[x * 32 + y] + marks[1023 - t];)",
                                "6144"));
  expect_cured(subject, {"swizzle(bytes,128)"});
}

TEST(IndexMapping, PointersReferencesAndMacrosAreFollowed) {
  const Subject subject(program("#define CELL(r, c) s[(r) * 32 + (c)]", R"(__shared__ float s[1024];
  float* row = nullptr;
  row = y < 16 ? s + 32 * y : &s[32 * y];
  for (volatile float* p = row + x; p != row + x + 1;) *p++ = in[t];
  __syncthreads();
  const float& mine = CELL(x, y);
  out[t] = mine + CELL(31 - x, y);)"));
  EXPECT_THAT(subject.patched("swizzle(s,32)"),
              AllOf(HasSubstr("*s_place(s, &CELL(31 - x, y))"), HasSubstr("*s_place(s, &mine)")));
  expect_cured(subject, {"swizzle(s,32)", "pad(s,1,32)"});
}

TEST(IndexMapping, AFunctionThatOthersCallIsCopied) {
  const std::string fill =
      "template <int W> __device__ void put(float (&tile)[W][W], int r, int c, float v) { tile[r][c] = v; }\n"
      "__device__ void fill(float (&tile)[32][32], const float* in) { put<32>(tile, threadIdx.y, threadIdx.x, "
      "in[threadIdx.x]); }";
  const Subject subject(program(
      fill, "__shared__ float tile[32][32];\n  fill(tile, in + 32 * y); __syncthreads();\n  out[t] = tile[x][y];"));
  EXPECT_THAT(subject.patched("swizzle(tile,32)"),
              AllOf(HasSubstr(fill), HasSubstr("fill_swizzled(tile, tile, in + 32 * y);"),
                    HasSubstr("put_swizzled<32>(tile_start")));
  expect_cured(subject, {"swizzle(tile,32)", "skew(tile,32)"});
}

TEST(IndexMapping, AnArrayAtFileScopeKeepsItsDeclaration) {
  const Subject subject(
      program("__shared__ float tile[32][32]; __device__ float column(int x, int y) { return tile[x][y]; }",
              "tile[y][x] = in[t]; __syncthreads();\n  out[t] = column(x, y);"));
  expect_cured(subject, {"swizzle(tile,32)"});
  EXPECT_THAT(subject.refusal("pad(tile,1)"), StartsWith("2: 'tile' is declared outside the kernel"));
}

TEST(IndexMapping, AnArrayInsideADeviceFunction) {
  const Subject subject(
      program("__device__ float flip(float v) { __shared__ float s[1024]; s[threadIdx.y * 32 + threadIdx.x] = v; "
              "__syncthreads(); v = s[threadIdx.x * 32 + threadIdx.y]; __syncthreads(); return v; }",
              "out[t] = flip(2 * flip(in[t]) + x);"));
  expect_cured(subject, {"pad(s,1,32)", "swizzle(s,32)"});
}

TEST(IndexMapping, VectorsMoveWhole) {
  const Subject subject(program("", R"(__shared__ __align__(16) float tile[32][32];
  if (t < 256) reinterpret_cast<float4*>(tile[0])[t] = reinterpret_cast<const float4*>(in)[t];
  __syncthreads();
  out[t] = tile[x][y];)"));
  expect_cured(subject, {"swizzle(tile,32)", "skew(tile,32)"});
  EXPECT_THAT(subject.refusal("swizzle(tile,2)"), HasSubstr("moves 4 elements at a time"));
}

TEST(IndexMapping, RefusesAPointerThatItCannotFollow) {
  const auto refusal = [](const std::string& before, const std::string& statement) {
    return Subject(program(before, "__shared__ float s[1024];\n  " + statement + "\n  out[t] = s[x * 32 + y];"))
        .refusal("swizzle(s,32)");
  };
  EXPECT_THAT(refusal("", "const float* p = in; if (x) p = s; out[0] = *p;"),
              StartsWith("6: a pointer into 's' may also point elsewhere"));
  EXPECT_THAT(refusal("struct View { float* p; };", "View v{s}; v.p[t] = 1;"),
              StartsWith("6: a pointer into 's' goes where it cannot"));
  EXPECT_THAT(refusal("", "memcpy(s, in, 4096);"), StartsWith("6: 's' is handed to memcpy"));
  EXPECT_THAT(refusal("", "asm(\"\" :: \"l\"(s));"), StartsWith("6: 's' is mentioned where it cannot be followed"));
  EXPECT_THAT(refusal("#include <mma.h>",
                      "nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> f; "
                      "nvcuda::wmma::store_matrix_sync(s, f, 32, nvcuda::wmma::mem_row_major);"),
              StartsWith("6: 's' is handed to store_matrix_sync"));
}

TEST(IndexMapping, ASizeThatItReliesOnIsAsserted) {
  const std::string source =
      program("#define N 1024", "__shared__ float s[N];\n  s[t] = in[t]; __syncthreads(); out[t] = s[x * 32 + y];");
  std::string patched = Subject(source).patched("skew(s,32)");
  patched.replace(patched.find("N 1024"), 6, "N 1030");
  EXPECT_THAT(execute(patched).log, HasSubstr("the layout of s relies on this"));
}

TEST(RowPermutation, AnArrayAtTheSizeLimitChangesOnlyItsSubscripts) {
  const Subject subject(program("constexpr int kSide = 32;", R"(__shared__ float tiles[12][kSide][kSide];
  tiles[y % 12][y][x] = in[t]; __syncthreads();
  out[t] = tiles[x % 12][x][31 - y];)"));
  EXPECT_THAT(subject.patched("swizzle(tiles)"), HasSubstr("tiles[x % 12][x][(31 - y) ^ (x % kSide)]"));
  EXPECT_THAT(subject.patched("skew(tiles)"), HasSubstr("tiles[y % 12][y][(x + y) % kSide]"));
  expect_cured(subject, {"swizzle(tiles)", "skew(tiles)"});
  EXPECT_THAT(subject.proposals(), Not(Contains(StartsWith("pad"))));
  EXPECT_THAT(subject.proposals("swizzle(tiles)"), IsEmpty());
}

TEST(RowPermutation, OnlySkewTakesARowThatIsNoPowerOfTwo) {
  const Subject subject(
      program("", "__shared__ float tile[32][48];\n  tile[y][x] = in[t]; __syncthreads(); out[t] = tile[x][y];"));
  expect_cured(subject, {"skew(tile)", "swizzle(tile,48)"});
  EXPECT_THAT(subject.refusal("swizzle(tile)"), HasSubstr("needs a row length"));
}

}  // namespace
}  // namespace autotune::testing

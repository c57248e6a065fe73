#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// `macros` are on line 2, and `use` on line 7.
std::string program(const std::string& use, const std::string& macros = "") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(int* out, const int* in) {{
  __shared__ int a[32][8];  // rows, columns
  int x = threadIdx.x, y = threadIdx.y;
  a[x][y] = in[y * 32 + x] % 8; __syncthreads();
  out[y * 32 + x] = {};
}}
int main() {{ Kernel<<<1, dim3(32, 8)>>>(buffer<int>(256), buffer<int>(256)); }})",
                     macros, use);
}

TEST(Transpose, SwapsTheDeclarationAndEveryUse) {
  const Subject subject(program("a[31 - x][ 7 - y ]"));
  const std::string patched = subject.patched("transpose(a)");
  EXPECT_THAT(patched, HasSubstr("__shared__ int a[8][32];  // rows, columns"));
  EXPECT_THAT(patched, HasSubstr("a[y][x] = in["));
  EXPECT_THAT(patched, HasSubstr("a[7 - y][ 31 - x ]"));
  EXPECT_THAT(subject.proposals(), Contains("transpose(a)"));
  subject.expect_same("transpose(a)");
}

TEST(Transpose, HandlesAUseInsideAnotherUsesSubscript) {
  Subject(program("(a[x])[a[31 - x][y]]")).expect_same("transpose(a)");
}

TEST(Transpose, PaddingGoesOnTheNewLastDimension) {
  const Subject subject(program("a[31 - x][y]"));
  EXPECT_THAT(subject.patched("pad(a,1) transpose(a)"), HasSubstr("a[8][32 + 1];"));
  subject.expect_same("transpose(a) pad(a,1)");
}

TEST(Transpose, SwapsAMacrosArguments) {
  const Subject subject(program("CELL(31 - x, y)", "#define CELL(r, c) a[r][c]"));
  EXPECT_THAT(subject.patched("transpose(a)"), HasSubstr("CELL(y, 31 - x)"));
  subject.expect_same("transpose(a)");
}

TEST(Transpose, WritesOutAMacroWhoseArgumentHasAnotherUse) {
  Subject(program("SUM(x, y)", "#define SUM(r, c) (a[r][c] + r)")).expect_same("transpose(a)");
}

TEST(Transpose, RefusesSubscriptsWhoseOrderMatters) {
  EXPECT_THAT(Subject(program("a[y++][y % 8]")).refusal("transpose(a)"),
              StartsWith("7: a subscript of 'a' has an effect on another"));
}

TEST(Transpose, BringsAnyDimensionOfThreeToTheEnd) {
  const Subject subject(R"(#include "test_program.h"
struct Pair { float first, second; };
__global__ void Kernel(float* out) {
  __shared__ Pair cube[32][2][8];
  for (int k = 0; k < 16; ++k) cube[threadIdx.x][k / 8][k % 8].second = out[k * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = cube[31 - threadIdx.x][1][3].second;
}
int main() { Kernel<<<1, 32>>>(buffer<float>(512)); })");
  EXPECT_THAT(subject.proposals(), Contains("transpose(cube,0)"));
  EXPECT_THAT(subject.patched("transpose(cube,0)"), HasSubstr("cube[8][2][32];"));
  subject.expect_same("transpose(cube,0)");
}

}  // namespace
}  // namespace autotune::testing

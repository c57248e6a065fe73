#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* kFour = "merge(x,4) vectorize(threads)";

// `before` is on line 2, and the body starts on line 5. Each pointer is misaligned in turn, and each pair is the same.
std::string program(const std::string& body, const std::string& before = "") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* y, float* z, const float* x, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  {}
}}
#include <initializer_list>
int main() {{
  for (int n : {{3, 64, 131}})
    for (int block : {{7, 24}})
      for (int grid : {{1, n / block + 1}})
        for (int kind = 0; kind < 7; ++kind) {{
          float *y = buffer<float>(n, kind == 1), *z = buffer<float>(n, 2 * (kind == 2));
          const float* x = buffer<float>(n, 3 * (kind == 3));
          Kernel<<<grid, block>>>(y, kind == 4 ? y : z, kind == 5 ? y : kind == 6 ? z : x, n);
        }}
}})",
                     before, body);
}

void expect_wide(const Subject& subject, const std::string& recipe = kFour, bool stores = true) {
  const Execution run = subject.expect_same(recipe);
  EXPECT_THAT(run.kernels, Contains("Kernel_tuned"));
  EXPECT_GT(run.vector_loads, 0) << subject.tuned_code(recipe);
  EXPECT_EQ(run.vector_stores > 0, stores) << subject.tuned_code(recipe);
}

TEST(VectorizeThreads, JoinsItsChecksToTheBoundsCheck) {
  const Subject subject(program("if (i < n) y[i] += 2 * x[i];"));
  EXPECT_THAT(subject.proposals(), IsSupersetOf({kFour, "merge(x,2) vectorize(threads)"}));
  EXPECT_THAT(subject.tuned_code(kFour),
              AllOf(HasSubstr("can_pack<4>(&x[i[0]], &x[i[3]]) &&"), HasSubstr("alignas(float4) float x_pack[4];"),
                    HasSubstr("y_pack[c] += 2 * x_pack[c];"), Not(HasSubstr("are_apart"))));
  expect_wide(subject);
  expect_wide(subject, "merge(x,2) vectorize(threads)");
  EXPECT_THROW(subject.tuned_code("vectorize(threads)"), rewriter::InputError);
  EXPECT_THROW(subject.tuned_code("merge(x,3) vectorize(threads)"), rewriter::InputError);
}

TEST(VectorizeThreads, KeepsEachThreadsOrderWhereBuffersAreTheSame) {
  expect_wide(Subject(program(R"(if (i >= n) return;
  y[i] = x[i] + 1;
  z[i] = y[i] = x[i] * z[i];
  y[i] += 3, z[i] -= x[i];
  if (x[i] > 0) {
    y[i] *= 2;
    z[i] += y[i];
  } else {
    z[i] = 5;
    y[i] -= x[i];
  })")));
}

TEST(VectorizeThreads, FollowsGridStrideLoopsAndPointers) {
  expect_wide(Subject(program(R"(for (size_t j = i; j < n; j += blockDim.x * gridDim.x) {
    const float* from = x + j;
    const float value = __ldg(from);
    *(y + j) = value;
  }
  unsigned k = i;
  while (k < n) {
    static const unsigned kNone = 0;
    AT(z, k + kNone) += 1;
    k += blockDim.x * gridDim.x;
  })",
                              "#define AT(p, k) p[k]")));
}

TEST(VectorizeThreads, PacksWhatComesBeforeAReturnThatDependsOnData) {
  const Subject subject(program(R"(if (i >= n) return;
  if (x[i] < 0) {
    if (i % 3) return;
  }
  y[i] = x[i];)"));
  EXPECT_THAT(subject.tuned_code(kFour), Not(HasSubstr("y_pack")));
  expect_wide(subject, kFour, false);
}

TEST(VectorizeThreads, LeavesAnArgumentThatIsReadAfterAWriteInMemory) {
  const Subject subject(program(R"(if (i >= n) return;
  accumulate(y[i], x[i]);
  z[i] = square(z[i]);)",
                                "__device__ void accumulate(float& to, const float& v) { to = 1; to += v; } "
                                "__device__ float square(const float& v) { return v * v; }"));
  EXPECT_THAT(subject.tuned_code(kFour), Not(HasSubstr("x_pack")));
  expect_wide(subject);
}

TEST(VectorizeThreads, PacksRowsOfAMatrixBehindAnAccessor) {
  const Subject subject(R"(#include "test_program.h"
struct Matrix {
  int* data;
  int width;
  __device__ int& operator()(int row, int column) const { return data[row * width + column]; }
};
__global__ void Kernel(Matrix out, const int* __restrict__ in, int height) {
  const int column = blockIdx.x * 8 + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < height && column < out.width) out(row, column) = in[row * out.width + column] + row;
}
#include <initializer_list>
int main() {
  for (int width : {16, 21})
    Kernel<<<dim3(3, 2), dim3(8, 3)>>>(Matrix{buffer<int>(5 * width), width}, buffer<int>(5 * width), 5);
})");
  expect_wide(subject);
  EXPECT_THAT(subject.refusal("merge(y,2) vectorize(threads)"), HasSubstr("do not access neighbouring elements"));
}

TEST(VectorizeThreads, PacksMixedTypesInATemplate) {
  const Subject subject(R"(#include <cuda_fp16.h>
#include "test_program.h"
template <class T>
__global__ void Kernel(T* out, const T* in, const signed char* bytes, short* shorts, double* wide, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const T value = in[i];
  out[i] = T(float(value) * bytes[i]);
  shorts[i]++;
  wide[i] = shorts[i];
}
#include <initializer_list>
int main() {
  for (int offset : {0, 1, 4})
    Kernel<__half><<<3, 32>>>(buffer<__half>(77), buffer<__half>(77, offset), buffer<signed char>(77),
                              buffer<short>(77), buffer<double>(77), 77);
})");
  EXPECT_THAT(subject.tuned_code("merge(x,8) vectorize(threads)"), HasSubstr("alignas(Pack<T, 8>) T in_pack[8];"));
  expect_wide(subject, "merge(x,8) vectorize(threads)");
  expect_wide(subject, "merge(x,16) vectorize(threads)");
}

TEST(VectorizeThreads, ChecksBothEndsOfAPackSinceAnIndexMayWrapAround) {
  EXPECT_THAT(Subject(program("y[unsigned(n) + i] = 1;")).tuned_code(kFour),
              HasSubstr("can_pack<4>(&y[unsigned(n) + i[0]], &y[unsigned(n) + i[3]])"));
}

std::string refusal(const std::string& statement, const std::string& before = "") {
  return Subject(program(statement, before)).refusal(kFour);
}

TEST(VectorizeThreads, SaysWhyNothingCanBePacked) {
  EXPECT_THAT(refusal("if (i % 2 == 0) y[i] = 1;"), StartsWith("5: the access to 'y' is conditional"));
  EXPECT_THAT(refusal("y[i + 1] = 1;"), StartsWith("5: the access to 'y' starts at an offset"));
  EXPECT_THAT(refusal("((Flags*)y)[i].low = 1;", "struct Flags { unsigned low : 3, high : 29; };"),
              AllOf(StartsWith("5: "), HasSubstr("bit-field")));
}

}  // namespace
}  // namespace autotune::testing

// What NVRTC is given in the place of the host's headers, and how much of a file a slice takes.
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(StandardNames, AreThereForNvrtc) {
  Subject(R"(#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
__global__ void Kernel(double* out, uint_fast16_t n, u_int32_t m) {
  register std::common_type<int, float>::type sum = std::numeric_limits<float>::max();
  static_assert(std::is_same_v<std::conditional_t<true, int, void>, int>);
  std::pair<int, int> pair{1, 2};
  out[0] = sum + UINT32_C(7) + M_LN2 + DBL_MANT_DIG + LONG_MAX + std::expm1(out[1]) + std::max(n, n) + pair.first + m;
})")
      .compile("original");
}

TEST(StandardNames, HaveTheHostsTypes) {
  Subject(R"(#include <cstdint>
#include <cuda/std/cstdint>
#include <cuda/std/type_traits>
__global__ void Kernel(int64_t* out) {
  static_assert(cuda::std::is_same<int64_t, long>::value && cuda::std::is_same<std::uint64_t, unsigned long>::value);
  static_assert(cuda::std::is_same<cuda::std::int64_t, long>::value && cuda::std::is_same<uintptr_t, unsigned long>::value);
  *out = INT64_MAX;
})")
      .compile("original");
}

constexpr const char* kWithHostCode = R"(#include <iostream>
#include <stdexcept>
namespace binding { template <class...> class Wrapper; }
int unrelated() { return 7; }
template <class T>
struct View {
  View(T* from) : data(from) { if (!from) throw std::runtime_error("null"); }
  [[nodiscard]] std::string name() const { return "view"; }
  friend std::ostream& operator<<(std::ostream& out, const View& view) { return out << view.name(); }
  template <class...> friend class binding::Wrapper;
  __device__ T& operator[](int i) { return data[i]; }
  T* data;
};
__global__ void Other(float* y) { *y = 1; }
__global__ void Kernel(View<float> view) { view[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
void run(float* y) { Other<<<1, 1>>>(y); Kernel<<<4, 32>>>(View<float>(y)); })";

TEST(Slices, LeaveOutWhatOnlyTheHostRuns) { Subject(kWithHostCode).compile("merge(x,2)"); }

TEST(Slices, CanTakeTheWholeFile) {
  const TempFolder folder;
  rewriter::SourceOptions options = source_options(folder.write("whole.cu", kWithHostCode));
  options.slices_whole_file = true;
  const rewriter::Kernel kernel = rewriter::Kernel::parse(options, "Kernel");
  const std::string slice = kernel.device_code(rewriter::parse_recipe("merge(x,2)"), kernel.assumed_launch()).source;
  EXPECT_THAT(slice, AllOf(HasSubstr("int unrelated()"), HasSubstr("Other(float* y) ;"), Not(HasSubstr("<<<"))));
  EXPECT_EQ(nvcc_errors(folder.write("slice.cu", slice), {"-w"}), "");
}

}  // namespace
}  // namespace autotune::testing

// The real text of tuner/worker/accuracy.cu, which one host thread runs.
#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "tests/runtime/fake_driver.h"

namespace autotune::testing {
namespace {

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's
#undef __device__
#undef __global__
#define __device__
#define __global__

constexpr Dim3 threadIdx{0}, blockIdx{0}, blockDim, gridDim;
using std::isfinite, std::isnan;

double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }

template <class Number>
void atomicAdd(Number* element, Number value) {
  *element += value;
}

void atomicMax(void* element, unsigned long long bits) {
  *static_cast<double*>(element) = std::max(*static_cast<double*>(element), std::bit_cast<double>(bits));
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#include "tuner/worker/accuracy.cu"

template <class... Parameters>
auto with_arguments(void (*kernel)(Parameters...)) {
  return [kernel](const LaunchShape&, void** arguments) {
    std::apply(kernel, std::tuple<Parameters...>{*static_cast<Parameters*>(*arguments++)...});
  };
}

}  // namespace

FakeKernel* accuracy_kernel(const std::string& name) {
  static FakeKernel measuring{with_arguments(measure)};
  static FakeKernel correcting{with_arguments(correct)};
  return name == "measure" ? &measuring : name == "correct" ? &correcting : nullptr;
}

}  // namespace autotune::testing

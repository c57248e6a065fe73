#include "runtime/comparer.h"

#include <array>
#include <limits>

#include "compare_image.h"

namespace autotune::runtime {

// The same layout as in comparer.cu.
struct Comparer::Totals {
  std::uint64_t count;
  double magnitude, largest_error, largest_relative_error;
};

Comparer::Comparer(const Device& device)
    : module_(kCompareImage, kCompareImagePtx),
      totals_(sizeof(Totals)),
      shape_{.grid = {8 * static_cast<unsigned>(device.multiprocessors)}, .block = {256}} {}

Difference Comparer::compare(DeviceSpan actual, DeviceSpan expected, int float_bytes) const {
  const bool floats = float_bytes != 0 && (actual.address | expected.address | actual.bytes) % float_bytes == 0;
  const Totals first = run(actual, expected, floats ? float_bytes : 0, 0);
  if (first.count == 0) return {};
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!floats) return {first.count, kInfinity, kInfinity};
  const Totals second = run(actual, expected, float_bytes, first.magnitude / static_cast<double>(first.count));
  return {second.count, second.largest_error, second.largest_relative_error};
}

Comparer::Totals Comparer::run(DeviceSpan actual, DeviceSpan expected, int float_bytes, double typical) const {
  DeviceSpan output = totals_.span();
  fill(output, 0);
  std::array<void*, 6> arguments{&actual.address, &expected.address, &actual.bytes,
                                 &float_bytes,    &typical,          &output.address};
  module_.function("compare").launch(shape_, arguments);
  Totals totals{};
  download(&totals, output);
  return totals;
}

}  // namespace autotune::runtime

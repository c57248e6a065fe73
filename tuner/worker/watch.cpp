#include "tuner/worker/watch.h"

#include <array>

#include "runtime/driver.h"
#include "watch_image.h"

namespace autotune::tuner {
namespace {

// The same layout as in watch.cu.
struct Results {
  std::uint64_t ran, held_up, cycles;
};

// Several of the slices in which processes share a GPU.
constexpr std::uint64_t kNanoseconds = 8'000'000;

}  // namespace

Watch::Watch(const runtime::Device& device) : module_(kWatchImage, kWatchImagePtx), results_(sizeof(Results)) {
  runtime::check(
      runtime::driver().cuDeviceGetAttribute(&peak_kilohertz_, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, device.handle),
      "reading the GPU's clock rate");
}

GpuState Watch::look() const {
  launch(kNanoseconds);
  Results results{};
  runtime::download(&results, results_.span());
  const auto ran = static_cast<double>(results.ran);
  const auto held_up = static_cast<double>(results.held_up);
  return {.busy_share = held_up / (ran + held_up),
          .megahertz = 1e3 * static_cast<double>(results.cycles) / ran,
          .peak_megahertz = peak_kilohertz_ / 1e3};
}

void Watch::launch(std::uint64_t nanoseconds) const {
  CUdeviceptr results = results_.span().address;
  std::array<void*, 2> arguments{&results, &nanoseconds};
  module_.function("watch").launch({}, arguments);
}

}  // namespace autotune::tuner

// Sets the fake driver up from the test's script, as the library is loaded.
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "tests/runtime/fake_driver.h"
#include "tests/tuner/fake/cubin.h"
#include "tests/tuner/fake/script.h"

namespace autotune::testing {
namespace {

void run(KernelRule::Act act, void** arguments) {
  if (act == KernelRule::kHang) pause();  // until it is killed
  // A tuned kernel may take the original's grid first, whose extents are far below any address.
  const bool takes_grid = *static_cast<std::uint64_t*>(arguments[0]) >> 44 == 0;
  char* output = *static_cast<char**>(arguments[takes_grid ? 1 : 0]);
  std::iota(output, output + 64, act == KernelRule::kWrong ? 2 : 1);
}

[[gnu::constructor]] void follow_script() {
  const Script script = load_script();
  fake_driver().version = script.driver_version;
  fake_driver().largest_allocation = script.largest_allocation;
  fake_driver().find_kernel = [script](const char* image, const std::string& name) {
    const std::size_t bytes = shared_bytes_in(image, name);
    const auto found = std::ranges::find(script.kernels, bytes, &KernelRule::shared_bytes);
    const KernelRule rule = found == script.kernels.end() ? KernelRule() : *found;
    FakeKernel& kernel = fake_driver().kernels[std::to_string(bytes)];
    kernel.run = [rule](const LaunchShape&, void** arguments) { run(rule.act, arguments); };
    kernel.faults = rule.act == KernelRule::kFault;
    kernel.microseconds_a_block.fill(rule.microseconds_a_block);
    return &kernel;
  };
}

}  // namespace
}  // namespace autotune::testing

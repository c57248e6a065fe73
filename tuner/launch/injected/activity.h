// The time of every kernel that a program runs, by the GPU's own clock. Unlike events around a launch, it leaves out
// the launch's delay, makes the program wait for nothing, and sees into graphs. Part of the capture library.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

namespace autotune::tuner {

struct KernelActivity {
  const char* mangled = nullptr;
  std::uint32_t correlation = 0;  // as CUPTI gave it to the call that launched the kernel
  double microseconds = 0;
};

// Call it once. `take` is called on any thread: several times a second, and for the last time once `ending_file` exists
// or the program exits. Throws a sentence for the user.
void trace_kernels(const std::string& cupti_library, const std::filesystem::path& ending_file,
                   std::function<void(std::span<const KernelActivity>)> take);

}  // namespace autotune::tuner

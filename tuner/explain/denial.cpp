#include "tuner/explain/denial.h"

#include <fmt/format.h>

namespace autotune::tuner {
namespace {

// The first whose words are in the error counts.
constexpr std::pair<std::string_view, std::string_view> kRemedies[] = {
    {"VIRTUALIZED_DEVICE", "This is a virtual GPU: ask the host's administrator to enable profiling for this machine."},
    {"INSUFFICIENT_PRIVILEGES",
     "The driver keeps them for administrators (ERR_NVGPUCTRPERM). Run this with sudo, or start the container with "
     "--cap-add=SYS_ADMIN. To allow every user, put 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' in a .conf "
     "file in /etc/modprobe.d, rebuild the initramfs and reboot."},
    {"WSL", "Under WSL, allow access to them in the NVIDIA Control Panel of Windows, under Developer."},
    {"MULTIPLE_SUBSCRIBERS", "Only one tool can read them: do not run this under Nsight or another profiler."},
    {"NOT_SUPPORTED", "This GPU, or the mode that it is in, does not offer them."},
    {"libcupti", "Install the CUDA toolkit's CUPTI component."},
    {"CUPTI_ERROR",
     "One program at a time can read them, and only with the right to: stop other profilers, pause DCGM with "
     "'dcgmi profile --pause', and try as an administrator."},
};

}  // namespace

std::string explain_denial(std::string_view error) {
  std::string text = fmt::format("Hardware counters are not available ({}). The result rests on time alone.", error);
  for (const auto& [words, remedy] : kRemedies)
    if (error.find(words) != std::string_view::npos) return fmt::format("{} {}", text, remedy);
  return text;
}

}  // namespace autotune::tuner

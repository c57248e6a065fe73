#include "tuner/project/profile.h"

#include <algorithm>
#include <cctype>

namespace autotune::tuner {

double Profile::microseconds() const {
  double total = 0;
  for (const ProfiledKernel& kernel : kernels) total += kernel.microseconds;
  return total;
}

double Profile::percent_of(const ProfiledKernel& kernel) const {
  return kernel.microseconds > 0 ? 100 * kernel.microseconds / microseconds() : 0;
}

void Profile::remember_sources(const std::vector<CudaUnit>& units) {
  sources.clear();
  for (const CudaUnit& unit : units)
    if (unit.inventory) sources[unit.file()] = unit.digests();
}

void Profile::pass_over_negligible(double least_percent) {
  for (ProfiledKernel& kernel : kernels) {
    if (!kernel.passed_over.empty() || percent_of(kernel) >= least_percent) continue;
    kernel.folder.clear();
    kernel.passed_over = kNegligible;
    kernel.reason = fmt::format("it takes under {:g}% of the GPU time (--min-share)", least_percent);
  }
}

void Profile::name_folders() {
  constexpr std::size_t kLongestName = 60;
  for (std::size_t rank = 1; ProfiledKernel& kernel : kernels) {
    if (kernel.passed_over.empty())
      kernel.folder = fmt::format("{:02}-{}", rank, folder_name(kernel.name).substr(0, kLongestName));
    // A name that is cut within a letter would not be read back as it was written.
    std::ranges::replace_if(kernel.folder, [](unsigned char byte) { return std::isgraph(byte) == 0; }, '_');
    ++rank;
  }
}

void require_plain_folders(const Profile& profile, const std::filesystem::path& file) {
  for (const ProfiledKernel& kernel : profile.kernels) {
    const bool is_plain =
        !kernel.folder.empty() && kernel.folder[0] != '.' && kernel.folder.find('/') == kernel.folder.npos;
    if (kernel.passed_over.empty() != is_plain || (!is_plain && !kernel.folder.empty()))
      throw rewriter::InputError(fmt::format("cannot use {}: the folder of {} is damaged", file.string(), kernel.name));
  }
}

}  // namespace autotune::tuner

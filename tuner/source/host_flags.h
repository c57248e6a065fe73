// The host compiler's flags. nvcc has that compiler preprocess the device code too, so they can change a kernel.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tuner/source/build_flags.h"

namespace autotune::tuner {

// How many words a flag that starts with this one has, or 0 if it is not known as a host compiler's.
std::size_t host_flag_words(const std::string& word);

// As read_nvcc_flags(). Words that are no flags are passed over.
void read_host_flags(const std::vector<std::string>& words, const std::filesystem::path& folder, BuildFlags& flags,
                     rewriter::ProjectUnit& unit);

}  // namespace autotune::tuner

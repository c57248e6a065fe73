// One run of the user's program with the capture library in it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tuner/system/workspace.h"

namespace autotune::tuner {

// `folder` holds the library's request, and takes the program's output. Throws std::system_error if it cannot start.
std::unique_ptr<Process> start_watched(Workspace& workspace, const std::vector<std::string>& command,
                                       const std::filesystem::path& folder);

// `story`, and then the end of what the program has printed, if anything.
std::string with_output(const std::string& story, const std::filesystem::path& folder);

}  // namespace autotune::tuner

#include "tuner/launch/watched_run.h"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include "tuner/launch/capture_request.h"
#include "tuner/system/files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

std::unique_ptr<Process> start_watched(Workspace& workspace, const std::vector<std::string>& command,
                                       const fs::path& folder) {
  const fs::path library = private_folder() / "libcuda-autotune-capture.so";
  if (!fs::exists(library)) throw std::runtime_error("the installation lacks " + library.string());
  return workspace.start(
      {command, {{"CUDA_INJECTION64_PATH", library}, {kCaptureFolderVariable, folder}}, folder / "output"});
}

std::string with_output(const std::string& story, const fs::path& folder) {
  // A program that hangs may have printed gigabytes.
  constexpr std::uintmax_t kShownBytes = 2000;
  const fs::path output = folder / "output";
  std::string text(std::min(fs::file_size(output), kShownBytes), '\0');
  std::ifstream(output, std::ios::binary).seekg(-std::ssize(text), std::ios::end).read(text.data(), std::ssize(text));
  return text.empty() ? story : story + ". Its output ended with:\n" + text;
}

}  // namespace autotune::tuner

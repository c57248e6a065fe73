#include "tuner/cli/source_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/limits.h"
#include "tuner/system/files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;
using rewriter::InputError;

void require_source_file(const fs::path& file) try {
  constexpr std::size_t kMostSourceBytes = 16 << 20;
  if (!fs::exists(file)) throw InputError("there is no file " + file.string());
  if (!fs::is_regular_file(file)) {
    throw InputError(file.string() + " is not a source file" + (fs::is_directory(file) ? ", but a folder" : ""));
  }
  if (fs::file_size(file) > kMostSourceBytes) {
    throw InputError(fmt::format("{} has {} bytes, and the limit is {} MiB. Move the kernel to a file of its own.",
                                 file.string(), fs::file_size(file), kMostSourceBytes >> 20));
  }
  const std::string text = read_file(file);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) throw InputError(file.string() + " is empty");
  constexpr std::size_t kSniffedBytes = 8000;  // as in git
  if (text.find('\0') < kSniffedBytes) {
    throw InputError(file.string() + " is a binary file, or UTF-16 text, which nvcc cannot read: save that as UTF-8");
  }
} catch (const std::system_error& error) {
  throw InputError(fmt::format("cannot read {}: {}", file.string(), error.code().message()));
}

StackGuard guard_parse(const fs::path& file) {
  return {fmt::format("cuda-autotune: {} is nested too deeply to be parsed. The limit is {} levels.\n", file.string(),
                      rewriter::kMostNesting),
          2};
}

std::vector<rewriter::FileChange> snapshot_of(const rewriter::Kernel& kernel, const fs::path& generated) {
  std::vector<rewriter::FileChange> files;
  std::vector<fs::path> paths = kernel.files();
  std::ranges::copy(kernel.other_files(), std::back_inserter(paths));
  for (const fs::path& path : paths) {
    if (path == fs::weakly_canonical(fs::absolute(generated))) continue;
    const std::string text = read_file(path);
    files.push_back({path, text, text});
  }
  return files;
}

}  // namespace autotune::tuner

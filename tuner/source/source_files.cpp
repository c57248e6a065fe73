#include "tuner/source/source_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/limits.h"
#include "rewriter/variants_header.h"
#include "runtime/toolkit.h"
#include "tuner/system/exit_status.h"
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

rewriter::SourceOptions ready_to_parse(rewriter::SourceOptions source, const std::string& arch) {
  source.arch = arch;
  const runtime::Toolkit toolkit = runtime::Toolkit::find();
  source.cuda_root = toolkit.root;
  source.cuda_version = toolkit.version();
  source.clang_resources = private_folder() / "clang";
  // The file may include a variants.cuh.
  source.include_dirs.push_back(private_folder() / "include");
  source.defines.emplace_back(rewriter::kTuningMacro);
  return source;
}

StackGuard guard_parse(const fs::path& file) {
  return {fmt::format("cuda-autotune: {} is nested too deeply to be parsed. The limit is {} levels.\n", file.string(),
                      rewriter::kMostNesting),
          kBadInput};
}

rewriter::Kernel parse_while_building(const rewriter::SourceOptions& source, const std::string& entry,
                                      std::future<FileBuild>& build, const Descendants& descendants) try {
  const StackGuard guard = guard_parse(source.file);
  return rewriter::Kernel::parse(source, entry);
} catch (const rewriter::OverLimit&) {
  descendants.end(Seconds(1));  // nvcc may take minutes over such a file
  throw;
} catch (const rewriter::SeveralInstances&) {
  throw;
} catch (const InputError& error) {
  // nvcc's message is the one that the user knows, but it may be about host code that does not matter here.
  try {
    build.get();
  } catch (const InputError& rejection) {
    throw InputError(fmt::format("{}\n\n{}", rejection.what(), error.what()));
  }
  throw;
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

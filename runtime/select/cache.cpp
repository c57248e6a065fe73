#include "runtime/select/cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "runtime/select/digest.h"

namespace autotune::runtime {
namespace {

constexpr std::size_t kMostBytes = 1 << 16;

// The version is part of what names the file, so libraries with different formats can share a folder.
std::string head_for(const std::string& key) { return "cuda-autotune cache, format 1\n" + key + "\n\n"; }

// The last line is a checksum, since a crash can leave a renamed file without its contents.
std::string sealed(const std::string& text) { return text + "\n" + digest(text) + "\n"; }

}  // namespace

std::optional<std::string> Cache::read(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string head = head_for(key);
  const std::filesystem::path path = folder_ / digest(head);
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;

  std::string file(kMostBytes, '\0');
  file.resize(std::ifstream(path, std::ios::binary).read(file.data(), kMostBytes).gcount());
  const std::string text = file.substr(0, file.size() - std::min(file.size(), sealed("").size()));
  if (!text.starts_with(head) || sealed(text) != file) return std::nullopt;
  return text.substr(head.size());
}

void Cache::write(const std::string& key, const std::string& value) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(folder_, ignored);
  const std::string head = head_for(key);
  const std::string path = folder_ / digest(head);
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return;

  const std::string file = sealed(head + value);
  const bool is_whole = std::cmp_equal(::write(descriptor, file.data(), file.size()), file.size());
  if (close(descriptor) != 0 || !is_whole || std::rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
}

}  // namespace autotune::runtime

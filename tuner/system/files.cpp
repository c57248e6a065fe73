#include "tuner/system/files.h"

#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

namespace autotune::tuner {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw_errno("cannot read " + path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_file(const fs::path& path, std::string_view bytes) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) throw_errno("cannot write " + path.string());
}

fs::path private_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/cuda-autotune";
}

void throw_errno(const std::string& action) { throw std::system_error(errno, std::generic_category(), action); }

}  // namespace autotune::tuner

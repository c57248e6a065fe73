#include "tuner/system/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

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

Draft::Draft(fs::path target) : target_(std::move(target)) {
  std::string name = target_.string() + ".XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) throw_errno("cannot write beside " + target_.string());
  close(descriptor);
  path_ = name;
}

// It delegates, so the destructor runs if writing fails.
Draft::Draft(fs::path target, std::string_view bytes) : Draft(std::move(target)) { write_file(path_, bytes); }

Draft::~Draft() { unlink(path_.c_str()); }

fs::path private_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/cuda-autotune";
}

void throw_errno(const std::string& action) { throw std::system_error(errno, std::generic_category(), action); }

}  // namespace autotune::tuner

#include "tuner/system/private_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "tuner/system/files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

void make_private_folder(const fs::path& folder) {
  if (folder.has_parent_path()) fs::create_directories(folder.parent_path());
  if (mkdir(folder.c_str(), S_IRWXU) != 0) {
    if (errno != EEXIST) throw_errno("cannot make " + folder.string());
    fs::permissions(folder, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove);
  }
  if (!fs::exists(folder / ".gitignore")) write_private_file(folder / ".gitignore", "*\n");
}

void write_private_file(const fs::path& file, std::string_view bytes) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) throw_errno("cannot write " + file.string());
  close(descriptor);
  write_file(file, bytes);
}

}  // namespace autotune::tuner

// Stands before the C library's file functions, in the build and in the program. However a path is spelled, and
// whatever link it follows, to them the user's own files are read-only. It also notes whether the program uses what was
// built.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <type_traits>
#include <utility>

#include "tuner/rebuild/injected/places.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

enum class Change { kNone, kName, kContent, kAllContent };

// The library's own calls pass.
thread_local bool is_guarding = false;

// A large file is a link to the user's until it is first written.
void replace_link(const fs::path& link, const fs::path& target, Change change) {
  fs::remove(link);
  if (change == Change::kContent) {
    fs::copy_file(target, link);
  } else {
    std::ofstream(link).flush();
  }
}

bool leaves_users_files(const fs::path& folder, const fs::path& path, Change change) try {
  const fs::path name = fs::weakly_canonical(path.parent_path()) / path.filename();
  const bool follows = change != Change::kName && fs::is_symlink(name);
  const fs::path place = follows ? fs::weakly_canonical(name.parent_path() / fs::read_symlink(name)) : name;
  if (!is_users(folder, place)) return true;
  if (is_within(name, folder) && fs::is_regular_file(place)) {
    replace_link(name, place, change);
    return true;
  }
  std::ofstream(folder / kStrayedFile) << "would change " << place.string();
  return false;
} catch (const std::exception&) {
  return !path.is_absolute() || !is_users(folder, path.lexically_normal());
}

bool may(Change change, int base, const char* path) {
  const char* folder = std::getenv(kCopyFolderVariable);
  if (change == Change::kNone || path == nullptr || folder == nullptr || std::exchange(is_guarding, true)) return true;
  const int error = errno;
  const fs::path start = base == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/" + std::to_string(base);
  const bool is_allowed = leaves_users_files(folder, start / path, change);
  errno = is_allowed ? error : EROFS;
  is_guarding = false;
  return is_allowed;
}

bool may_name(int base, const char* path) { return may(Change::kName, base, path); }
bool is_there(int base, const char* path) { return faccessat(base, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0; }
// Where these have nothing to do, they fail or pass as they always do.
bool may_remove(int base, const char* path) { return !is_there(base, path) || may_name(base, path); }
bool may_create(int base, const char* path) { return is_there(base, path) || may_name(base, path); }

bool may_open(int base, const char* path, int flags) {
  if ((flags & O_TRUNC) != 0) return may(Change::kAllContent, base, path);
  return (flags & (O_WRONLY | O_RDWR | O_CREAT)) == 0 || may(Change::kContent, base, path);
}

bool may_open(const char* path, const char* mode) {
  if (*mode == 'w') return may(Change::kAllContent, AT_FDCWD, path);
  return std::strpbrk(mode, "a+") == nullptr || may(Change::kContent, AT_FDCWD, path);
}

// It allocates nothing, since an allocator may open files as it starts.
void note_use(int file) {
  static std::atomic<bool> is_noted = false;
  const char* folder = std::getenv(kCopyFolderVariable);
  if (is_noted || is_guarding || file < 0 || folder == nullptr || (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY)
    return;
  std::array<char, PATH_MAX> name{};
  std::array<char, PATH_MAX> path{};
  std::snprintf(name.data(), name.size(), "/proc/self/fd/%d", file);
  if (readlink(name.data(), path.data(), path.size() - 1) < 0 || !std::string_view(path.data()).starts_with(folder))
    return;
  std::snprintf(name.data(), name.size(), "%s/%s", folder, kStartedFile);
  struct stat started{};
  struct stat read{};
  if (stat(name.data(), &started) != 0 || fstat(file, &read) != 0 || !S_ISREG(read.st_mode)) return;
  if (std::pair(read.st_mtim.tv_sec, read.st_mtim.tv_nsec) < std::pair(started.st_mtim.tv_sec, started.st_mtim.tv_nsec))
    return;
  std::snprintf(name.data(), name.size(), "%s/%s", folder, kUsedFile);
  mknod(name.data(), S_IFREG | S_IRUSR, 0);
  is_noted = true;
}

template <class Result>
Result noted(Result file) {
  const int error = errno;
  if constexpr (std::is_pointer_v<Result>) {
    if (file != nullptr) note_use(fileno(file));
  } else {
    note_use(file);
  }
  errno = error;
  return file;
}

// The loader opens files by calls of its own.
[[gnu::constructor, gnu::destructor]] void note_loaded_files() {
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void*) {
        const int file = open(*object->dlpi_name != '\0' ? object->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
        if (file >= 0) close(file);
        return 0;
      },
      nullptr);
}

template <class Result>
Result refusal() {
  if constexpr (std::is_pointer_v<Result>) {
    return nullptr;
  } else {
    return -1;
  }
}

}  // namespace

// Each has the symbol of the library's function, but not its name, which the library's headers may define inline. An
// open() is passed its mode in a register whether or not the caller gave one.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define AUTOTUNE_GUARD(Result, name, parameters, is_allowed, call)                                 \
  Result guarded_##name parameters __asm__(#name);                                                 \
  Result guarded_##name parameters {                                                               \
    static const auto next = reinterpret_cast<decltype(&guarded_##name)>(dlsym(RTLD_NEXT, #name)); \
    return (is_allowed) ? call : refusal<Result>();                                                \
  }
#define AUTOTUNE_GUARD_WITH_64(Result, name, ...) \
  AUTOTUNE_GUARD(Result, name, __VA_ARGS__) AUTOTUNE_GUARD(Result, name##64, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

using Path = const char*;
constexpr int kHere = AT_FDCWD;

AUTOTUNE_GUARD_WITH_64(int, open, (Path path, int flags, mode_t mode), may_open(kHere, path, flags),
                       noted(next(path, flags, mode)))
AUTOTUNE_GUARD_WITH_64(int, openat, (int base, Path path, int flags, mode_t mode), may_open(base, path, flags),
                       noted(next(base, path, flags, mode)))
AUTOTUNE_GUARD(int, __open_2, (Path path, int flags), may_open(kHere, path, flags), noted(next(path, flags)))
AUTOTUNE_GUARD(int, __open64_2, (Path path, int flags), may_open(kHere, path, flags), noted(next(path, flags)))
AUTOTUNE_GUARD_WITH_64(int, creat, (Path path, mode_t mode), may_open(path, "w"), next(path, mode))
AUTOTUNE_GUARD_WITH_64(FILE*, fopen, (Path path, Path mode), may_open(path, mode), noted(next(path, mode)))
AUTOTUNE_GUARD_WITH_64(FILE*, freopen, (Path path, Path mode, FILE* old), may_open(path, mode), next(path, mode, old))
AUTOTUNE_GUARD_WITH_64(int, truncate, (Path path, off_t size), may_open(path, "a"), next(path, size))
AUTOTUNE_GUARD_WITH_64(int, mkstemp, (char* path), may_name(kHere, path), next(path))
AUTOTUNE_GUARD_WITH_64(int, mkostemp, (char* path, int flags), may_name(kHere, path), next(path, flags))
AUTOTUNE_GUARD(int, utimensat, (int base, Path path, const timespec* times, int flags),
               may((flags & AT_SYMLINK_NOFOLLOW) != 0 ? Change::kName : Change::kContent, base, path),
               next(base, path, times, flags))
AUTOTUNE_GUARD(int, remove, (Path path), may_remove(kHere, path), next(path))
AUTOTUNE_GUARD(int, rmdir, (Path path), may_remove(kHere, path), next(path))
AUTOTUNE_GUARD(int, unlink, (Path path), may_remove(kHere, path), next(path))
AUTOTUNE_GUARD(int, unlinkat, (int base, Path path, int flags), may_remove(base, path), next(base, path, flags))
AUTOTUNE_GUARD(int, rename, (Path from, Path to), may_remove(kHere, from) && may_name(kHere, to), next(from, to))
AUTOTUNE_GUARD(int, renameat, (int from_base, Path from, int base, Path to),
               may_remove(from_base, from) && may_name(base, to), next(from_base, from, base, to))
AUTOTUNE_GUARD(int, renameat2, (int from_base, Path from, int base, Path to, unsigned flags),
               may_remove(from_base, from) && may_name(base, to), next(from_base, from, base, to, flags))
AUTOTUNE_GUARD(int, mkdir, (Path path, mode_t mode), may_create(kHere, path), next(path, mode))
AUTOTUNE_GUARD(int, mkdirat, (int base, Path path, mode_t mode), may_create(base, path), next(base, path, mode))
AUTOTUNE_GUARD(int, symlink, (Path target, Path path), may_create(kHere, path), next(target, path))
AUTOTUNE_GUARD(int, symlinkat, (Path target, int base, Path path), may_create(base, path), next(target, base, path))
// A second name would let the user's file be written under it.
AUTOTUNE_GUARD(int, link, (Path from, Path to), may_remove(kHere, from) && may_create(kHere, to), next(from, to))
AUTOTUNE_GUARD(int, linkat, (int from_base, Path from, int base, Path to, int flags),
               may_remove(from_base, from) && may_create(base, to), next(from_base, from, base, to, flags))

}  // namespace autotune::tuner

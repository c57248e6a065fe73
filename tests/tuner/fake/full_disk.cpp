// For LD_PRELOAD: a write to a file whose path contains the value of FULL_DISK finds no room. It does not see the C
// library's own streams, but it does see C++'s and LLVM's.
#include <dlfcn.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

bool is_full(const char* path) { return std::strstr(path, std::getenv("FULL_DISK")) != nullptr; }

bool has_no_room(int descriptor) {
  std::array<char, 64> link{};
  std::array<char, 4096> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  if (readlink(link.data(), path.data(), path.size() - 1) < 0) return false;
  if (!is_full(path.data())) return false;
  errno = ENOSPC;
  return true;
}

}  // namespace

ssize_t write(int descriptor, const void* bytes, size_t size) {
  return has_no_room(descriptor) ? -1 : syscall(SYS_write, descriptor, bytes, size);
}

ssize_t writev(int descriptor, const iovec* pieces, int count) {
  return has_no_room(descriptor) ? -1 : syscall(SYS_writev, descriptor, pieces, count);
}

int statvfs(const char* path, struct statvfs* info) {
  const int result = reinterpret_cast<decltype(&statvfs)>(dlsym(RTLD_NEXT, "statvfs"))(path, info);
  if (is_full(path)) info->f_bavail = 0;
  return result;
}

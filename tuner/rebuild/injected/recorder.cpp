// Loaded by LD_PRELOAD into each process of a build, so it sees a compiler however the build names or wraps it.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

#include "tuner/rebuild/injected/places.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// `x86_64-linux-gnu-g++-12` is one.
bool is_compiler(std::string name) {
  name.erase(name.find_last_not_of("-.0123456789") + 1);
  name.erase(0, name.rfind('-') + 1);
  return name == "nvcc" || name == "gcc" || name == "g++" || name == "cc" || name == "c++" || name == "clang" ||
         name == "clang++";
}

// The system's folders are for probes, as in `cd /usr/local/cuda && ls`. So is /tmp, for the output of one.
void stop_outside(const fs::path& build, const fs::path& place, bool is_probes = false) {
  const fs::path path = fs::weakly_canonical(place);
  if (is_within(path, build) || is_within(path, "/dev") || path.native().starts_with("/usr/local/cuda") ||
      path == "/tmp" || path == "/" || (is_probes && is_within(path, "/tmp") && !is_users(build, path)))
    return;
  std::ofstream(build / kStrayedFile) << "works in " << path.string() << std::flush;
  _exit(EXIT_FAILURE);
}

void record(const fs::path& build, const fs::path& compiler, std::span<char*> arguments) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  const std::string time = std::to_string(now);
  std::ofstream file(build / kCommandsFolder /
                     (std::string(20 - time.size(), '0') + time + '-' + std::to_string(getpid())));
  file << fs::current_path().string() << '\0';
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (const char* value = std::getenv(name); value != nullptr && compiler.filename() == "nvcc")
      file << name << '=' << value << '\0';
  }
  file << compiler.string() << '\0';
  for (const char* word : arguments) file << word << '\0';
}

// glibc gives a constructor the arguments of main().
[[gnu::constructor]] void watch_process(int count, char** words) try {
  const char* variable = std::getenv(kCopyFolderVariable);
  if (variable == nullptr || std::getenv(kRecordVariable) == nullptr || count < 1) return;
  const fs::path build = variable;
  stop_outside(build, fs::current_path());
  const fs::path program = fs::read_symlink("/proc/self/exe");
  if (!is_compiler(program.filename())) return;
  const std::span arguments(words + 1, words + count);
  const bool is_probe = std::ranges::none_of(arguments, [&](const char* word) {
    std::error_code no_file;
    return fs::is_regular_file(word, no_file) && is_within(fs::canonical(word), build);
  });
  for (std::size_t at = 1; at < arguments.size(); ++at)
    if (std::string_view(arguments[at - 1]) == "-o") stop_outside(build, fs::absolute(arguments[at]), is_probe);
  record(build, program, arguments);
  unsetenv(kRecordVariable);  // the compilers that nvcc runs are no commands of the build
} catch (const std::exception&) {
  return;  // its working folder is gone, or it may not look at itself
}

}  // namespace
}  // namespace autotune::tuner

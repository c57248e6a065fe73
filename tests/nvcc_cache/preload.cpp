// For LD_PRELOAD. It hands nvcc's three slow stages to stage.cpp as they start, and does nothing in any other program.
// nvcc runs them from its own toolkit, so PATH cannot do that.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <string_view>

// glibc gives a constructor the program's arguments.
[[gnu::constructor]] static void hand_over(int argc, char** argv) {
  const std::string_view name = program_invocation_short_name;
  if (name != "cudafe++" && name != "cicc" && name != "cc1plus") return;
  if (std::none_of(argv, argv + argc, [](std::string_view word) {
        return word.ends_with(".cudafe1.cpp") || word.ends_with(".cudafe1.c");
      }))
    return;
  static char program[PATH_MAX];
  if (realpath("/proc/self/exe", program) == nullptr) return;
  // The stand-in starts under the same name, and runs the real program.
  unsetenv("LD_PRELOAD");
  char* const given = argv[0];
  argv[0] = program;
  execv(AUTOTUNE_NVCC_STAGE, argv);
  argv[0] = given;
}

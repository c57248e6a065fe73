// Each file here is a libFuzzer target. A parser may refuse its input in the documented way; anything else that it
// throws, and whatever the sanitizers or a check of the result find, ends the run.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace autotune::testing {

void fuzz(const std::string& input);

inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "it does not hold that %s\n", claim);
  std::abort();
}

inline const TempFolder& fuzz_folder() {
  static const TempFolder folder;
  return folder;
}

// One input can stand for several files or flags, with a line of ---- between them. Those that it lacks are empty.
inline std::vector<std::string> parts_of(std::string input, std::size_t count) {
  std::vector<std::string> parts(count);
  for (std::string& part : parts) {
    const std::size_t end = input.find("\n----\n");
    part = input.substr(0, end);
    input.erase(0, end == std::string::npos ? end : end + 6);
  }
  return parts;
}

}  // namespace autotune::testing

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  autotune::testing::fuzz({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

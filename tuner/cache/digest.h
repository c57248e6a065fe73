// Short names for long contents.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace autotune::tuner {

// 128 bits of XXH3, in hexadecimal.
std::string digest(std::string_view bytes);

// Of a recorded launch and all its data. The addresses that the program's buffers happened to get do not count, but
// their alignment, their order and the pointers into them do.
std::string capture_digest(const std::filesystem::path& folder);

// For programs and libraries, which are too large to read on every run: the real path, the size and the time of the
// last change. Empty if there is no such file.
std::string stamp(const std::filesystem::path& file);

}  // namespace autotune::tuner

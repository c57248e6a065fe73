// Whole files, as bytes. Failures throw std::system_error with the path in the message.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace autotune::tuner {

std::string read_file(const std::filesystem::path& path);

// Creates the folders above the file too.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// The folder of the tool's private parts (worker, capture library, Clang's headers), found from the running program.
std::filesystem::path private_folder();

[[noreturn]] void throw_errno(const std::string& action);

}  // namespace autotune::tuner

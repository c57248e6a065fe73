// For files that hold the user's data. They are closed to other users from the moment that they exist, whatever the
// umask. Failures throw std::system_error.
#pragma once

#include <filesystem>
#include <string_view>

namespace autotune::tuner {

// Git ignores all that is in it, wherever it is moved. It may exist already.
void make_private_folder(const std::filesystem::path& folder);

// For a new file, in a folder that exists.
void write_private_file(const std::filesystem::path& file, std::string_view bytes);

}  // namespace autotune::tuner

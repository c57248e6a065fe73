// A compile_commands.json for the user's tree, from the build of its copy.
#pragma once

#include <cstddef>
#include <filesystem>

#include "tuner/rebuild/project_copy.h"

namespace autotune::tuner {

// In the output folder.
inline constexpr const char* kProjectBuild = "project.build";

// Writes it in `draft`, a folder that is to become `place`. Headers that the build generates, and that the user's tree
// lacks or has with another text, are kept beside it. Gives the number of commands of nvcc's.
std::size_t write_compile_commands(const ProjectCopy& copy, const std::filesystem::path& draft,
                                   const std::filesystem::path& place);

}  // namespace autotune::tuner

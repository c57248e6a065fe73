// Files' flags from a compile_commands.json that was written for nvcc.
#pragma once

#include <filesystem>
#include <vector>

#include "tuner/source/build_flags.h"

namespace autotune::tuner {

// `database` is the JSON file or its folder. The flags hold
// the whole project. Throws rewriter::InputError.
BuildFlags read_compile_commands(const std::filesystem::path& database, const std::filesystem::path& file);

struct BuildUnit {
  bool is_cuda = false;  // and not C or C++, whatever its compiler is
  BuildFlags flags;      // `flags.source.file` is its absolute path
  std::string error;     // why they are not all known
};

// In the database's order. A file that is compiled twice is listed twice. Throws rewriter::InputError.
std::vector<BuildUnit> list_units(const std::filesystem::path& database);

}  // namespace autotune::tuner

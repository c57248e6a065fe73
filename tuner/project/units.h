// The CUDA translation units of a build, and the kernels in them.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/inventory.h"
#include "tuner/options/options.h"
#include "tuner/parameters/space.h"
#include "tuner/source/build_flags.h"

namespace autotune::tuner {

// By absolute path, digests of a unit's file and of the user's headers that it includes.
using FileDigests = std::map<std::string, std::string>;

struct CudaUnit {
  BuildFlags flags;   // ready for Clang and nvcc
  std::string error;  // why they are not all known
  std::optional<rewriter::Inventory> inventory;

  std::string file() const { return flags.source.file; }
  FileDigests digests() const;
};

// Each file once, with its first command and the command line's flags and settings on top. Throws
// rewriter::InputError if there is none.
std::vector<CudaUnit> cuda_units(const Options& options, const std::string& arch);

// In all files of the units' build.
Space space_of(const std::vector<Parameter>& parameters, const std::vector<CudaUnit>& units);

// Parses the units side by side. Gives a note for each that cannot be parsed, and leaves it without an inventory.
std::vector<std::string> parse_units(std::vector<CudaUnit>& units);

// The first of the files that has other text now, or is gone.
std::optional<std::string> first_edited(const FileDigests& files);

}  // namespace autotune::tuner

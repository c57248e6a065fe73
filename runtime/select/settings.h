// What the environment says about one kernel.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "runtime/select/description.h"

namespace autotune::runtime {

struct Settings {
  std::optional<Selection> selection;
  std::optional<std::size_t> forced;   // in Description::variants
  std::filesystem::path cache_folder;  // empty for none

  // A value that makes no sense switches selection off, and this says which.
  std::string mistake;

  static Settings from_environment(const Description& description);
};

}  // namespace autotune::runtime

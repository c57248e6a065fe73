// The translation units of the build that a file is a part of.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/kernel_info.h"
#include "rewriter/source_options.h"

namespace autotune::rewriter {

enum class Language { kCuda, kCpp, kC };

struct ProjectUnit {
  SourceOptions source;  // with an absolute path. The toolkit and the architecture are those of the file being tuned
  Language language = Language::kCuda;
  std::vector<std::string> system_dirs;  // those of the include folders that hold other people's headers
  std::vector<std::string> nvcc_flags;   // beyond those of `source`
  std::string error;                     // why its flags are not all known

  std::string target;  // the program or library that its object goes into, if that is known
  bool is_relocatable = false;
  bool shares_instances = false;         // a kernel template's instances are one with those of other units
  bool is_position_independent = false;  // so it may go into a shared library
  bool hides_kernels_only = false;       // a shared library would export its host functions, but not its kernels
  bool has_export_list = false;          // a shared library of it may export only what a list names
};

// The first unit of a file is the one that is tuned.
struct Project {
  std::vector<ProjectUnit> units;
};

// Another unit that a patch changes, or whose headers it changes.
struct Dependent {
  ProjectUnit unit;
  std::vector<std::filesystem::path> files;  // it, and the headers that it may include
  bool calls_launcher = false;

  // If the patch changes the kernel itself, and the unit may compile it.
  std::optional<KernelInfo> edited_kernel;
};

}  // namespace autotune::rewriter

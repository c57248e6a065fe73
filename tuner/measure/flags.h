// The user's flags, as every compiler gets them.
#pragma once

#include <string>
#include <vector>

#include "rewriter/source_options.h"

namespace autotune::tuner {

enum class Contraction { kFused, kUnfused };  // as the user's flags have it, or --fmad=false

// Flags of the user's build that mean nothing to the parser.
struct ExtraFlags {
  std::vector<std::string> code_generation;  // such as --ftz=true, which nvcc and NVRTC both take
  std::vector<std::string> nvcc_only;        // such as --expt-relaxed-constexpr
  std::vector<std::string> whole_files;      // such as -Werror, which a slice with its unused names would not pass
  std::vector<std::string> system_dirs;      // those of the include folders that -isystem names

  // Those of `nvcc_only` that may change a kernel's code.
  std::vector<std::string> beyond_nvrtc;

  // For a file that is a program by itself. The folders and the libraries' files have absolute paths.
  std::vector<std::string> linker;
  std::vector<std::string> library_dirs;
  std::vector<std::string> libraries;
};

// What nvcc and NVRTC spell alike.
std::vector<std::string> common_flags(const rewriter::SourceOptions& options, const ExtraFlags& extra);

// All but the headers and their folders, and `whole_files`.
std::vector<std::string> flags_for_nvcc(const rewriter::SourceOptions& options, const ExtraFlags& extra);

// For an application's own NVRTC. It chooses the architecture, and has no use for ptxas's log.
std::vector<std::string> portable_nvrtc_flags(const rewriter::SourceOptions& options, const ExtraFlags& extra);

// The flags for lack of which NVRTC would make other code of a slice than the build does.
std::vector<std::string> flags_that_nvrtc_lacks(const rewriter::SourceOptions& options, const ExtraFlags& extra,
                                                const std::string& slice);

std::vector<std::string> with_contraction(std::vector<std::string> flags, Contraction contraction);

}  // namespace autotune::tuner

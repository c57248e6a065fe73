// What one nvcc command of the user's build says about its file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/project.h"
#include "rewriter/source_options.h"
#include "tuner/measure/flags.h"
#include "tuner/source/nvcc_options.h"

namespace autotune::tuner {

struct BuildFlags {
  rewriter::SourceOptions source;
  ExtraFlags extra;
  std::vector<std::string> ignored;  // that cannot be passed on, and are not known to be harmless

  // NAME or NAME=VALUE, in place of an earlier definition.
  void define(const std::string& definition);
  void undefine(const std::string& name);
  void add_folder(const std::filesystem::path& folder, bool is_system);
  // One that is not in the build's folder is looked for along the include path.
  void add_header(const std::filesystem::path& build_folder, const std::string& header);
  // One of C's is passed over.
  void set_standard(const std::string& standard);
  void pass_on(const std::string& flag, FlagUse use);
};

// As a shell splits them, without expanding anything.
std::vector<std::string> split_words(const std::string& text);

// For a command that runs in `folder`, with what NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS add. `unit` has its language,
// and gets what bears on linking. Throws rewriter::InputError.
void read_nvcc_flags(const std::vector<std::string>& words, const std::filesystem::path& folder, BuildFlags& flags,
                     rewriter::ProjectUnit& unit);

// On top of those that `flags` has, as for a command in the working folder.
void add_nvcc_flags(const std::vector<std::string>& words, BuildFlags& flags);

// Of a file that no build describes: what those two variables give, and --extended-lambda, which only
// allows more.
BuildFlags flags_of_environment();

}  // namespace autotune::tuner

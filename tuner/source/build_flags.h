// What one nvcc command of the user's build says about its file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/project.h"
#include "rewriter/source_options.h"
#include "tuner/measure/flags.h"

namespace autotune::tuner {

struct BuildFlags {
  rewriter::SourceOptions source;
  ExtraFlags extra;
  std::vector<std::string> ignored;  // that could change the device code

  // NAME or NAME=VALUE, in place of an earlier definition.
  void define(const std::string& definition);
  void undefine(const std::string& name);
};

// As a shell splits them, without expanding anything.
std::vector<std::string> split_words(const std::string& text);

// For a command that runs in `folder`. `unit` gets what bears on linking. Throws rewriter::InputError.
void read_nvcc_flags(const std::vector<std::string>& words, const std::filesystem::path& folder, BuildFlags& flags,
                     rewriter::ProjectUnit& unit);

}  // namespace autotune::tuner

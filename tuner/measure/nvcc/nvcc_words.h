// nvcc splits its arguments at commas, and pastes them into commands that it gives to a shell. These functions give
// words that come through both as they are, so that nothing in a name is ever run.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>
#include "tuner/measure/flags.h"

namespace autotune::tuner {

// Throws rewriter::InputError for a scratch folder, or for flags that are passed on unchanged, that would not.
void require_plain(const std::filesystem::path& scratch, const std::vector<std::string>& flags);

// A path in a flag that the tool does not know may be written to. So the flags get a copy in `scratch` in its place,
// by a name that is relative to that folder and stands for the contents. Also does require_plain().
std::vector<std::string> confined(const std::filesystem::path& scratch, std::vector<std::string> flags);

// The folder itself, or a link to it in `scratch`.
std::string plain_folder(const std::filesystem::path& scratch, const std::string& folder);

// The file itself, or one in `scratch` that includes it. A link will not do, because nvcc follows it.
std::string plain_file(const std::filesystem::path& scratch, const std::string& file);
// In `scratch`. Its name there is plain even for -Xcompiler, which also splits at spaces.
std::filesystem::path link_to_folder(const std::filesystem::path& scratch, const std::string& folder);

// For -D, which keeps the meaning that nvcc gives to commas and backslashes.
std::string plain_define(const std::string& definition);

// Throws rewriter::InputError if a -ccbin among the flags names nothing.
void require_host_compiler(const std::vector<std::string>& flags);

// The variables that tell compilers where to search, so that they mean the same in another folder. `path` is PATH's.
std::map<std::string, std::string> absolute_search_paths(const std::string& path);

// What follows the objects in a command that links. Throws rewriter::InputError.
std::vector<std::string> linker_words(const std::filesystem::path& scratch, const ExtraFlags& extra);

}  // namespace autotune::tuner

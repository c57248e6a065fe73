// The user's source files, before Clang reads them and after.
#pragma once

#include <filesystem>
#include <future>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/system/descendants.h"
#include "tuner/system/stack_guard.h"

namespace autotune::tuner {

// Throws rewriter::InputError for a file that is missing, empty, binary or too large, and for a folder.
void require_source_file(const std::filesystem::path& file);

// With the toolkit's and the tool's own folders.
rewriter::SourceOptions ready_to_parse(rewriter::SourceOptions source, const std::string& arch);

// To hold while Clang parses the file. Nesting that exhausts its stack is then bad input.
StackGuard guard_parse(const std::filesystem::path& file);

// Throws rewriter::InputError, with nvcc's message too if `build` fails.
rewriter::Kernel parse_while_building(const rewriter::SourceOptions& source, const std::string& entry,
                                      std::future<FileBuild>& build, const Descendants& descendants);

// The file, the other units that name the kernel, and the user's own headers as they are now, each as a change that
// changes nothing. `generated` is left out: the source may include it, and the run itself writes it.
std::vector<rewriter::FileChange> snapshot_of(const rewriter::Kernel& kernel, const std::filesystem::path& generated);

}  // namespace autotune::tuner

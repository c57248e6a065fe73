// The other units of the build, each read as far as it bears on the kernel: scanned, and parsed if it may use it or
// compiles it.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/scan.h"
#include "rewriter/frontend/sites/uses.h"
#include "rewriter/project.h"

namespace autotune::rewriter {

struct OtherUnit {
  ProjectUnit unit;
  std::vector<const ScannedFile*> files;
  std::vector<Mention> mentions;  // in those, but for what the kernel's own unit knows to be declarations

  std::deque<SourceFile> parsed_files;
  std::optional<Uses> uses;  // if it was parsed, and Clang's errors cannot have changed what a name means
  std::string error;         // Clang's first, or why there was no parse

  bool is_cuda() const { return unit.language == Language::kCuda; }
  bool includes(const std::filesystem::path& file) const;
};

struct Search {
  const SourceOptions& options;  // of the kernel's own unit
  std::string name;
  std::string symbol;
  std::set<FileOffset> declarations;
  std::filesystem::path definition_file;
};

// One for each unit of the project but `own`, which may be null. They point into the scanner.
std::deque<OtherUnit> find_other_units(const Search& search, const ProjectUnit* own, Scanner& scanner);

// The mentions that no parse has seen: in skipped text, in macros that are not used, or in code with errors.
std::vector<Mention> unexplained(const std::vector<Mention>& mentions, const std::optional<Uses>& uses);

}  // namespace autotune::rewriter

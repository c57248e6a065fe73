// A quick look at a build's files, without preprocessing, that tells which units are worth a parse. Every branch of an
// #if counts, so it sees more than a compiler does.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/project.h"

namespace autotune::rewriter {

// One place where the kernel's name is written, and what the tokens around it suggest.
struct Mention {
  enum class Form { kLaunch, kDeclaration, kDefinition, kInstantiation, kExternInstantiation, kMacroArgument, kOther };

  Span name;
  Form form = Form::kOther;
  std::size_t parameters = 0;  // of a definition
};

// The position of the bracket that closes the `(` or `<` at `opening`, or the number of tokens.
std::size_t closing_of(const std::vector<Unit::Token>& tokens, std::size_t opening);

struct ScannedFile {
  struct Include {
    std::string name;  // empty if a macro gives it
    bool is_quoted = false;
    bool is_next = false;
  };

  SourceFile source;
  std::vector<Include> includes;
  std::vector<Mention> mentions;
  std::set<std::string_view> words;
  std::vector<std::string_view> macros;
  bool sets_attributes = false;  // of some kernel
  Span cluster_attribute;
};

struct ScannedUnit {
  std::vector<const ScannedFile*> files;
  bool has_computed_include = false;  // so the list may lack some
};

class Scanner {
 public:
  // `unit` only lends its lexer.
  Scanner(const Unit& unit, const SourceOptions& options, std::string name);

  ScannedUnit scan(const ProjectUnit& unit);
  // Null for what is not a file, or is one of the toolkit's.
  const ScannedFile* file(const std::filesystem::path& path);

 private:
  void read_tokens(ScannedFile& file) const;
  std::vector<const ScannedFile*> find(const ScannedFile::Include& include, const std::filesystem::path& folder,
                                       const ProjectUnit& unit);

  const Unit& unit_;
  std::string name_;
  std::string toolkit_;
  llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk_;
  std::map<std::string, ScannedFile> files_;                 // by real path
  std::map<std::string, const ScannedFile*> files_by_name_;  // as it was asked for
};

}  // namespace autotune::rewriter

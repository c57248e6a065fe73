// A parsed translation unit, and the way from Clang's locations to bytes of the user's files.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/clang.h"
#include "rewriter/source_options.h"
#include "rewriter/tree/source.h"

namespace autotune::rewriter {

class AttributeLog;
class MacroLog;
struct Respelling;

// From the working folder, if the file lies in it.
std::string name_for_messages(const std::filesystem::path& path);

class Unit {
 public:
  // Fills `files` with the user's files, the main one first. Throws InputError where parsing cannot go on.
  // `instance`, such as `Scan<int, 512>`, is instantiated at the end of the file.
  Unit(const SourceOptions& options, std::deque<SourceFile>& files, const std::string& instance = {});
  ~Unit();

  clang::ASTContext& context() const { return ast_->getASTContext(); }
  const clang::SourceManager& sources() const { return ast_->getSourceManager(); }
  const clang::Preprocessor& preprocessor() const { return ast_->getPreprocessor(); }
  const SourceFile& main_file() const { return *files_.at(sources().getMainFileID()); }
  // Each file once.
  std::vector<Span> user_files() const;

  bool is_users(clang::SourceLocation location) const { return line(location).file != nullptr; }
  // In CUDA's headers, or in Clang's versions of them.
  bool is_toolkits(clang::SourceLocation location) const;
  Line line(clang::SourceLocation location) const;

  // The text that is exactly these tokens: in a file, in a macro's argument, or a macro's whole use. Else none.
  Span span(clang::SourceRange tokens) const;
  // The text that gives these tokens and maybe more: whole uses of macros.
  Span expansion_span(clang::SourceRange tokens) const;
  // Where a token was typed, which may be in a macro's definition.
  Span spelling_span(clang::SourceLocation token) const;

  struct Token {
    clang::tok::TokenKind kind;
    Span span;
    bool starts_line;
  };
  // Without preprocessing, so skipped branches and directives are included.
  std::vector<Token> tokens(const Span& span) const;
  Token token_after(const Span& span) const;

  // The user's declarations at namespace scope, in order.
  std::vector<const clang::Decl*> declarations() const;
  std::set<std::string> identifiers() const;
  // Whether the user's code declares the name in a namespace, a function or a template's head, where it hides a global
  // one.
  bool may_hide(std::string_view name) const;
  // Null if none was asked for, or it is not valid.
  const clang::FunctionDecl* instance() const;
  const AttributeLog& attributes() const { return *attributes_; }
  const MacroLog& macros() const { return *macros_; }
  // Whether it stands in, empty, for a header that was not found.
  static bool is_stand_in(const clang::SrcMgr::FileInfo& file);

  // Throw InputError with Clang's messages if there are errors: in the spans, or anywhere.
  void reject_errors_in(const std::vector<Span>& spans) const;
  void reject_errors() const;
  // Empty if there is none.
  std::string first_error() const;
  const std::vector<std::string>& missing_headers() const;

 private:
  class ErrorLog;

  // False if Clang has seen all of them. Otherwise the AST is dropped, and must be made again.
  bool give_to_clang(const std::vector<Respelling>& changes, std::string& main_code);
  void read_files(std::deque<SourceFile>& files, std::size_t main_file_bytes);
  Span file_span(clang::CharSourceRange range) const;
  void lex(const Span& from, const std::function<bool(const Token&)>& wants_more) const;

  std::vector<std::string> toolkit_folders_;
  clang::tooling::FileContentMappings made_up_files_;  // Clang keeps pointers into these
  std::unique_ptr<AttributeLog> attributes_;
  std::unique_ptr<MacroLog> macros_;
  std::unique_ptr<ErrorLog> errors_;
  std::unique_ptr<clang::ASTUnit> ast_;
  std::map<clang::FileID, const SourceFile*> files_;
  mutable std::optional<std::set<std::string, std::less<>>> inner_names_;
};

}  // namespace autotune::rewriter

#include "rewriter/frontend/parse/scan.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "rewriter/frontend/parse/overlay.h"

namespace autotune::rewriter {
namespace {

namespace fs = std::filesystem;
namespace tok = clang::tok;
using Tokens = std::vector<Unit::Token>;

bool ends_statement(const Unit::Token& token) {
  return token.kind == tok::semi || token.kind == tok::l_brace || token.kind == tok::r_brace;
}

std::size_t count_parameters(const Tokens& tokens, std::size_t opening, std::size_t closing) {
  if (closing == opening + 1 || (closing == opening + 2 && tokens[opening + 1].span.text() == "void")) return 0;
  std::size_t count = 1;
  for (std::size_t at = opening + 1; at < closing; ++at) {
    if (tokens[at].kind == tok::l_paren || tokens[at].kind == tok::less) at = closing_of(tokens, at);
    if (at < closing && tokens[at].kind == tok::comma) ++count;
  }
  return count;
}

// `DEFINE(float, name)`
bool is_macro_argument(const Tokens& tokens, std::size_t start, std::size_t at) {
  if (at + 1 == tokens.size() || (tokens[at + 1].kind != tok::comma && tokens[at + 1].kind != tok::r_paren))
    return false;
  for (int depth = 0; at > start + 1; --at) {
    depth += (tokens[at - 1].kind == tok::r_paren) - (tokens[at - 1].kind == tok::l_paren);
    if (depth < 0)
      return std::ranges::none_of(tokens[at - 2].span.text(), [](unsigned char c) { return std::islower(c) != 0; });
  }
  return false;
}

// The rest of the directive starts at `first`.
ScannedFile::Include read_include(const Span& first, bool is_next) {
  const std::string_view text = std::string_view(first.file->text).substr(first.begin);
  if (!text.starts_with('"') && !text.starts_with('<')) return {};
  const std::size_t end = text.find_first_of(text[0] == '"' ? "\"\n" : ">\n", 1);
  return {std::string(text.substr(1, end - 1)), text[0] == '"', is_next};
}

// `tokens[at]` is the name.
Mention read_mention(const Tokens& tokens, std::size_t at) {
  using Form = Mention::Form;
  const Span name = tokens[at].span;
  std::size_t next = at + 1;
  if (next < tokens.size() && tokens[next].kind == tok::less) next = closing_of(tokens, next) + 1;
  if (next >= tokens.size()) return {name};
  if (tokens[next].span.text() == "<<<") return {name, Form::kLaunch};

  std::size_t start = at;
  while (start > 0 && !ends_statement(tokens[start - 1])) --start;
  if (is_macro_argument(tokens, start, at)) return {name, Form::kMacroArgument};
  const auto is_void = [](const Unit::Token& token) { return token.span.text() == "void"; };
  const auto type = static_cast<std::size_t>(std::find_if(&tokens[start], &tokens[at], is_void) - tokens.data());
  if (tokens[next].kind != tok::l_paren || type == at) return {name};
  for (std::size_t word = start; word < type; ++word) {
    if (tokens[word].span.text() != "template" || tokens[word + 1].kind == tok::less) continue;
    const bool is_extern = word > 0 && tokens[word - 1].span.text() == "extern";
    return {name, is_extern ? Form::kExternInstantiation : Form::kInstantiation};
  }
  const std::size_t closing = closing_of(tokens, next);
  const auto end = std::find_if(tokens.begin() + static_cast<std::ptrdiff_t>(closing), tokens.end(), ends_statement);
  if (end == tokens.end() || end->kind != tok::l_brace) return {name, Form::kDeclaration};
  return {name, Form::kDefinition, count_parameters(tokens, next, closing)};
}

}  // namespace

std::size_t closing_of(const Tokens& tokens, std::size_t opening) {
  const bool is_angle = tokens[opening].kind == tok::less;
  int depth = 0;
  for (std::size_t at = opening; at < tokens.size() && tokens[at].kind != tok::semi; ++at) {
    const std::string_view text = tokens[at].span.text();
    if (is_angle && tokens[at].kind == tok::l_paren) {
      at = closing_of(tokens, at);
    } else if (text.find_first_not_of(is_angle ? '>' : ')') == std::string_view::npos) {
      depth -= static_cast<int>(text.size());
    } else if (tokens[at].kind == tokens[opening].kind) {
      ++depth;
    }
    if (depth <= 0) return at;
  }
  return tokens.size();
}

Scanner::Scanner(const Unit& unit, const SourceOptions& options, std::string name)
    : unit_(unit),
      name_(std::move(name)),
      toolkit_(fs::weakly_canonical(options.cuda_root / "include") / ""),
      disk_(overlaid_disk(options.overlay)) {}

ScannedUnit Scanner::scan(const ProjectUnit& unit) {
  ScannedUnit result;
  std::set<const ScannedFile*> seen{nullptr};
  const auto add = [&](const std::vector<const ScannedFile*>& files) {
    for (const ScannedFile* each : files)
      if (seen.insert(each).second) result.files.push_back(each);
  };
  add({file(unit.source.file)});
  if (result.files.empty()) return result;
  for (const std::string& header : unit.source.pre_includes) add(find({header}, {}, unit));
  std::vector<std::string> system_dirs;
  system_dirs.reserve(unit.system_dirs.size());
  for (const std::string& folder : unit.system_dirs) system_dirs.push_back(fs::weakly_canonical(folder) / "");
  for (std::size_t done = 0; done < result.files.size();) {
    const ScannedFile& from = *result.files[done++];
    const fs::path folder = from.source.path.parent_path();
    for (const ScannedFile::Include& include : from.includes) {
      if (!include.name.empty()) {
        add(find(include, folder, unit));
      } else {
        result.has_computed_include |= std::ranges::none_of(
            system_dirs, [&](const std::string& each) { return from.source.path.string().starts_with(each); });
      }
    }
  }
  return result;
}

std::vector<const ScannedFile*> Scanner::find(const ScannedFile::Include& include, const fs::path& folder,
                                              const ProjectUnit& unit) {
  if (include.name.starts_with('/')) return {file(include.name)};
  if (include.is_quoted && !include.is_next)
    if (const ScannedFile* beside = file(folder / include.name)) return {beside};
  // Compilers put system folders last, wherever the command has them, so every match counts.
  std::vector<const ScannedFile*> found;
  for (const std::string& each : unit.source.include_dirs)
    if (const ScannedFile* match = file(each + '/' + include.name)) found.push_back(match);
  return found;
}

const ScannedFile* Scanner::file(const fs::path& path) {
  const auto [named, is_new] = files_by_name_.try_emplace(path.string());
  if (!is_new) return named->second;
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return nullptr;
  const std::string real = fs::canonical(path, error);
  if (error || real.starts_with(toolkit_)) return nullptr;
  if (!files_.contains(real)) {
    const auto bytes = disk_->getBufferForFile(real);
    if (!bytes) return nullptr;
    ScannedFile& scanned = files_[real];
    scanned.source = {real, name_for_messages(real), (*bytes)->getBuffer().str()};
    read_tokens(scanned);
  }
  return named->second = &files_.at(real);
}

void Scanner::read_tokens(ScannedFile& file) const {
  const Tokens tokens = unit_.tokens({&file.source, 0, file.source.text.size()});
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].kind != tok::raw_identifier) continue;
    const std::string_view word = tokens[at].span.text();
    file.words.insert(word);
    if (word == name_) file.mentions.push_back(read_mention(tokens, at));
    file.sets_attributes |=
        word.starts_with("cudaFuncSet") || word.starts_with("cuFuncSet") || word.starts_with("cuKernelSet");
    if (word.starts_with("cudaFuncAttributeRequiredCluster") || word.starts_with("CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER"))
      file.cluster_attribute = tokens[at].span;
    if (at == 0 || at + 1 == tokens.size() || tokens[at - 1].kind != tok::hash) continue;
    if (word == "define") file.macros.push_back(tokens[at + 1].span.text());
    if (word == "include" || word == "include_next")
      file.includes.push_back(read_include(tokens[at + 1].span, word != "include"));
  }
}

}  // namespace autotune::rewriter

#include "rewriter/frontend/parse/directives.h"

#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/PreprocessingRecord.h>

#include <algorithm>
#include <ranges>

namespace autotune::rewriter {
namespace {

// `#ifndef NAME` and `#define NAME` around all of a file's code, perhaps inside another #if. A lone default value is
// not one.
bool is_include_guard(const Unit& unit, const Conditionals::Group& group, bool is_nested) {
  const Conditionals::Branch& branch = group.branches.front();
  const std::vector<Directive> inside = read_directives(unit, branch.text);
  if (group.branches.size() > 1 || inside.empty() || inside[0].keyword != "define") return false;
  std::string test(branch.directive.keyword);
  for (const Unit::Token& word : branch.directive.words)
    if (word.kind != clang::tok::l_paren && word.kind != clang::tok::r_paren) test += word.span.text();
  const std::string name(inside[0].first_word());
  if (test != "ifndef" + name && test != "if!defined" + name) return false;

  const SourceFile& file = *branch.text.file;
  const auto has_code = [&](const Span& text) {
    return std::ranges::any_of(unit.tokens(text), [](const Unit::Token& token) {
      return token.starts_line && token.kind != clang::tok::hash;
    });
  };
  const bool is_lone_value =
      (inside[0].words.size() > 1 || (is_nested && inside.size() == 1)) && !has_code(branch.text);
  return !is_lone_value && !has_code({&file, 0, branch.directive.line.begin}) &&
         !has_code({&file, branch.text.end, file.text.size()});
}

}  // namespace

std::vector<Directive> read_directives(const Unit& unit, const Span& text) {
  std::vector<Directive> directives;
  bool is_inside = false;
  for (const Unit::Token& token : unit.tokens(text)) {
    if (token.starts_line) is_inside = token.kind == clang::tok::hash;
    if (!is_inside) continue;
    if (token.starts_line) {
      directives.push_back({token.span});
      continue;
    }
    Directive& last = directives.back();
    last.line.end = token.span.end;
    if (last.keyword.empty()) {
      last.keyword = token.span.text();
      last.keyword_span = token.span;
    } else {
      last.words.push_back(token);
    }
  }
  std::erase_if(directives, [](const Directive& directive) { return directive.keyword.empty(); });
  return directives;
}

bool is_before(const Unit& unit, clang::SourceLocation one, clang::SourceLocation other) {
  const clang::SourceManager& sources = unit.sources();
  return sources.isBeforeInTranslationUnit(sources.getFileLoc(one), sources.getFileLoc(other));
}

const clang::MacroInfo* macro_at(const Unit& unit, std::string_view name, clang::SourceLocation location) {
  const clang::MacroDirective* history =
      unit.preprocessor().getLocalMacroDirectiveHistory(&unit.context().Idents.get(name));
  return history ? history->findDirectiveAtLoc(unit.sources().getFileLoc(location), unit.sources()).getMacroInfo()
                 : nullptr;
}

bool is_systems(const Unit& unit, const clang::MacroInfo& macro) {
  const clang::SourceLocation location = macro.getDefinitionLoc();
  return location.isInvalid() || !(unit.is_users(location) || unit.sources().isWrittenInCommandLineFile(location));
}

std::vector<std::pair<clang::FileID, const SourceFile*>> inclusions_of(const Unit& unit) {
  std::vector<std::pair<clang::FileID, const SourceFile*>> all;
  for (unsigned index = 1; index < unit.sources().local_sloc_entry_size(); ++index) {
    const clang::SrcMgr::SLocEntry& entry = unit.sources().getLocalSLocEntry(index);
    const auto start = clang::SourceLocation::getFromRawEncoding(entry.getOffset());
    if (entry.isFile() && unit.is_users(start))
      all.emplace_back(unit.sources().getFileID(start), unit.line(start).file);
  }
  return all;
}

bool may_include_users_file(const Unit& unit, const std::vector<Unit::Token>& words) {
  if (words.size() < 3 || words.front().kind != clang::tok::less) return true;
  const Span name{words.front().span.file, words.front().span.end, words.back().span.begin};
  return llvm::any_of(
      unit.preprocessor().getHeaderSearchInfo().search_dir_range(), [&](const clang::DirectoryLookup& folder) {
        return !folder.isSystemHeaderDirectory() &&
               llvm::sys::fs::exists((std::filesystem::path(folder.getName().str()) / name.text()).string());
      });
}

MacroText::MacroText(const Directive& definition) {
  const std::vector<Unit::Token>& words = definition.words;
  if (words.size() < 2) return;
  auto start = words.begin() + 1;
  is_function = start->kind == clang::tok::l_paren && start->span.begin == words[0].span.end;
  if (is_function) {
    const auto closing = std::ranges::find(words, clang::tok::r_paren, &Unit::Token::kind);
    parameters.assign(start + 1, closing);
    start = closing == words.end() ? closing : closing + 1;
  }
  body.assign(start, words.end());
}

std::vector<std::string_view> MacroText::names() const {
  std::vector<std::string_view> names;
  for (const Unit::Token& token : body) {
    const auto is_it = [&](const Unit::Token& parameter) { return parameter.span.text() == token.span.text(); };
    if (token.kind == clang::tok::raw_identifier && std::ranges::none_of(parameters, is_it))
      names.push_back(token.span.text());
  }
  return names;
}

const Conditionals::Branch* Conditionals::Group::taken() const {
  const auto found = std::ranges::find_if(branches, &Branch::is_compiled);
  return found == branches.end() ? nullptr : &*found;
}

Conditionals::Conditionals(const Unit& unit) : unit_(unit) {
  for (const auto& [id, file] : inclusions_of(unit)) read_file(id, *file);
  for (auto& [name, changes] : changes_) {
    std::ranges::sort(changes, [&](const Placed* left, const Placed* right) {
      return is_before(unit, left->location, right->location);
    });
  }
}

void Conditionals::read_file(clang::FileID id, const SourceFile& file) {
  const clang::SourceManager& sources = unit_.sources();
  std::vector<std::pair<unsigned, unsigned>> skipped;
  for (const clang::SourceRange range : unit_.preprocessor().getPreprocessingRecord()->getSkippedRanges()) {
    if (sources.getFileID(range.getBegin()) == id)
      skipped.emplace_back(sources.getFileOffset(range.getBegin()), sources.getFileOffset(range.getEnd()));
  }

  const Branch* const outside = branch_at(sources.getIncludeLoc(id));
  std::vector<Group*> open;
  for (Directive& directive : read_directives(unit_, {&file, 0, file.text.size()})) {
    const clang::SourceLocation location = sources.getComposedLoc(id, directive.line.begin);
    const Branch* current = open.empty() ? outside : &open.back()->branches.back();
    const bool ends_branch = !open.empty() && (directive.continues_conditional() || directive.keyword == "endif");
    if (ends_branch) {
      Branch& last = open.back()->branches.back();
      last.text.end = directive.line.begin;
      // A skipped range runs from the directive that starts it to the end of the one that ends it.
      last.is_compiled = std::ranges::none_of(
          skipped, [&](const auto& range) { return range.first < last.text.end && last.text.end <= range.second; });
    }
    if (ends_branch && directive.keyword == "endif") {
      open.back()->is_include_guard = is_include_guard(unit_, *open.back(), open.size() > 1);
      open.pop_back();
    } else if (ends_branch || directive.opens_conditional()) {
      if (!ends_branch) open.push_back(&groups_.emplace_back(Group{current, id}));
      const Span text{&file, directive.line.end, file.text.size()};
      branches_[id].push_back(
          &open.back()->branches.emplace_back(Branch{open.back(), std::move(directive), location, text}));
    } else {
      note_change(others_.emplace_back(Placed{std::move(directive), location, current}));
    }
  }
}

void Conditionals::note_change(const Placed& placed) {
  const Directive& directive = placed.directive;
  if (directive.keyword == "define" || directive.keyword == "undef")
    changes_[std::string(directive.first_word())].push_back(&placed);
  if (directive.keyword == "pragma" && directive.first_word() == "pop_macro" && directive.words.size() > 2) {
    const std::string_view quoted = directive.words[2].span.text();
    changes_[std::string(quoted.substr(1, quoted.size() - 2))].push_back(&placed);
  }
}

std::vector<const Conditionals::Placed*> Conditionals::changes_of(std::string_view macro) const {
  const auto found = changes_.find(macro);
  return found == changes_.end() ? std::vector<const Placed*>{} : found->second;
}

const Conditionals::Placed* Conditionals::definition_at(std::string_view macro, clang::SourceLocation location) const {
  const std::vector<const Placed*> changes = changes_of(macro);
  const clang::MacroInfo* info = changes.empty() ? nullptr : macro_at(unit_, macro, location);
  if (info == nullptr) return nullptr;
  const auto [file, offset] = unit_.sources().getDecomposedLoc(info->getDefinitionLoc());
  for (const Placed* change : changes)
    if (unit_.sources().getFileID(change->location) == file && change->directive.words[0].span.begin == offset)
      return change;
  return nullptr;
}

const Conditionals::Branch* Conditionals::branch_at(clang::SourceLocation location) const {
  if (location.isInvalid()) return nullptr;
  const auto [file, offset] = unit_.sources().getDecomposedLoc(unit_.sources().getFileLoc(location));
  if (const auto found = branches_.find(file); found != branches_.end()) {
    for (const Branch* branch : std::views::reverse(found->second))
      if (branch->text.begin <= offset && offset < branch->text.end) return branch;
  }
  return branch_at(unit_.sources().getIncludeLoc(file));
}

bool Conditionals::is_skipped(clang::SourceLocation location) const {
  const Branch* branch = branch_at(location);
  return branch != nullptr && !branch->is_compiled;
}

bool Conditionals::is_compiled_with(clang::SourceLocation place, clang::SourceLocation user) const {
  std::set<const Branch*> shared;
  for (const Branch* branch = branch_at(user); branch; branch = branch->group->parent) shared.insert(branch);
  for (const Branch* branch = branch_at(place); branch; branch = branch->group->parent)
    if (!branch->group->is_include_guard && !shared.contains(branch)) return false;
  return true;
}

std::set<const SourceFile*> Conditionals::files_brought_by(clang::SourceLocation location) const {
  // The record also has the #includes that a guard made idle.
  std::map<const clang::FileEntry*, const SourceFile*> files;
  for (const auto& [id, file] : inclusions_of(unit_)) files[unit_.sources().getFileEntryForID(id)] = file;
  std::multimap<const SourceFile*, const SourceFile*> includes;
  for (const clang::PreprocessedEntity* entity : *unit_.preprocessor().getPreprocessingRecord()) {
    const auto* include = llvm::dyn_cast_or_null<clang::InclusionDirective>(entity);
    if (include == nullptr || !include->getFile()) continue;
    if (const auto found = files.find(&include->getFile()->getFileEntry()); found != files.end())
      includes.emplace(unit_.line(include->getSourceRange().getBegin()).file, found->second);
  }

  std::set<const SourceFile*> brought;
  for (std::vector pending{unit_.line(location).file}; !pending.empty();) {
    const SourceFile* next = pending.back();
    pending.pop_back();
    if (!brought.insert(next).second) continue;
    for (auto [each, end] = includes.equal_range(next); each != end; ++each) pending.push_back(each->second);
  }
  return brought;
}

}  // namespace autotune::rewriter

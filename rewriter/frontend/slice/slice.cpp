#include "rewriter/frontend/slice/slice.h"

#include <algorithm>
#include <array>

#include "rewriter/frontend/declarations/closures.h"
#include "rewriter/frontend/slice/closure_text.h"
#include "rewriter/frontend/slice/nvrtc_prelude.h"

namespace autotune::rewriter {
namespace {

// Clang includes these unasked, so it skips the user's own #include of them and leaves no trace of it.
constexpr const char* kImpliedHeaders = "#include <climits>\n#include <cmath>\n#include <cstdint>\n#include <cuda.h>\n";

struct Piece {
  clang::SourceLocation location;
  Span span;
  std::string opening;
  std::string closing;
};

std::string line_marker(const Span& span) {
  std::string name;
  llvm::raw_string_ostream(name).write_escaped(span.file->name);
  return fmt::format("#line {} \"{}\"\n", line_of(span).number, name);
}

// A declaration may start or end inside a branch of an #if, as when each branch gives a function its own head.
void close_conditionals(const Unit& unit, Piece& piece) {
  const std::vector<Unit::Token> tokens = unit.tokens(piece.span);
  int open = 0;
  for (std::size_t index = 1; index < tokens.size(); ++index) {
    if (tokens[index - 1].kind != clang::tok::hash || !tokens[index - 1].starts_line) continue;
    const std::string_view word = tokens[index].span.text();
    if (word.starts_with("if")) ++open;
    if (word == "endif" && open == 0) piece.opening.insert(0, "#if 1\n");
    if (word == "endif" && open > 0) --open;
  }
  for (; open > 0; --open) piece.closing += "\n#endif";
}

// An empty definition of what `using namespace` or an alias names, since the slice may have none of its members yet.
std::string namespace_named_by(const Unit& unit, const clang::Decl& declaration) {
  const clang::NamespaceDecl* named = nullptr;
  if (const auto* it = llvm::dyn_cast<clang::UsingDirectiveDecl>(&declaration)) named = it->getNominatedNamespace();
  if (const auto* it = llvm::dyn_cast<clang::NamespaceAliasDecl>(&declaration)) named = it->getNamespace();
  if (!named || !unit.is_users(named->getFirstDecl()->getLocation())) return {};
  std::string text;
  for (const clang::DeclContext* scope = named; scope; scope = scope->getParent()) {
    if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope))
      text = fmt::format("{}namespace {} {{{}}}", space->isInline() ? "inline " : "", space->getName().str(), text);
  }
  return text + '\n';
}

Piece declaration_piece(const Unit& unit, const clang::Decl& declaration, const Span& span) {
  Piece piece{unit.sources().getFileLoc(declaration.getLocation()), span, line_marker(span)};
  const auto* closure = llvm::dyn_cast<clang::CXXRecordDecl>(&declaration);
  const bool is_lambda = closure && closure->isLambda();
  if (is_lambda) {
    const Span body = unit.expansion_span(closure->getLambdaCallOperator()->getBody()->getSourceRange());
    piece.span = span.start();
    piece.opening += closure_struct(unit, *closure, line_marker(body));
  }
  close_conditionals(unit, piece);
  for (const auto* scope = is_lambda ? closure->getEnclosingNamespaceContext() : declaration.getLexicalDeclContext();
       scope; scope = scope->getLexicalParent()) {
    const auto* linkage = llvm::dyn_cast<clang::LinkageSpecDecl>(scope);
    if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope)) {
      piece.opening.insert(
          0, fmt::format("{}namespace {} {{\n", space->isInline() ? "inline " : "", space->getName().str()));
    } else if (linkage && linkage->hasBraces()) {
      const bool is_c = linkage->getLanguage() == clang::LinkageSpecLanguageIDs::C;
      piece.opening.insert(0, is_c ? "extern \"C\" {\n" : "extern \"C++\" {\n");
    } else {
      continue;
    }
    piece.closing += "\n}";
  }
  piece.opening.insert(0, namespace_named_by(unit, declaration));
  return piece;
}

// nvcc, which compiles the slice where NVRTC cannot, gets the system headers that the user's files include.
void add_system_includes(const Unit& unit, std::vector<Piece>& pieces) {
  const clang::SourceManager& sources = unit.sources();
  for (unsigned index = 0; index < sources.local_sloc_entry_size(); ++index) {
    const clang::SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(index);
    if (!entry.isFile() || entry.getFile().getFileCharacteristic() == clang::SrcMgr::C_User) continue;
    const clang::SourceLocation location = entry.getFile().getIncludeLoc();
    Span name = unit.expansion_span(location);
    if (!name || Unit::is_stand_in(entry.getFile())) continue;
    name.end = std::min(name.file->text.find_first_of(">\"\n", name.begin + 1) + 1, name.file->text.size());
    pieces.push_back({location, name, "#ifndef __CUDACC_RTC__\n#include ", "\n#endif"});
  }
}

// They set the layout of the structs that follow.
void add_pack_pragmas(const Conditionals& conditionals, std::vector<Piece>& pieces) {
  for (const Conditionals::Placed& placed : conditionals.others()) {
    if (placed.is_compiled() && placed.directive.keyword == "pragma" && placed.directive.first_word() == "pack")
      pieces.push_back({placed.location, placed.directive.line});
  }
}

}  // namespace

std::vector<MacroLine> macro_lines(const Unit& unit) {
  std::vector<MacroLine> lines;
  for (const auto& [name, state] : unit.preprocessor().macros()) {
    for (const clang::MacroDirective* directive = unit.preprocessor().getLocalMacroDirectiveHistory(name); directive;
         directive = directive->getPrevious()) {
      const clang::SourceLocation location = directive->getLocation();
      if (!unit.is_users(location)) continue;
      const auto* defined = llvm::dyn_cast<clang::DefMacroDirective>(directive);
      const clang::SourceLocation last = defined ? defined->getInfo()->getDefinitionEndLoc() : location;
      const Span span = unit.span({location, last.isValid() ? last : location});
      if (span) lines.push_back({location, name->getName().str(), span, defined != nullptr});
    }
  }
  return lines;
}

// What follows keeps its line.
std::string without_omissions(Span span, const Reach& reach) {
  std::string text;
  for (auto each = reach.omissions.lower_bound(span.start());
       each != reach.omissions.end() && each->first.file == span.file && each->first.begin < span.end; ++each) {
    const auto& [omitted, instead] = *each;
    if (!span.contains(omitted)) continue;
    text.append(Span{span.file, span.begin, omitted.begin}.text())
        .append(instead)
        .append(std::ranges::count(omitted.text(), '\n'), '\n');
    span.begin = omitted.end;
  }
  return text.append(span.text());
}

Slice write_slice(const Unit& unit, const Conditionals& conditionals, const Reach& reach, const Span& kernel) {
  std::vector<Piece> pieces;
  std::ranges::transform(macro_lines(unit), std::back_inserter(pieces), [](const MacroLine& macro) {
    return Piece{macro.location, macro.span, macro.defines ? "#define " : "#undef "};
  });
  add_system_includes(unit, pieces);
  add_pack_pragmas(conditionals, pieces);
  const std::set<Span> spans(reach.spans.begin(), reach.spans.end());
  std::erase_if(pieces, [&](const Piece& piece) {
    const auto next = spans.upper_bound({piece.span.file, piece.span.begin, std::string::npos});
    return next != spans.begin() && std::prev(next)->contains(piece.span);
  });
  for (std::size_t index = 0; index < reach.spans.size(); ++index)
    pieces.push_back(declaration_piece(unit, *reach.declarations[index], reach.spans[index]));
  std::ranges::sort(pieces, [&](const Piece& left, const Piece& right) {
    return left.location != right.location && unit.sources().isBeforeInTranslationUnit(left.location, right.location);
  });

  const auto [headers, rest] = nvrtc_prelude(unit, reach);
  Slice slice{fmt::format("{}#ifdef __CUDACC_RTC__\n{}#else\n{}#endif\n",
                          headers.empty() ? "" : "#ifdef __CUDACC_RTC__\n" + headers + "#endif\n", rest,
                          kImpliedHeaders)};
  std::string* half = &slice.before;
  for (const Piece& piece : pieces) {
    *half += piece.opening;
    if (piece.span.contains(kernel)) {
      half = &slice.after;
    } else {
      *half += without_omissions(piece.span, reach);
    }
    *half += piece.closing + "\n";
  }
  return slice;
}

}  // namespace autotune::rewriter

#include "rewriter/frontend/parse/dialect.h"

#include <algorithm>
#include <regex>
#include <span>

namespace autotune::rewriter {
namespace {

using Tokens = std::span<const Unit::Token>;

constexpr const char* kMark = "cuda-autotune shared";
constexpr const char* kLocalShared = "__shared_l";
constexpr const char* kOuterShared = "__shared_o";
constexpr const char* kNotStatic = "__stat";

// `tokens` follow the word `asm`. The tree never looks inside the statement, so only its operands must survive.
void respell_assembly(Tokens tokens, std::vector<Respelling>& changes) {
  static const std::regex kRegister(R"((%%)|%([A-Za-z_]))");
  int depth = 0;
  bool is_in_operands = false;
  for (std::size_t at = 0; at < tokens.size() && tokens[at].kind != clang::tok::semi; ++at) {
    const Unit::Token& token = tokens[at];
    depth += (token.kind == clang::tok::l_paren) - (token.kind == clang::tok::r_paren);
    if (depth == 0 && token.kind == clang::tok::r_paren) return;
    is_in_operands |= depth == 1 && (token.kind == clang::tok::colon || token.kind == clang::tok::coloncolon);
    if (depth != 1 || token.kind != clang::tok::string_literal) continue;

    std::string text(token.span.text());
    const std::string real = text;
    for (std::sregex_iterator each(real.begin(), real.end(), kRegister), end; each != end; ++each)
      if ((*each)[2].matched) text[each->position()] = ' ';
    changes.push_back({token.span, text});

    if (!is_in_operands || tokens[at - 1].kind != clang::tok::r_paren) continue;
    const Span gap{token.span.file, tokens[at - 1].span.end, token.span.begin};
    const std::size_t space = gap.text().find_last_of(" \t");
    if (space != std::string_view::npos) changes.push_back({{gap.file, gap.begin + space, gap.begin + space + 1}, ","});
  }
}

void respell_tokens(Tokens tokens, std::vector<Respelling>& changes) {
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const Span& word = tokens[at].span;
    const Span& next = tokens[at + 1].span;
    if (word.text() == "asm" || word.text() == "__asm__" || word.text() == "__asm")
      respell_assembly(tokens.subspan(at + 1), changes);
    // Clang reads what follows the quote as a literal's suffix.
    if (word.text() == "extern" && next.text().starts_with("\"C\"_") && next.begin > word.end)
      changes.push_back({{word.file, next.begin - 1, next.begin + 3}, "\"C\" "});
  }
}

class ConstructedShared : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  ConstructedShared(const Unit& unit, const std::vector<Span>& errors, std::vector<Respelling>& changes)
      : unit_(unit), errors_(errors), changes_(changes) {}

  bool VisitVarDecl(const clang::VarDecl* variable) override {
    const auto* attribute = variable->getAttr<clang::CUDASharedAttr>();
    const clang::Type& type = *variable->getType()->getBaseElementTypeUnsafe();
    if (!attribute || variable->hasExternalStorage() || !(type.isRecordType() || type.isDependentType()) ||
        !llvm::is_contained(errors_, unit_.spelling_span(variable->getLocation())))
      return true;
    const Span word = unit_.span(use_of_macro(attribute->getLocation()));
    if (!word || word.text() != "__shared__") return true;
    changes_.push_back({word, variable->isLocalVarDecl() ? kLocalShared : kOuterShared});

    const Span specifiers = unit_.expansion_span({variable->getBeginLoc(), variable->getLocation()});
    for (const Unit::Token& token : specifiers ? unit_.tokens(specifiers) : std::vector<Unit::Token>{})
      if (token.span.text() == "static") changes_.push_back({token.span, kNotStatic});
    return true;
  }

 private:
  // Where the user typed the outermost of the toolkit's macros, which may be in a macro of their own.
  clang::SourceLocation use_of_macro(clang::SourceLocation location) const {
    const clang::SourceManager& sources = unit_.sources();
    while (location.isMacroID() && !unit_.is_users(sources.getSpellingLoc(location)))
      location = sources.getImmediateExpansionRange(location).getBegin();
    return sources.getSpellingLoc(location);
  }

  const Unit& unit_;
  const std::vector<Span>& errors_;
  std::vector<Respelling>& changes_;
};

}  // namespace

std::vector<Respelling> respellings(const Unit& unit, const std::vector<Span>& errors) {
  std::vector<Respelling> changes;
  for (const Span& file : unit.user_files())
    if (std::ranges::count(errors, file.file, &Span::file) > 0) respell_tokens(unit.tokens(file), changes);
  ConstructedShared finder(unit, errors, changes);
  for (const clang::Decl* declaration : unit.declarations()) finder.TraverseDecl(declaration);
  return changes;
}

std::string dialect_macros() {
  return fmt::format(
      "#define {1} __attribute__((annotate(\"{0}\")))\n"
      "#define {2} __attribute__((device, annotate(\"{0}\"))) extern\n"
      "#define {3} __attribute__((unused))\n",
      kMark, kLocalShared, kOuterShared, kNotStatic);
}

bool is_shared(const clang::VarDecl& variable) {
  return variable.hasAttr<clang::CUDASharedAttr>() ||
         llvm::any_of(variable.specific_attrs<clang::AnnotateAttr>(),
                      [](const clang::AnnotateAttr* mark) { return mark->getAnnotation() == kMark; });
}

}  // namespace autotune::rewriter

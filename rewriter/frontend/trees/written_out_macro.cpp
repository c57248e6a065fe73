#include "rewriter/frontend/trees/written_out_macro.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/parse/macro_log.h"

namespace autotune::rewriter {
namespace {

// One use of a macro inside the outermost: its name, and the parameters through which it has come.
using InnerUse = std::vector<clang::SourceLocation>;

class Writer {
 public:
  Writer(const Unit& unit, clang::SourceLocation name) : unit_(unit), sources_(unit.sources()), outermost_(name) {}

  std::optional<WrittenOutMacro> write() const {
    if (stays(macro_named_at(outermost_))) return std::nullopt;
    WrittenOutMacro result;
    InnerUse previous;
    for (const clang::Token& token : unit_.macros().tokens_of(outermost_)) {
      // A _Pragma.
      if (token.isAnnotation()) return std::nullopt;
      const InnerUse use = staying_use(token.getLocation());
      if (!use.empty() && use == previous) {
        result.places.push_back(
            {token.getLocation(), std::nullopt, std::exchange(result.places.back().end, std::nullopt)});
        continue;
      }
      const std::string word = use.empty() ? unit_.preprocessor().getSpelling(token) : word_at(use.front());
      // The arguments of a system's macro are not known, and a name that was not expanded then would be now.
      const clang::MacroInfo* macro =
          token.getIdentifierInfo() || !use.empty() ? macro_at(unit_, word, outermost_) : nullptr;
      if (macro != nullptr && (use.empty() || macro->isFunctionLike())) return std::nullopt;

      std::string& text = result.text;
      if (!text.empty() && (token.hasLeadingSpace() || token.isAtStartOfLine() || would_join(text, word.front())))
        text += ' ';
      result.places.push_back({token.getLocation(), text.size(), text.size() + word.size()});
      text += word;
      previous = use;
    }
    return result;
  }

 private:
  std::string word_at(clang::SourceLocation token) const {
    llvm::SmallString<32> buffer;
    return unit_.preprocessor().getSpelling(sources_.getSpellingLoc(token), buffer).str();
  }

  const clang::MacroInfo* macro_named_at(clang::SourceLocation name) const {
    return macro_at(unit_, word_at(name), outermost_);
  }

  bool stays(const clang::MacroInfo* macro) const {
    return macro == nullptr || macro->isBuiltinMacro() || is_systems(unit_, *macro) || is_leaf(*macro, 0);
  }

  // Whether it stands for one number, one name or one type, which no step would take apart.
  bool is_leaf(const clang::MacroInfo& macro, int depth) const {
    constexpr int kDeepest = 16;
    const llvm::ArrayRef<clang::Token> tokens = macro.tokens();
    if (macro.isFunctionLike() || depth > kDeepest) return false;
    const auto is_simple = [&](const clang::Token& token) {
      if (token.isNot(clang::tok::identifier)) return !token.isOneOf(clang::tok::semi, clang::tok::l_brace);
      const clang::MacroInfo* inner = macro_at(unit_, token.getIdentifierInfo()->getName(), outermost_);
      return inner ? is_systems(unit_, *inner) || is_leaf(*inner, depth + 1) : tokens.size() == 1;
    };
    const auto is_word = [](const clang::Token& token) { return token.getIdentifierInfo() != nullptr; };
    const bool is_one = tokens.size() <= 1 || std::ranges::all_of(tokens, is_word) ||
                        (tokens.front().is(clang::tok::l_paren) && tokens.back().is(clang::tok::r_paren));
    return is_one && std::ranges::all_of(tokens, is_simple);
  }

  // The outermost macro around the token that stays. Empty if there is none.
  InnerUse staying_use(clang::SourceLocation token) const {
    if (token.isFileID()) return {};
    // The name of the macro whose body has the token, or else the parameter that it came through.
    const clang::SourceLocation from = sources_.getImmediateExpansionRange(token).getBegin();
    if (InnerUse outer = staying_use(from); !outer.empty()) return outer;
    if (sources_.isMacroArgExpansion(token)) {
      InnerUse inner = staying_use(sources_.getImmediateSpellingLoc(token));
      if (!inner.empty()) inner.push_back(from);
      return inner;
    }
    // What # and ## make has a place of its own.
    const bool is_made = sources_.isWrittenInScratchSpace(sources_.getSpellingLoc(token));
    return !is_made && stays(macro_named_at(from)) ? InnerUse{from} : InnerUse{};
  }

  const Unit& unit_;
  const clang::SourceManager& sources_;
  clang::SourceLocation outermost_;
};

}  // namespace

std::optional<WrittenOutMacro> write_out_macro(const Unit& unit, clang::SourceLocation name) {
  return Writer(unit, name).write();
}

bool would_join(std::string_view before, char first) {
  const char last = before.back();
  const auto is_word = [](char letter) {
    return letter == '_' || letter == '"' || letter == '\'' || std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  const auto is_sign = [](char letter) {
    return std::string_view("+-*/%&|^!<>=:.#").find(letter) != std::string_view::npos;
  };
  // `0xE+1` is one number to the preprocessor.
  const auto start = std::find_if_not(before.rbegin(), before.rend(), is_word).base();
  const bool is_number = start != before.end() && std::isdigit(static_cast<unsigned char>(*start)) != 0;
  if (is_number && std::string_view("eEpP").find(last) != std::string_view::npos && (first == '+' || first == '-'))
    return true;
  return (is_word(last) && is_word(first)) || (is_sign(last) && is_sign(first));
}

}  // namespace autotune::rewriter

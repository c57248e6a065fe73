#include "rewriter/frontend/slice/provenance.h"

#include <algorithm>
#include <cctype>

#include "rewriter/frontend/code_text.h"
#include "rewriter/frontend/slice/slice.h"
#include "rewriter/tree/new_names.h"

namespace autotune::rewriter {
namespace {

struct Part {
  clang::SourceLocation location;
  std::string scope;
  std::string code;
};

class Parts {
 public:
  void add(clang::SourceLocation location, std::string scope, const std::string& text) {
    for (const TextToken& token : tokens_in(text)) {
      if (token.kind == TextToken::Kind::kWord) words_.emplace(token.text);
      pastes_ |= token.text == "##";
    }
    all.push_back({location, std::move(scope), plain_code(text)});
  }

  bool names(const std::string& name) const {
    const auto starts_it = [&](const std::string& word) { return name.starts_with(word); };
    const auto ends_it = [&](const std::string& word) { return name.ends_with(word); };
    return words_.contains(name) ||
           (pastes_ && std::ranges::any_of(words_, starts_it) &&
            (std::isdigit(static_cast<unsigned char>(name.back())) != 0 || std::ranges::any_of(words_, ends_it)));
  }

  std::vector<Part> all;

 private:
  std::set<std::string> words_;
  bool pastes_ = false;
};

// A value is left out where only an #ifdef asks, since it may be a secret.
std::vector<std::string> relevant_defines(const SourceOptions& options, const Parts& parts,
                                          const Assumptions& assumptions) {
  std::vector<std::string> defines;
  for (const std::string& define : options.defines) {
    const std::string name = define.substr(0, define.find_first_of("=("));
    if (name.empty()) continue;
    bool is_tested = false;
    bool is_read = parts.names(name);
    for (const Assumption& assumption : assumptions.all) {
      const CodeText code(assumption.subject);
      for (std::size_t at = 0; at < code.size(); ++at)
        if (code[at] == name) (code[at - 1] == "defined" || code[at - 2] == "defined" ? is_tested : is_read) = true;
    }
    if (is_read || is_tested) defines.push_back(is_read ? define : name);
  }
  return defines;
}

}  // namespace

Provenance describe_provenance(const Unit& unit, const SourceOptions& options, const Reach& reach, const Span& kernel,
                               const Assumptions& assumptions) {
  Parts parts;
  for (std::size_t index = 0; index < reach.spans.size(); ++index) {
    const clang::Decl& declaration = *reach.declarations[index];
    const auto* space =
        llvm::dyn_cast<clang::NamespaceDecl>(declaration.getDeclContext()->getEnclosingNamespaceContext());
    const Span& span = reach.spans[index];
    parts.add(unit.sources().getFileLoc(declaration.getLocation()), space ? space->getQualifiedNameAsString() : "",
              span.contains(kernel) ? std::string(kernel.text()) : without_omissions(span, reach));
  }
  // One macro may name another.
  std::vector<MacroLine> macros = macro_lines(unit);
  const auto take = [&](const MacroLine& macro) {
    if (!parts.names(macro.name)) return false;
    parts.add(macro.location, "", (macro.defines ? "#define " : "#undef ") + std::string(macro.span.text()));
    return true;
  };
  for (std::size_t taken = 1; taken > 0;) taken = std::erase_if(macros, take);

  // The order tells which definition of a macro holds where.
  std::ranges::sort(parts.all, [&](const Part& left, const Part& right) {
    return left.location == right.location ? left.code < right.code
                                           : unit.sources().isBeforeInTranslationUnit(left.location, right.location);
  });
  Provenance provenance{.defines = relevant_defines(options, parts, assumptions), .arch = options.arch};
  std::string all;
  for (const Part& part : parts.all) {
    provenance.code.push_back(part.code);
    all += fmt::format("{}\n{}\n", part.scope, part.code);
  }
  provenance.digest = short_digest(all);
  return provenance;
}

}  // namespace autotune::rewriter

#include "rewriter/frontend/neighbours.h"

namespace autotune::rewriter {
namespace {

struct Directive {
  Span hash;
  std::vector<std::string_view> words;
};

std::vector<Directive> directives_of(const Unit& unit, const SourceFile& file) {
  std::vector<Directive> directives;
  bool is_inside = false;
  for (const Unit::Token& token : unit.tokens({&file, 0, file.text.size()})) {
    if (token.starts_line) is_inside = token.kind == clang::tok::hash;
    if (is_inside && token.starts_line) directives.push_back({token.span});
    if (is_inside && !token.starts_line) directives.back().words.push_back(token.span.text());
  }
  std::erase_if(directives, [](const Directive& directive) { return directive.words.empty(); });
  return directives;
}

}  // namespace

std::vector<IfBranch> find_branches(const Unit& unit, const SourceFile& file) {
  std::vector<IfBranch> branches;
  std::vector<std::size_t> open;
  for (const auto& [hash, words] : directives_of(unit, file)) {
    const bool continues = words[0].starts_with("el");
    if ((continues || words[0] == "endif") && !open.empty()) {
      branches[open.back()].text.end = hash.begin;
      open.pop_back();
    }
    if (!continues && !words[0].starts_with("if")) continue;
    const std::string line = fmt::format("{}", fmt::join(words, ""));
    open.push_back(branches.size());
    branches.push_back({{&file, hash.begin, file.text.size()},
                        line == "ifdef__CUDACC__" || line == "ifdefined(__CUDACC__)" || line == "ifdefined__CUDACC__"});
  }
  return branches;
}

std::vector<Neighbour> find_neighbours(const Unit& unit, const clang::FunctionDecl& kernel, const SourceFile& file) {
  std::vector<Neighbour> neighbours;
  const clang::DeclContext* scope = kernel.getDeclContext()->getRedeclContext();
  for (const clang::Decl* each : unit.declarations()) {
    const Span place = unit.expansion_span(each->getLocation());
    const auto* named = llvm::dyn_cast<clang::NamedDecl>(each);
    if (place.file != &file || !named) continue;
    // An enum and a using-directive bring other names than their own.
    const bool is_open = llvm::isa<clang::EnumDecl, clang::UsingDirectiveDecl>(each);
    neighbours.push_back(
        {is_open ? "" : named->getNameAsString(), place, each->getDeclContext()->getRedeclContext()->Equals(scope)});
  }
  for (const auto& [hash, words] : directives_of(unit, file)) {
    if (words.size() < 2) continue;
    if (words[0] == "define" || words[0] == "undef") neighbours.push_back({std::string(words[1]), hash});
    if (words[0] == "include" && words[1] != "<") neighbours.push_back({"", hash});
  }
  return neighbours;
}

}  // namespace autotune::rewriter

#include "rewriter/frontend/sites/neighbours.h"

#include "rewriter/frontend/parse/directives.h"

namespace autotune::rewriter {

std::vector<IfBranch> find_branches(const Unit& unit, const SourceFile& file) {
  std::vector<IfBranch> branches;
  std::vector<std::size_t> open;
  for (const Directive& directive : read_directives(unit, {&file, 0, file.text.size()})) {
    if ((directive.continues_conditional() || directive.keyword == "endif") && !open.empty()) {
      branches[open.back()].text.end = directive.line.begin;
      open.pop_back();
    }
    if (!directive.continues_conditional() && !directive.opens_conditional()) continue;
    std::string line(directive.keyword);
    for (const Unit::Token& word : directive.words) line += word.span.text();
    open.push_back(branches.size());
    branches.push_back({{&file, directive.line.begin, file.text.size()},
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
    const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(each->getDeclContext()->getRedeclContext());
    const bool is_beside = space && space->getDeclContext()->getRedeclContext()->Equals(scope);
    neighbours.push_back({is_open ? "" : named->getNameAsString(), place, is_beside ? space->getNameAsString() : ""});
  }
  for (const Directive& directive : read_directives(unit, {&file, 0, file.text.size()})) {
    const std::string name(directive.first_word());
    if (directive.keyword == "define" || directive.keyword == "undef") neighbours.push_back({name, directive.line});
    if (directive.keyword == "include" && name != "<") neighbours.push_back({"", directive.line});
  }
  return neighbours;
}

}  // namespace autotune::rewriter

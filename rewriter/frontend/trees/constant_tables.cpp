#include "rewriter/frontend/trees/constant_tables.h"

#include <algorithm>

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/declarations/entry.h"
#include "rewriter/frontend/declarations/types.h"

namespace autotune::rewriter {
namespace {

// Whether the table's plain name finds it, and nothing else, at the start of the kernel's body.
bool is_found_unqualified(const clang::VarDecl& table, const clang::FunctionDecl& kernel) {
  const auto hides = [&](const clang::NamedDecl* other) { return other->getDeclName() == table.getDeclName(); };
  const clang::FunctionTemplateDecl* pattern = kernel.getPrimaryTemplate();
  if (llvm::any_of(kernel.parameters(), hides) || (pattern && llvm::any_of(*pattern->getTemplateParameters(), hides)))
    return false;
  for (const clang::DeclContext* scope = kernel.getDeclContext(); scope; scope = scope->getParent()) {
    const auto found = scope->getRedeclContext()->lookup(table.getDeclName());
    if (!found.empty()) return found.front()->getCanonicalDecl() == table.getCanonicalDecl();
  }
  return false;
}

std::string name_at_kernel(const Unit& unit, const clang::VarDecl& table, const clang::FunctionDecl& kernel) {
  if (!table.getDeclContext()->getRedeclContext()->isFileContext() ||
      llvm::isa<clang::VarTemplateSpecializationDecl>(table) ||
      !unit.sources().isBeforeInTranslationUnit(table.getLocation(), kernel.getLocation()))
    return {};
  if (is_found_unqualified(table, kernel)) return table.getNameAsString();
  std::string name = "::";
  llvm::raw_string_ostream stream(name);
  table.printQualifiedName(stream, printing_policy(unit.context()));
  return name;
}

// From each table to another kernel that reaches it. The template's other instantiations do not count.
std::map<const clang::VarDecl*, std::string> other_readers(const Unit& unit, const clang::FunctionDecl& kernel) {
  std::map<const clang::VarDecl*, std::string> readers;
  for (const Entry& other : all_kernels(unit)) {
    if (&as_written(*other.function) == &as_written(kernel)) continue;
    for (const clang::VarDecl* table : find_reach(unit, *other.function).constants) readers.emplace(table, other.name);
  }
  return readers;
}

void describe_declaration(const Unit& unit, const clang::VarDecl& from, const Reach& reach, const Span& kernel,
                          ConstantTable& table) {
  const Span name = unit.expansion_span(from.getLocation());
  const auto whole = std::ranges::find_if(reach.spans, [&](const Span& span) { return span.contains(name); });
  const auto shares_text = [&](const clang::Decl* other) {
    return other != &from && llvm::isa<clang::VarDecl>(other) &&
           whole->contains(unit.expansion_span(other->getLocation()));
  };
  if (table.name.empty() || whole == reach.spans.end()) {
    table.obstacle = "it is not a plain variable at file scope, before the kernel";
  } else if (from.hasExternalStorage() || from.getPreviousDecl() || from.getMostRecentDecl() != &from) {
    table.obstacle = "it is declared extern, so other files may use it";
  } else if (name.file != kernel.file) {
    table.obstacle = "it is declared in a header, which other files may include";
  } else if (llvm::any_of(unit.declarations(), shares_text)) {
    table.obstacle = "its declaration also declares another variable";
  } else {
    table.declaration = *whole;
    for (const Unit::Token& token : unit.tokens(*whole)) {
      if (token.span.text() == "__constant__") table.keyword = token.span;
      table.is_declared_device |= token.span.text() == "__device__";
    }
    if (!table.keyword) table.obstacle = "a macro says that it is __constant__";
  }
}

}  // namespace

std::vector<ConstantTable> describe_constant_tables(const Unit& unit, const clang::FunctionDecl& kernel,
                                                    const Reach& reach, TreeBuilder& builder) {
  if (reach.constants.empty()) return {};
  const std::map<const clang::VarDecl*, std::string> readers = other_readers(unit, kernel);
  std::vector<ConstantTable> tables;
  for (const clang::VarDecl* from : reach.constants) {
    ConstantTable table{.variable = builder.variable(*from), .name = name_at_kernel(unit, *from, kernel)};
    describe_declaration(unit, *from, reach, unit.expansion_span(kernel.getLocation()), table);
    if (table.obstacle.empty() && readers.contains(from))
      table.obstacle = fmt::format("the kernel {} reads it too, and might become slower", readers.at(from));
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace autotune::rewriter

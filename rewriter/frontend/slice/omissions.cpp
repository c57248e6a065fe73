#include "rewriter/frontend/slice/omissions.h"

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/parse/macro_log.h"

#include <clang/AST/DeclFriend.h>

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// The text of a range, if it can go without taking a directive along.
Span removable_text(const Unit& unit, clang::SourceRange range) {
  const Span text = range.getEnd().isFileID() ? unit.span(range) : Span{};
  const bool has_directives =
      text && text.text().find('#') != std::string_view::npos && !read_directives(unit, text).empty();
  return has_directives ? Span{} : text;
}

}  // namespace

bool is_host_only(const clang::FunctionDecl& function) {
  return !function.hasAttr<clang::CUDADeviceAttr>() && !function.hasAttr<clang::CUDAGlobalAttr>() &&
         !function.isConstexpr();
}

Span body_of(const Unit& unit, const clang::FunctionDecl& function) {
  return function.doesThisDeclarationHaveABody() && function.getBody() ? unit.span(function.getBody()->getSourceRange())
                                                                       : Span{};
}

Span replaceable_body(const Unit& unit, const clang::FunctionDecl& function) {
  const bool is_written = function.doesThisDeclarationHaveABody() && function.getBody() && !function.isDefaulted() &&
                          !function.getParentFunctionOrMethod();
  return is_written && !function.getDeclaredReturnType()->getContainedDeducedType()
             ? removable_text(unit, function.getBody()->getSourceRange())
             : Span{};
}

Span host_specifier(const Unit& unit, const clang::FunctionDecl& function) {
  constexpr std::size_t kTokensOfAttribute = 6;
  const auto* host = function.getAttr<clang::CUDAHostAttr>();
  if (!host || host->isImplicit() || host->isInherited()) return {};
  const clang::SourceLocation use = unit.sources().getExpansionLoc(host->getLocation());
  return unit.macros().tokens_of(use).size() == kTokensOfAttribute ? unit.expansion_span(host->getRange()) : Span{};
}

Span removable_body(const Unit& unit, const clang::CXXRecordDecl& record) {
  const Span name = record.getLocation().isFileID() ? unit.span(record.getLocation()) : Span{};
  const Span end = record.getBraceRange().getEnd().isFileID() ? unit.span(record.getBraceRange().getEnd()) : Span{};
  if (!name || name.file != end.file) return {};
  const Span body{name.file, name.end, end.end};
  int depth = 0;
  for (const Directive& each : read_directives(unit, body)) {
    depth += each.opens_conditional() - (each.keyword == "endif");
    if (depth < 0 || each.keyword == "define" || each.keyword == "undef" || each.keyword == "include") return {};
  }
  return depth == 0 ? body : Span{};
}

Span host_members_text(const Unit& unit, const clang::Decl& member) {
  const auto* as_friend = dyn_cast<clang::FriendDecl>(&member);
  const clang::Decl* declared = as_friend ? as_friend->getFriendDecl() : &member;
  const clang::FunctionDecl* function = declared ? declared->getAsFunction() : nullptr;
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(function);
  if (!function || !is_host_only(*function) || function->isImplicit() || !member.getLexicalDeclContext()->isRecord())
    return {};
  if (method && (method->isVirtual() || llvm::isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(method) ||
                 method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator()))
    return {};
  const clang::FunctionDecl* pattern = function->getInstantiatedFromMemberFunction();
  if (const clang::FunctionTemplateDecl* own = function->getDescribedFunctionTemplate();
      own && own->getInstantiatedFromMemberTemplate())
    pattern = own->getInstantiatedFromMemberTemplate()->getTemplatedDecl();
  if (pattern) return pattern->getLexicalDeclContext()->isRecord() ? host_members_text(unit, *pattern) : Span{};
  return function->isDeleted() || function->isDefaulted()
             ? Span{}
             : removable_text(unit, as_friend ? member.getSourceRange() : full_range(*function));
}

}  // namespace autotune::rewriter

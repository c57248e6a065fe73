#include <utility>

#include "rewriter/frontend/tree_builder.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

constexpr std::string_view kSpace = " \t\r\n\f\v";

Span trimmed(const Span& span) {
  const std::size_t first = span.text().find_first_not_of(kSpace);
  if (first == std::string_view::npos) return span.start();
  return {span.file, span.begin + first, span.begin + span.text().find_last_not_of(kSpace) + 1};
}

// Clang's range of a statement leaves out its semicolon, except for these.
bool range_holds_terminator(const clang::Stmt& statement) {
  if (llvm::isa<clang::CompoundStmt, clang::NullStmt, clang::DeclStmt>(statement)) return true;
  const clang::Stmt* last = nullptr;
  if (llvm::isa<clang::IfStmt, clang::ForStmt, clang::WhileStmt, clang::CXXForRangeStmt, clang::SwitchStmt,
                clang::SwitchCase, clang::LabelStmt, clang::AttributedStmt>(statement)) {
    for (const clang::Stmt* child : statement.children())
      if (child) last = child;
  }
  return last && range_holds_terminator(*last);
}

NodePtr with_span(const NodePtr& node, const Span& span) {
  auto result = std::make_shared<Node>(*node);
  result->span = span;
  return result;
}

}  // namespace

Span TreeBuilder::with_semicolon(const clang::Stmt& from, Span span, bool required) const {
  if (!span || range_holds_terminator(from)) return span;
  const Unit::Token next = unit_.token_after(span);
  if (next.kind == clang::tok::semi) return {span.file, span.begin, next.span.end};
  return required ? Span{} : span;
}

NodePtr TreeBuilder::statement(const clang::Stmt* from) {
  if (!from) return absent();
  const NodePtr node = finish(statement_node(*from), from->getSourceRange());
  return with_span(node, with_semicolon(*from, node->span, true));
}

Node TreeBuilder::unknown_statement(const clang::Stmt& from, std::string description) const {
  return {.kind = Kind::kExpression, .children = {with_span(unknown(from, std::move(description)), {})}};
}

Node TreeBuilder::statement_node(const clang::Stmt& from) {
  const auto optional = [&](const clang::Expr* part) { return part ? value(part) : absent(); };
  if (const auto* it = dyn_cast<clang::Expr>(&from)) return {.kind = Kind::kExpression, .children = {value(it)}};
  if (const auto* it = dyn_cast<clang::CompoundStmt>(&from)) return block(*it);
  if (const auto* it = dyn_cast<clang::DeclStmt>(&from)) return declaration(*it);
  if (const auto* it = dyn_cast<clang::IfStmt>(&from)) return branch(*it);
  if (const auto* it = dyn_cast<clang::AttributedStmt>(&from)) return attributed(*it);
  if (const auto* it = dyn_cast<clang::ForStmt>(&from); it && !it->getConditionVariable()) {
    return {.kind = Kind::kFor,
            .children = {statement(it->getInit()), optional(it->getCond()), optional(it->getInc()),
                         statement(it->getBody())}};
  }
  if (const auto* it = dyn_cast<clang::WhileStmt>(&from); it && !it->getConditionVariable())
    return {.kind = Kind::kFor, .children = {absent(), value(it->getCond()), absent(), statement(it->getBody())}};
  if (const auto* it = dyn_cast<clang::DoStmt>(&from))
    return {.kind = Kind::kDo, .children = {statement(it->getBody()), value(it->getCond())}};
  if (const auto* it = dyn_cast<clang::SwitchStmt>(&from); it && !it->getInit() && !it->getConditionVariable())
    return {.kind = Kind::kSwitch, .children = {value(it->getCond()), statement(it->getBody())}};
  if (const auto* it = dyn_cast<clang::SwitchCase>(&from))
    return {.kind = Kind::kCase, .children = {statement(it->getSubStmt())}};
  if (const auto* it = dyn_cast<clang::ReturnStmt>(&from)) {
    const clang::Expr* result = it->getRetValue();
    if (!result) return {.kind = Kind::kReturn};
    // Only a function that returns a reference leaves its result unconverted.
    return {.kind = Kind::kReturn, .children = {result->isGLValue() ? address(result) : value(result)}};
  }
  if (llvm::isa<clang::BreakStmt>(from)) return {.kind = Kind::kBreak};
  if (llvm::isa<clang::ContinueStmt>(from)) return {.kind = Kind::kContinue};
  if (llvm::isa<clang::NullStmt>(from)) return {.kind = Kind::kText, .text = ";"};
  if (llvm::isa<clang::GotoStmt, clang::LabelStmt>(from)) {
    scope_->has_goto = true;
    return unknown_statement(from, "a goto or its label");
  }
  if (const auto* it = dyn_cast<clang::GCCAsmStmt>(&from)) {
    Node assembly = *unknown_statement(from, "inline assembly")[0];
    const std::string code = it->getAsmString();
    if (code.find("%clock") != std::string::npos || code.find("%globaltimer") != std::string::npos)
      assembly.traits |= kClock;
    return {.kind = Kind::kExpression, .children = {std::make_shared<Node>(std::move(assembly))}};
  }
  if (llvm::isa<clang::CXXForRangeStmt>(from)) return unknown_statement(from, "a range-based for loop");
  return unknown_statement(from);
}

Node TreeBuilder::block(const clang::CompoundStmt& from) {
  Node result{.kind = Kind::kBlock};
  const Span braces = unit_.span(from.getSourceRange());
  if (!braces || from.getLBracLoc().isMacroID() || from.getRBracLoc().isMacroID() || braces.text().front() != '{') {
    for (const clang::Stmt* each : from.body()) result.children.push_back(statement(each));
    return result;
  }

  for (const clang::Stmt* each : from.body()) {
    if (!braces.contains(with_semicolon(*each, unit_.expansion_span(each->getSourceRange()), false)))
      return unknown_statement(from, "an #include inside a function");
  }

  // One use of a macro may give several statements. They stay together, as a sequence that has its text.
  std::vector<std::pair<Span, Nodes>> groups;
  for (const clang::Stmt* each : from.body()) {
    Span span = with_semicolon(*each, unit_.expansion_span(each->getSourceRange()), false);
    if (groups.empty() || groups.back().first.end <= span.begin) groups.emplace_back(span, Nodes{});
    groups.back().first.end = span.end;
    groups.back().second.push_back(statement(each));
  }

  std::size_t position = braces.begin + 1;
  for (auto& [span, members] : groups) {
    add_comments({span.file, position, span.begin}, result.children);
    NodePtr whole = members[0];
    if (members.size() > 1) {
      for (NodePtr& each : members) each = with_span(each, {});
      whole = finish({.kind = Kind::kSequence, .children = members}, {});
    }
    result.children.push_back(with_span(whole, span));
    position = span.end;
  }
  add_comments({braces.file, position, braces.end - 1}, result.children);
  return result;
}

void TreeBuilder::add_comments(const Span& gap, Nodes& statements) const {
  const auto add = [&](const Span& words, bool ends_line) {
    statements.push_back(with_span(finish({.kind = Kind::kComment, .postfix = ends_line}, {}), words));
  };
  const std::size_t line_end = std::min(gap.text().find('\n'), gap.text().size());
  const Span same_line = trimmed({gap.file, gap.begin, gap.begin + line_end});
  if (!same_line.text().empty()) add(same_line, true);

  const Span rest{gap.file, gap.begin + line_end, gap.end};
  const Span own_lines = trimmed(rest);
  const auto keep_blank_line = [&](std::size_t begin, std::size_t end) {
    if (std::ranges::count(Span{gap.file, begin, end}.text(), '\n') > 1) add({}, false);
  };
  keep_blank_line(rest.begin, own_lines.begin);
  if (!own_lines.text().empty()) add(own_lines, false);
  keep_blank_line(own_lines.end, rest.end);
}

Node TreeBuilder::declaration(const clang::DeclStmt& from) {
  Node result{.kind = Kind::kDeclaration};
  // Nothing may be converted and then dropped, or its uses would count as seen.
  for (const clang::Decl* each : from.decls()) {
    const auto* declared = dyn_cast<clang::VarDecl>(each);
    if (declared && (llvm::isa<clang::DecompositionDecl>(each) || declared->needsDestruction(unit_.context())))
      return unknown_statement(from, "a structured binding or a variable with a destructor");
  }
  bool declares_more = false;
  for (const clang::Decl* each : from.decls()) {
    const auto* declared = dyn_cast<clang::VarDecl>(each);
    if (declared) result.children.push_back(declarator(*declared));
    declares_more |= !declared;
  }
  if (result.children.empty()) return {.kind = Kind::kText};
  // `struct Pair { ... } pair;` cannot be written again one variable at a time.
  if (declares_more) result.text = "with a type";
  return result;
}

NodePtr TreeBuilder::declarator(const clang::VarDecl& from) {
  const VariablePtr declared = variable(from);
  Node result{.kind = Kind::kDeclarator, .text = declared->name, .type = declared->type, .variable = declared};

  const clang::Expr* initial = from.getInit();
  const auto* constructed = llvm::dyn_cast_or_null<clang::CXXConstructExpr>(initial);
  if (!initial || declared->storage == Storage::kShared ||
      (constructed && constructed->getNumArgs() == 0 && constructed->getConstructor()->isTrivial() &&
       !constructed->requiresZeroInitialization())) {
    result.children.push_back(absent());
  } else {
    NodePtr start = declared->is_reference ? address(initial) : value(initial);
    // In `Pair pair(1, 2)` the constructor's text starts at the variable's name, and is no expression.
    if (start->span && start->span.begin == unit_.span(from.getLocation()).begin) start = with_span(start, {});
    result.children.push_back(start);
  }

  clang::TypeLoc written = from.getTypeSourceInfo()->getTypeLoc().getUnqualifiedLoc();
  while (const auto array = written.getAs<clang::ArrayTypeLoc>()) {
    if (!array.getSizeExpr()) break;
    result.children.push_back(value(array.getSizeExpr()));
    written = array.getElementLoc().getUnqualifiedLoc();
  }
  return with_span(finish(std::move(result), from.getLocation()), {});
}

Node TreeBuilder::branch(const clang::IfStmt& from) {
  if (from.getInit() || from.getConditionVariable() || !from.getCond())
    return unknown_statement(from, "an if statement that declares a variable");
  if (from.isConstexpr()) {
    const Span whole = unit_.expansion_span(from.getSourceRange());
    scope_->function.hidden.push_back({whole.start(), unit_.line(from.getIfLoc())});
  }
  return {.kind = Kind::kIf,
          .children = {value(from.getCond()), statement(from.getThen()), statement(from.getElse())},
          .text = from.isConstexpr() ? "constexpr " : ""};
}

Node TreeBuilder::attributed(const clang::AttributedStmt& from) {
  const Span whole = unit_.expansion_span(from.getSourceRange());
  const Span rest = unit_.expansion_span(from.getSubStmt()->getSourceRange());
  // The loop's hint may name variables, as in `#pragma unroll kSteps`. They are constants, which no rewrite touches.
  Node result{.kind = Kind::kPragma, .children = {statement(from.getSubStmt())}};
  if (whole && whole.contains(rest)) result.text = trimmed({whole.file, whole.begin, rest.begin}).text();
  return result;
}

}  // namespace autotune::rewriter

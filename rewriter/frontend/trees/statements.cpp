#include <utility>

#include "rewriter/frontend/tokens.h"
#include "rewriter/frontend/trees/tree_builder.h"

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
  if (!span || range_holds_terminator(from) || scope_->text.ends_with_discarded(span)) return span;
  const Unit::Token next = unit_.token_after(span);
  if (next.kind == clang::tok::semi) return {span.file, span.begin, next.span.end};
  return required ? Span{} : span;
}

NodePtr TreeBuilder::statement(const clang::Stmt* from) {
  if (!from) return absent();
  if (scope_->text.is_discarded(from->getBeginLoc())) return finish({.kind = Kind::kBlock}, from->getSourceRange());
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
  if (const auto* it = dyn_cast<clang::CXXForRangeStmt>(&from)) return range_loop(*it);
  return unknown_statement(from);
}

Node TreeBuilder::block(const clang::CompoundStmt& from) {
  Node result{.kind = Kind::kBlock};
  const Span braces = scope_->text.span(from.getSourceRange());
  if (!braces || scope_->text.is_in_macro(from.getLBracLoc()) || scope_->text.is_in_macro(from.getRBracLoc()) ||
      braces.text().front() != '{') {
    for (const clang::Stmt* each : from.body()) result.children.push_back(statement(each));
    return result;
  }

  for (const clang::Stmt* each : from.body()) {
    if (!braces.contains(with_semicolon(*each, scope_->text.expansion_span(each->getSourceRange()), false)))
      return unknown_statement(from, "an #include inside a function");
  }

  // One use of a macro may give several statements. They stay together, as a sequence that has its text.
  std::vector<std::pair<Span, Nodes>> groups;
  for (const clang::Stmt* each : from.body()) {
    Span span = with_semicolon(*each, scope_->text.expansion_span(each->getSourceRange()), false);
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
  // A comment that starts on the line is not cut at its end.
  std::size_t line_end = std::min(gap.text().find('\n'), gap.text().size());
  for (const TextToken& token : tokens_in(gap.text())) {
    const auto begin = static_cast<std::size_t>(token.text.data() - gap.text().data());
    if (begin < line_end) line_end = std::min(gap.text().find('\n', begin + token.text.size()), gap.text().size());
  }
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
  if (declare_local_lambda(from)) return {.kind = Kind::kText, .text = kLocalLambda};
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
    if (start->span && !from.isImplicit() && start->span.begin == scope_->text.span(from.getLocation()).begin)
      start = with_span(start, {});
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
  if (!from.getCond()) return unknown_statement(from);
  const std::optional<const clang::Stmt*> kept = from.getNondiscardedCase(unit_.context());
  const clang::Stmt* discarded = kept == from.getThen() ? from.getElse() : from.getThen();
  const bool drops_nothing =
      kept && (discarded ? scope_->text.is_discarded(discarded->getBeginLoc()) : from.getElseLoc().isInvalid());
  if (from.isConstexpr() && !drops_nothing) {
    const Span whole = scope_->text.expansion_span(from.getSourceRange());
    scope_->function.hidden.push_back({whole.start(), unit_.line(from.getIfLoc())});
  }
  const Nodes declarations = header_declarations({from.getInit(), from.getConditionVariableDeclStmt()});
  Node result{.kind = Kind::kIf,
              .children = {from.getConditionVariable() ? value_elsewhere(from.getCond()) : value(from.getCond()),
                           statement(from.getThen()), statement(from.getElse())},
              .text = from.isConstexpr() ? "constexpr " : ""};
  return declarations.empty() ? result : in_own_scope(declarations, std::move(result));
}

Nodes TreeBuilder::header_declarations(std::initializer_list<const clang::Stmt*> statements) {
  Nodes all;
  for (const clang::Stmt* each : statements)
    if (each) all.push_back(with_span(statement(each), {}));
  return all;
}

// Only the whole and the parts that the user wrote have text, so steps take it as they would a macro's statement.
Node TreeBuilder::in_own_scope(Nodes declarations, Node statement) const {
  declarations.push_back(finish(std::move(statement), {}));
  return {.kind = Kind::kBlock, .children = std::move(declarations)};
}

// As C++ defines it, with variables for the range and its ends.
Node TreeBuilder::range_loop(const clang::CXXForRangeStmt& from) {
  if (!from.getCond() || from.getLoopVariable()->needsDestruction(unit_.context()))
    return unknown_statement(from, "a range-based for loop");
  Nodes declarations = header_declarations({from.getInit(), from.getRangeStmt()});
  const bool was_elsewhere = std::exchange(scope_->is_elsewhere, true);
  std::ranges::copy(header_declarations({from.getBeginStmt(), from.getEndStmt()}), std::back_inserter(declarations));
  const NodePtr condition = value(from.getCond());
  const NodePtr step = value(from.getInc());
  const Nodes element = header_declarations({from.getLoopVarStmt()});
  scope_->is_elsewhere = was_elsewhere;

  // Under a branch, a body that becomes several statements gets its braces.
  const NodePtr always = finish({.kind = Kind::kConstant, .type = bool_type(), .value = 1}, {});
  const Node body =
      in_own_scope(element, {.kind = Kind::kIf, .children = {always, statement(from.getBody()), absent()}});
  return in_own_scope(declarations, {.kind = Kind::kFor,
                                     .children = {absent(), condition, step, finish(body, {})},
                                     .line = unit_.line(from.getForLoc())});
}

Node TreeBuilder::attributed(const clang::AttributedStmt& from) {
  const Span whole = scope_->text.expansion_span(from.getSourceRange());
  const Span rest = scope_->text.expansion_span(from.getSubStmt()->getSourceRange());
  // The loop's hint may name variables, as in `#pragma unroll kSteps`. They are constants, which no rewrite touches.
  Node result{.kind = Kind::kPragma, .children = {statement(from.getSubStmt())}};
  if (whole && whole.contains(rest)) result.text = trimmed({whole.file, whole.begin, rest.begin}).text();
  return result;
}

}  // namespace autotune::rewriter

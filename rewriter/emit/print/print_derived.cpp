#include <algorithm>

#include "rewriter/emit/print/comments.h"
#include "rewriter/emit/print/declarator.h"
#include "rewriter/emit/print/node_printer.h"
#include "rewriter/emit/print/overloads.h"
#include "rewriter/emit/print/precedence.h"
#include "rewriter/frontend/code_text.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/implicit.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

NodePtr origin_of(const NodePtr& node) { return node->original ? node->original : node; }

bool takes_next_else(const Node& statement) {
  if (statement.is(Kind::kIf))
    return statement.else_side()->is(Kind::kEmpty) || takes_next_else(*statement.else_side());
  const bool ends_in_body = statement.is(Kind::kFor) || statement.is(Kind::kPragma) || statement.is(Kind::kSwitch) ||
                            statement.is(Kind::kCase);
  return ends_in_body && takes_next_else(*statement.body());
}

// Whether `now` could not stand where `old` does under an `if` or a loop: it is several statements, starts with a
// directive, or would capture an `else`.
bool needs_braces(const NodePtr& old, const NodePtr& now) {
  const bool is_simple = now->is(Kind::kExpression) || now->is(Kind::kContinue) || now->is(Kind::kBlock);
  if (origin_of(now) == old) return takes_next_else(*now) && !takes_next_else(*old);
  return now->is_statement() && !is_simple;
}

// Such a node is better printed anew than patched, because its braces belong on its own line.
bool gains_braces(const Node& now) {
  if (!now.original || !(now.is(Kind::kIf) || now.is(Kind::kFor)) || !now.span || !can_take_apart(now.original))
    return false;
  for (std::size_t index = 1; index < now.children.size(); ++index) {
    const NodePtr& old = (*now.original)[index];
    if (needs_braces(old, now[index]) || (now[index]->is(Kind::kBlock) && !old->is(Kind::kBlock))) return true;
  }
  return false;
}

void keep(const NodePtr& node, std::vector<Span>& kept) {
  if (node->span) return kept.push_back(node->span);
  for (const NodePtr& child : node->children) keep(child, kept);
}

// With the line break before it, if nothing else stands on its lines.
Span with_own_line(Span span) {
  const std::string_view text = span.file->text;
  const std::size_t next = text.find_first_not_of(" \t\r", span.end);
  if (!starts_line(span) || next == std::string_view::npos || text[next] != '\n') return span;
  span.begin -= margin_of(span).size();
  span.begin -= text.substr(0, span.begin).ends_with("\r\n") ? 2 : 1;
  return span;
}

[[noreturn]] void refuse_macro_body(const Node& node) {
  refuse(node.line, "the code to change is inside the body of a macro");
}

bool gains_value(const NodePtr& old, const NodePtr& now) {
  return old->is(Kind::kDeclarator) && origin_of(now) == old && old->initial_value()->is(Kind::kEmpty) &&
         !now->initial_value()->is(Kind::kEmpty);
}

// Of a variable that is declared with neither extents nor a value.
Span place_after_name(const Node& declaration, const std::string& name) {
  if (!declaration.span) refuse_macro_body(declaration);
  const std::string text(declaration.span.text());
  const CodeText code(text);
  std::vector<std::size_t> ends;
  for (std::size_t index = 0; index + 1 < code.size(); ++index)
    if (code[index] == name && (code[index + 1] == "," || code[index + 1] == ";"))
      ends.push_back(declaration.span.begin + code.end_of(index));
  if (ends.size() != 1) refuse(declaration.line, "the declaration of '" + name + "' has no place for a value");
  return {declaration.span.file, ends[0], ends[0]};
}

}  // namespace

std::string NodePrinter::print(const NodePtr& node, int precedence) const {
  if (node->implicit) return print((*node)[0], precedence);
  if (!node->is_statement() && precedence_of(*node) < precedence) return "(" + print(node) + ")";
  if (node->is(Kind::kEmpty) || (node->is(Kind::kComment) && node->parsed && !node->span)) return "";
  const bool is_loose_pragma = node->is(Kind::kPragma) && !node->text.empty() && can_take_apart(node);
  if (!node->parsed || is_loose_pragma) return by_kind(*node);
  if (gains_braces(*node)) return with_comments_of(node->span.text(), by_kind(*node), true);
  if (!node->span) refuse_macro_body(*node);
  return without_margin(apply_edits(node->span, edits_between(origin_of(node), node)), style_.margin(*node));
}

std::vector<Edit> NodePrinter::body_edits(const Function& function, const NodePtr& body) const {
  std::vector<Edit> edits = edits_between(function.body, body);
  const Span& span = function.body->span;
  if (edits.empty() || !span || !span.file->expansion) return edits;

  const Expansion& expansion = *span.file->expansion;
  const auto lines_of = [](const std::vector<Span>& directives) {
    std::string lines;
    for (const Span& directive : directives) lines.append("\n").append(directive.text());
    return lines;
  };
  std::string text = apply_edits(span, edits);
  if (!expansion.undefines.empty()) {
    const std::size_t end = text.find_last_not_of(" \t\r\n", text.size() - 2) + 1;
    text.insert(end, lines_of(expansion.undefines) + (text.find('\n', end) == std::string::npos ? "\n" : ""));
  }
  if (!expansion.defines.empty())
    text.insert(1, lines_of(expansion.defines) + (text[1] == '\n' || text[1] == '\r' ? "" : "\n"));
  return {{expansion.written, text}};
}

std::vector<Edit> NodePrinter::edits_between(const NodePtr& old, const NodePtr& now) const {
  Changes changes;
  compare(old, now, kAnyExpression, changes);
  // A macro's argument is one text for all its uses in the macro.
  for (const Edit& edit : changes.edits) {
    const auto overlaps = [&](const Span& kept) {
      return kept.file == edit.span.file && kept.begin < edit.span.end && edit.span.begin < kept.end;
    };
    if (std::ranges::any_of(changes.kept, overlaps))
      refuse(line_of(edit.span), "a macro uses this argument in several places, and not all of them change");
  }
  return changes.edits;
}

void NodePrinter::compare(const NodePtr& old, const NodePtr& now, int precedence, Changes& changes) const {
  if (now == old) return keep(old, changes.kept);
  if (old->implicit && origin_of(now) != old) return compare((*old)[0], now, precedence, changes);
  if (now->implicit && origin_of(now) != old) return compare(old, (*now)[0], precedence, changes);
  if (origin_of(now) != old || gains_braces(*now)) return replace(old, now, precedence, changes);
  if (old->children.empty()) keep(old, changes.kept);
  for (std::size_t index = 0; index < old->children.size(); ++index) {
    const NodePtr& child = (*now)[index];
    if (gains_value((*old)[index], child) && (*old)[index]->children.size() == 1) {
      changes.edits.push_back({place_after_name(*old, (*old)[index]->text), " = " + print(child->initial_value())});
      continue;
    }
    if (old->is(Kind::kDeclarator) && (*old)[index]->is(Kind::kEmpty) && !child->is(Kind::kEmpty)) {
      const Span place = place_for_value(*old);
      if (!place) refuse_macro_body(*old);
      changes.edits.push_back({place, " = " + print(child)});
      continue;
    }
    if (const std::string type = type_for_overload(*old, index, child); !type.empty()) {
      const Node& argument = spelled((*old)[index]);
      if (const std::string text = argument.span ? print(child) : ""; text != argument.span.text()) {
        changes.edits.push_back({argument.span, "static_cast<" + type + ">(" + text + ")"});
        continue;
      }
    }
    const bool stays_under_pragma = old->is(Kind::kPragma) && child->is_loop();
    const bool wraps = !old->has_statement_list() && !stays_under_pragma && needs_braces((*old)[index], child);
    const int required = old->implicit ? precedence : required_precedence(*old, index);
    compare((*old)[index], wraps ? build::block({child}) : child, required, changes);
  }
}

void NodePrinter::replace(const NodePtr& old, const NodePtr& now, int precedence, Changes& changes) const {
  const Node& target = spelled(old);
  if (!target.span) refuse_macro_body(target);
  Span span = target.span;
  // A pragma may stand in the first column, and its loop then shows the true margin.
  const bool has_own_line = target.is(Kind::kPragma) && target[0]->span && starts_line(span);
  const std::string_view margin = style_.margin(has_own_line ? *target[0] : target);
  std::string text = print(now, old->is_statement() ? kAnyExpression : std::min(precedence, precedence_of(target)));
  text = with_comments_of(span.text(), std::move(text), old->is_statement());
  if (text.starts_with('#') && !starts_line(span)) text.insert(0, "\n");
  // As in `else++a[k];`.
  if (span.begin > 0 && is_word_letter(span.file->text[span.begin - 1]) && !text.empty() && is_word_letter(text[0]))
    text.insert(0, " ");
  if (ends_in_line_comment(text) && !ends_line(span)) text += '\n';
  text = with_margin(text, margin);
  if (has_own_line) {
    span.begin -= margin_of(span).size();
    text.insert(0, margin);
  }
  if (text.empty()) span = with_own_line(span);
  if (text == span.text()) return changes.kept.push_back(span);
  changes.edits.push_back({span, text});
}

}  // namespace autotune::rewriter

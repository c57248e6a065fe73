#include "rewriter/emit/print/printer.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/emit/print/braces.h"
#include "rewriter/emit/print/conditions.h"
#include "rewriter/emit/print/fused_copies.h"
#include "rewriter/emit/print/meetings.h"
#include "rewriter/emit/print/node_printer.h"
#include "rewriter/emit/print/plain_names.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {

namespace {

// The same code, as a person would write it.
NodePtr tidied_body(const Variant& variant) {
  NodePtr body = without_idle_braces(variant, with_plain_conditions(variant, with_fused_copies(variant.body)));
  // Barriers are neighbours only once the braces between them have gone, and joining stores makes new braces.
  if (const NodePtr joined = with_fewer_meetings(body); joined != body) body = without_idle_braces(variant, joined);
  return with_plain_names(variant, body);
}

// The constants that the tree uses, those of one type in one declaration as long as it fits a line.
NodePtr with_constants(const Variant& variant) {
  constexpr std::size_t kLongestList = 70;
  std::vector<std::pair<std::string, std::string>> lists;
  for (const auto& entry : variant.constants) {
    const Node& constant = *entry.second;
    const auto uses = [&](const Node& node) { return !node.parsed && node.text == constant.text; };
    if (!find_node(variant.body, uses)) continue;
    const std::string item = fmt::format("{} = {}", constant.text, entry.first.second);
    const auto list = std::ranges::find_if(lists, [&](const auto& each) {
      return each.first == constant.type->name && each.second.size() + item.size() <= kLongestList;
    });
    if (list == lists.end()) {
      lists.emplace_back(constant.type->name, item);
    } else {
      list->second += ", " + item;
    }
  }
  Nodes declarations;
  for (const auto& [type, items] : lists)
    declarations.push_back(build::make({.kind = Kind::kText, .text = fmt::format("constexpr {} {};", type, items)}));
  const NodePtr body = tidied_body(variant);
  return declarations.empty() ? body : build::with_prelude(body, declarations);
}

}  // namespace

std::vector<Edit> print_body(const Variant& variant) {
  const Style style(*variant.kernel);
  std::vector<Edit> edits = NodePrinter(style).body_edits(*variant.kernel->function, with_constants(variant));
  for (Edit& edit : edits) edit.text = Style::finished(edit.text, *edit.span.file);
  // Overlaps show only when the edits are put together.
  if (!edits.empty()) apply_edits(variant.kernel->definition.whole, edits);
  return edits;
}

}  // namespace autotune::rewriter

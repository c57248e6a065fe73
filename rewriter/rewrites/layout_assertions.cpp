#include "rewriter/rewrites/layout_assertions.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/tree/build.h"

namespace autotune::rewriter {

std::string first_part(const Variable& array, int subscripts) {
  std::string text = array.name;
  for (int each = 0; each < subscripts; ++each) text += "[0]";
  return text;
}

NodePtr layout_assertion(const std::string& condition, const std::string& array_name) {
  const std::string text = fmt::format("static_assert({}, \"the layout of {} relies on this\")", condition, array_name);
  return build::statement(build::constant(0, text, int_type()));
}

bool is_layout_assertion(const Node& node) {
  return node.is(Kind::kConstant) && !node.parsed && node.text.starts_with("static_assert");
}

NodePtr with_assertion(const NodePtr& body, const Variable& array, const NodePtr& assertion) {
  if (declarator_of(body, array)) {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      return was.is(Kind::kDeclaration) && declarator_of(now, array) ? build::sequence({now, assertion}) : now;
    });
  }
  const auto first =
      std::ranges::find_if(body->children, [](const NodePtr& each) { return !each->is(Kind::kComment); });
  return with_child(body, first - body->children.begin(), build::sequence({assertion, *first}));
}

NodePtr with_measures_by_type(const NodePtr& assertion, const Variable& array, const Type& whole) {
  Node changed = *assertion;
  int subscripts = 0;
  for (const Type* part = &whole; subscripts <= rank(whole); part = part->element.get()) {
    const std::string measure = fmt::format("sizeof({})", first_part(array, subscripts++));
    for (std::size_t at = 0; (at = changed.text.find(measure)) != std::string::npos;)
      changed.text.replace(at, measure.size(), fmt::format("sizeof({})", declare(*part)));
  }
  return changed.text == assertion->text ? assertion : build::make(changed);
}

NodePtr with_measures_of_one_copy(const NodePtr& assertion, const Variable& array, std::size_t dimensions) {
  Node changed = *assertion;
  const std::string measure = "sizeof(" + array.name;
  const std::string one_copy = "sizeof(" + first_part(array, static_cast<int>(dimensions));
  std::string& text = changed.text;
  for (std::size_t at = 0; (at = text.find(measure, at)) != std::string::npos; ++at) {
    const char next = text[at + measure.size()];
    if (next == ')' || next == '[') text.replace(at, measure.size(), one_copy);
  }
  return build::make(changed);
}

}  // namespace autotune::rewriter

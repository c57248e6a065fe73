#include "rewriter/emit/diff/unused.h"

#include <algorithm>
#include <set>

namespace autotune::rewriter {
namespace {

std::set<Span> internal_callees(const NodePtr& body) {
  std::set<Span> starts;
  visit_with_callees(body, [&](const Node& node) {
    if (node.callee && node.callee->internal_start) starts.insert(node.callee->internal_start);
  });
  return starts;
}

}  // namespace

bool is_in_unnamed_namespace(const ParsedKernel& kernel) {
  return std::ranges::count(kernel.definition.namespaces, "", &Definition::Namespace::name) > 0;
}

std::string allowed_unused(std::string declaration, bool is_in_unnamed_namespace) {
  std::size_t start = 0;
  while (declaration.compare(start, 2, "//") == 0) start = declaration.find('\n', start) + 1;
  const std::string_view head = std::string_view(declaration).substr(start, declaration.find('(', start) - start);
  const bool is_internal = is_in_unnamed_namespace || head.find("static ") != std::string_view::npos;
  const bool is_exempt = head.starts_with("template") || head.starts_with("struct") || head.starts_with("[[");
  return is_internal && !is_exempt ? declaration.insert(start, kMaybeUnused) : declaration;
}

std::vector<Edit> marks_of_abandoned_functions(const Variant& variant) {
  const std::set<Span> still_called = internal_callees(variant.body);
  std::vector<Edit> edits;
  for (const Span& start : internal_callees(variant.kernel->function->body))
    if (!still_called.contains(start)) edits.push_back({start, kMaybeUnused});
  return edits;
}

}  // namespace autotune::rewriter

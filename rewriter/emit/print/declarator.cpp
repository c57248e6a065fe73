#include "rewriter/emit/print/declarator.h"

namespace autotune::rewriter {

Span place_for_value(const Node& declarator) {
  const Node& parsed = declarator.original ? *declarator.original : declarator;
  if (parsed.children.size() < 2) return {};
  const Node* extent = parsed.children.back().get();
  while (extent->implicit) extent = (*extent)[0].get();
  if (!extent->span) return {};

  const std::string& text = extent->span.file->text;
  const std::size_t bracket = text.find_first_not_of(" \t", extent->span.end);
  if (bracket == std::string::npos || text[bracket] != ']') return {};
  const std::size_t next = text.find_first_not_of(" \t", bracket + 1);
  if (next == std::string::npos || (text[next] != ';' && text[next] != ',')) return {};
  return {extent->span.file, bracket + 1, bracket + 1};
}

}  // namespace autotune::rewriter

#include "rewriter/print/printer.h"

#include "rewriter/print/node_printer.h"

namespace autotune::rewriter {

std::vector<Edit> print_body(const Variant& variant) {
  const Style style(*variant.kernel);
  std::vector<Edit> edits = NodePrinter(style).edits_between(variant.kernel->function->body, variant.body);
  for (Edit& edit : edits) edit.text = Style::finished(edit.text, *edit.span.file);
  // Overlaps show only when the edits are put together.
  if (!edits.empty()) apply_edits(variant.kernel->definition.whole, edits);
  return edits;
}

}  // namespace autotune::rewriter

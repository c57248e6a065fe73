#include "rewriter/emit/print/edits.h"

#include <clang/Tooling/Core/Replacement.h>

#include <set>

#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

std::string apply_edits(const Span& span, const std::vector<Edit>& edits) {
  clang::tooling::Replacements replacements;
  for (const Edit& edit : std::set<Edit>(edits.begin(), edits.end())) {
    if (!span.contains(edit.span)) continue;
    const clang::tooling::Replacement replacement("source", edit.span.begin - span.begin,
                                                  edit.span.end - edit.span.begin, edit.text);
    if (llvm::errorToBool(replacements.add(replacement)))
      refuse(line_of(edit.span), "a macro uses this argument in several places, which need different changes");
  }
  if (replacements.empty()) return std::string(span.text());
  return llvm::cantFail(clang::tooling::applyAllReplacements(span.text(), replacements));
}

}  // namespace autotune::rewriter

#include "rewriter/emit/print/edits.h"

#include <clang/Tooling/Core/Replacement.h>

#include <algorithm>
#include <set>

#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// In expanded text, the macros that no edit touches get their written form back.
void add_folds(const Span& span, const std::vector<Edit>& edits, std::set<Edit>& all) {
  for (const Expansion::Macro& macro : span.file->expansion->macros) {
    const Span place{span.file, macro.begin, macro.end};
    const auto touches = [&](const Edit& edit) {
      return edit.span.file == span.file && edit.span.begin < macro.end && macro.begin < edit.span.end;
    };
    if (span.contains(place) && std::ranges::none_of(edits, touches))
      all.insert({place, std::string(macro.use.text())});
  }
}

}  // namespace

std::string apply_edits(const Span& span, const std::vector<Edit>& edits) {
  clang::tooling::Replacements replacements;
  std::set<Edit> all(edits.begin(), edits.end());
  if (span.file->expansion) add_folds(span, edits, all);
  for (const Edit& edit : all) {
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

#include "rewriter/emit/diff/reordering_note.h"

#include <fmt/format.h>

#include "rewriter/tree/build.h"

namespace autotune::rewriter {

void note_reordering(Variant& variant, const std::optional<SumErrors>& errors) {
  if (!variant.reorders) return;
  const std::string figures =
      errors ? fmt::format(
                   "Largest error against a twin in higher precision, when tuned: {:.1f} ulp, and {:.1f} ulp before.",
                   errors->tuned, errors->original)
             : "The error has not been measured.";
  variant.body = build::with_prelude(
      variant.body, {build::comment("Floats are added or multiplied in another order here, so their last bits differ."),
                     build::comment(figures)});
}

}  // namespace autotune::rewriter

// What lets a diff be checked, refreshed and taken out later: its record, and a note on each function that it copies.
#pragma once

#include <string>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/recipe.h"
#include "rewriter/tree/variant.h"
#include "rewriter/tunings.h"

namespace autotune::rewriter {

class Recording {
 public:
  Recording(const ParsedKernel& kernel, const Recipe& recipe, const Measured& measured);

  // One of these says what kind of diff it is, and adds the notes to its edits.
  void guarded_by(const std::string& launcher, const Variant& variant, std::vector<Edit>& edits);
  void in_place(bool keeps_original_body, const Variant& variant, std::vector<Edit>& edits);

  // A line that stands for the record, with its break.
  static std::string placeholder();

  // Puts the record in its place in `after`. `base` is the source with no other change than to the shared helpers.
  void complete(Texts& after, Texts base, const Texts& before);

 private:
  void add_notes(const std::string& owner, const std::vector<Span>& places, std::vector<Edit>& edits) const;

  const ParsedKernel& kernel_;
  Tuning tuning_;
  bool has_code_digest_ = true;
};

}  // namespace autotune::rewriter

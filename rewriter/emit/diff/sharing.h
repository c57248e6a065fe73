// The diff of another kernel may have put a helper or an #include into the file already. It then serves both kernels,
// and moves up if this one comes first.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/rewriter.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class SharedHelpers {
 public:
  // Takes those that the file has before `place` out of the variant. With no place, nothing is shared. With
  // Helpers::kOwn only the host's are, which cannot change a kernel's machine code.
  SharedHelpers(Variant& variant, const Span& place, Helpers which);

  // The rest in their namespace, at the left margin. Empty if there are none.
  const std::string& declarations() const { return declarations_; }
  // Of the helpers that move up to `place`.
  const std::vector<Edit>& removals() const { return removals_; }

  // Text outside the namespace, with the file's full names for the helpers.
  std::string qualified(const std::string& text) const { return qualified(text, own_names_); }

 private:
  std::string qualified(const std::string& text, const std::set<std::string>& names) const;
  std::string renamed(std::string text) const;
  bool share(const std::string& wish, Variant& variant);
  bool means_the_same(const std::string& text, const Span& here, const Span& there) const;

  const ParsedKernel& kernel_;
  Span place_;
  std::string space_;
  std::string declarations_;
  std::set<std::string> own_names_;
  std::map<std::string, std::string> names_;  // from the variant's to the file's
  std::vector<Edit> removals_;
};

// What makes sure that `#include HEADER` comes before the kernel.
std::vector<Edit> include_edits(const ParsedKernel& kernel, const std::string& header);

}  // namespace autotune::rewriter

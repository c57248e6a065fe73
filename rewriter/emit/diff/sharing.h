// The diff of another kernel may have put a helper or an #include into the file already. It then serves both kernels,
// and moves up if this one comes first.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class SharedHelpers {
 public:
  // Takes those that the file has before `place` out of the variant. With no place, nothing is shared.
  SharedHelpers(Variant& variant, const Span& place);

  // The edits with the file's names for those helpers, and without the helpers that move up to `place`.
  std::vector<Edit> applied_to(std::vector<Edit> edits) const;

 private:
  std::string renamed(std::string text) const;
  bool share(const std::string& wish, Variant& variant);
  bool means_the_same(const std::string& text, const Span& here, const Span& there) const;

  const ParsedKernel& kernel_;
  Span place_;
  std::map<std::string, std::string> names_;  // from the variant's to the file's
  std::vector<Edit> removals_;
};

// What makes sure that `#include HEADER` comes before the kernel.
std::vector<Edit> include_edits(const ParsedKernel& kernel, const std::string& header);

}  // namespace autotune::rewriter

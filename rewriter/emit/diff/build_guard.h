// A variant's assumptions (tree/assumptions.h) as the conditions under which a build may use it. Diffs and variants.cuh
// get all their conditions on builds from here.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/tree/assumptions.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

enum class Guarded {
  kEditInPlace,
  kCopy,          // beside the kernel
  kCopyInHeader,  // of one instantiation, in a file that cannot edit the user's
  kCopyInSlice,   // whose flags are fixed, so that only the architecture can differ
  kLateArgument,  // what its place must test
};

// Whether a flag or another instantiation can break an assumption of an edit in place which no #if can test.
bool needs_constant_test(const Variant& variant);

class BuildGuard {
 public:
  // Gives the variant the helpers that the conditions need. Refuses if they cannot be written.
  BuildGuard(Variant& variant, Guarded what);

  void require(std::string constant) { constant_.push_back(std::move(constant)); }

  // Each is empty if it always holds.
  std::string for_preprocessor() const;  // for an #if; in a copy, the same for host and device
  std::string for_device() const;        // for an #if in a copy, false on the host
  const std::vector<std::string>& for_compiler() const { return constant_; }  // constant expressions

  // The #defines that go before those, with a blank line after them.
  std::string macros() const;
  // The #defines that mark text elsewhere.
  const std::vector<Edit>& marks() const { return marks_; }

 private:
  void add(const Assumption& assumption);
  void add_mark(const Assumption& assumption);
  std::string same_words(const Assumption& assumption);
  std::string same_type(const Assumption& assumption);
  std::string same_text(const Assumption& assumption);
  std::string helper(const std::string& wish, const char* pattern);
  void define(const std::string& lines);

  Variant& variant_;
  Guarded what_;
  std::vector<std::string> preprocessor_;
  std::vector<std::string> device_;
  std::vector<std::string> constant_;
  std::vector<std::string> macros_;
  std::vector<Edit> marks_;
};

// The conditions with `&&`, on as few lines as fit. `line_break` goes between two lines.
std::string conjunction_text(const std::vector<std::string>& conditions, const std::string& line_break,
                             std::size_t longest = 72);

// A directive on a line of its own, which no margin moves. It starts with the line break before it.
std::string directive_line(const std::string& directive);

// Whole lines between `#if condition` and `#endif`, or as they are if there is no condition.
std::string only_if(const std::string& condition, const std::string& lines);

}  // namespace autotune::rewriter

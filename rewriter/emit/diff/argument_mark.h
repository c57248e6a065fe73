// Keeps a tuned kernel to a template argument that its host function cannot name (LateArgument in tree/assumptions.h).
//
//   ForAll<<<g, b>>>(n, [=] __device__(int i) { ... });   ->   ForAll_launch(g, b, 0, 0, n, ForAll_as_tuned([=] ...));
//
// A lambda is wrapped in a type that the host function takes off again, so both kernels get the plain lambda. A struct
// gets a member that names the struct itself, which one derived from it does not pass for.
//
// If steps have changed the lambda, the wrapper also holds a struct with the same captures and the changed body, and
// the tuned kernel gets that. So the original, and whatever else is given the lambda, still runs the lambda's own text.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/emit/diff/build_guard.h"

namespace autotune::rewriter {

class ArgumentMark {
 public:
  // Adds its condition to the guard. It does nothing for a kernel without such an argument.
  ArgumentMark(Variant& variant, BuildGuard& guard, const std::string& tuned_kernel);

  // What goes beside the kernel in every build, with two spaces a level and a blank line after it.
  const std::string& declarations() const { return declarations_; }
  // The kernel's template arguments in the host function, without the mark.
  const std::string& plain_arguments() const { return plain_arguments_; }
  // The same for the tuned kernel, and what that gets for one of the host function's parameters.
  const std::string& tuned_arguments() const { return tuned_arguments_; }
  std::string for_tuned_kernel(const std::string& parameter) const;
  const std::vector<Edit>& edits() const { return edits_; }

 private:
  void mark_lambda(Variant& variant, const BuildGuard& there, const std::string& trait, const std::string& tuned);
  void mark_struct(Variant& variant, const BuildGuard& there, const std::string& trait, const std::string& tuned);
  void add(const Span& place, const std::string& text);
  void add_before(const Span& lead, const std::string& lines);

  std::string declarations_;
  std::string plain_arguments_;
  std::string tuned_arguments_;
  std::map<std::string, std::string> copies_;  // by parameter
  std::vector<Edit> edits_;
};

}  // namespace autotune::rewriter

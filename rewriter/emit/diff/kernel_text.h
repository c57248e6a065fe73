// A variant as the text of a kernel and of what goes before it.
#pragma once

#include <string>

#include "rewriter/emit/diff/build_guard.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The variant's helpers, and its functions under the condition. Each is followed by a blank line.
std::string helpers_text(const Variant& variant);
std::string functions_text(const Variant& variant, const std::string& condition = {});

// Templates cannot have C linkage, so in an `extern "C"` block they get a block of their own.
std::string with_cpp_linkage(const ParsedKernel& kernel, const std::string& declarations);

// Under the kernel's own name, for any build.
std::string kernel_text(const Variant& variant);

// The tuned kernel beside the original.
//
// If the guard has constant conditions, it is a template, so that a build which fails them need not instantiate it. If
// it has conditions for the device, an architecture that fails them gets an empty kernel for blocks of one thread. That
// limit is how host code tells it from the real one.
struct Twin {
  // Refuses a kernel that cannot have one.
  Twin(const Variant& variant, const BuildGuard& guard, const std::string& name);

  std::string text;                  // at the left margin, with the variant's functions
  bool has_added_parameter = false;  // its only template parameter, an int that means nothing
};

// Refuses a kernel of which a copy would not do the same.
void refuse_copy(const ParsedKernel& kernel);

// The text between the braces of the kernel's body, from and to a line break or a blank.
struct BodyText {
  explicit BodyText(const Variant& variant);

  // With the braces.
  std::string with(const std::string& inside) const;

  Span span;
  std::string original;
  std::string tuned;

 private:
  std::string margin_;
};

}  // namespace autotune::rewriter

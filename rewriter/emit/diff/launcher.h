// The host function of a guarded diff. It takes the original launch, and launches the tuned kernel where
// the build and the launch allow it, and else the original.
#pragma once

#include <string>
#include <vector>

#include "rewriter/emit/diff/argument_mark.h"
#include "rewriter/emit/diff/build_guard.h"
#include "rewriter/emit/diff/launch_attempt.h"
#include "rewriter/tree/surroundings.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class Launcher {
 public:
  Launcher(Variant& variant, const BuildGuard& guard, const std::string& tuned_kernel, const ArgumentMark& mark);

  const std::string& name() const { return name_; }

  // With two spaces a level.
  std::string definition() const;
  // The templates that it calls where the guard has constant conditions, each with a blank line after it. They take
  // the place of an `if constexpr`, which C++14 lacks.
  std::string dispatch() const;
  // For an explicit specialisation: the template that the definition specialises, which goes after the kernel's.
  std::string primary_template() const;
  std::string prototype() const { return signature(true) + ";"; }
  bool needs_prototype() const;
  // For a host function with external linkage. Without the semicolon.
  std::string redeclaration(const Redeclaration& kernels) const;

 private:
  std::string local_name(const std::string& wish) const;
  std::vector<std::string> parameters(bool with_defaults) const;
  std::string declarator(const std::string& start, const std::vector<std::string>& own,
                         bool names_settings = true) const;
  std::string signature(bool with_defaults) const;
  std::string specialized_arguments() const;
  std::string original_launch(const std::string& template_arguments, const Definition& kernel) const;
  LaunchAttempt attempt(Variant& variant, const std::string& tuned_kernel) const;

  const ParsedKernel& kernel_;
  const Definition& text_;
  const std::optional<Linkage>& linkage_;
  const std::optional<Specialization>& specialization_;
  const BuildGuard& guard_;
  const ArgumentMark& mark_;
  bool reorders_;
  std::string name_;
  std::string dispatcher_;  // empty without constant conditions
  std::string grid_;
  std::string block_;
  std::string bytes_;
  std::string stream_;
  LaunchAttempt attempt_;
};

}  // namespace autotune::rewriter

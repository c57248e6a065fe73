// The host function of a guarded diff. It takes the original launch, checks the launch rule and the tuned kernel's
// limits, and launches one of the two kernels.
#pragma once

#include <string>
#include <vector>

#include "rewriter/print/edits.h"
#include "rewriter/print/rule_text.h"
#include "rewriter/tree/surroundings.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class Launcher {
 public:
  Launcher(Variant& variant, std::string tuned_kernel);

  const std::string& name() const { return name_; }

  // With two spaces a level.
  std::string definition() const;
  std::string prototype() const { return signature(true) + ";"; }
  bool needs_prototype() const;
  bool needs_type_traits() const;
  // For a host function with external linkage. Without the semicolon.
  std::string redeclaration(const Redeclaration& kernels) const;

  // Turn the launch sites into calls.
  std::vector<Edit> redirections() const;

 private:
  std::string local_name(const std::string& wish) const;
  std::vector<std::string> parameters(bool with_defaults) const;
  std::string declarator(const std::string& start, const std::vector<std::string>& own,
                         bool names_settings = true) const;
  std::string signature(bool with_defaults) const;
  std::string launch(const std::string& kernel, const RuleText& shape, bool passes_grid) const;
  std::string attribute_copy(const std::string& tuned) const;
  std::string tuned_attempt() const;

  const ParsedKernel& kernel_;
  const Definition& text_;
  const std::optional<Linkage>& linkage_;
  bool passes_grid_;
  std::string tuned_;
  std::string name_;
  std::string grid_;
  std::string block_;
  std::string bytes_;
  std::string stream_;
  std::string limits_;
  RuleText rule_;
};

}  // namespace autotune::rewriter

// What a kernel takes for granted of the preprocessor: the branches that are compiled, and the text of macros.
//
// The conditions are tested beside the kernel, and not where their directives stand. So one is copied only if its
// macros mean the same in both places. Otherwise, as for `#ifndef TILE`, the text that it gave a macro is compared, or
// the branch itself is marked.
#pragma once

#include <map>
#include <set>
#include <string>

#include "rewriter/frontend/assumptions/reached_text.h"
#include "rewriter/tree/assumptions.h"

namespace autotune::rewriter {

class PreprocessorAssumptions {
 public:
  // Adds them to `result`. `kernel` is the text of the kernel's definition.
  PreprocessorAssumptions(const Unit& unit, const Conditionals& conditionals, const ReachedText& text,
                          clang::SourceRange kernel, Assumptions& result);

  // For a declaration that a condition names, and that the kernel itself need not.
  void require_compiled(clang::SourceLocation location) { pin(conditionals_.branch_at(location)); }

  // Whether the host's and the device's compilation may disagree on compiling the branch.
  bool depends_on_architecture(const Conditionals::Branch* branch) const;

 private:
  using Branch = Conditionals::Branch;
  using Group = Conditionals::Group;

  struct Test {
    std::set<std::string> macros;  // also through other macros
    bool reads_value = false;      // and not only whether a macro is defined
  };

  Test test_of(const Branch& branch) const;
  bool differs_on_host(const std::string& macro, clang::SourceLocation location) const;
  bool is_settled(const Group& group) const;
  bool is_outside_kernel_file(const Span& text) const { return !own_files_.contains(text.file); }

  // Each pins the enclosing branches too. With `may_leave`, one that no condition can pin is left, and they give false.
  bool pin(const Branch* branch, bool may_leave = false);
  bool pin(const Group& group, bool may_leave);
  void pin_architecture(clang::SourceLocation location);
  void copy_conditions(const Group& group);
  void mark(const Group& group);

  void use_name(const std::string& name, clang::SourceLocation location);
  bool compare_text(const std::string& name, const clang::MacroInfo& macro, Assumption::Origin origin);
  void compare_in_header(const std::string& name, const clang::MacroInfo& macro, const Span& definition);
  void add_assertions();
  void add(const Assumption& assumption);
  void obstruct(clang::SourceLocation location, const std::string& cause);

  const Unit& unit_;
  const Conditionals& conditionals_;
  const ReachedText& text_;
  clang::SourceRange kernel_;
  Assumptions& result_;
  std::set<const SourceFile*> own_files_;
  std::set<const Group*> pinned_;
  std::set<std::pair<std::string, const clang::MacroInfo*>> used_;
  mutable std::map<const Group*, bool> architectural_;
};

}  // namespace autotune::rewriter

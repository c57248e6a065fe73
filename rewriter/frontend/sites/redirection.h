// Which launches go to the host function of a guarded diff.
//
// A site is text, and several units may compile it. It is redirected if in one of them it launches the kernel that was
// tuned, and in each of them a host function stands for whatever it launches there. A unit has a host function in one
// of two ways: it compiles the kernel's definition, which the function follows; or it links to the kernel, and then to
// the function too, which is declared wherever the kernel is.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/frontend/sites/other_units.h"

namespace autotune::rewriter {

// The kernel, and the unit that it is tuned in.
struct Home {
  const ParsedKernel& parsed;
  Callee kernel;
  std::optional<Uses> uses;
  const ProjectUnit* unit = nullptr;
  std::optional<Specialization> specialization;

  // What a host function needs for other units to link to it, or else why they cannot.
  Linkage linkage;
  std::string linkage_obstacle;
  std::set<std::string> linked_symbols;  // the kernel or instances that then have one

  bool defines(const Callee& callee) const { return callee.definition == kernel.definition; }

  // Whether the unit compiles the kernel's text into something else, of which no rewrite's conditions are known.
  bool has_other_code_in(const OtherUnit& other_unit) const;

  // Whether a diff that edits the kernel may edit this file too. The build writes some files anew, and either half of
  // a diff would not compile without the other.
  bool may_edit(const Span& place) const;
};

struct Redirection {
  std::vector<LaunchSite> sites;
  std::vector<MacroLaunch> macro_launches;
  std::optional<Linkage> linkage;
  std::vector<std::string> notes;
};

// Whether it lies in a folder that CMake or Meson builds in, apart from the source.
bool is_made_by_build(const std::filesystem::path& file);

Redirection plan_redirection(const Home& home, const std::deque<OtherUnit>& other_units);

}  // namespace autotune::rewriter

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

#include "rewriter/frontend/witnesses.h"

namespace autotune::rewriter {

// The kernel, and the unit that it is tuned in.
struct Home {
  const ParsedKernel& parsed;
  Callee kernel;
  std::optional<Uses> uses;
  const ProjectUnit* unit = nullptr;

  // What a host function needs for other units to link to it, or else why they cannot.
  Linkage linkage;
  std::string linkage_obstacle;
  std::set<std::string> linked_symbols;  // the kernel or instances that then have one
};

struct Redirection {
  std::vector<LaunchSite> sites;
  std::optional<Linkage> linkage;
  std::vector<std::string> notes;
};

Redirection plan_redirection(const Home& home, const std::deque<Witness>& witnesses);

}  // namespace autotune::rewriter

// What is to be tuned, and how: all that a task or a merge needs, on any machine that sees the same files.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "tuner/project/profile.h"

namespace autotune::tuner {

// In the output folder.
inline constexpr const char* kProjectTasks = "project.tasks";
// In that.
inline constexpr const char* kPlanFile = "plan.json";

struct Plan {
  static constexpr int kFormat = 1;

  std::string id;                    // no two plans have the same, so a result of another one is never merged
  std::vector<std::string> options;  // of the single-kernel command, with absolute paths
  bool needs_gpu = false;
  std::string captures;  // from the output folder; empty if there are none
  Profile profile;

  // Task N tunes the Nth of these, counting from 1.
  std::vector<const ProfiledKernel*> tasks() const;

  // Those that all tasks have, as --all took them.
  Options common_options() const;

  // The single-kernel command's words, without a launch or an output folder.
  std::vector<std::string> words_for(const ProfiledKernel& kernel) const;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, id, options, needs_gpu, captures, profile)

Plan make_plan(const Options& options, Profile profile, bool needs_gpu, const std::filesystem::path& captures);

// Throws rewriter::InputError.
Plan load_plan(const std::filesystem::path& out);

// Sixteen random hexadecimal digits.
std::string unique_name();

}  // namespace autotune::tuner

// A plan as a Slurm job array, and the commands that a user types around it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "tuner/project/plan.h"

namespace autotune::tuner {

// In kProjectTasks.
inline constexpr const char* kSbatchScript = "array.sbatch";

std::string sbatch_script(const Plan& plan, const std::filesystem::path& out);

// Lines for a shell that run these tasks: through Slurm, if the plan was made for it.
std::string task_commands(const std::filesystem::path& out, const std::vector<std::size_t>& tasks);
std::string merge_command(const std::filesystem::path& out);

}  // namespace autotune::tuner

#include "tuner/project/slurm.h"

#include "tuner/report/text.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

// No name of the user's goes into an #SBATCH line, which has quoting rules and patterns of its own.
std::string sbatch_script(const Plan& plan, const fs::path& out) {
  return fmt::format(
      "#!/bin/sh\n"
      "# Written by cuda-autotune --slurm. Each task tunes one kernel, and is safe to repeat.\n"
      "# Flags on sbatch's command line go on top of these.\n"
      "#SBATCH --job-name=cuda-autotune\n"
      "#SBATCH --array=1-{}\n"
      "#SBATCH --nodes=1\n"
      "#SBATCH --ntasks=1\n"
      "#SBATCH --cpus-per-task=4\n"
      "#SBATCH --open-mode=append\n"
      "{}"
      "exec {} --task \"$SLURM_ARRAY_TASK_ID\" --out {}\n",
      plan.tasks().size(), plan.needs_gpu ? "#SBATCH --gres=gpu:1\n" : "",
      quoted_for_shell(fs::read_symlink("/proc/self/exe")), quoted_for_shell(fs::canonical(out)));
}

std::string task_commands(const fs::path& out, const std::vector<std::size_t>& tasks) {
  if (const fs::path script = out / kProjectTasks / kSbatchScript; fs::exists(script))
    return fmt::format("  sbatch --array={} {}", fmt::join(tasks, ","), quoted_for_shell(script));
  std::vector<std::string> lines;
  lines.reserve(tasks.size());
  for (const std::size_t task : tasks)
    lines.push_back(fmt::format("  cuda-autotune --task {} --out {}", task, quoted_for_shell(out)));
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::string merge_command(const fs::path& out) { return "  cuda-autotune --merge --out " + quoted_for_shell(out); }

}  // namespace autotune::tuner

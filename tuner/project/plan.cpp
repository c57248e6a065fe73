#include "tuner/project/plan.h"

#include <random>
#include <set>
#include <utility>

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// Whatever is not the project's own is for each kernel, so a new option needs no word here.
std::vector<std::string> options_for_tasks(const Options& options, bool needs_gpu) {
  const std::set<std::string> own{"all",   "slurm",          "launch", "min-share", "at-once",
                                  "watch", "fail-if-faster", "no-gpu", "build",     "param"};
  std::vector<std::string> words = words_of(options.typed, own);
  if (!needs_gpu) {
    words.emplace_back("--no-gpu");
    std::erase(words, "--sanitize");
  }
  return words;
}

}  // namespace

std::vector<const ProfiledKernel*> Plan::tasks() const {
  std::vector<const ProfiledKernel*> kernels;
  for (const ProfiledKernel& kernel : profile.kernels)
    if (kernel.passed_over.empty()) kernels.push_back(&kernel);
  return kernels;
}

std::vector<std::string> Plan::words_for(const ProfiledKernel& kernel) const {
  std::vector<std::string> words{kernel.unit, "--entry", kernel.name};
  words.insert(words.end(), options.begin(), options.end());
  return words;
}

Options Plan::common_options() const {
  std::vector<std::string> words = options;
  words.emplace_back("--all");
  return parse_options(words);
}

Plan make_plan(const Options& options, Profile profile, bool needs_gpu, const fs::path& captures) {
  return {unique_name(), options_for_tasks(options, needs_gpu), needs_gpu,
          captures.empty() ? "" : fs::proximate(fs::absolute(captures), fs::absolute(options.out)).string(),
          std::move(profile)};
}

Plan load_plan(const fs::path& out) {
  const fs::path file = out / kProjectTasks / kPlanFile;
  if (!fs::exists(file))
    throw rewriter::InputError(out.string() + " has no tasks. Give --out the folder of a run with --all.");
  auto plan = load_stored<Plan>(file);
  require_plain_folders(plan.profile, file);
  for (const ProfiledKernel* kernel : plan.tasks()) {
    if (!plan.profile.sources.contains(kernel->unit))
      throw rewriter::InputError(fmt::format("cannot use {}: it lacks the files of {}", file.string(), kernel->unit));
  }
  return plan;
}

std::string unique_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace autotune::tuner

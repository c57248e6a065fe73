// Runs a plan's tasks, one at a time.
#pragma once

#include <optional>
#include <string>

#include "tuner/cli/session.h"
#include "tuner/project/task.h"

namespace autotune::tuner {

class TaskRunner {
 public:
  // As Session takes them.
  TaskRunner(const Options& options, OutputFolder* outputs, std::ostream& out);

  Session& session() { return session_; }

  void tune_each(const Plan& plan);

  // Gives the exit status.
  int tune_one(const Plan& plan, const ProfiledKernel& kernel);

 private:
  TaskResult attempt(const Plan& plan, const ProfiledKernel& kernel, const std::string& standing);

  const Options& options_;
  std::optional<Attempt> attempt_;
  Session session_;  // last, because a signal reads the attempt for as long as it lives
};

// Such as "Transpose in columns.cu, 25.2% of the GPU time".
std::string title_of(const Plan& plan, const ProfiledKernel& kernel);

}  // namespace autotune::tuner

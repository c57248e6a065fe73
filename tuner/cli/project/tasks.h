// Runs a plan's tasks, a few at a time: for much of its time a task waits for one compiler, or for the GPU.
#pragma once

#include <list>
#include <string>

#include "tuner/cli/session.h"
#include "tuner/project/task.h"
#include "tuner/project/task_slots.h"

namespace autotune::tuner {

class TaskRunner {
 public:
  // As Session takes them.
  TaskRunner(const Options& options, OutputFolder* outputs, std::ostream& out);

  ~TaskRunner();

  Session& session() { return session_; }

  void tune_each(const Plan& plan);

  // Gives the exit status.
  int tune_one(const Plan& plan, const ProfiledKernel& kernel);

 private:
  struct Running {
    Running(const std::filesystem::path& out, const Plan& plan, const ProfiledKernel& kernel)
        : kernel(kernel), attempt(out, plan, kernel) {}

    const ProfiledKernel& kernel;
    Attempt attempt;
    std::unique_ptr<Process> process;
    bool had_company = false;
    Stopwatch age;
  };
  struct Ended {
    const ProfiledKernel* kernel;
    TaskResult result;
    bool had_company;
  };

  void start(const Plan& plan, const ProfiledKernel& kernel);
  // Waits until there is room for another, which gives true, or until one of those that run has ended.
  bool wait_for_room(const TaskSlots& slots);
  // Waits for the first of those that run.
  Ended finish(const std::string& standing);

  const Options& options_;
  std::list<Running> running_;
  Session session_;  // last, because a signal reads the attempts for as long as it lives
};

// Such as "Transpose in columns.cu, 25.2% of the GPU time".
std::string title_of(const Plan& plan, const ProfiledKernel& kernel);

}  // namespace autotune::tuner

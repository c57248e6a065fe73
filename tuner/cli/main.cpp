#include <exception>
#include <iostream>

#include "tuner/cli/device_choice.h"
#include "tuner/cli/instances.h"
#include "tuner/cli/project/project.h"
#include "tuner/cli/tune.h"
#include "tuner/cli/upkeep.h"
#include "tuner/cli/versions.h"
#include "tuner/options/options.h"
#include "tuner/system/exit_status.h"
#include "tuner/system/stack_guard.h"

int main(int argc, char** argv) try {
  using autotune::tuner::Options;
  autotune::tuner::give_threads_deep_stacks();
  const Options options = autotune::tuner::parse_options({argv + 1, argv + argc});
  if (options.device) autotune::tuner::use_only_device(*options.device);
  switch (options.action) {
    case Options::Action::kTune: return autotune::tuner::tune_entry(options, std::cout);
    case Options::Action::kTuneProject: return autotune::tuner::tune_project(options, std::cout);
    case Options::Action::kTask: return autotune::tuner::run_task(options, std::cout);
    case Options::Action::kMerge: return autotune::tuner::merge_project(options, std::cout);
    case Options::Action::kCheck: return autotune::tuner::check(options, std::cout);
    case Options::Action::kRefresh: return autotune::tuner::refresh(options, std::cout);
    case Options::Action::kRevert: return autotune::tuner::revert(options, std::cout);
    case Options::Action::kList: autotune::tuner::list(options, std::cout); break;
    case Options::Action::kDescribe: autotune::tuner::describe_entry(options, std::cout); break;
    case Options::Action::kHelp: std::cout << autotune::tuner::usage(); break;
    case Options::Action::kVersion:
      std::cout << "cuda-autotune " AUTOTUNE_VERSION "\n" << autotune::tuner::component_versions();
      break;
  }
  return 0;
} catch (const autotune::rewriter::InputError& error) {
  std::cerr << "cuda-autotune: " << error.what() << '\n';
  return autotune::tuner::kBadInput;
} catch (const std::exception& error) {
  std::cerr << "cuda-autotune: " << error.what() << '\n';
  return autotune::tuner::kFailure;
}

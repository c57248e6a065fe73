#include <exception>
#include <iostream>

#include "tuner/cli/options.h"
#include "tuner/cli/tune.h"
#include "tuner/cli/versions.h"
#include "tuner/system/stack_guard.h"

int main(int argc, char** argv) try {
  using autotune::tuner::Options;
  autotune::tuner::give_threads_deep_stacks();
  const Options options = autotune::tuner::parse_options({argv + 1, argv + argc});
  switch (options.action) {
    case Options::Action::kTune: return autotune::tuner::tune(options, std::cout);
    case Options::Action::kList: autotune::tuner::list(options, std::cout); break;
    case Options::Action::kHelp: std::cout << autotune::tuner::usage(); break;
    case Options::Action::kVersion:
      std::cout << "cuda-autotune " AUTOTUNE_VERSION "\n" << autotune::tuner::component_versions();
      break;
  }
  return 0;
} catch (const autotune::rewriter::InputError& error) {
  std::cerr << "cuda-autotune: " << error.what() << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << "cuda-autotune: " << error.what() << '\n';
  return 1;
}

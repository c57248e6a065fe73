#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace autotune::testing {

struct ProcessOptions {
  std::filesystem::path folder;                    // the working folder; by default the test's own
  std::map<std::string, std::string> environment;  // on top of the test's own
  std::chrono::seconds deadline{300};              // after which SIGALRM ends the program
};

struct ProcessResult {
  int status = 0;  // as a shell gives it: 127 if the program cannot start, 128 plus the number of a fatal signal
  std::string output;
  std::string errors;
};

// The first argument is a path or a name on PATH. No shell is involved, and standard input is empty.
ProcessResult run_program(std::vector<std::string> arguments, const ProcessOptions& options = {});

}  // namespace autotune::testing

// Running a program to time all of its kernels, and to record launches of many at once.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tuner/launch/program.h"
#include "tuner/launch/project_request.h"

namespace autotune::tuner {

// All of one kernel's runs on the GPU.
struct KernelTime {
  std::size_t target = Execution::kNoTarget;
  std::string mangled;
  std::size_t launches = 0;
  double microseconds = 0;
  std::vector<TimedLaunch> recordable;  // in order
};

struct ProgramTimes {
  std::vector<KernelTime> kernels;  // the one that takes longest comes first
  ProgramEnd end;
  std::vector<std::string> notes;
  Copies copies;
};

// Runs the program, and records the launches that the targets ask for. Throws
// rewriter::InputError if it runs no kernel.
ProgramTimes time_and_record(Workspace& workspace, const Program& program, ProjectRequest request);

// Runs it as it is, with any tuned kernels that it has, and records nothing. Its kernels have no targets.
ProgramTimes time_and_digest(Workspace& workspace, const Program& program, const std::string& cupti_library);

struct PythonProcess {
  std::string interpreter;
  std::string path;                 // its PATH
  std::filesystem::path libraries;  // a file with those that it had loaded, each ended by a NUL
};

// Runs it to find those of its processes that are Python's and run a kernel. Throws as time_and_record() does.
std::vector<PythonProcess> find_python_processes(Workspace& workspace, const Program& program,
                                                 const std::string& cupti_library);

// Runs it only to record those launches. It may take another course than before, so some may be missing.
ProgramEnd record_again(Workspace& workspace, const Program& program, ProjectRequest request, const ProgramEnd& first);

}  // namespace autotune::tuner

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/kernel_info.h"
#include "runtime/toolkit.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

struct Program {
  std::vector<std::string> command;
  std::string cubin;  // that holds the kernel; it gives the variables' mangled names
  Seconds limit{60};  // for reaching the launch and recording it
};

// Runs the program up to its first launch of the kernel, and returns the folder of the capture. Throws
// rewriter::InputError if the program fails, hangs or never launches the kernel, or if the launch cannot be replayed.
std::filesystem::path capture_launch(Workspace& workspace, const runtime::Toolkit& toolkit, const Program& program,
                                     const rewriter::KernelInfo& kernel);

}  // namespace autotune::tuner

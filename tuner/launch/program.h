#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/kernel_info.h"
#include "runtime/toolkit.h"
#include "tuner/launch/capture_request.h"
#include "tuner/launch/watched_run.h"

namespace autotune::tuner {

struct Recording {
  // The launch to tune on, and then those only to verify on.
  std::vector<std::size_t> numbers;
  std::vector<std::filesystem::path> folders;

  std::size_t launches_seen = 0;
  std::vector<std::string> notes;
};

// What to record of a launch. `cubin` is any build of the kernel; it shows which variables the compiler kept. Throws
// rewriter::InputError for a kernel whose launches cannot be replayed.
CaptureRequest request_for(const rewriter::KernelInfo& kernel, const std::string& cubin,
                           const runtime::Toolkit& toolkit);

// Runs the program to record its first launch of the kernel and to time the rest. Where they differ, runs it again to
// record those that choose_launches() picks. The captures go in `destination`. Throws rewriter::InputError if the
// program ends without launching the kernel, or if its first launch cannot be replayed.
Recording capture_launches(Workspace& workspace, const Program& program, const std::string& kernel,
                           CaptureRequest request, const std::filesystem::path& destination);

}  // namespace autotune::tuner

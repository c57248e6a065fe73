// What passes between the tool and the capture library when all of a project's kernels are watched. It lies in the
// folder that kCaptureFolderVariable names, in place of a CaptureRequest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "tuner/launch/capture_request.h"

namespace autotune::tuner {

// A kernel whose source is known.
struct Target {
  // A unit that defines it, as the tool's own build has it. Only a kernel that has namesakes needs these.
  struct Home {
    std::string file_name;
    std::vector<std::string> kernels;  // mangled: all those that every build of the unit spells alike
    int registers = 0;
    int shared_bytes = 0;
  };

  CaptureRequest request;  // without `launches` it is only timed
  std::string definition;  // its file and line
  std::vector<Home> homes;
};

struct ProjectRequest {
  std::vector<Target> targets;
  std::string cupti_library;
  bool takes_census = false;
  bool digests_copies = false;  // in a run without targets
  bool lists_libraries = false;
};

void save_request(const ProjectRequest& request, const std::filesystem::path& folder);
bool holds_project_request(const std::filesystem::path& folder);
ProjectRequest load_project_request(const std::filesystem::path& folder);

// One run of a kernel on the GPU.
struct Execution {
  static constexpr std::size_t kNoTarget = SIZE_MAX;

  std::size_t name = 0;  // the line in its process's list of names, from 0
  std::size_t target = kNoTarget;
  TimedLaunch launch;  // its number is 0 if it could not be recorded, as in a graph
};

// What has been copied from the GPU to the host. Digests add up, since threads and processes copy in any order.
struct Copies {
  std::uint64_t bytes = 0;
  std::uint64_t digest = 0;

  bool operator==(const Copies&) const = default;
};

// Each of the program's processes has a folder of its own in this one, with these files.
inline constexpr const char* kProcessesFolder = "processes";
inline constexpr const char* kNamesFile = "names.txt";  // mangled
inline constexpr const char* kExecutionsFile = "executions.bin";
inline constexpr const char* kCopiesFile = "copies.bin";
// With `lists_libraries`, as injected/python_host.h gives them.
inline constexpr const char* kInterpreterFile = "interpreter";
inline constexpr const char* kLibrariesFile = "libraries";

}  // namespace autotune::tuner

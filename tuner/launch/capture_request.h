// What passes between the tool and the capture library. It lies in the folder that kCaptureFolderVariable names.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/kernel_info.h"
#include "tuner/launch/census.h"

namespace autotune::tuner {

inline constexpr const char* kCaptureFolderVariable = "CUDA_AUTOTUNE_CAPTURE";

// The tool makes this in that folder shortly before it ends the program.
inline constexpr const char* kEndingSoonFile = "ending";

// Timing a launch waits for it, so a long program runs on at its own speed after this many.
inline constexpr std::size_t kMostTimedLaunches = 100'000;

struct CaptureRequest {
  struct Variable {
    rewriter::Symbol symbol;
    std::string mangled;  // in the tool's own build; the program's may differ
  };

  std::string signature;
  std::vector<rewriter::Parameter> parameters;
  std::vector<rewriter::Element> elements;
  std::vector<Variable> variables;
  std::string cupti_library;
  bool makes_addresses = false;

  std::string destination;            // holds a folder for each recorded launch
  std::vector<std::size_t> launches;  // the numbers of those to record, from 1 and ascending
  bool takes_census = false;          // time the launches too

  std::filesystem::path folder_of(std::size_t launch) const;
};

std::string to_bytes(const CaptureRequest& request);
CaptureRequest request_from(const std::string& bytes);

void save_request(const CaptureRequest& request, const std::filesystem::path& folder);
CaptureRequest load_request(const std::filesystem::path& folder);

// Holds a sentence that says why a launch could not be recorded.
std::filesystem::path obstacle_file(const std::filesystem::path& folder);

// Holds a TimedLaunch's bytes for each launch so far.
std::filesystem::path census_file(const std::filesystem::path& folder);
std::vector<TimedLaunch> load_census(const std::filesystem::path& folder);

}  // namespace autotune::tuner

// A recorded launch. On disk it is a folder: launch.json, and one file of raw bytes for each region.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/kernel_info.h"
#include "runtime/launch_rule.h"

namespace autotune::tuner {

// A whole allocation or variable, as it was just before the launch.
struct Region {
  std::string name;           // of the first pointer into the allocation, or of the variable
  bool is_symbol = false;     // a __constant__ or __device__ variable
  std::uint64_t address = 0;  // in the program that was recorded
  std::size_t bytes = 0;
  rewriter::Contents contents;
};

// A pointer in the arguments, which a replay must move along with its region.
struct Relocation {
  std::size_t parameter = 0;
  std::size_t offset = 0;  // within the parameter
  std::size_t region = 0;
};

using Arguments = std::vector<std::vector<std::byte>>;

struct Capture {
  static constexpr int kFormat = 1;

  LaunchShape shape;
  Arguments arguments;
  std::vector<Region> regions;
  std::vector<Relocation> relocations;

  std::size_t total_bytes() const;
};

std::filesystem::path region_file(const std::filesystem::path& folder, std::size_t region);

// Call it after the regions' files are written: launch.json marks the capture as whole.
void save_capture(const Capture& capture, const std::filesystem::path& folder);
bool holds_capture(const std::filesystem::path& folder);

// Throws std::runtime_error for another format, or a capture that is damaged.
Capture load_capture(const std::filesystem::path& folder);

// What the capture library is to record. It finds this in the folder that kCaptureFolderVariable names, and leaves
// either a capture or an obstacle file there.
struct CaptureRequest {
  struct Variable {
    rewriter::Symbol symbol;
    std::string mangled;
  };

  std::string signature;
  std::vector<rewriter::Parameter> parameters;
  std::vector<Variable> variables;
  std::string cupti_library;
};

inline constexpr const char* kCaptureFolderVariable = "CUDA_AUTOTUNE_CAPTURE";

void save_request(const CaptureRequest& request, const std::filesystem::path& folder);
CaptureRequest load_request(const std::filesystem::path& folder);

// Holds a sentence that says why the launch could not be recorded.
std::filesystem::path obstacle_file(const std::filesystem::path& folder);

}  // namespace autotune::tuner

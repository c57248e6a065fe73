// What a test wants the fake GPU to do. It lies in the folder that kFakeFolderVariable names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace autotune::testing {

inline constexpr const char* kFakeFolderVariable = "FAKE_GPU_FOLDER";
inline constexpr const char* kScriptFile = "script.json";
inline constexpr const char* kRequestLog = "requests.jsonl";

// Every kernel writes the same 64 bytes through its first argument, which must be a pointer, and takes 1 us a block.
// Variants are told apart by their static shared memory, which pad() sets at will.
struct KernelRule {
  enum Act { kRight, kWrong, kFault, kHang };

  std::size_t shared_bytes = 0;
  Act act = kRight;
  double microseconds_a_block = 1;
};

// Comes between the tool and a worker. The first rule that takes a request decides.
struct RequestRule {
  enum Act {
    kReply,       // with `reply`, which is {"result": ...} or {"error": ..., "status": ...}
    kCrash,       // the worker dies of SIGKILL
    kHang,        // it never answers
    kSignalTool,  // it sends `signal` to the tool, and never answers
    kEditFile     // it adds an #error to `file`, and passes the request on
  };

  // Taken if the request has all of this; a string need only be contained. Besides its own keys a request has "role"
  // (gpu or compiler) and, on the GPU, the "inputs" that are loaded. A binary has "shared_bytes" and no cubin.
  nlohmann::json when;
  Act act = kReply;
  nlohmann::json reply;
  int signal = 0;
  std::string file;

  // Of the requests that match, in all of a run's workers, this many are let through and then `times` are taken.
  int after = 0;
  int times = INT32_MAX;
};

struct Script {
  std::vector<KernelRule> kernels;
  std::vector<RequestRule> requests;
  std::size_t largest_allocation = SIZE_MAX;
  int driver_version = 13000;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelRule, shared_bytes, act, microseconds_a_block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RequestRule, when, act, reply, signal, file, after, times)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Script, kernels, requests, largest_allocation, driver_version)

inline std::filesystem::path fake_folder() { return std::getenv(kFakeFolderVariable); }

inline Script load_script() { return nlohmann::json::parse(std::ifstream(fake_folder() / kScriptFile)); }

inline bool matches(const nlohmann::json& value, const nlohmann::json& pattern) {
  if (value.is_string() && pattern.is_string()) {
    return value.get<std::string>().find(pattern.get<std::string>()) != std::string::npos;
  }
  if (!pattern.is_object()) return value == pattern;
  for (const auto& [key, part] : pattern.items()) {
    if (!value.contains(key) || !matches(value[key], part)) return false;
  }
  return true;
}

// How many of the logged requests have all of `pattern`.
inline int count_requests(const std::filesystem::path& folder, const nlohmann::json& pattern) {
  int count = 0;
  std::ifstream log(folder / kRequestLog);
  for (std::string line; std::getline(log, line);)
    count += matches(nlohmann::json::parse(line, nullptr, false), pattern) ? 1 : 0;
  return count;
}

}  // namespace autotune::testing

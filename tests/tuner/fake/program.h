// What the fake program launches. Its one argument is a JSON file with a list of these.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace autotune::testing {

// It adds a line to this file in the fake's folder each time it runs.
inline constexpr const char* kProgramRuns = "program-runs";
// And one to this each time it reaches its end.
inline constexpr const char* kProgramEnds = "program-ends";

// Of a kernel that takes (float*, const float*, int side), in blocks of 32x32 threads that cover the side.
struct ScriptedLaunch {
  enum How {
    kPlain,
    kCooperative,
    kPinned,    // its first buffer is
    kIndirect,  // its second buffer starts with the address of a third
    kIntoGraph,
    kOtherArguments,  // than the source has
    kFromGraph,       // so it runs without a call that launches it
    kThenFail,
    kThenHang
  };

  std::string mangled;
  double microseconds = 100;
  int times = 1;
  int side = 128;
  How how = kPlain;
  std::vector<std::string> neighbours;  // the other kernels of its module
  int mappings = 1;    // with more, each buffer is as from cuMemMap, and has as much again before its pointer
  std::string copied;  // back to the host, afterwards
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScriptedLaunch, mangled, microseconds, times, side, how, neighbours, mappings,
                                   copied)

}  // namespace autotune::testing

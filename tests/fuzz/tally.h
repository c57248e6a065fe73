// What a run of seeds has found. The tallies of runs add up.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace autotune::fuzz {

// A pair is a kernel and a recipe that applied, and whose patched program agreed with the original in some launch of
// the tuned setting. It is on the tuned path if, in some launch, no check of the emitted code chose a fallback for
// good.
enum Count {
  kPairs,
  kTuned,
  kRefused,

  // Pairs in the second configuration, and pairs of templates in the other instantiation of either configuration.
  kSecond,  // it agreed in some launch
  kSecondTuned,
  kSecondAsserted,  // an in-place diff stopped the build with its static_assert
  kOther,
  kOtherTuned,
  kOtherAsserted,

  kKernels,
  kTemplatePairs,
  kInPlacePairs,
  kProposedPairs,
  kComposedPairs,
  kNvrtcBuilds,
  kRuns,
  kTunedRuns,
  kOverlappingRuns,
  kLaunches,
  kDroppedLaunches,
  kCpuMilliseconds,
  kCounts
};

struct Counts {
  std::array<long, kCounts> values{};

  long& operator[](Count which) { return values[which]; }
  long operator[](Count which) const { return values[which]; }
  void operator+=(const Counts& more);
};

struct Tally {
  Counts all;
  std::map<std::string, Counts> by_form;  // of a step
  std::set<std::uint64_t> seeds;
  std::vector<std::string> faults;

  void save(const std::filesystem::path& file) const;

  // Throws std::runtime_error if the file is not a tally, or has a seed that is counted already.
  void add_file(const std::filesystem::path& file);

  std::string summary() const;
};

}  // namespace autotune::fuzz

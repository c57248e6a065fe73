// What a search of the user's own constants found.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tuner/launch/outcome.h"
#include "tuner/parameters/space.h"

namespace autotune::tuner {

struct Table;

// In the output folder.
inline constexpr const char* kParameterResults = "parameters.json";

struct ConfigurationTrial {
  enum class Verdict { kCorrect, kCompiled, kNotBuilt, kFails, kHangs, kDiffers };

  Configuration values;
  Verdict verdict = Verdict::kCompiled;
  std::string detail;  // of a failure
  Seconds build_time{};
  Outcome outcome;
};

struct ParameterResults {
  std::vector<Parameter> parameters;
  std::size_t configurations = 0;          // of which some may not have been tried
  std::vector<ConfigurationTrial> trials;  // the first is of the source as it is
  std::optional<std::size_t> chosen;

  // The correct ones, fastest first.
  std::vector<std::size_t> ranked() const;
  double gain_of(std::size_t trial) const;

  // Such as "TILE=32 UNROLL=4".
  std::string describe(const Configuration& values) const;
  std::string verdict() const;
  // The fastest few, and the first few that were dropped.
  Table table() const;

  // In the T4 format, which other tuners read and write.
  void write(const std::filesystem::path& file) const;
};

}  // namespace autotune::tuner

// The faults of a reordered sum that the check against a twin must find, for the fake driver and for a GPU.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <vector>

#include "tuner/launch/capture.h"

namespace autotune::testing {

enum class SumFault { kNone, kDropsLastTerm, kCountsTermTwice, kMissesWarp, kAddsInHalf };

struct RowSums {
  int rows;
  int length;
};
inline constexpr RowSums kShortRows{64, 1000};
inline constexpr RowSums kLongRows{2, 1'000'000};

// A launch of `Sums(float* sums, float* tops, const float* terms, int length)`, with one thread for each row, and terms
// from 0.5 to 1.5.
inline void save_row_sums(const RowSums& size, const std::filesystem::path& folder) {
  tuner::Capture capture{.kernel = "Sums(float*, float*, float const*, int)",
                         .shape = {.grid = {static_cast<unsigned>(size.rows)}}};
  const auto add_argument = [&](const auto& value) {
    const auto* bytes = reinterpret_cast<const std::byte*>(&value);
    capture.arguments.emplace_back(bytes, bytes + sizeof value);
  };
  std::filesystem::create_directories(folder);
  unsigned noise = 1;
  for (std::size_t index = 0; const char* name : {"sums", "tops", "terms"}) {
    std::vector<float> values(static_cast<std::size_t>(size.rows) * (index == 2 ? size.length : 1));
    for (float& value : values)
      value = 0.5f + static_cast<float>((noise = noise * 1664525 + 1013904223) >> 8) * 0x1p-24f;
    const std::size_t bytes = values.size() * sizeof(float);
    std::ofstream(tuner::region_file(folder, index), std::ios::binary)
        .write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(bytes));
    capture.regions.push_back({.name = name, .address = (index + 1) << 32, .bytes = bytes, .contents = {4}});
    capture.relocations.push_back({index, 0, index});
    add_argument(capture.regions.back().address);
    ++index;
  }
  add_argument(size.length);
  tuner::save_capture(capture, folder);
}

}  // namespace autotune::testing

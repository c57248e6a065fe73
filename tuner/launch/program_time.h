// How long a captured launch took in the user's program. It is kept with the capture, so users keep it too.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <vector>

#include "tuner/launch/census.h"

namespace autotune::tuner {

// The first launch is slowed by being recorded, so later ones of its kind stand for it. With none, nothing is saved.
void save_program_time(const std::vector<TimedLaunch>& census, std::size_t number,
                       const std::filesystem::path& capture);

// In microseconds. Throws rewriter::InputError.
std::optional<double> load_program_time(const std::filesystem::path& capture);

}  // namespace autotune::tuner

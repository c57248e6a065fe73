// The parts of report.json that hold the diagnosis.
#pragma once

#include <nlohmann/json.hpp>

#include "tuner/explain/explanation.h"

namespace autotune::tuner {

// One entry for each line of each finding.
nlohmann::ordered_json findings_json(const Explanation& explanation);

nlohmann::ordered_json diagnosis_json(const Explanation& explanation);

}  // namespace autotune::tuner

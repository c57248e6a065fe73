#pragma once

#include <string>

#include "tuner/report/report.h"

namespace autotune::tuner {

// report.html: one file, with no script and nothing to fetch.
std::string page_of(const Report& report);

}  // namespace autotune::tuner

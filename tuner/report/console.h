#pragma once

#include <filesystem>
#include <ostream>
#include <string>

#include "tuner/report/report.h"

namespace autotune::tuner {

// Such as "grid 128x128, block 16x16".
std::string describe(const LaunchShape& shape);

// One line on how far the search has come.
std::string describe_progress(const SearchResult& search);

// What the search came to, in a few lines.
std::string describe_verdict(const Report& report);

// The diagnosis, and then variants, refusals, the diff and the verdict. `folder` holds the output files.
void print_report(std::ostream& out, const Report& report, const std::filesystem::path& page, bool has_colour = false);

}  // namespace autotune::tuner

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

// One screen: the verdict, the first findings, and the diff or else where it is.
void print_brief(std::ostream& out, const Report& report, const std::filesystem::path& page,
                 const std::filesystem::path& diff, bool has_colour = false);

// The diagnosis, and then variants, refusals, the diff and the verdict.
void print_report(std::ostream& out, const Report& report, const std::filesystem::path& page, bool has_colour = false);

}  // namespace autotune::tuner

// The sentences and tables of a diagnosis, which the terminal and the page share. All are plain text.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "tuner/report/report.h"

namespace autotune::tuner {

struct Table {
  std::vector<std::string> header;  // its first cell is the title
  std::vector<std::vector<std::string>> rows;
  std::string legend;
  std::size_t text_columns = 1;  // which come first. The others hold figures
};

// What to say under a finding, each with its label: why, counters, fix, try, gain.
std::vector<std::pair<std::string, std::string>> details_of(const JudgedFinding& finding);

// The original's time, what bounds it, and what to fix first.
std::vector<std::string> summary_of(const Report& report);
std::string describe_occupancy(const Report& report);

Table accesses_table(const Explanation& explanation, std::size_t most_rows);
Table totals_table(const Report& report);
Table counters_table(const Report& report);

// The units that either kernel keeps at all busy.
std::vector<Unit> busy_units(const Report& report);

const char* name_of(rewriter::Memory memory);

}  // namespace autotune::tuner

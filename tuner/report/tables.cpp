#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "rewriter/stable_sort.h"
#include "tuner/explain/figures.h"
#include "tuner/report/wording.h"

namespace autotune::tuner {
namespace {

using rewriter::AccessFigures;
using rewriter::Memory;

std::string units_text(Memory memory, double units) {
  const std::string number = ratio_text(units);
  const bool is_one = number == "1";
  if (memory == Memory::kConstant) return number + (is_one ? " address" : " addresses");
  return number + (memory == Memory::kShared ? " wavefront" : " sector") + (is_one ? "" : "s");
}

// The accesses of one line that are alike.
struct Row {
  const AccessFigures* first;
  Requests requests;
};

std::vector<Row> rows_of(const std::vector<AccessFigures>& accesses) {
  const auto key = [](const AccessFigures& each) {
    return std::tie(each.where.place, each.name, each.operation, each.width, each.is_open);
  };
  std::vector<Row> rows;
  for (const AccessFigures& access : accesses) {
    auto row = std::ranges::find_if(rows, [&](const Row& each) { return key(*each.first) == key(access); });
    if (row == rows.end()) row = rows.insert(row, {&access});
    row->requests.add(access);
  }
  return rows;
}

}  // namespace

Table accesses_table(const Explanation& explanation, std::size_t most_rows) {
  Table table{.header = {"Line", "access", "bytes a lane", "a request takes", "ideal", "of all requests"},
              .legend = "By the model, for the source as it is written. A request is one load or store by one warp.",
              .text_columns = 2};
  std::vector<Row> rows = rows_of(explanation.accesses);
  double all = 0;
  for (const Row& row : rows) all += row.requests.count;
  if (rows.size() > most_rows) {
    table.legend += fmt::format(" {} lighter accesses are only in report.json.", rows.size() - most_rows);
    rewriter::sort_stably(rows, [](const Row& row) { return row.requests.count * row.requests.units; }, std::greater());
    rows.resize(most_rows);
  }
  rewriter::sort_stably(rows, [](const Row& row) { return row.first->where.place; });
  const bool is_one_file = rows.empty() || rows.front().first->where.place.file == rows.back().first->where.place.file;
  for (const auto& [access, requests] : rows) {
    const rewriter::Place& place = access->where.place;
    const double percent = 100 * requests.count / all;
    table.rows.push_back(
        {(is_one_file ? "" : std::filesystem::path(place.file).filename().string() + ":") + std::to_string(place.line),
         fmt::format("{} {} of {}", name_of(access->memory), noun_for(access->operation), access->name),
         std::to_string(access->width), access->is_open ? "not known" : units_text(access->memory, requests.units),
         ratio_text(requests.ideal_units), percent < 1 ? "<1%" : fmt::format("{:.0f}%", percent)});
  }
  return table;
}

Table totals_table(const Report& report) {
  const Counters counters(report.counters_before);
  Table table{.header = {"Traffic", "requests", "each takes", "ideal", "asked for", "used"}};
  for (const Total& total : report.explanation.totals) {
    if (!total.measured && !total.has_exact_count) continue;
    const Requests& requests = total.best();
    const bool is_known = total.measured || total.open.count == 0;
    const bool has_bytes = total.memory == Memory::kGlobal;
    table.rows.push_back(
        {fmt::format("{} {}s", name_of(total.memory), noun_for(total.operation)), count_text(requests.count),
         is_known ? units_text(total.memory, requests.units) : "not known",
         requests.ideal_units > 0 ? ratio_text(requests.ideal_units) : "",
         has_bytes && is_known ? bytes_text(requests.count * requests.units * rewriter::kSectorBytes) : "",
         has_bytes && requests.used_bytes > 0 ? bytes_text(requests.count * requests.used_bytes) : ""});
  }
  table.legend = counters.has("dram_bytes")
                     ? fmt::format(
                           "From the counters; for global memory, the ideal and the bytes used are the model's. "
                           "Requests ask the caches for whole sectors of 32 bytes. DRAM itself moved {}.",
                           bytes_text(counters["dram_bytes"]))
                     : "By the model. Requests ask the caches for whole sectors of 32 bytes.";
  return table;
}

Table counters_table(const Report& report) {
  const Counters after(report.counters_after);
  const auto cell = [](double value) { return value >= 100 ? count_text(value) : ratio_text(value); };
  Table table{.header = {"Counters", "original"}};
  if (!report.counters_after.empty()) table.header.emplace_back("tuned");
  for (const auto& [name, label, value] : report.counters_before) {
    if (name == "passes") table.legend = fmt::format("Read in {:.0f} passes, each from the same memory.", value);
    if (label.empty() || (value == 0 && after[name] == 0)) continue;
    table.rows.push_back({label, cell(value)});
    if (after.has(name)) table.rows.back().push_back(cell(after[name]));
  }
  return table;
}

}  // namespace autotune::tuner

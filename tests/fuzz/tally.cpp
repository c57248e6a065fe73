#include "tests/fuzz/tally.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace autotune::fuzz {
namespace {

constexpr int kFormat = 1;

Counts counts_from(const nlohmann::json& numbers) { return {numbers.get<decltype(Counts::values)>()}; }

std::string row(const std::string& name, const Counts& counts) {
  std::string text = "| " + name + " |";
  for (const Count each : {kPairs, kTuned, kSecond, kSecondTuned, kOther, kOtherTuned, kRefused})
    text += fmt::format(" {} |", counts[each]);
  return text + "\n";
}

}  // namespace

void Counts::operator+=(const Counts& more) {
  for (int index = 0; index < kCounts; ++index) values[index] += more.values[index];
}

// A run that is killed leaves the last whole tally.
void Tally::save(const std::filesystem::path& file) const {
  nlohmann::json tally{{"format", kFormat}, {"all", all.values}, {"by_form", {}}, {"seeds", seeds}, {"faults", faults}};
  for (const auto& [form, counts] : by_form) tally["by_form"][form] = counts.values;
  const std::string draft = file.string() + ".new";
  if (!(std::ofstream(draft) << tally.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << std::flush))
    throw std::runtime_error("cannot write " + draft);
  std::filesystem::rename(draft, file);
}

void Tally::add_file(const std::filesystem::path& file) {
  const nlohmann::json tally = nlohmann::json::parse(std::ifstream(file), nullptr, false);
  if (!tally.is_object() || tally.value("format", 0) != kFormat)
    throw std::runtime_error(file.string() + " is not a tally that `run` wrote");
  for (const std::uint64_t seed : tally.at("seeds"))
    if (!seeds.insert(seed).second)
      throw std::runtime_error(fmt::format("seed {} of {} is in an earlier file too", seed, file.string()));
  all += counts_from(tally.at("all"));
  for (const auto& [form, counts] : tally.at("by_form").items()) by_form[form] += counts_from(counts);
  for (const nlohmann::json& fault : tally.at("faults")) faults.push_back(fault.get<std::string>());
}

std::string Tally::summary() const {
  std::string text =
      "| Step | Pairs | On the tuned path | In a second configuration | On the tuned path there | In another "
      "instantiation | On the tuned path there | Refused |\n|---|--:|--:|--:|--:|--:|--:|--:|\n";
  for (const auto& [form, counts] : by_form) text += row("`" + form + "`", counts);
  text += row("All", all) + "\n";
  text += fmt::format(
      "{} kernels. {} pairs are of templates, {} are in place, {} have several steps, {} are the "
      "rewriter's proposals, {} were also built by NVRTC.\n",
      all[kKernels], all[kTemplatePairs], all[kInPlacePairs], all[kComposedPairs], all[kProposedPairs],
      all[kNvrtcBuilds]);
  text += fmt::format(
      "In-place diffs stopped by their static_assert: {} in a second configuration, {} in another "
      "instantiation.\n",
      all[kSecondAsserted], all[kOtherAsserted]);
  text += fmt::format("{} runs of variants: {} on the tuned path, {} with overlapping buffers.\n", all[kRuns],
                      all[kTunedRuns], all[kOverlappingRuns]);
  text += fmt::format("{} of {} launches dropped, as the original races, overruns or reads unwritten shared memory.\n",
                      all[kDroppedLaunches], all[kLaunches]);
  const double seconds = static_cast<double>(all[kCpuMilliseconds]) / 1000;
  return text + fmt::format("{:.0f} CPU seconds, {:.3f} for each pair.\n{} faults.\n", seconds,
                            seconds / static_cast<double>(std::max(all[kPairs], 1L)), faults.size());
}

}  // namespace autotune::fuzz

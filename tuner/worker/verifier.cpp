#include "tuner/worker/verifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tuner/system/clock.h"

namespace autotune::tuner {
namespace {

// Repeats of the original, after the run that gives the expected results.
constexpr int kRepeats = 2;
constexpr int kRepeatsWithAtomics = 8;

// The spread is the largest of a few runs, which one more run of the original itself could pass.
constexpr double kSpreadMargin = 2;

// Whether some float differs, and is not a NaN afterwards.
bool changes_to_a_number(const std::vector<char>& before, const std::vector<char>& after,
                         const rewriter::Contents& contents) {
  const std::size_t bytes = contents.is_bfloat16 ? 2 : contents.float_bytes;
  const std::uint64_t infinity = contents.is_bfloat16 ? 0x7f80
                                 : bytes == 2         ? 0x7c00
                                 : bytes == 4         ? 0x7f800000
                                                      : 0x7ff0000000000000;
  const std::uint64_t magnitude = (std::uint64_t{1} << (8 * bytes - 1)) - 1;
  for (std::size_t at = 0; at + bytes <= after.size(); at += bytes) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &after[at], bytes);
    if (std::memcmp(&before[at], &after[at], bytes) != 0 && (bits & magnitude) <= infinity) return true;
  }
  return false;
}

std::string describe(const Region& region, const runtime::Difference& difference) {
  if (!std::isfinite(difference.largest_error)) {
    return fmt::format("{} differs in {} {}", region.name, difference.count,
                       region.contents.float_bytes == 0 ? "bytes" : "places, some not finite");
  }
  return fmt::format("{} differs in {} floats, by up to {:.3g}", region.name, difference.count,
                     difference.largest_error);
}

}  // namespace

Verifier::Verifier(const runtime::Device& device, const Replay& replay, const runtime::Comparer& comparer)
    : device_(device), replay_(replay), comparer_(comparer), expected_(replay.layout().bytes) {}

Baseline Verifier::learn(BoundKernel& original, const std::vector<rewriter::AppendedList>& lists) {
  const std::vector<Region>& regions = replay_.capture().regions;
  accuracy_.reset();
  lists_.clear();
  for (const rewriter::AppendedList& list : lists) lists_.emplace_back(replay_, list);
  const Stopwatch stopwatch;
  original.run();
  runtime::copy(expected_.span(), replay_.working());
  changed_bytes_.clear();
  for (std::size_t region = 0; region < regions.size(); ++region) {
    const runtime::DeviceSpan before = replay_.region_in(replay_.recorded(), region);
    changed_bytes_.push_back(comparer_.compare(replay_.region_in(expected_.span(), region), before, 0).count);
  }
  Baseline baseline{.weakness = weakness(), .seconds_per_run = stopwatch.elapsed().count()};

  spread_.assign(regions.size(), 0);
  const bool atomics = std::ranges::any_of(regions, [](const Region& r) { return r.contents.only_float_atomics; });
  for (int repeat = 0; repeat < (atomics ? kRepeatsWithAtomics : kRepeats); ++repeat) {
    original.run();
    put_in_order();
    for (std::size_t region = 0; region < regions.size(); ++region) {
      const runtime::Difference difference = difference_in(region);
      if (difference.count == 0) continue;
      if (!regions[region].contents.only_float_atomics || !std::isfinite(difference.largest_error)) {
        baseline.instability = "between two runs of the original, " + describe(regions[region], difference);
        return baseline;
      }
      spread_[region] = std::max(spread_[region], difference.largest_error);
    }
  }
  return baseline;
}

Verifier::Agreement Verifier::compare(BoundKernel& variant) {
  const std::optional<TwinBinary>& twin = variant.twin();
  if (twin && (!accuracy_ || accuracy_->twin() != *twin)) accuracy_.emplace(device_, replay_, expected_.span(), *twin);
  variant.run();
  const bool has_other_order = put_in_order();
  const std::uint64_t all_bytes = comparer_.compare(replay_.working(), expected_.span(), 0).count;
  // Exact sums are the same in any order, but those of other inputs will not be.
  if (all_bytes == 0 && !twin) return {has_other_order ? Match::kAtomicOrder : Match::kIdentical};

  Agreement agreement{twin ? Match::kReordered : Match::kAtomicOrder};
  std::uint64_t explained_bytes = 0;
  const std::vector<Region>& regions = replay_.capture().regions;
  for (std::size_t region = 0; region < regions.size(); ++region) {
    if (twin && accuracy_->covers(region)) {
      agreement.errors.include(accuracy_->check(region));
    } else if (const runtime::Difference difference = difference_in(region); difference.count == 0) {
      continue;
    } else if (spread_[region] == 0 || difference.largest_error > kSpreadMargin * spread_[region]) {
      if (twin || !runtime::very_close(difference, regions[region].contents.float_bytes)) {
        throw VariantFailure(Status::kWrong, describe(regions[region], difference));
      }
      agreement.match = Match::kFusedMultiplyAdd;
    }
    explained_bytes +=
        comparer_.compare(replay_.region_in(replay_.working(), region), replay_.region_in(expected_.span(), region), 0)
            .count;
  }
  if (explained_bytes != all_bytes) throw VariantFailure(Status::kWrong, "it writes outside the launch's buffers");
  return agreement;
}

bool Verifier::put_in_order() const {
  if (lists_.empty() || comparer_.compare(replay_.working(), expected_.span(), 0).count == 0) return false;
  return std::ranges::count_if(lists_, [&](const RowOrder& list) { return list.adopt(expected_.span()); }) > 0;
}

std::vector<std::size_t> Verifier::outputs() const {
  std::vector<std::size_t> regions;
  for (std::size_t region = 0; region < changed_bytes_.size(); ++region)
    if (changed_bytes_[region] > 0) regions.push_back(region);
  return regions;
}

std::string Verifier::weakness() const {
  constexpr std::uint64_t kFewBytes = 16;
  const std::vector<Region>& regions = replay_.capture().regions;
  std::uint64_t changed_bytes = 0;
  bool has_variety = false;
  bool has_numbers = false;
  for (const std::size_t region : outputs()) {
    const runtime::DeviceSpan after = replay_.region_in(expected_.span(), region);
    changed_bytes += changed_bytes_[region];
    if (writes_only_nans(region)) continue;
    has_numbers = true;
    if (regions[region].contents.only_float_atomics) return "";  // a sum, to which every thread adds
    // Memory that holds one value equals itself moved by one element.
    const std::size_t step = regions[region].contents.float_bytes == 8 ? 8 : 4;
    const std::size_t rest = after.bytes - std::min(step, after.bytes);
    has_variety = has_variety || comparer_.compare(after.part(0, rest), after.part(step, rest), 0).count > 0;
  }
  if (changed_bytes == 0) return "the launch changes no memory";
  if (!has_numbers) return "every value that the launch writes is NaN";
  if (changed_bytes <= kFewBytes) return fmt::format("the launch changes only {} bytes", changed_bytes);
  return has_variety ? "" : "each output holds a single value throughout";
}

// It reads on only until the first number, which is almost always in the first piece that changed.
bool Verifier::writes_only_nans(std::size_t region) const {
  constexpr std::size_t kPieceBytes = 1 << 20;
  const Region& described = replay_.capture().regions[region];
  if (!described.contents.has_floats()) return false;
  for (std::size_t done = 0; done < described.bytes; done += kPieceBytes) {
    const auto piece_of = [&](runtime::DeviceSpan arena) {
      std::vector<char> piece(std::min(kPieceBytes, described.bytes - done));
      runtime::download(piece.data(), replay_.region_in(arena, region).part(done, piece.size()));
      return piece;
    };
    if (changes_to_a_number(piece_of(replay_.recorded()), piece_of(expected_.span()), described.contents)) return false;
  }
  return true;
}

runtime::Difference Verifier::difference_in(std::size_t region) const {
  return comparer_.compare(replay_.region_in(replay_.working(), region), replay_.region_in(expected_.span(), region),
                           replay_.capture().regions[region].contents.float_bytes);
}

}  // namespace autotune::tuner

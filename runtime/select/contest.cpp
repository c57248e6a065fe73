#include "runtime/select/contest.h"

#include <array>
#include <charconv>
#include <utility>

#include "runtime/select/capturing.h"

namespace autotune::runtime {
namespace {

std::string times_of(const Race& race, const Description& description) {
  std::string text;
  for (const auto& [variant, microseconds] : race.standings()) {
    std::array<char, 64> digits{};
    std::to_chars(digits.data(), &digits.back(), microseconds, std::chars_format::fixed, 1);
    text += (text.empty() ? "" : "; ") + description.variants[variant].recipe + " " + digits.data() + " us";
  }
  return text;
}

}  // namespace

Contest::Contest(const Description& description, const VariantSet& variants, const Cache& cache, std::string key)
    : description_(description), cache_(cache), key_(std::move(key)), race_(in_order(variants, description)) {
  const std::string value = cache.read(key_).value_or("");
  for (const std::size_t variant : in_order(variants, description)) {
    const std::string line = description.variants[variant].recipe + "\n";
    if (!value.starts_with(line)) continue;
    basis_ = Choice::Basis::kCached;
    winner_ = variant;
    evidence_ = "read from the cache: " + value.substr(line.size());
  }
}

Choice Contest::choice() const {
  const std::string times = times_of(race_, description_);
  return {description_.variants[best_known()].recipe, basis_,
          is_settled() ? evidence_ : "timing is not over" + (times.empty() ? "" : ": " + times), timed_launches_};
}

Race::Turn Contest::next() {
  collect();
  return is_settled() ? Race::Turn{winner_} : race_.next();
}

void Contest::await(Lap lap) {
  ++timed_launches_;
  if (first_blocks_ == 0) first_blocks_ = lap.blocks;
  if (!is_settled()) laps_.push_back(std::move(lap));
}

void Contest::forget(std::size_t variant) { race_.report(variant, std::nullopt); }

void Contest::collect() {
  if (is_settled()) return;
  const BesideCaptures beside_captures;
  for (; !laps_.empty(); laps_.pop_front()) {
    const Lap& lap = laps_.front();
    try {
      const std::optional<double> microseconds = lap.interval.poll();
      if (!microseconds) break;
      // The grids of one size class differ.
      race_.report(lap.variant, *microseconds * first_blocks_ / lap.blocks);
    } catch (const Error&) {
      forget(lap.variant);
    }
  }
  if (race_.is_settled()) settle(race_);
}

void Contest::adopt(const Race& race, int timed_launches) {
  timed_launches_ += timed_launches;
  settle(race);
}

void Contest::settle(const Race& race) {
  laps_.clear();
  winner_ = race.leader();
  if (!race.all_have_times()) {
    basis_ = Choice::Basis::kUntimed;
    evidence_ = "the launches could not be timed, so this is the tuner's choice";
    return;
  }
  const std::string times = times_of(race, description_);
  basis_ = Choice::Basis::kMeasured;
  evidence_ = "measured: " + times;
  cache_.write(key_, description_.variants[winner_].recipe + "\n" + times);
}

}  // namespace autotune::runtime

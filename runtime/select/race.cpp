#include "runtime/select/race.h"

#include <algorithm>

#include "runtime/statistics.h"

namespace autotune::runtime {
namespace {

constexpr std::size_t kMostRounds = 10;
constexpr double kLeastSpeedup = 1.02;

// An entrant is out once all its times are this much above all of another's.
constexpr double kClearLoss = 1.25;
constexpr std::size_t kSamplesToJudge = 3;

}  // namespace

Race::Race(const std::vector<std::size_t>& variants)
    : turns_(variants.size() * std::min(kMostRounds, kMostTurns / variants.size())) {
  for (const std::size_t variant : variants) entrants_.push_back({variant});
}

Race::Entrant& Race::entrant_at(std::size_t turn) {
  return entrants_[(turn + turn / entrants_.size()) % entrants_.size()];
}

Race::Turn Race::next() {
  if (turn_ == turns_ || is_settled()) return {leader(), false};
  const Turn turn{entrant_at(turn_).variant, turn_ >= entrants_.size()};
  awaited_ += turn.is_timed ? 1 : 0;
  ++turn_;
  skip_losers();
  return turn;
}

void Race::report(std::size_t variant, std::optional<double> microseconds) {
  --awaited_;
  if (!microseconds) return;
  std::ranges::find(entrants_, variant, &Entrant::variant)->samples.push_back(*microseconds);
  drop_clear_losers();
  skip_losers();
}

void Race::drop_clear_losers() {
  for (const Entrant& rival : entrants_) {
    if (rival.is_out || rival.samples.size() < kSamplesToJudge) continue;
    const double bar = kClearLoss * estimate(rival.samples).high;
    for (Entrant& entrant : entrants_) {
      if (entrant.samples.size() >= kSamplesToJudge && estimate(entrant.samples).low > bar) entrant.is_out = true;
    }
  }
}

void Race::skip_losers() {
  while (turn_ < turns_ && entrant_at(turn_).is_out) ++turn_;
}

bool Race::is_settled() const {
  return std::ranges::count(entrants_, false, &Entrant::is_out) == 1 || (turn_ == turns_ && awaited_ == 0);
}

bool Race::all_have_times() const {
  return std::ranges::none_of(entrants_, [](const Entrant& entrant) { return entrant.samples.empty(); });
}

std::size_t Race::leader() const {
  if (!all_have_times()) return entrants_.front().variant;
  const auto cost = [](const Entrant& entrant) {
    return std::pair(entrant.is_out, estimate(entrant.samples).median * (entrant.variant == 0 ? 1 : kLeastSpeedup));
  };
  return std::ranges::min_element(entrants_, {}, cost)->variant;
}

std::vector<Race::Standing> Race::standings() const {
  std::vector<Standing> standings;
  for (const Entrant& entrant : entrants_) {
    if (!entrant.samples.empty()) standings.push_back({entrant.variant, estimate(entrant.samples).median});
  }
  std::ranges::sort(standings, {}, &Standing::microseconds);
  return standings;
}

}  // namespace autotune::runtime

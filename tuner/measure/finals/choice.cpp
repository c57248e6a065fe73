#include "tuner/measure/finals/choice.h"

#include <algorithm>

#include "tuner/search/ranking.h"

namespace autotune::tuner {
namespace {

// Most of an empty kernel's time is the timer's own, which no program pays and which hides a short kernel's gain.
double without_timers_share(double speedup, const Finalist::Confirmation& timed) {
  constexpr double kTimersShare = 2.0 / 3;
  const double before = timed.original_microseconds.median;
  const double after = before / speedup;
  const double timers = std::min({kTimersShare * timed.empty_microseconds, before / 2, after / 2});
  return timers > 0 ? (before - timers) / (after - timers) : speedup;
}

}  // namespace

Choice choose(const std::vector<Finalist>& finalists, const std::vector<TriedVariant>& variants,
              std::optional<double> least_gain) {
  std::vector<Contender> contenders;
  contenders.reserve(finalists.size());
  for (const Finalist& finalist : finalists) {
    const TriedVariant& variant = *std::ranges::find(variants, finalist.recipe, &TriedVariant::recipe);
    runtime::Estimate speedup = finalist.confirmation->speedup;
    for (double* figure : {&speedup.median, &speedup.low, &speedup.high}) {
      // A floor that the user has set is for the figure that they will read.
      if (!least_gain) *figure = without_timers_share(*figure, *finalist.confirmation);
      *figure = worth(*figure, variant, finalist.confirmation->match);
    }
    contenders.push_back({speedup, finalist.diff.changed_lines, variant.modelled_cost, finalist.guarded()});
  }
  Choice choice{choose_winner(contenders, least_gain)};
  const auto gain = [&](std::size_t index) { return contenders[index].speedup.median; };
  const double to_beat = choice.winner ? kTie * gain(*choice.winner) : kLeastSpeedup;
  for (std::size_t index = 0; index < contenders.size(); ++index)
    if (gain(index) >= to_beat && contenders[index].speedup.low > 1) choice.passed_over.push_back(index);
  std::ranges::sort(choice.passed_over, std::greater<>(), gain);
  choice.passed_over.resize(std::min(choice.passed_over.size(), Choice::kMostPassedOver));

  if (!choice.winner || !finalists[*choice.winner].guarded()) return choice;
  for (Contender& contender : contenders)
    if (contender.is_guarded) contender.speedup = {};
  choice.in_place = choose_winner(contenders, least_gain);
  return choice;
}

}  // namespace autotune::tuner

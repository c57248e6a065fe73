#include "tuner/measure/choice.h"

#include <algorithm>

#include "tuner/search/ranking.h"

namespace autotune::tuner {

Choice choose(const std::vector<Finalist>& finalists, const std::vector<TriedVariant>& variants) {
  std::vector<Contender> contenders;
  contenders.reserve(finalists.size());
  for (const Finalist& finalist : finalists) {
    const TriedVariant& variant = *std::ranges::find(variants, finalist.recipe, &TriedVariant::recipe);
    runtime::Estimate speedup = finalist.confirmation->speedup;
    for (double* figure : {&speedup.median, &speedup.low, &speedup.high})
      *figure = worth(*figure, variant, finalist.confirmation->match);
    contenders.push_back({speedup, finalist.diff.changed_lines, variant.modelled_cost});
  }
  const std::optional<std::size_t> winner = choose_winner(contenders);
  if (!winner || !finalists[*winner].guarded()) return {winner};
  for (std::size_t index = 0; index < contenders.size(); ++index)
    if (finalists[index].guarded()) contenders[index].speedup = {};
  return {winner, choose_winner(contenders)};
}

}  // namespace autotune::tuner

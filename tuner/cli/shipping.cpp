#include "tuner/cli/shipping.h"

#include <algorithm>

#include "tuner/search/lineup.h"

namespace autotune::tuner {

void Shipping::start(const Finals::Setup& setup, const SearchResult& search, std::span<const std::size_t> ranked) {
  const auto keeps_launch = [&](const rewriter::Recipe& recipe) {
    return setup.kernel.device_code(recipe, setup.launch).rule.keeps_launch();
  };
  for (const std::size_t index : pick_lineup(search.variants, ranked, keeps_launch))
    lineup_.push_back(search.variants[index].recipe);
  if (setup.gpu == nullptr) return;
  std::vector<rewriter::Recipe> in_finals;
  for (const std::size_t index : Finals::next_wave(ranked, search.variants))
    in_finals.push_back(search.variants[index].recipe);
  lineup_checks_.emplace(setup, lineup_, in_finals);
}

rewriter::VariantsHeader Shipping::finish(const rewriter::Kernel& kernel, const Options& options,
                                          const rewriter::SourceOptions& source, const Report& report) {
  const std::vector<TriedVariant>& variants = report.search.variants;
  const auto variant_of = [&](const rewriter::Recipe& recipe) {
    return std::ranges::find(variants, recipe, &TriedVariant::recipe);
  };
  std::erase_if(lineup_, [&](const rewriter::Recipe& recipe) { return !variant_of(recipe)->viable(); });

  // The finals have the last word on which is best.
  const Finalist* winner = report.winner();
  if (winner != nullptr && can_ship(winner->confirmation->match) && can_ship(*variant_of(winner->recipe))) {
    const bool beat_the_first =
        !lineup_.empty() && std::ranges::count(report.finalists, lineup_[0], &Finalist::recipe) > 0;
    add_winner(lineup_, winner->recipe, beat_the_first);
  }
  if (lineup_checks_) lineup_ = lineup_checks_->verified(lineup_, report.finalists);

  return kernel.variants_header(
      {.entry = options.entry,
       .finalists = lineup_,
       .verified = report.gpu.has_value(),
       .finalists_won = !lineup_.empty() && variant_of(lineup_[0])->cost() < variants[0].cost(),
       .arch = source.arch,
       .flags = portable_nvrtc_flags(source, options.extra_flags),
       .cuda_root = source.cuda_root});
}

}  // namespace autotune::tuner

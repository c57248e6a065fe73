#include "tuner/search/lookahead.h"

#include <algorithm>

#include "rewriter/deadline.h"
#include "tuner/search/cancellable.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {

using rewriter::Recipe;

void Lookahead::prepare(const std::vector<Recipe>& bases, const Filter& is_wanted) {
  keep_only(bases);
  for (const Recipe& base : bases) {
    if (jobs_ == 0 || bases_.contains(base)) continue;
    const std::shared_future extensions = std::async(std::launch::deferred, &Lookahead::extend, this, base, is_wanted);
    threads_.emplace_back([extensions, jobs = jobs_](const std::stop_token& stop) {
      try {
        const Cancellable proposing(stop);
        const auto& [offered, builds] = extensions.get();
        in_parallel(offered.proposals.size(), jobs, [&](std::size_t index) {
          const Cancellable building(stop);
          const auto build = builds.find(offered.proposals[index].recipe);
          if (build != builds.end() && !stop.stop_requested()) build->second.wait();
        });
      } catch (const std::exception&) {
        return;  // whoever asks for this base gets the error
      }
    });
    bases_.try_emplace(base, extensions, threads_.back().get_stop_source());
  }
}

void Lookahead::keep_only(const std::vector<Recipe>& bases) {
  for (auto& [base, work] : bases_)
    if (std::ranges::count(bases, base) == 0) work.stop.request_stop();
  std::erase_if(bases_, [](const auto& each) { return each.second.stop.stop_requested(); });
}

Lookahead::Offer Lookahead::propose(const Recipe& base) const {
  return bases_.contains(base) ? bases_.at(base).extensions.get().offered : ask(base);
}

Lookahead::Builder Lookahead::builder_of(const Recipe& recipe) const {
  for (const auto& [base, work] : bases_) {
    const auto& builds = work.extensions.get().builds;
    if (builds.contains(recipe)) return [started = builds.at(recipe)] { return started.get(); };
  }
  return [this, recipe] { return laboratory_.build(recipe); };
}

Lookahead::Offer Lookahead::vary(const Recipe& base) const { return ask(base, &Laboratory::vary); }

Lookahead::Offer Lookahead::ask(const Recipe& base, decltype(&Laboratory::propose) question) const {
  constexpr double kProposingShare = 0.6;
  const rewriter::Deadline deadline({.seconds = kProposingShare * time_left_().count()});
  return {(laboratory_.*question)(base, silent_), deadline.has_interrupted()};
}

Lookahead::Extensions Lookahead::extend(const Recipe& base, const Filter& is_wanted) const {
  Extensions extensions{ask(base)};
  for (const rewriter::Proposal& proposal : extensions.offered.proposals) {
    if (is_wanted(proposal.recipe))
      extensions.builds[proposal.recipe] =
          std::async(std::launch::deferred, &Laboratory::build, &laboratory_, proposal.recipe);
  }
  return extensions;
}

}  // namespace autotune::tuner

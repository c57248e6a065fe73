// What a search tries beside the rewriter's proposals, from the variants that it has timed.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

struct Candidate {
  rewriter::Proposal proposal;
  std::size_t base = 0;   // index of the variant that it extends
  bool is_guess = false;  // no proposer made it, so it may not apply
};

// The least standing() among the variants, of which the first is the original.
double best_cost_of(const std::vector<TriedVariant>& variants);

// The best of those that are nearly as fast by another idea: each has a step that the other lacks.
std::optional<std::size_t> rival_of(const std::vector<TriedVariant>& variants, const std::vector<std::size_t>& ranked);

// The fastest variant with other bits, and the first that was wrong, may only have had other products fused.
std::vector<Candidate> guesses_for_same_bits(const std::vector<TriedVariant>& variants);

// A shorter recipe wins a tie, so a step that adds nothing drops out of the ranking.
std::vector<Candidate> with_a_step_less(const std::vector<TriedVariant>& variants, std::size_t base);

}  // namespace autotune::tuner

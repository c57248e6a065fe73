// Which variants go into variants.cuh. The best on another GPU or at another size is seldom the runner-up of this
// one, which is most often the winner with one number changed; so they are picked to differ.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

// An application gets the original's bits, unless it allows reordered sums.
bool can_ship(Match match);
bool can_ship(const TriedVariant& variant);

// Up to four indices into `variants`, best first. They come from `ranked`, and from those that were timed about level
// with the original, variants[0]. Among them are the best, the best with the same bits, the best that needs no other
// launch and so has no guard to fail, and then the best with other resources or other rewrites than all before. None
// takes far longer to build than the best.
std::vector<std::size_t> pick_lineup(const std::vector<TriedVariant>& variants, std::span<const std::size_t> ranked,
                                     const std::function<bool(const rewriter::Recipe&)>& keeps_launch);

// Puts the finals' winner in. It displaces the first only if it beat that one: a faster variant may have missed the
// finals because it cannot be written as a diff, and the runtime can still launch it.
void add_winner(std::vector<rewriter::Recipe>& lineup, const rewriter::Recipe& winner, bool beat_the_first);

}  // namespace autotune::tuner

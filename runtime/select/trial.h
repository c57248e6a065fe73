// Verifying and timing variants at once, on scratch copies.
#pragma once

#include <optional>
#include <vector>

#include "runtime/select/loaded.h"
#include "runtime/select/race.h"

namespace autotune::runtime {

// How finalists compared with the original, bit for bit.
struct Verdicts {
  VariantSet identical;
  VariantSet different;
};

struct Trial {
  Verdicts verdicts;
  VariantSet failed_to_launch;
  VariantSet raced;          // the original, those that matched it, and those that reorder
  std::optional<Race> race;  // nothing if time ran out before all had run
  int timed_launches = 0;
};

// Waits for the GPU before and after. Throws Error.
Trial run_trial(const Loaded& loaded, const Call& call, const VariantSet& variants, const std::vector<Buffer>& buffers,
                const Budget& budget);

}  // namespace autotune::runtime

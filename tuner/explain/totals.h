// A kernel's requests by memory and operation, from the model and from the counters.
#pragma once

#include <optional>
#include <vector>

#include "rewriter/diagnosis.h"
#include "tuner/explain/counters.h"

namespace autotune::tuner {

// Units are sectors of global memory, or wavefronts of shared memory.
struct Requests {
  double count = 0;
  double units = 0;  // for each request, as are the next two
  double ideal_units = 0;
  double used_bytes = 0;

  void add(const rewriter::AccessFigures& access);
};

struct Total {
  rewriter::Memory memory = rewriter::Memory::kGlobal;
  rewriter::Operation operation = rewriter::Operation::kLoad;
  Requests modelled;
  Requests open;  // those of the modelled whose addresses are not known
  std::optional<Requests> measured;
  bool has_exact_count = false;  // in the model

  const Requests& best() const { return measured ? *measured : modelled; }
};

// Those that have requests.
std::vector<Total> totals_of(const rewriter::Diagnosis& diagnosis, const Counters& counters);

}  // namespace autotune::tuner

// What the hardware makes of one warp's addresses.
#pragma once

#include <vector>

#include "rewriter/analysis/threads/warp.h"
#include "rewriter/diagnosis.h"

namespace autotune::rewriter {

// The instructions that an access compiles to.
struct Pieces {
  int width = 0;     // in bytes
  double count = 1;  // under 1 where the copies of a merged thread share an instruction

  Lanes addresses(Lanes of_access) const;
};

// The access has a type of known size.
Pieces pieces_of(const Access& access);
std::vector<Operation> operations_of(const Access& access);

struct WarpRequest {
  const Lanes& addresses;
  LaneMask active;
  int width;
  Operation operation;
};

struct Cost {
  double units = 0;  // wavefronts, sectors or constant addresses
  double ideal = 0;  // if the same data were laid out in the best way
};

Cost cost_of(Space space, const WarpRequest& request);
int distinct_elements(const WarpRequest& request);
BankSchedule schedule_of(const WarpRequest& request);

}  // namespace autotune::rewriter

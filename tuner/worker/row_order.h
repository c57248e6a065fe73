// Shows that two runs have appended the same rows to a list, in another order.
#pragma once

#include <cstddef>
#include <vector>

#include "tuner/worker/replay.h"

namespace autotune::tuner {

class RowOrder {
 public:
  RowOrder(const Replay& replay, const rewriter::AppendedList& list);

  // If the list in the working arena has the rows of that in `expected`, it gets their order. True if that changed it.
  bool adopt(runtime::DeviceSpan expected) const;

 private:
  // From its pointer to the next one, or to the end of the allocation.
  struct Column {
    std::size_t start = 0;  // in an arena
    std::size_t rows = 0;
    std::size_t row_bytes = 0;
  };

  const Replay& replay_;
  std::vector<Column> columns_;
};

}  // namespace autotune::tuner

#pragma once

#include <string_view>

#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

// The driver's words, and NVRTC's.
inline bool lacks_memory(std::string_view error) { return error.find("out of memory") != std::string_view::npos; }

// Whether a status follows from the variant alone, so that it may be remembered. A fault or a timeout can come of a
// killed worker or a busy machine, and memory that is short now may be free later.
inline bool is_verdict(Status status, std::string_view detail) {
  return status != Status::kFault && status != Status::kTimeout && !lacks_memory(detail);
}

}  // namespace autotune::tuner

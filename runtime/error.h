#pragma once

#include <stdexcept>

namespace autotune::runtime {

// The toolkit, the driver or the GPU failed.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace autotune::runtime

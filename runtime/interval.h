#pragma once

#include <cuda.h>

#include <memory>
#include <optional>
#include <type_traits>

namespace autotune::runtime {

// The GPU's time between two points of a stream, in microseconds. Failures throw DriverError.
class Interval {
 public:
  void start(CUstream stream);
  void stop(CUstream stream);

  // Nothing while the stream has not passed the second point.
  std::optional<double> poll() const;
  double wait() const;

 private:
  using Event = std::unique_ptr<std::remove_pointer_t<CUevent>, decltype(&cuEventDestroy)>;

  static Event make_event();
  double read() const;

  Event start_ = make_event();
  Event stop_ = make_event();
};

}  // namespace autotune::runtime

// Living beside an application that captures streams into graphs.
#pragma once

#include "runtime/driver.h"

namespace autotune::runtime {

// Also true for the default stream while using it would break another stream's capture.
inline bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver().cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// By default, reading an event or loading code fails, and ruins the capture, while any thread captures any stream.
// This lets the thread do both.
class BesideCaptures {
 public:
  BesideCaptures() { exchange_(&mode_); }
  ~BesideCaptures() { exchange_(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;

 private:
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_ = driver().cuThreadExchangeStreamCaptureMode;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace autotune::runtime

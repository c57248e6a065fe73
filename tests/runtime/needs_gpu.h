#pragma once

#include <gtest/gtest.h>

#include "runtime/device.h"
#include "runtime/error.h"

namespace autotune::testing {

// A fixture whose tests are skipped, with the reason, where there is no GPU.
class NeedsGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      device = runtime::Device::first();
    } catch (const runtime::Error& error) {
      GTEST_SKIP() << "no GPU: " << error.what();
    }
  }

  runtime::Device device;
};

}  // namespace autotune::testing

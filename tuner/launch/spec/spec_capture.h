// A complete spec becomes a capture, so that everything after it knows one kind of launch.
#pragma once

#include <filesystem>

#include "tuner/launch/capture.h"
#include "tuner/launch/spec/spec.h"
#include "tuner/launch/symbols.h"

namespace autotune::tuner {

// The launch without its data. Each allocation gets an address as aligned as cudaMalloc's.
Capture describe_spec(const LaunchSpec& spec, const rewriter::KernelInfo& kernel, const InitialValues& initial);

// Makes the data too, and saves it all in `folder`.
void capture_spec(const LaunchSpec& spec, const rewriter::KernelInfo& kernel, const InitialValues& initial,
                  const std::filesystem::path& folder);

}  // namespace autotune::tuner

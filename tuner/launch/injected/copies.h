// The driver's calls that may copy from the GPU to the host. Part of the capture library.
#pragma once

#include <cupti.h>

#include <vector>

#include "tuner/launch/project_request.h"

namespace autotune::tuner {

std::vector<CUpti_CallbackId> copy_calls();

// What one of those, which has just succeeded, brought back. It waits for a copy that is only queued.
Copies copied_by(CUpti_CallbackId id, const void* parameters);

}  // namespace autotune::tuner

// Stands in for the toolkit's header when a CUDA program is compiled as host C++. As with nvcc, every program gets
// it without asking.
#pragma once

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/executor/cuda/atomics.h"
#include "tests/executor/cuda/casts.h"
#include "tests/executor/cuda/intrinsics.h"
#include "tests/executor/cuda/launch.h"
#include "tests/executor/cuda/qualifiers.h"
#include "tests/executor/cuda/runtime_api.h"
#include "tests/executor/cuda/threads.h"
#include "tests/executor/cuda/vector_types.h"
#include "tests/executor/cuda/warp.h"

// A program takes the #if branches that the rewriter sees.
#define __CUDACC__ 1
#define __CUDA_ARCH__ 900

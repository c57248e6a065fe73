// A kernel that a program runs again and again on little data finds that in L2, and other variants then win.
#pragma once

#include "tuner/measure/gpu.h"

namespace autotune::tuner {

// Whether the time that the original took in the program is nearer to its time with a warm L2 than with a cold one.
bool is_warm_in_program(Gpu& gpu, const Binary& original, double program_microseconds);

}  // namespace autotune::tuner

// The text of the program that compares variants.
#pragma once

#include <string>
#include <vector>

#include "tests/fuzz/comparison.h"

namespace autotune::fuzz {

// A variant in a configuration is a *unit*, which has a namespace and a file name of its own.
std::string unit_name(std::size_t variant, int configuration);

// Host C++ with a plan for each setting, and in it the variants whose verdicts have no problem. Errors that only one
// instantiation has are reported from "plan_SETTING_VARIANT", if the unit itself does not instantiate it.
std::string program_text(const std::vector<Variant>& variants, const std::vector<Setting>& settings,
                         const std::vector<Verdicts>& verdicts);

// As C++, in the order of its members.
std::string to_string(const Call& call, std::size_t buffers);

}  // namespace autotune::fuzz

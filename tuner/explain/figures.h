// Numbers for people.
#pragma once

#include <string>

#include "rewriter/diagnosis.h"

namespace autotune::tuner {

std::string count_text(double count);  // 812, 12,400, 1.05 million
std::string bytes_text(double bytes);  // 96 bytes, 403 MB
using rewriter::ratio_text;

}  // namespace autotune::tuner

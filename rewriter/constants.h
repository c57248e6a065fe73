// The values that a source names: macros, constants, and templates' default arguments. They are found by their tokens,
// so those of host code and of every #if branch count too.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "rewriter/tunings.h"

namespace autotune::rewriter {

struct Constant {
  std::string name;
  std::filesystem::path file;
  int line = 0;
  std::size_t begin = 0;  // of the value in the file
  std::string value;
};

// In the order of each file.
std::vector<Constant> find_constants(const Texts& texts);

// The small integers among those that `code` names, and that size a block, a shared array or an unrolling.
std::vector<Constant> constants_worth_searching(const Texts& texts, const std::string& code);

}  // namespace autotune::rewriter

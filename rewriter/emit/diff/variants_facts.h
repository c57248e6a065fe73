// What the embedded runtime must know about a kernel's arguments and symbols.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

struct VariantsFacts {
  struct Field {
    std::size_t parameter = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::string name;
  };

  std::vector<Field> pointers;
  std::vector<Field> sizes;     // integers that bound a loop, and so change the work that one grid does
  std::vector<Symbol> symbols;  // under the names that source can use; a function's statics have none
  std::vector<Symbol> symbols_of_every_build;
  std::string scratch_obstacle;  // why a run on copies of the buffers could reach the application's own memory
};

VariantsFacts variants_facts(const ParsedKernel& kernel);

}  // namespace autotune::rewriter

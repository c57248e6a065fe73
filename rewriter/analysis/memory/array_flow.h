// Every access to an array, through whatever pointers, references and function calls lead to it.
//
// A pointer is followed if all that it is ever given points into the array. Where one may go somewhere that cannot
// be followed, or may also point elsewhere, the trace is refused.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// The part of the trace that lies in one function.
struct ArrayFlow {
  std::set<const Node*> objects;          // that are read or written
  std::set<const Node*> atomic_pointers;  // that are given to an atomic

  struct Call {
    std::vector<bool> passes_pointer;  // for each argument
    std::shared_ptr<const ArrayFlow> inside;
  };
  std::map<const Node*, Call> calls;  // that reach the array

  // These cover the called functions too.
  std::int64_t widest_access = 0;
  bool is_direct = true;         // each access subscripts the array's own name, in text that can be edited
  std::optional<Line> measured;  // a sizeof of the array or of a row, or a reference whose type holds its size
  std::optional<Line> uneven;    // an access that is not a power of two in size and aligned to it
};

ArrayFlow trace_array(const Function& kernel, const NodePtr& body, const Variable& array);

// The shared variables that a kernel or its functions mention, and those of them that are arrays.
std::vector<VariablePtr> shared_variables(const NodePtr& body);
std::vector<VariablePtr> shared_arrays(const NodePtr& body);

}  // namespace autotune::rewriter

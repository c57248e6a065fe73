// What each integer argument is for, going by where the index analysis finds it.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "rewriter/analysis/accesses.h"
#include "rewriter/kernel_info.h"

namespace autotune::rewriter {

// A later use outranks an earlier one.
enum class IntegerUse {
  kOther,      // a flag, a seed or a value
  kOffset,     // is added to an index
  kPitch,      // multiplies an index
  kLoopBound,  // of a thread's own loop
  kExtent,     // bounds the threads, or is the length of a row that they spread along
};

// By the names of KernelInfo's scalar fields, for each of them that is no float.
std::map<std::string, IntegerUse> classify_integers(const KernelInfo& info, const Analysis& analysis);

// The field that a kParameter atom stands for. Empty if it is none of KernelInfo's.
std::string field_name(const KernelInfo& info, const Atom& parameter);

// Calls `handle` with each atom of the index and of its atoms' operands, once.
void for_each_atom(const Index& index, const std::function<void(const Atom&)>& handle);

}  // namespace autotune::rewriter

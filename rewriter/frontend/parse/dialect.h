// Code that nvcc takes and Clang rejects. Clang is shown other text of the same length in its place, so that every
// location still names the right bytes of the user's file, which is all that compilers and diffs ever see.
//
//   asm("mov.u64 %0, %clock64;" : "=l"(t))   ->   asm("mov.u64 %0,  clock64;" : "=l"(t))
//   asm("..." :: "r"(a) "l"(b))              ->   asm("..." :: "r"(a),"l"(b))
//   extern "C"__global__                     ->   extern"C" __global__
//   __shared__ Barrier barrier;              ->   an ordinary variable with a mark. nvcc never runs its constructor
#pragma once

#include <string>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

struct Respelling {
  Span span;
  std::string text;  // as long as the span
};

// `errors` are where Clang found any. Assembly in other files is left alone.
std::vector<Respelling> respellings(const Unit& unit, const std::vector<Span>& errors);

// The definitions of the words that respellings use.
std::string dialect_macros();

// Also true of a variable that was respelled.
bool is_shared(const clang::VarDecl& variable);

}  // namespace autotune::rewriter

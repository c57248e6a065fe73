// An extended lambda as a struct for a slice, which has no host code. It has nvcc's layout, so it takes the same bytes.
//
//   const int kSteps = 4;                           struct solve_lambda1 {
//   ForAll<<<g, b>>>(n, [=] __device__(int i) {       float* y;
//     y[i] *= kSteps;                          ->     const int kSteps;
//   });                                               __device__ void operator()(int i) const {
//                                                       constexpr int kSteps = 4;
//                                                       { y[i] *= kSteps; }
#pragma once

#include <string>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// The parts of that struct.
std::vector<std::string> closure_members(const clang::CXXRecordDecl& closure);
std::string operator_signature(const clang::FunctionDecl& call_operator);
// Declares again what the operator's body names in the function and the class around it. `imports` adds what it may
// find in other namespaces, for a text that lacks the file's using-directives.
std::vector<std::string> outer_declarations(const clang::CXXRecordDecl& closure,
                                            const clang::FunctionDecl& call_operator, bool imports);

// Without its namespace. `line` goes before the lambda's body. Throws InputError if the lambda captures `*this`.
std::string closure_struct(const Unit& unit, const clang::CXXRecordDecl& closure, const std::string& line);

}  // namespace autotune::rewriter

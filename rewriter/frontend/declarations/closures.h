// The objects that lambdas make. One that host code hands to a kernel is an *extended* lambda, for which nvcc has a
// layout of its own, and which no text outside its function can name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/clang.h"

namespace autotune::rewriter {

// Null for any other type.
const clang::CXXRecordDecl* closure_of(clang::QualType type);

// The function, and not a lambda's, in whose body it is declared. Null if there is none.
const clang::FunctionDecl* owner_of(const clang::Decl& declaration);

bool is_extended(const clang::CXXRecordDecl& closure);
// Whether it is declared in the body or among the parameters of an extended lambda.
bool is_in_extended_lambda(const clang::Decl& declaration);

// From the opening bracket to the closing brace.
clang::SourceRange range_of(const clang::CXXRecordDecl& closure);

// `solve_lambda2` for the second device lambda of `solve`, without the namespace. Edits elsewhere do not change it.
std::string closure_name(const clang::CXXRecordDecl& closure);

struct ClosureLayout {
  struct Capture {
    const clang::ValueDecl* variable;  // null for `this` and `*this`
    clang::QualType type;
    std::int64_t offset = 0;
  };
  std::vector<Capture> captures;
  bool has_host_pointer = false;  // after them, to the host's copy of a __host__ __device__ lambda
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;

  const Capture* find(const clang::ValueDecl* variable) const;
};
ClosureLayout layout_of(const clang::CXXRecordDecl& closure);

// As nvcc has it, also for a closure.
std::int64_t bytes_of(const clang::ASTContext& context, clang::QualType type);

}  // namespace autotune::rewriter

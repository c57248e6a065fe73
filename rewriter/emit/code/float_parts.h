// For steps that gather a sum or a product of floats in several parts.
#pragma once

#include "rewriter/analysis/loops/reductions.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {

// What a part starts from. Adding -0 changes no number, where +0 would change -0.
inline NodePtr neutral_float(Reduction::Operation operation, const Type& type) {
  const std::string digits = operation == Reduction::Operation::kSum ? "-0.0" : "1.0";
  return build::make(
      {.kind = Kind::kConstant, .text = digits + (type.bytes == 4 ? "f" : ""), .type = plain_number(type)});
}

// The intrinsics are never fused with a product, which two threads that exchange parts would then round differently.
inline NodePtr combined_floats(Reduction::Operation operation, const NodePtr& one, const NodePtr& other) {
  using Operation = Reduction::Operation;
  const bool is_double = one->type->bytes == 8;
  std::string function = std::string(operation == Operation::kLeast ? "::fmin" : "::fmax") + (is_double ? "" : "f");
  if (operation == Operation::kSum) function = is_double ? "__dadd_rn" : "__fadd_rn";
  if (operation == Operation::kProduct) function = is_double ? "__dmul_rn" : "__fmul_rn";
  return build::call(function, {one, other}, plain_number(*one->type));
}

}  // namespace autotune::rewriter

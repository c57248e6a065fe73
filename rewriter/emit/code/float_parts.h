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

}  // namespace autotune::rewriter

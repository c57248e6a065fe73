// split(p) for a shared array of structs: each member gets an array of its own, and the struct stays as it is.
//
//   __shared__ Particle p[256];   ->   __shared__ float p_x[256];
//                                      __shared__ float p_y[256];
//   p[t] = in[i];                      const Particle p_element = in[i];
//                                      p_x[t] = p_element.x;
//                                      p_y[t] = p_element.y;
//   sum += p[k].x * p[k].y;            sum += p_x[k] * p_y[k];
//
// Each use must name one element. A member that is only ever stored with the whole is not kept.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

void split_members(Variant& variant, const Variable& array);

}  // namespace autotune::rewriter

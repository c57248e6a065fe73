// A team of threads puts a barrier on each side of each store that its leader makes. Neighbours can share them:
//
//   __syncwarp(group);                   __syncwarp(group);
//   if (lane == 0) mean[i] = m;          if (lane == 0) {
//   __syncwarp(group);              ->     mean[i] = m;
//   __syncwarp(group);                     deviation[i] = d;
//   if (lane == 0) deviation[i] = d;     }
//   __syncwarp(group);                   __syncwarp(group);  // unless the kernel ends here
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// For a kernel's whole body. Only barriers with Role::kMeeting go.
NodePtr with_fewer_meetings(const NodePtr& body);

}  // namespace autotune::rewriter

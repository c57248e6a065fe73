// Reads and edits the nodes of the program's CUDA graphs. Part of the capture library.
#pragma once

#include <cuda.h>

#include <string>
#include <vector>

#include "tuner/launch/injected/recorder.h"

namespace autotune::tuner {

struct KernelNode {
  CUgraph graph = nullptr;
  CUgraphNode handle = nullptr;
};

// Those of child graphs too, in an order that is the same for graphs that were built alike.
std::vector<KernelNode> kernel_nodes(CUgraph graph);

// What a kernel node launches. It has its own copy of the arguments, since the graph may be gone by then.
class NodeLaunch {
 public:
  explicit NodeLaunch(CUgraphNode node);
  // As cuGraphExecKernelNodeSetParams takes them.
  void set(const CUDA_KERNEL_NODE_PARAMS& parameters);

  const std::string& mangled() const { return mangled_; }
  // It is valid until this changes.
  PendingLaunch held();

 private:
  std::string mangled_;
  PendingLaunch launch_;
  Arguments arguments_;
  std::vector<void*> pointers_;
};

// A new node that runs `call` on the host, after all that the kernel node waits for, and before it. Null if the graph
// takes none.
CUgraphNode add_host_node_before(const KernelNode& node, CUhostFn call, void* data);
void remove_node(CUgraphNode node);

}  // namespace autotune::tuner

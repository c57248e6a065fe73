#include "tuner/launch/injected/graph_nodes.h"

#include <algorithm>
#include "runtime/driver.h"

namespace autotune::tuner {
namespace {

using runtime::check;

struct GraphCalls {
  runtime::SharedLibrary library{"libcuda.so.1"};

  AUTOTUNE_IMPORT(library, cuFuncGetName);
  AUTOTUNE_IMPORT(library, cuGraphAddDependencies);
  AUTOTUNE_IMPORT(library, cuGraphAddHostNode);
  AUTOTUNE_IMPORT(library, cuGraphChildGraphNodeGetGraph);
  AUTOTUNE_IMPORT(library, cuGraphDestroyNode);
  AUTOTUNE_IMPORT(library, cuGraphGetNodes);
  AUTOTUNE_IMPORT(library, cuGraphKernelNodeGetAttribute);
  AUTOTUNE_IMPORT(library, cuGraphKernelNodeGetParams);
  AUTOTUNE_IMPORT(library, cuGraphNodeGetDependencies);
  AUTOTUNE_IMPORT(library, cuGraphNodeGetType);
};

const GraphCalls& calls() {
  static const GraphCalls loaded;
  return loaded;
}

runtime::LaunchManner manner_of(CUgraphNode node) {
  runtime::LaunchManner manner;
  CUkernelNodeAttrValue value{};
  const auto read = [&](CUkernelNodeAttrID which) {
    return calls().cuGraphKernelNodeGetAttribute(node, which, &value) == CUDA_SUCCESS;
  };
  manner.is_cooperative = read(CU_LAUNCH_ATTRIBUTE_COOPERATIVE) && value.cooperative != 0;
  if (read(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) && value.clusterDim.x > 0)
    manner.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  return manner;
}

}  // namespace

std::vector<KernelNode> kernel_nodes(CUgraph graph) {
  std::size_t count = 0;
  if (calls().cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return {};
  std::vector<CUgraphNode> all(count);
  check(calls().cuGraphGetNodes(graph, all.data(), &count), "listing a graph's nodes");
  std::vector<KernelNode> kernels;
  for (CUgraphNode node : all) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    calls().cuGraphNodeGetType(node, &type);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) kernels.push_back({graph, node});
    if (CUgraph child = nullptr;
        type == CU_GRAPH_NODE_TYPE_GRAPH && calls().cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS)
      std::ranges::copy(kernel_nodes(child), std::back_inserter(kernels));
  }
  return kernels;
}

NodeLaunch::NodeLaunch(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  if (calls().cuGraphKernelNodeGetParams(node, &parameters) == CUDA_SUCCESS) set(parameters);
  launch_.manner = manner_of(node);
}

void NodeLaunch::set(const CUDA_KERNEL_NODE_PARAMS& parameters) {
  launch_ = {.function = function_of(parameters.func != nullptr ? parameters.func
                                                                : reinterpret_cast<CUfunction>(parameters.kern)),
             .shape = {{parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ},
                       {parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ},
                       parameters.sharedMemBytes},
             .parameters = parameters.kernelParams,
             .extra = parameters.extra,
             .manner = launch_.manner,
             .is_held = true};
  const char* name = nullptr;
  mangled_ = calls().cuFuncGetName(&name, launch_.function) == CUDA_SUCCESS && name != nullptr ? name : "";
  arguments_ = arguments_of(launch_);
}

PendingLaunch NodeLaunch::held() {
  pointers_.clear();
  for (std::vector<std::byte>& argument : arguments_) pointers_.push_back(argument.data());
  PendingLaunch launch = launch_;
  launch.parameters = pointers_.data();
  launch.extra = nullptr;
  return launch;
}

CUgraphNode add_host_node_before(const KernelNode& node, CUhostFn call, void* data) {
  std::size_t count = 0;
  if (calls().cuGraphNodeGetDependencies(node.handle, nullptr, nullptr, &count) != CUDA_SUCCESS) return nullptr;
  std::vector<CUgraphNode> before(count);
  std::vector<CUgraphEdgeData> edges(count);
  if (count > 0 && calls().cuGraphNodeGetDependencies(node.handle, before.data(), edges.data(), &count) != CUDA_SUCCESS)
    return nullptr;
  const CUDA_HOST_NODE_PARAMS parameters{call, data};
  CUgraphNode added = nullptr;
  if (calls().cuGraphAddHostNode(&added, node.graph, before.data(), count, &parameters) != CUDA_SUCCESS) return nullptr;
  if (calls().cuGraphAddDependencies(node.graph, &added, &node.handle, nullptr, 1) == CUDA_SUCCESS) return added;
  remove_node(added);
  return nullptr;
}

void remove_node(CUgraphNode node) { calls().cuGraphDestroyNode(node); }

}  // namespace autotune::tuner

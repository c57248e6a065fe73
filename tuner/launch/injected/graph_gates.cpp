#include "tuner/launch/injected/graph_gates.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>

namespace autotune::tuner {
namespace {

// A graph may wait for something that the program does only after it has launched it.
constexpr std::chrono::seconds kPatience{20};
constexpr std::chrono::minutes kLongestRecording{10};

template <class Parameters>
const Parameters& parameters_of(const CUpti_CallbackData& call) {
  return *static_cast<const Parameters*>(call.functionParams);
}

bool has_succeeded(const CUpti_CallbackData& call) {
  return call.callbackSite == CUPTI_API_EXIT && *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
}

// Those that this thread's present call has added to the program's graph.
thread_local std::vector<CUgraphNode> added_nodes;

void remove_added_nodes() {
  for (CUgraphNode node : std::exchange(added_nodes, {})) remove_node(node);
}

}  // namespace

// The forms of one call start with the same parameters.
void GraphGates::on_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags: {
      const auto& given = parameters_of<cuGraphInstantiateWithFlags_params>(call);
      return on_instantiate(call, given.hGraph, given.phGraphExec, given.flags);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz: {
      const auto& given = parameters_of<cuGraphInstantiateWithParams_params>(call);
      if (given.instantiateParams == nullptr) return;
      return on_instantiate(call, given.hGraph, given.phGraphExec, given.instantiateParams->flags);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2: {
      const auto& given = parameters_of<cuGraphInstantiate_v2_params>(call);
      return on_instantiate(call, given.hGraph, given.phGraphExec, 0);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2: {
      const auto& given = parameters_of<cuGraphExecUpdate_v2_params>(call);
      return on_update(call, given.hGraphExec, given.hGraph);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2: {
      const auto& given = parameters_of<cuGraphExecKernelNodeSetParams_v2_params>(call);
      if (has_succeeded(call)) on_set(given.hGraphExec, given.hNode, *given.nodeParams);
      return;
    }
    default: {
      const auto& given = parameters_of<cuGraphLaunch_params>(call);
      return on_launch(call, given.hGraph, given.hStream);
    }
  }
}

void GraphGates::wait_at(void* gate) {
  Gate& own = *static_cast<Gate*>(gate);
  GraphGates& all = *own.owner;
  std::unique_lock lock(all.mutex_);
  if (own.state != Gate::State::kShut) return;
  own.state = Gate::State::kReached;
  all.changed_.notify_all();
  if (all.changed_.wait_for(lock, kPatience, [&] { return own.state != Gate::State::kReached; }))
    all.changed_.wait_for(lock, kLongestRecording, [&] { return own.state == Gate::State::kOpen; });
  own.state = Gate::State::kOpen;
  all.changed_.notify_all();
}

GraphGates::Gates GraphGates::new_gates(CUgraph graph) {
  const std::vector<KernelNode> nodes = kernel_nodes(graph);
  std::map<std::size_t, std::pair<double, std::size_t>> largest;  // by kernel: threads and position
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    NodeLaunch node(nodes[position].handle);
    const PendingLaunch launch = node.held();
    const double threads =
        static_cast<double>(launch.shape.grid.volume()) * static_cast<double>(launch.shape.block.volume());
    if (const auto kernel = client_.awaited(node.mangled().c_str(), launch.function);
        kernel && threads > largest[*kernel].first)
      largest[*kernel] = {threads, position};
  }
  Gates gates;
  for (const auto& [kernel, chosen] : largest) {
    const KernelNode& node = nodes[chosen.second];
    NodeLaunch launch(node.handle);
    std::unique_lock lock(mutex_);
    Gate& gate = gates_.emplace_back(this, chosen.second, node.handle, std::move(launch));
    lock.unlock();
    if (CUgraphNode added = add_host_node_before(node, wait_at, &gate)) {
      added_nodes.push_back(added);
      gates.push_back(&gate);
    }
  }
  return gates;
}

GraphGates::Gates GraphGates::gates_of(CUgraphExec runnable) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_runnable_.find(runnable);
  return found != by_runnable_.end() ? found->second : Gates();
}

void GraphGates::on_instantiate(const CUpti_CallbackData& call, CUgraph graph, const CUgraphExec* runnable,
                                std::uint64_t flags) {
  thread_local Gates gates;
  if (call.callbackSite == CUPTI_API_ENTER) {
    // A graph that the GPU launches can have no host node.
    gates = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0 ? new_gates(graph) : Gates();
    return;
  }
  remove_added_nodes();
  const std::scoped_lock lock(mutex_);
  if (has_succeeded(call)) by_runnable_[*runnable] = gates;
}

// The new graph must have the same nodes as the one that was instantiated.
void GraphGates::on_update(const CUpti_CallbackData& call, CUgraphExec runnable, CUgraph graph) {
  remove_added_nodes();
  const Gates gates = gates_of(runnable);
  const std::vector<KernelNode> nodes = gates.empty() ? std::vector<KernelNode>() : kernel_nodes(graph);
  for (Gate* gate : gates) {
    if (gate->position >= nodes.size()) continue;
    if (has_succeeded(call) && !gate->has_served) gate->launch = NodeLaunch(nodes[gate->position].handle);
    if (call.callbackSite != CUPTI_API_ENTER) continue;
    if (CUgraphNode added = add_host_node_before(nodes[gate->position], wait_at, gate)) added_nodes.push_back(added);
  }
}

void GraphGates::on_set(CUgraphExec runnable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters) {
  for (Gate* gate : gates_of(runnable))
    if (gate->node == node && !gate->has_served) gate->launch.set(parameters);
}

void GraphGates::on_launch(const CUpti_CallbackData& call, CUgraphExec runnable, CUstream stream) {
  Gates gates = gates_of(runnable);
  std::erase_if(gates, [](const Gate* gate) { return gate->has_served; });
  if (gates.empty()) return;
  if (call.callbackSite == CUPTI_API_ENTER) {
    // Launched into another graph, it does not run now.
    if (stream != nullptr && goes_into_graph({.stream = stream})) return;
    const std::scoped_lock lock(mutex_);
    for (Gate* gate : gates) gate->state = Gate::State::kShut;
    return;
  }
  // However this ends, the graph must go on.
  const std::shared_ptr<void> opener(nullptr, [&](void*) {
    const std::scoped_lock lock(mutex_);
    for (Gate* gate : gates) gate->has_served |= std::exchange(gate->state, Gate::State::kOpen) != Gate::State::kOpen;
    changed_.notify_all();
  });
  if (has_succeeded(call)) serve(gates);
}

void GraphGates::serve(const Gates& gates) {
  const auto first_in = [&](Gate::State state) { return std::ranges::find(gates, state, &Gate::state); };
  const auto has_news = [&] {
    return first_in(Gate::State::kReached) != gates.end() || first_in(Gate::State::kShut) == gates.end();
  };
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, kPatience, has_news) && first_in(Gate::State::kReached) != gates.end()) {
    Gate& gate = **first_in(Gate::State::kReached);
    gate.has_served = true;
    lock.unlock();
    // This waits for any other thread that records, and that one for the graph. The gate's patience ends that.
    const PendingLaunch launch = gate.launch.held();
    const std::optional<std::size_t> kernel = client_.awaited(gate.launch.mangled().c_str(), launch.function);
    lock.lock();
    if (kernel && gate.state == Gate::State::kReached) {
      gate.state = Gate::State::kInUse;
      changed_.notify_all();
      lock.unlock();
      client_.take(*kernel, launch);
      lock.lock();
    }
    gate.state = Gate::State::kOpen;
    changed_.notify_all();
  }
}

}  // namespace autotune::tuner

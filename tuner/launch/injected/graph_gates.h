// Lets a launch in a CUDA graph be recorded. Part of the capture library.
//
// A node's inputs exist only once the nodes before it have run. So while the program instantiates a graph, that has one
// more node before each watched kernel's largest launch: a gate, which runs on the host. In the graph's first run the
// gate stays shut until the launch has been recorded. Every node still runs once, and in an order that the graph
// allows.
#pragma once

#include <cupti.h>

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "tuner/launch/injected/graph_nodes.h"

namespace autotune::tuner {

inline constexpr CUpti_CallbackId kGraphCalls[] = {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                                                   CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};

// Safe to use from several threads. It must outlive the program's graphs.
class GraphGates {
 public:
  struct Client {
    // A number for the kernel, if its first launch is still to come.
    std::function<std::optional<std::size_t>(const char* mangled, CUfunction)> awaited;
    std::function<void(std::size_t kernel, const PendingLaunch&)> take;
  };

  explicit GraphGates(Client client) : client_(std::move(client)) {}

  // For one of kGraphCalls.
  void on_call(CUpti_CallbackId id, const CUpti_CallbackData& call);

 private:
  struct Gate {
    enum class State { kOpen, kShut, kReached, kInUse };

    GraphGates* owner;
    std::size_t position;  // among the graph's kernel nodes
    CUgraphNode node;
    NodeLaunch launch;
    State state = State::kOpen;
    bool has_served = false;
  };
  using Gates = std::vector<Gate*>;

  static void wait_at(void* gate);

  Gates new_gates(CUgraph graph);
  Gates gates_of(CUgraphExec runnable);
  void on_instantiate(const CUpti_CallbackData& call, CUgraph graph, const CUgraphExec* runnable, std::uint64_t flags);
  void on_update(const CUpti_CallbackData& call, CUgraphExec runnable, CUgraph graph);
  void on_set(CUgraphExec runnable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters);
  void on_launch(const CUpti_CallbackData& call, CUgraphExec runnable, CUstream stream);
  void serve(const Gates& gates);

  Client client_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Gate> gates_;
  std::map<CUgraphExec, Gates> by_runnable_;
};

}  // namespace autotune::tuner

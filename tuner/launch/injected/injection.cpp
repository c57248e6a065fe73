// The capture library's entry. nvcc links the CUDA runtime statically, so LD_PRELOAD would see no launches. Instead the
// driver loads the library that CUDA_INJECTION64_PATH names, and CUPTI then reports each call of the driver to it.
#include <cupti.h>
#include <elf.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <span>
#include <utility>

#include "runtime/driver.h"
#include "runtime/shared_library.h"
#include "tuner/launch/injected/copies.h"
#include "tuner/launch/injected/project_watcher.h"
#include "tuner/launch/injected/watcher.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

struct Callbacks {
  runtime::SharedLibrary library;

  AUTOTUNE_IMPORT(library, cuptiSubscribe);
  AUTOTUNE_IMPORT(library, cuptiEnableCallback);
};

template <class Call>
PendingLaunch from_plain(const void* data) {
  const auto& call = *static_cast<const Call*>(data);
  PendingLaunch launch{call.f,
                       {{call.gridDimX, call.gridDimY, call.gridDimZ},
                        {call.blockDimX, call.blockDimY, call.blockDimZ},
                        call.sharedMemBytes},
                       call.hStream,
                       call.kernelParams};
  if constexpr (requires { call.extra; }) {
    launch.extra = call.extra;
  } else {
    launch.manner.is_cooperative = true;
  }
  return launch;
}

template <class Call>
PendingLaunch from_extended(const void* data) {
  const auto& call = *static_cast<const Call*>(data);
  const CUlaunchConfig& config = *call.config;
  PendingLaunch launch{call.f,
                       {{config.gridDimX, config.gridDimY, config.gridDimZ},
                        {config.blockDimX, config.blockDimY, config.blockDimZ},
                        config.sharedMemBytes},
                       config.hStream,
                       call.kernelParams,
                       call.extra};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      launch.manner.is_cooperative = attribute.value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      const auto& cluster = attribute.value.clusterDim;
      launch.manner.cluster = {cluster.x, cluster.y, cluster.z};
    }
  }
  return launch;
}

struct Hook {
  CUpti_CallbackId id;
  PendingLaunch (*read)(const void*);
  bool per_thread_stream;  // the null stream means the thread's own
};

constexpr Hook kHooks[] = {
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, from_plain<cuLaunchKernel_params>, false},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz, from_plain<cuLaunchKernel_ptsz_params>, true},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, from_extended<cuLaunchKernelEx_params>, false},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz, from_extended<cuLaunchKernelEx_ptsz_params>, true},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel, from_plain<cuLaunchCooperativeKernel_params>, false},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz, from_plain<cuLaunchCooperativeKernel_ptsz_params>, true},
};

std::atomic<bool> has_given_up = false;

// The program goes on unwatched. No exception may reach the driver, since that would end it.
void give_up(const std::filesystem::path& folder, const char* obstacle) noexcept try {
  if (!has_given_up.exchange(true)) write_file(obstacle_file(folder), obstacle);
} catch (const std::exception&) {
  return;  // the disk is full, which the tool finds out for itself
}

PendingLaunch launch_in(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const Hook& hook = *std::ranges::find(kHooks, id, &Hook::id);
  PendingLaunch launch = hook.read(call.functionParams);
  if (hook.per_thread_stream && launch.stream == nullptr) launch.stream = CU_STREAM_PER_THREAD;
  return launch;
}

void on_call(Watcher& watcher, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  thread_local std::optional<Watcher::Timing> timing;
  if (call.callbackSite == CUPTI_API_EXIT) {
    if (auto started = std::exchange(timing, std::nullopt)) {
      watcher.after(*std::move(started), *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS);
    }
  } else if (call.symbolName != nullptr && watcher.watches(call.symbolName)) {
    timing = watcher.before(launch_in(id, call));
  }
}

void on_call(ProjectWatcher& watcher, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (std::ranges::count(kHooks, id, &Hook::id) > 0) {
    if (call.callbackSite == CUPTI_API_ENTER && call.symbolName != nullptr)
      watcher.before(call.symbolName, launch_in(id, call), call.correlationId);
  } else if (call.callbackSite == CUPTI_API_EXIT &&
             *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS) {
    watcher.count(copied_by(id, call.functionParams));
  }
}

void on_module(LoadedVariables& variables, const CUpti_ResourceData& resource) {
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  const std::string_view cubin(module.pCubin, module.cubinSize);
  if (cubin.starts_with(ELFMAG)) variables.add_module(cubin);
}

template <class AnyWatcher>
void on_callback(void* user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  // A graph that has gates needs them to the end.
  const bool is_about_graph = domain == CUPTI_CB_DOMAIN_DRIVER_API && std::ranges::count(kGraphCalls, id) > 0;
  if (has_given_up && !is_about_graph) return;
  auto& watcher = *static_cast<AnyWatcher*>(user);
  try {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      on_module(watcher.variables(), *static_cast<const CUpti_ResourceData*>(data));
    } else if (is_about_graph) {
      watcher.gates().on_call(id, *static_cast<const CUpti_CallbackData*>(data));
    } else {
      on_call(watcher, id, *static_cast<const CUpti_CallbackData*>(data));
    }
  } catch (const std::exception& error) {
    give_up(watcher.folder(), error.what());
  }
}

std::vector<CUpti_CallbackId> launch_calls() {
  std::vector<CUpti_CallbackId> ids(std::begin(kGraphCalls), std::end(kGraphCalls));
  for (const Hook& hook : kHooks) ids.push_back(hook.id);
  return ids;
}

template <class AnyWatcher>
void subscribe(AnyWatcher* watcher, const std::vector<CUpti_CallbackId>& calls, bool needs_variables) {
  const Callbacks cupti{runtime::SharedLibrary(watcher->request().cupti_library)};
  CUpti_SubscriberHandle subscriber = nullptr;
  CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback<AnyWatcher>, watcher);
  const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (result == CUPTI_SUCCESS) result = cupti.cuptiEnableCallback(1, subscriber, domain, id);
  };
  for (const CUpti_CallbackId id : calls) enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
  if (needs_variables) enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  if (result != CUPTI_SUCCESS) {
    throw std::runtime_error("CUPTI refused to report launches (error " + std::to_string(result) +
                             "); another profiler may be attached");
  }
}

// The watcher is never freed: the program may launch kernels from its own static destructors.
void start_watching(const std::filesystem::path& folder) {
  if (!holds_project_request(folder)) {
    auto* watcher = new Watcher(folder);
    subscribe(watcher, launch_calls(), !watcher->request().variables.empty());
    return;
  }
  auto* watcher = new ProjectWatcher(folder);
  const ProjectRequest& request = watcher->request();
  subscribe(watcher, request.digests_copies ? copy_calls() : launch_calls(),
            std::ranges::any_of(request.targets, [](const Target& each) { return !each.request.variables.empty(); }));
  if (request.takes_census)
    trace_kernels(request.cupti_library, folder / kEndingSoonFile,
                  [watcher](auto kernels) { watcher->count(kernels); });
}

}  // namespace
}  // namespace autotune::tuner

extern "C" int InitializeInjection() {
  const char* folder = std::getenv(autotune::tuner::kCaptureFolderVariable);
  if (folder == nullptr) return 0;
  try {
    autotune::tuner::start_watching(folder);
  } catch (const std::exception& error) {
    autotune::tuner::give_up(folder, error.what());
  }
  return 1;
}

// Stands for a user's program, with the real capture library in it. It plays the parts of CUPTI, and of the driver
// where the fake one has none.
#include "tests/tuner/fake/program.h"

#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <mutex>
#include <span>

#include <set>
#include "tests/runtime/fake_driver.h"
#include "tests/tuner/fake/script.h"

namespace autotune::testing {
namespace {

// A CUfunction and its CUmodule both point to one.
struct Function : FakeKernel {
  ScriptedLaunch launch;
};

struct Cupti {
  CUpti_CallbackFunc callback = nullptr;
  void* user = nullptr;
  std::set<CUpti_CallbackId> enabled;
  CUpti_BuffersCallbackRequestFunc ask_for_buffer = nullptr;
  CUpti_BuffersCallbackCompleteFunc hand_back = nullptr;

  std::mutex mutex;
  std::vector<CUpti_ActivityKernel9> records;
};

// Never freed, since the library flushes as the program exits.
Cupti& cupti() {
  static Cupti& only = *new Cupti;
  return only;
}

std::array<std::vector<float>, 3> buffers;

int mappings = 1;
bool is_first_pinned = false;

std::span<const std::byte> buffer_at(CUdeviceptr address) {
  for (const std::vector<float>& buffer : buffers)
    if (address - CUdeviceptr(buffer.data()) < buffer.size() * sizeof(float)) return std::as_bytes(std::span(buffer));
  return {};
}

void announce(Function& function, std::uint32_t correlation) {
  int side = function.launch.side;
  mappings = function.launch.mappings;
  const std::size_t count = static_cast<std::size_t>(side) * side;
  const std::size_t before = mappings > 1 ? count : 0;
  for (std::vector<float>& buffer : buffers) buffer.assign(before + count, 1);
  float* out = &buffers[0][before];
  float* in = &buffers[1][before];
  is_first_pinned = function.launch.how == ScriptedLaunch::kPinned;
  if (const auto third = CUdeviceptr(&buffers[2][1]); function.launch.how == ScriptedLaunch::kIndirect)
    std::memcpy(in, &third, sizeof third);
  std::array<void*, 3> arguments{static_cast<void*>(&out), static_cast<void*>(&in), &side};
  const unsigned blocks = side / 32;
  CUstream stream = function.launch.how == ScriptedLaunch::kIntoGraph ? reinterpret_cast<CUstream>(&function) : nullptr;
  fake_driver().captured_stream = stream;
  // Those of a cooperative launch are the same, without the last.
  const cuLaunchKernel_params call{
      reinterpret_cast<CUfunction>(&function), blocks, blocks, 1, 32, 32, 1, 0, stream, arguments.data(), nullptr};
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionParams = &call,
                          .functionReturnValue = &result,
                          .symbolName = function.launch.mangled.c_str(),
                          .correlationId = correlation};
  const CUpti_CallbackId id = function.launch.how == ScriptedLaunch::kCooperative
                                  ? CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel
                                  : CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
  cupti().callback(cupti().user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  result = launch_fake_kernel(function, {{blocks, blocks}, {32, 32}}, nullptr, arguments.data());
  data.callbackSite = CUPTI_API_EXIT;
  cupti().callback(cupti().user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

void copy_back(std::string bytes) {
  constexpr CUpti_CallbackId kId = CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2;
  const cuMemcpyDtoH_v2_params call{bytes.data(), 0, bytes.size()};
  CUresult result = CUDA_SUCCESS;
  const CUpti_CallbackData data{
      .callbackSite = CUPTI_API_EXIT, .functionParams = &call, .functionReturnValue = &result};
  if (cupti().enabled.contains(kId)) cupti().callback(cupti().user, CUPTI_CB_DOMAIN_DRIVER_API, kId, &data);
}

void run(Function& function, std::uint32_t correlation) {
  if (function.launch.how != ScriptedLaunch::kFromGraph) announce(function, correlation);
  const std::scoped_lock lock(cupti().mutex);
  CUpti_ActivityKernel9& record = cupti().records.emplace_back();
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.start = 1;
  record.end = 1 + static_cast<std::uint64_t>(1000 * function.launch.microseconds);
  record.correlationId = correlation;
  record.name = function.launch.mangled.c_str();
}

}  // namespace
}  // namespace autotune::testing

using namespace autotune::testing;

// NOLINTBEGIN(readability-non-const-parameter): the signatures are CUDA's

void* dlopen(const char* path, int flags) {
  const bool is_played =
      path != nullptr && (std::strstr(path, "libcupti.") != nullptr || std::strstr(path, "libcuda.") != nullptr);
  return reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"))(is_played ? nullptr : path, flags);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void* user) {
  cupti().callback = callback;
  cupti().user = user;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId id) {
  cupti().enabled.insert(id);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc ask,
                                           CUpti_BuffersCallbackCompleteFunc back) {
  cupti().ask_for_buffer = ask;
  cupti().hand_back = back;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  const std::scoped_lock lock(cupti().mutex);
  uint8_t* buffer = nullptr;
  size_t bytes = 0;
  size_t most_records = 0;
  cupti().ask_for_buffer(&buffer, &bytes, &most_records);
  const auto records = std::as_bytes(std::span(cupti().records));
  std::ranges::copy(records, reinterpret_cast<std::byte*>(buffer));
  cupti().hand_back(nullptr, 0, buffer, bytes, records.size());
  cupti().records.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t bytes, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof(CUpti_ActivityKernel9);
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + bytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  const bool is_other = reinterpret_cast<Function*>(function)->launch.how == ScriptedLaunch::kOtherArguments;
  *offset = 8 * index;
  *bytes = index < 2 ? sizeof(void*) : is_other ? sizeof(short) : sizeof(int);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  *module = reinterpret_cast<CUmodule>(function);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction*, CUmodule module, const char* name) {
  const ScriptedLaunch& launch = reinterpret_cast<Function*>(module)->launch;
  return launch.mangled == name || std::ranges::count(launch.neighbours, name) > 0 ? CUDA_SUCCESS
                                                                                   : CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr address) {
  const std::span<const std::byte> buffer = buffer_at(address);
  if (buffer.empty()) return CUDA_ERROR_INVALID_VALUE;
  const std::size_t unmapped = mappings > 1 ? 1 << 20 : 0;  // at each end of the reserved range
  const auto give = [&](auto answer) {
    *static_cast<decltype(answer)*>(value) = answer;
    return CUDA_SUCCESS;
  };
  switch (which) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(is_first_pinned && buffer.data() == std::as_bytes(std::span(buffers[0])).data()
                      ? CU_MEMORYTYPE_HOST
                      : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(CUdeviceptr(buffer.data()) - unmapped);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(buffer.size() + 2 * unmapped);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return give(CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  const std::span<const std::byte> buffer = buffer_at(address);
  if (buffer.empty()) return CUDA_ERROR_NOT_FOUND;
  *bytes = buffer.size() / mappings;
  *start = address - (address - CUdeviceptr(buffer.data())) % *bytes;
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-non-const-parameter)

// For a script that plays PyTorch's allocator.
extern "C" const float* fake_buffer(int index) { return buffers.at(index).data(); }

int main(int, char** argv) try {
  const char* devices = std::getenv("CUDA_VISIBLE_DEVICES");
  std::ofstream(fake_folder() / kProgramRuns, std::ios::app) << (devices != nullptr ? devices : "all") << '\n';
  enter_fake_context(1);
  void* library = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();

  static auto& functions = *new std::deque<Function>;  // the last flush reads their names
  std::uint32_t correlation = 0;
  for (const nlohmann::json& scripted : nlohmann::json::parse(std::ifstream(argv[1]))) {
    Function& function = functions.emplace_back();
    function.launch = scripted;
    for (int time = 0; time < function.launch.times; ++time) run(function, ++correlation);
    copy_back(function.launch.copied);
    if (function.launch.how == ScriptedLaunch::kThenFail) return 7;
    if (function.launch.how == ScriptedLaunch::kThenHang) pause();
  }
  std::ofstream(fake_folder() / kProgramEnds, std::ios::app) << '\n';
} catch (const std::exception&) {
  return 1;
}

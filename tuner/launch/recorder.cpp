#include "tuner/launch/recorder.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <optional>
#include <stdexcept>

#include "runtime/driver.h"
#include "runtime/memory.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

using runtime::check;
using runtime::DeviceSpan;
using runtime::driver;

CUfunction function_of(CUfunction handle) {
  CUfunction function = nullptr;
  const bool is_kernel = driver().cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS;
  return is_kernel ? function : handle;
}

void require_plain_launch(const PendingLaunch& launch, CUfunction function) {
  if (launch.cooperative) throw std::runtime_error("it is a cooperative launch, which cannot be replayed");

  int cluster_width = 0;
  driver().cuFuncGetAttribute(&cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, function);
  if (launch.clustered || cluster_width > 0)
    throw std::runtime_error("it is a cluster launch, which cannot be replayed");

  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(launch.stream, &status), "asking about its stream");
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) {
    throw std::runtime_error("it goes into a CUDA graph, so its inputs do not exist yet");
  }
}

// The other way to pass arguments: one packed block, named in a list of keys and values.
const std::byte* packed_arguments(void** extra) {
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) return static_cast<const std::byte*>(extra[1]);
  }
  throw std::runtime_error("it passes no arguments");
}

Arguments read_arguments(const PendingLaunch& launch, CUfunction function, const CaptureRequest& request) {
  Arguments arguments;
  for (const rewriter::Parameter& parameter : request.parameters) {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    check(driver().cuFuncGetParamInfo(function, arguments.size(), &offset, &bytes), "locating " + parameter.name);
    if (bytes != parameter.bytes) {
      throw std::runtime_error(parameter.name + " has " + std::to_string(bytes) + " bytes in the program but " +
                               std::to_string(parameter.bytes) + " in the source as parsed");
    }
    const std::byte* value = launch.parameters != nullptr
                                 ? static_cast<const std::byte*>(launch.parameters[arguments.size()])
                                 : packed_arguments(launch.extra) + offset;
    arguments.emplace_back(value, value + bytes);
  }
  return arguments;
}

// Nothing for a null pointer or one to plain host memory, which a kernel may carry as long as it does not follow it.
std::optional<DeviceSpan> allocation_around(CUdeviceptr pointer, const std::string& name) {
  if (pointer == 0) return std::nullopt;
  for (const CUdeviceptr inside : {pointer, pointer - 1}) {  // a pointer may stand just past the end
    unsigned type = 0;
    if (driver().cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, inside) != CUDA_SUCCESS) continue;
    if (type == CU_MEMORYTYPE_HOST) {
      throw std::runtime_error(name + " points to pinned host memory, whose speed a replay would not have");
    }
    DeviceSpan span;
    if (driver().cuMemGetAddressRange(&span.address, &span.bytes, inside) == CUDA_SUCCESS) return span;
  }
  return std::nullopt;
}

// Returns the region's index. Of an allocation that several pointers share, only what holds for all is known.
std::size_t add_allocation(Capture& capture, DeviceSpan span, const rewriter::PointerField& field) {
  const auto known = std::ranges::find(capture.regions, span.address, &Region::address);
  if (known == capture.regions.end()) {
    capture.regions.push_back({field.name, false, span.address, span.bytes, field.contents});
    return capture.regions.size() - 1;
  }
  if (known->contents.float_bytes != field.contents.float_bytes) known->contents = {};
  if (!field.contents.only_float_atomics) known->contents.only_float_atomics = false;
  return known - capture.regions.begin();
}

void add_allocations(Capture& capture, const CaptureRequest& request) {
  for (std::size_t index = 0; index < request.parameters.size(); ++index) {
    for (const rewriter::PointerField& field : request.parameters[index].pointers) {
      CUdeviceptr pointer = 0;
      std::memcpy(&pointer, &capture.arguments[index].at(field.offset), sizeof pointer);
      if (const std::optional<DeviceSpan> span = allocation_around(pointer, field.name)) {
        capture.relocations.push_back({index, field.offset, add_allocation(capture, *span, field)});
      }
    }
  }
}

void add_variables(Capture& capture, CUfunction function, const CaptureRequest& request) {
  CUmodule module = nullptr;
  check(driver().cuFuncGetModule(&module, function), "finding its module");
  for (const auto& [symbol, mangled] : request.variables) {
    DeviceSpan span;
    check(driver().cuModuleGetGlobal(&span.address, &span.bytes, module, mangled.c_str()), "finding " + symbol.name);
    for (const Region& region : capture.regions) {
      if (region.address < span.address + span.bytes && span.address < region.address + region.bytes) {
        throw std::runtime_error(region.name + " points into the memory of " + symbol.name +
                                 ", and a replay would part the two");
      }
    }
    capture.regions.push_back({symbol.name, true, span.address, span.bytes, symbol.contents});
  }
}

void save_region(const Region& region, const std::filesystem::path& path) {
  std::vector<char> piece(std::min<std::size_t>(region.bytes, 16 << 20));
  std::ofstream file(path, std::ios::binary);
  for (std::size_t done = 0; done < region.bytes && file; done += piece.size()) {
    piece.resize(std::min(piece.size(), region.bytes - done));
    runtime::download(piece.data(), {region.address + done, piece.size()});
    file.write(piece.data(), std::ssize(piece));
  }
  file.close();
  if (!file) throw_errno("cannot write " + path.string());
}

}  // namespace

void record(const PendingLaunch& launch, const CaptureRequest& request, const std::filesystem::path& folder) {
  CUfunction function = function_of(launch.function);
  require_plain_launch(launch, function);
  check(driver().cuCtxSynchronize(), "the program's earlier work failed");

  Capture capture{.shape = launch.shape, .arguments = read_arguments(launch, function, request)};
  add_allocations(capture, request);
  add_variables(capture, function, request);
  for (std::size_t index = 0; index < capture.regions.size(); ++index) {
    save_region(capture.regions[index], region_file(folder, index));
  }
  save_capture(capture, folder);
}

}  // namespace autotune::tuner

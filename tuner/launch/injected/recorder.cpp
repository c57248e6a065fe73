#include "tuner/launch/injected/recorder.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <utility>

#include "runtime/driver.h"
#include "runtime/memory.h"
#include "tuner/launch/capture.h"
#include "tuner/launch/injected/memory_map.h"
#include "tuner/launch/injected/textures.h"
#include "tuner/launch/numbers.h"
#include "tuner/launch/symbols.h"
#include "tuner/system/files.h"
#include "tuner/system/private_files.h"

namespace autotune::tuner {
namespace {

using runtime::check;
using runtime::DeviceSpan;
using runtime::driver;

// The program may have given the function its cluster.
runtime::LaunchManner manner_of(const PendingLaunch& launch, CUfunction function) {
  runtime::LaunchManner manner = launch.manner;
  for (int axis = 0; const CUfunction_attribute attribute :
                     {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                      CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH}) {
    int blocks = 0;
    driver().cuFuncGetAttribute(&blocks, attribute, function);
    if (blocks > 0) manner.cluster[axis] = blocks;
    ++axis;
  }
  return manner;
}

// The other way to pass arguments: one packed block, named in a list of keys and values.
const std::byte* packed_arguments(void** extra) {
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) return static_cast<const std::byte*>(extra[1]);
  }
  throw std::runtime_error("it passes no arguments");
}

Arguments read_arguments(const PendingLaunch& launch, const CaptureRequest& request) {
  Arguments arguments = arguments_of(launch, request.parameters.size());
  for (std::size_t index = 0; const rewriter::Parameter& parameter : request.parameters) {
    const std::size_t bytes = index < arguments.size() ? arguments[index].size() : 0;
    if (bytes != parameter.bytes) {
      throw std::runtime_error(parameter.name + " has " + std::to_string(bytes) + " bytes in the program but " +
                               std::to_string(parameter.bytes) + " in the source as parsed");
    }
    ++index;
  }
  return arguments;
}

// A name with internal linkage is mangled differently in each build, so the program's own spellings are tried too.
DeviceSpan find_variable(CUmodule module, const CaptureRequest::Variable& variable,
                         const std::vector<std::string>& loaded) {
  std::vector<std::string> spellings{variable.mangled};
  std::ranges::copy_if(loaded, std::back_inserter(spellings),
                       [&](const std::string& name) { return has_name(name, variable.symbol.name); });
  for (const std::string& name : spellings) {
    DeviceSpan span;
    if (driver().cuModuleGetGlobal(&span.address, &span.bytes, module, name.c_str()) == CUDA_SUCCESS) return span;
  }
  throw std::runtime_error("the program has no variable " + variable.symbol.name +
                           "; it may have been built from other source or with other flags");
}

std::vector<Relocation> add_pointers(MemoryMap& memory, const Arguments& arguments, const CaptureRequest& request) {
  std::vector<Relocation> relocations;
  for (std::size_t index = 0; index < request.parameters.size(); ++index) {
    for (const rewriter::PointerField& field : request.parameters[index].pointers) {
      CUdeviceptr pointer = 0;
      std::memcpy(&pointer, &arguments[index].at(field.offset), sizeof pointer);
      if (const auto region = memory.add_pointer(pointer, field.name, field.contents)) {
        relocations.push_back({index, field.offset, *region});
      }
    }
    for (const rewriter::ScalarField& field : request.parameters[index].scalars) {
      std::uint64_t value = 0;
      if (!request.makes_addresses || is_floating(field.type) || field.type.bytes != sizeof value) continue;
      std::memcpy(&value, &arguments[index].at(field.offset), sizeof value);
      const auto is_here = [&](const Relocation& each) {
        return each.parameter == index && each.offset == field.offset;
      };
      const auto region = memory.add_possible_address(value, request.parameters[index].name);
      if (region && std::ranges::none_of(relocations, is_here)) relocations.push_back({index, field.offset, *region});
    }
  }
  return relocations;
}

std::vector<FoundHandle> handles_in(const Arguments& arguments, const CaptureRequest& request) {
  std::vector<FoundHandle> handles;
  for (std::size_t index = 0; const rewriter::Parameter& parameter : request.parameters) {
    for (const auto& [offset, is_surface] : parameter.handles) {
      FoundHandle& handle = handles.emplace_back(0, is_surface, Texture::Place{false, index, offset}, parameter.name);
      std::memcpy(&handle.value, &arguments[index].at(offset), sizeof handle.value);
    }
    ++index;
  }
  return handles;
}

void save_region(const Reader& reader, const Region& region, const std::filesystem::path& path) {
  std::vector<char> piece(reader.is_array(region) ? region.bytes : std::min<std::size_t>(region.bytes, 16 << 20));
  write_private_file(path, "");
  std::ofstream file(path, std::ios::binary);
  for (std::size_t done = 0; done < region.bytes && file; done += piece.size()) {
    piece.resize(std::min(piece.size(), region.bytes - done));
    reader.read(region, done, std::as_writable_bytes(std::span(piece)));
    file.write(piece.data(), std::ssize(piece));
  }
  file.close();
  if (!file) throw_errno("cannot write " + path.string());
}

std::uint64_t kind_of(const PendingLaunch& launch, const CaptureRequest& request) {
  std::uint64_t hash = launch.shape.shared_bytes;
  for (int axis = 0; axis < 3; ++axis) {
    hash = random_bits(random_bits(hash, launch.shape.grid[axis]), launch.shape.block[axis]);
  }
  const Arguments arguments = read_arguments(launch, request);
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    for (const rewriter::ScalarField& field : request.parameters[index].scalars) {
      if (is_floating(field.type)) continue;
      std::uint64_t value = 0;
      std::memcpy(&value, &arguments[index].at(field.offset), std::min(field.type.bytes, sizeof value));
      hash = random_bits(hash, value);
    }
  }
  return hash;
}

}  // namespace

bool goes_into_graph(const PendingLaunch& launch) {
  if (launch.is_held) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(launch.stream, &status), "asking about its stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUfunction function_of(CUfunction handle) {
  CUfunction function = nullptr;
  const bool is_kernel = driver().cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS;
  return is_kernel ? function : handle;
}

Arguments arguments_of(const PendingLaunch& launch, std::size_t most) {
  CUfunction function = function_of(launch.function);
  Arguments arguments;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  while (arguments.size() < most &&
         driver().cuFuncGetParamInfo(function, arguments.size(), &offset, &bytes) == CUDA_SUCCESS) {
    const std::byte* value = launch.parameters != nullptr
                                 ? static_cast<const std::byte*>(launch.parameters[arguments.size()])
                                 : packed_arguments(launch.extra) + offset;
    arguments.emplace_back(value, value + bytes);
  }
  return arguments;
}

TimedLaunch timed_launch(const PendingLaunch& launch, const CaptureRequest& request, std::size_t number) {
  return {
      .number = number,
      .kind = kind_of(launch, request),
      .threads = static_cast<double>(launch.shape.grid.volume()) * static_cast<double>(launch.shape.block.volume())};
}

void LoadedVariables::add_module(std::string_view cubin) {
  const std::scoped_lock lock(mutex_);
  for (std::string& name : variables_in(cubin)) names_.push_back(std::move(name));
}

std::vector<std::string> LoadedVariables::names() const {
  const std::scoped_lock lock(mutex_);
  return names_;
}

void record(const PendingLaunch& launch, const CaptureRequest& request, const LoadedVariables& variables,
            const std::vector<DeviceSpan>& pooled, const std::filesystem::path& folder) {
  CUfunction function = function_of(launch.function);
  if (!launch.is_held) check(driver().cuCtxSynchronize(), "the program's earlier work failed");

  Capture capture{request.signature, launch.shape, read_arguments(launch, request)};
  capture.manner = manner_of(launch, function);
  capture.is_in_graph = launch.is_held;
  MemoryMap memory(request.elements, request.makes_addresses, pooled);
  CUmodule module = nullptr;
  check(driver().cuFuncGetModule(&module, function), "finding its module");
  for (const CaptureRequest::Variable& variable : request.variables) {
    memory.add_variable(variable.symbol, find_variable(module, variable, variables.names()));
  }
  capture.relocations = add_pointers(memory, capture.arguments, request);
  std::vector<std::vector<StoredPointer>> stored = memory.follow_stored_pointers();
  std::vector<FoundHandle> handles = handles_in(capture.arguments, request);
  std::ranges::copy(memory.handles(), std::back_inserter(handles));
  capture.textures = describe_textures(handles, memory);
  capture.regions = memory.regions();
  stored.resize(capture.regions.size());

  try {
    make_private_folder(folder);
    for (std::size_t index = 0; index < capture.regions.size(); ++index) {
      capture.regions[index].stored_pointers = stored[index].size();
      save_stored_pointers(stored[index], folder, index);
      save_region(memory.reader(), capture.regions[index], region_file(folder, index));
    }
    save_capture(capture, folder);
  } catch (const std::exception&) {
    // On a full disk, this makes room for the reason, for smaller kernels and for the program's own files.
    std::filesystem::remove_all(folder);
    throw;
  }
}

}  // namespace autotune::tuner

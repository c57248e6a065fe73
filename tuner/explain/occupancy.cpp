#include "tuner/explain/occupancy.h"

#include <cuda_occupancy.h>
#include <fmt/format.h>

#include "tuner/explain/figures.h"
#include "tuner/measure/resources.h"

namespace autotune::tuner {
namespace {

constexpr int kWarp = 32;

cudaOccDeviceProp device_for(std::string_view arch) {
  const int version = std::stoi(std::string(arch.substr(arch.find('_') + 1)));
  const bool is_large = version == 80 || (version >= 90 && version < 110);
  cudaOccDeviceProp device;
  device.computeMajor = version / 10;
  device.computeMinor = version % 10;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = version < 80 ? 1024 : is_large ? 2048 : 1536;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = kWarp;
  device.numSms = 1;
  device.sharedMemPerBlock = std::size_t{48} * 1024;
  device.sharedMemPerMultiprocessor = shared_bytes_per_multiprocessor(arch);
  device.reservedSharedMemPerBlock = version < 80 ? 0 : 1024;
  device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
  return device;
}

// All zeros for a launch that cannot run.
cudaOccResult calculate(const cudaOccDeviceProp& device, int threads, unsigned registers, std::size_t shared_bytes) {
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = device.maxThreadsPerBlock;
  kernel.numRegs = static_cast<int>(registers);
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = shared_bytes;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared_bytes);
  return result;
}

}  // namespace

Occupancy occupancy_of(const Resources& resources, const LaunchShape& shape, std::string_view arch) {
  const cudaOccDeviceProp device = device_for(arch);
  const int threads = static_cast<int>(shape.block.volume());
  const std::size_t shared = resources.shared_bytes + shape.shared_bytes;
  const cudaOccResult fit = calculate(device, threads, resources.registers, shared);
  const int blocks = fit.activeBlocksPerMultiprocessor;

  Occupancy occupancy{.most_warps = device.maxThreadsPerMultiprocessor / kWarp,
                      .warps_per_block = (threads + kWarp - 1) / kWarp};
  occupancy.warps = blocks * occupancy.warps_per_block;
  if (occupancy.warps == occupancy.most_warps) return occupancy;

  const std::string room = fmt::format("room for {} block{} of {} threads", blocks, blocks == 1 ? "" : "s", threads);
  if (fit.limitingFactors & (OCC_LIMIT_WARPS | OCC_LIMIT_BLOCKS)) {
    occupancy.limit = "block size";
    occupancy.reason = "a multiprocessor has " + room;
    occupancy.remedy = "Blocks of 128 or 256 threads can use every slot.";
    return occupancy;
  }

  std::vector<std::string> limits;
  std::vector<std::string> uses;
  std::vector<std::string> targets;
  if (fit.limitingFactors & OCC_LIMIT_REGISTERS) {
    unsigned fewer = resources.registers;
    while (fewer > 1 && calculate(device, threads, fewer, 0).blockLimitRegs <= blocks) --fewer;
    limits.emplace_back("registers");
    uses.push_back(fmt::format("{} registers a thread", resources.registers));
    targets.push_back(fmt::format("{} registers, which __launch_bounds__({}, {}) asks for at the risk of spills", fewer,
                                  threads, blocks + 1));
  }
  if (fit.limitingFactors & OCC_LIMIT_SHARED_MEMORY) {
    constexpr std::size_t kStep = 128;
    std::size_t less = shared / kStep * kStep;
    while (less > 0 && calculate(device, threads, 0, less).blockLimitSharedMem <= blocks) less -= kStep;
    limits.emplace_back("shared memory");
    uses.push_back(count_text(static_cast<double>(shared)) + " bytes of shared memory a block");
    targets.insert(targets.begin(), count_text(static_cast<double>(less)) + " bytes of shared memory");
  }
  occupancy.limit = fmt::format("{}", fmt::join(limits, " and "));
  occupancy.reason = fmt::format("{} leave {}", fmt::join(uses, " and "), room);
  occupancy.remedy = fmt::format("One more block fits with at most {}.", fmt::join(targets, " and "));
  return occupancy;
}

}  // namespace autotune::tuner

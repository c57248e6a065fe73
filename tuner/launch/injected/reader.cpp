#include "tuner/launch/injected/reader.h"

#include "runtime/driver.h"

namespace autotune::tuner {
namespace {

using runtime::check;
using runtime::driver;

CUstream new_stream() {
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "making a stream");
  return stream;
}

}  // namespace

Reader::Reader() : stream_(new_stream(), driver().cuStreamDestroy) {}

std::uint64_t Reader::address_for(CUarray array) {
  constexpr std::uint64_t kFirst = std::uint64_t{1} << 62;
  constexpr std::uint64_t kDistance = std::uint64_t{1} << 44;
  for (const auto& [address, known] : arrays_)
    if (known == array) return address;
  return arrays_.emplace(kFirst + arrays_.size() * kDistance, array).first->first;
}

void Reader::read(const Region& region, std::size_t offset, std::span<std::byte> bytes) const {
  const std::string action = "reading " + region.name;
  if (is_array(region)) {
    CUDA_MEMCPY3D copy = shape_of(arrays_.at(region.address)).whole_copy();
    copy.srcArray = arrays_.at(region.address);
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = bytes.data();
    check(texture_calls().cuMemcpy3DAsync(&copy, stream_.get()), action);
  } else {
    const auto to = reinterpret_cast<CUdeviceptr>(bytes.data());
    check(driver().cuMemcpyAsync(to, region.address + offset, bytes.size(), stream_.get()), action);
  }
  check(driver().cuStreamSynchronize(stream_.get()), action);
}

}  // namespace autotune::tuner

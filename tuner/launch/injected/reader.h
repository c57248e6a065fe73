// Reads the program's memory on a stream of its own, so also while a graph is held up. Part of the capture library.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <span>

#include "tuner/launch/capture.h"

namespace autotune::tuner {

class Reader {
 public:
  Reader();

  // A CUDA array has no address, so its region gets one that no memory has.
  std::uint64_t address_for(CUarray array);

  // Some of a region's bytes, wherever they lie. Of an array, only all at once.
  void read(const Region& region, std::size_t offset, std::span<std::byte> bytes) const;
  bool is_array(const Region& region) const { return arrays_.contains(region.address); }

 private:
  std::unique_ptr<CUstream_st, decltype(&cuStreamDestroy)> stream_;
  std::map<std::uint64_t, CUarray> arrays_;
};

}  // namespace autotune::tuner

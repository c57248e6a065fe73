// A capture's textures and surfaces, made anew over a replay's memory.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/memory.h"
#include "tuner/launch/arena.h"

namespace autotune::tuner {

class Textures {
 public:
  // `addresses` are those of the regions that kernels run on.
  Textures(const Capture& capture, const ArenaLayout& addresses);

  void put_handles(Arguments& arguments) const;
  void put_handles(const RegionPiece& piece, std::span<char> bytes) const;

  // An array is no part of an arena. These queue copies between the two: of all arrays, or of those under surfaces,
  // which alone a kernel can change.
  enum class Arrays { kAll, kWritable };
  void fill(runtime::DeviceSpan arena, const ArenaLayout& layout, Arrays which) const;
  void collect(runtime::DeviceSpan arena, const ArenaLayout& layout) const;

 private:
  struct Array {
    CUarray handle = nullptr;
    CUmipmappedArray levels = nullptr;  // of which it is one
    ArrayShape shape;
    bool is_writable = false;
  };

  void make_arrays(const Texture& texture, const Capture& capture);
  CUDA_RESOURCE_DESC resource_of(const Texture& texture, const ArenaLayout& addresses) const;
  std::uint64_t make_object(const Texture& texture, const CUDA_RESOURCE_DESC& resource);

  std::map<std::size_t, Array> arrays_;  // by region
  std::vector<std::pair<Texture::Place, std::uint64_t>> handles_;
  // They destroy what they own. The objects go before their arrays.
  std::vector<std::shared_ptr<void>> owned_arrays_;
  std::vector<std::shared_ptr<void>> owned_objects_;
};

}  // namespace autotune::tuner

#include "tuner/worker/textures.h"

#include <cstring>

#include "runtime/driver.h"

namespace autotune::tuner {
namespace {

using runtime::check;

template <class Description>
Description from_words(const std::vector<std::uint32_t>& words) {
  Description description{};
  if (!words.empty()) std::memcpy(&description, words.data(), sizeof description);
  return description;
}

}  // namespace

Textures::Textures(const Capture& capture, const ArenaLayout& addresses) {
  // A surface may show one level of a texture's array, so those with levels come first.
  for (const unsigned type : {CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, CU_RESOURCE_TYPE_ARRAY}) {
    for (const Texture& texture : capture.textures)
      if (texture.type == type) make_arrays(texture, capture);
  }
  for (const Texture& texture : capture.textures) {
    const std::uint64_t handle = make_object(texture, resource_of(texture, addresses));
    for (const Texture::Place& place : texture.places) handles_.emplace_back(place, handle);
  }
}

void Textures::make_arrays(const Texture& texture, const Capture& capture) {
  const TextureCalls& calls = texture_calls();
  const CUDA_ARRAY3D_DESCRIPTOR described = texture.shape.described();
  const bool is_new = !arrays_.contains(texture.regions.front());
  if (is_new && texture.type == CU_RESOURCE_TYPE_ARRAY) {
    CUarray& array = arrays_[texture.regions.front()].handle;
    check(calls.cuArray3DCreate(&array, &described), "making a CUDA array");
    owned_arrays_.emplace_back(array, calls.cuArrayDestroy);
  } else if (is_new) {
    CUmipmappedArray levels = nullptr;
    check(calls.cuMipmappedArrayCreate(&levels, &described, texture.regions.size()), "making a mipmapped array");
    owned_arrays_.emplace_back(levels, calls.cuMipmappedArrayDestroy);
    for (unsigned level = 0; const std::size_t region : texture.regions) {
      arrays_[region].levels = levels;
      check(calls.cuMipmappedArrayGetLevel(&arrays_[region].handle, levels, level++), "making a mipmapped array");
    }
  }
  for (const std::size_t region : texture.regions) {
    Array& array = arrays_[region];
    array.shape = shape_of(array.handle);
    array.is_writable |= texture.is_surface;
    if (array.shape.bytes() != capture.regions[region].bytes)
      throw std::runtime_error("the array of " + capture.regions[region].name + " has another size than its data");
  }
}

CUDA_RESOURCE_DESC Textures::resource_of(const Texture& texture, const ArenaLayout& addresses) const {
  const std::size_t region = texture.regions.front();
  const CUdeviceptr start = addresses.offsets[region] + texture.offset;
  const ArrayShape& shape = texture.shape;
  const CUarray_format format = shape.described().Format;
  CUDA_RESOURCE_DESC resource;
  std::memset(&resource, 0, sizeof resource);  // the driver reads the whole union
  resource.resType = static_cast<CUresourcetype>(texture.type);
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY: resource.res.array = {arrays_.at(region).handle}; break;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY: resource.res.mipmap = {arrays_.at(region).levels}; break;
    case CU_RESOURCE_TYPE_LINEAR: resource.res.linear = {start, format, shape.channels, shape.width}; break;
    case CU_RESOURCE_TYPE_PITCH2D:
      resource.res.pitch2D = {start, format, shape.channels, shape.width, shape.height, texture.pitch};
  }
  return resource;
}

std::uint64_t Textures::make_object(const Texture& texture, const CUDA_RESOURCE_DESC& resource) {
  const TextureCalls& calls = texture_calls();
  const auto sampling =
      from_words<CUDA_TEXTURE_DESC>(texture.is_surface ? std::vector<std::uint32_t>() : texture.sampling);
  const auto view = from_words<CUDA_RESOURCE_VIEW_DESC>(texture.view);
  CUtexObject handle = 0;
  check(texture.is_surface
            ? calls.cuSurfObjectCreate(&handle, &resource)
            : calls.cuTexObjectCreate(&handle, &resource, &sampling, texture.view.empty() ? nullptr : &view),
        "making a texture or a surface");
  const auto destroy = texture.is_surface ? calls.cuSurfObjectDestroy : calls.cuTexObjectDestroy;
  owned_objects_.emplace_back(nullptr, [destroy, handle](void*) { destroy(handle); });
  return handle;
}

void Textures::put_handles(Arguments& arguments) const {
  for (const auto& [place, handle] : handles_)
    if (!place.is_in_region) std::memcpy(&arguments[place.index][place.offset], &handle, sizeof handle);
}

void Textures::put_handles(const RegionPiece& piece, std::span<char> bytes) const {
  for (const auto& [place, handle] : handles_) {
    if (place.is_in_region && place.index == piece.region && place.offset >= piece.start &&
        place.offset + sizeof handle <= piece.start + piece.bytes)
      std::memcpy(&bytes[place.offset - piece.start], &handle, sizeof handle);
  }
}

void Textures::fill(runtime::DeviceSpan arena, const ArenaLayout& layout, Arrays which) const {
  for (const auto& [region, array] : arrays_) {
    if (which == Arrays::kWritable && !array.is_writable) continue;
    CUDA_MEMCPY3D copy = array.shape.whole_copy();
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = arena.address + layout.offsets[region];
    copy.dstArray = array.handle;
    check(texture_calls().cuMemcpy3DAsync(&copy, nullptr), "filling a CUDA array");
  }
}

void Textures::collect(runtime::DeviceSpan arena, const ArenaLayout& layout) const {
  for (const auto& [region, array] : arrays_) {
    if (!array.is_writable) continue;
    CUDA_MEMCPY3D copy = array.shape.whole_copy();
    copy.srcArray = array.handle;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = arena.address + layout.offsets[region];
    check(texture_calls().cuMemcpy3DAsync(&copy, nullptr), "reading a CUDA array");
  }
}

}  // namespace autotune::tuner

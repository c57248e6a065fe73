#include "tuner/launch/injected/textures.h"

#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>

#include "runtime/driver.h"

namespace autotune::tuner {
namespace {

template <class Description>
std::vector<std::uint32_t> words_of(const Description& description) {
  std::vector<std::uint32_t> words(sizeof description / sizeof(std::uint32_t));
  std::memcpy(words.data(), &description, sizeof description);
  return words;
}

std::vector<CUarray> levels_of(const CUDA_RESOURCE_DESC& resource) {
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) return {resource.res.array.hArray};
  std::vector<CUarray> levels;
  for (CUarray level = nullptr; texture_calls().cuMipmappedArrayGetLevel(&level, resource.res.mipmap.hMipmappedArray,
                                                                         levels.size()) == CUDA_SUCCESS;)
    levels.push_back(level);
  return levels;
}

void add_arrays(Texture& texture, const CUDA_RESOURCE_DESC& resource, const std::string& name, MemoryMap& memory) {
  for (CUarray level : levels_of(resource)) {
    const ArrayShape shape = shape_of(level);
    if (shape.bytes() == 0 || (shape.flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) != 0)
      throw std::runtime_error(name + " is of a compressed, planar or sparse CUDA array");
    if (texture.regions.empty()) texture.shape = shape;
    texture.regions.push_back(memory.add_array(level, name));
  }
}

void add_linear(Texture& texture, const CUDA_RESOURCE_DESC& resource, const std::string& name, MemoryMap& memory) {
  const bool has_pitch = resource.resType == CU_RESOURCE_TYPE_PITCH2D;
  const auto& flat = resource.res.linear;
  const auto& rows = resource.res.pitch2D;
  texture.shape = has_pitch ? ArrayShape{rows.width, rows.height, 0, rows.format, rows.numChannels}
                            : ArrayShape{flat.sizeInBytes, 0, 0, flat.format, flat.numChannels};
  texture.pitch = has_pitch ? rows.pitchInBytes : 0;
  const CUdeviceptr start = has_pitch ? rows.devPtr : flat.devPtr;
  if (const std::optional<std::size_t> region = memory.add_texels(start, name, texture.shape.float_bytes())) {
    texture.regions = {*region};
    texture.offset = start - memory.regions()[*region].address;
  }
}

std::optional<Texture> describe(const FoundHandle& handle, MemoryMap& memory) {
  const TextureCalls& calls = texture_calls();
  CUDA_RESOURCE_DESC resource{};
  const auto ask = handle.is_surface ? calls.cuSurfObjectGetResourceDesc : calls.cuTexObjectGetResourceDesc;
  if (handle.value == 0 || ask(&resource, handle.value) != CUDA_SUCCESS) return std::nullopt;
  Texture texture{handle.is_surface, resource.resType};
  (texture.is_array() ? add_arrays : add_linear)(texture, resource, handle.name, memory);
  if (texture.regions.empty()) return std::nullopt;
  if (handle.is_surface) return texture;

  CUDA_TEXTURE_DESC sampling{};
  runtime::check(calls.cuTexObjectGetTextureDesc(&sampling, handle.value), "asking about " + handle.name);
  texture.sampling = words_of(sampling);
  if (CUDA_RESOURCE_VIEW_DESC view{};
      texture.is_array() && calls.cuTexObjectGetResourceViewDesc(&view, handle.value) == CUDA_SUCCESS && view.width > 0)
    texture.view = words_of(view);
  return texture;
}

}  // namespace

std::vector<Texture> describe_textures(const std::vector<FoundHandle>& handles, MemoryMap& memory) {
  std::vector<Texture> textures;
  std::map<std::pair<std::uint64_t, bool>, std::optional<std::size_t>> numbers;
  for (const FoundHandle& handle : handles) {
    const auto [known, is_new] = numbers.try_emplace({handle.value, handle.is_surface});
    if (std::optional<Texture> texture = is_new ? describe(handle, memory) : std::nullopt) {
      known->second = textures.size();
      textures.push_back(*std::move(texture));
    }
    if (known->second) textures[*known->second].places.push_back(handle.place);
  }
  return textures;
}

}  // namespace autotune::tuner

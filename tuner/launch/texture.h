// A texture or surface object of a capture. A handle means nothing in another process, so a replay makes the object
// anew, and puts its own handle wherever the program had this one.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/shared_library.h"

namespace autotune::tuner {

// Of a CUDA array, whose region has its elements row after row. Numbers have the meaning that the driver gives them.
struct ArrayShape {
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t depth = 0;
  unsigned format = 0;
  unsigned channels = 0;
  unsigned flags = 0;

  static ArrayShape of(const CUDA_ARRAY3D_DESCRIPTOR& described);
  CUDA_ARRAY3D_DESCRIPTOR described() const;

  // Zero for a format whose elements are not a whole number of bytes, as a compressed one's.
  std::size_t row_bytes() const;
  std::size_t bytes() const;
  int float_bytes() const;
  // Of the whole array, without its source and destination.
  CUDA_MEMCPY3D whole_copy() const;
};

struct Texture {
  struct Place {
    bool is_in_region = false;
    std::size_t index = 0;  // of the parameter or the region
    std::size_t offset = 0;
  };

  bool is_surface = false;
  unsigned type = 0;                 // a CUresourcetype
  std::vector<std::size_t> regions;  // one, or one for each level of a mipmapped array
  ArrayShape shape;                  // of the first. In linear memory the width counts bytes unless there is a pitch
  std::size_t offset = 0;            // in linear memory
  std::size_t pitch = 0;
  std::vector<std::uint32_t> sampling;  // the words of its CUDA_TEXTURE_DESC
  std::vector<std::uint32_t> view;      // those of its CUDA_RESOURCE_VIEW_DESC, if it has one
  std::vector<Place> places;

  bool is_array() const { return type == CU_RESOURCE_TYPE_ARRAY || type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY; }
};

struct TextureCalls {
  runtime::SharedLibrary library{"libcuda.so.1"};

  AUTOTUNE_IMPORT(library, cuTexObjectCreate);
  AUTOTUNE_IMPORT(library, cuTexObjectDestroy);
  AUTOTUNE_IMPORT(library, cuTexObjectGetResourceDesc);
  AUTOTUNE_IMPORT(library, cuTexObjectGetResourceViewDesc);
  AUTOTUNE_IMPORT(library, cuTexObjectGetTextureDesc);
  AUTOTUNE_IMPORT(library, cuSurfObjectCreate);
  AUTOTUNE_IMPORT(library, cuSurfObjectDestroy);
  AUTOTUNE_IMPORT(library, cuSurfObjectGetResourceDesc);
  AUTOTUNE_IMPORT(library, cuArray3DCreate);
  AUTOTUNE_IMPORT(library, cuArray3DGetDescriptor);
  AUTOTUNE_IMPORT(library, cuArrayDestroy);
  AUTOTUNE_IMPORT(library, cuMipmappedArrayCreate);
  AUTOTUNE_IMPORT(library, cuMipmappedArrayDestroy);
  AUTOTUNE_IMPORT(library, cuMipmappedArrayGetLevel);
  AUTOTUNE_IMPORT(library, cuMemcpy3DAsync);
};

const TextureCalls& texture_calls();

ArrayShape shape_of(CUarray array);

}  // namespace autotune::tuner

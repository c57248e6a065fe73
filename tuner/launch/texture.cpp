#include "tuner/launch/texture.h"

#include <algorithm>

#include "runtime/driver.h"

namespace autotune::tuner {
namespace {

std::size_t channel_bytes(unsigned format) {
  const auto is_among = [&](unsigned first, unsigned last) { return first <= format && format <= last; };
  if (is_among(CU_AD_FORMAT_UNORM_INT8X1, CU_AD_FORMAT_UNORM_INT8X4) ||
      is_among(CU_AD_FORMAT_SNORM_INT8X1, CU_AD_FORMAT_SNORM_INT8X4))
    return 1;
  if (is_among(CU_AD_FORMAT_UNORM_INT16X1, CU_AD_FORMAT_UNORM_INT16X4) ||
      is_among(CU_AD_FORMAT_SNORM_INT16X1, CU_AD_FORMAT_SNORM_INT16X4))
    return 2;
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: return 4;
    default: return 0;
  }
}

}  // namespace

ArrayShape ArrayShape::of(const CUDA_ARRAY3D_DESCRIPTOR& described) {
  return {described.Width, described.Height, described.Depth, described.Format, described.NumChannels, described.Flags};
}

CUDA_ARRAY3D_DESCRIPTOR ArrayShape::described() const {
  return {width, height, depth, static_cast<CUarray_format>(format), channels, flags};
}

std::size_t ArrayShape::row_bytes() const { return width * channels * channel_bytes(format); }

std::size_t ArrayShape::bytes() const {
  const CUDA_MEMCPY3D copy = whole_copy();
  return copy.WidthInBytes * copy.Height * copy.Depth;
}

int ArrayShape::float_bytes() const {
  return format == CU_AD_FORMAT_HALF || format == CU_AD_FORMAT_FLOAT ? static_cast<int>(channel_bytes(format)) : 0;
}

CUDA_MEMCPY3D ArrayShape::whole_copy() const {
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_ARRAY, .dstMemoryType = CU_MEMORYTYPE_ARRAY};
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = row_bytes();
  copy.srcHeight = copy.dstHeight = copy.Height = std::max<std::size_t>(height, 1);
  copy.Depth = std::max<std::size_t>(depth, 1);
  return copy;
}

const TextureCalls& texture_calls() {
  static const TextureCalls calls;
  return calls;
}

ArrayShape shape_of(CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR described{.Format = CU_AD_FORMAT_FLOAT};
  runtime::check(texture_calls().cuArray3DGetDescriptor(&described, array), "asking about a CUDA array");
  return ArrayShape::of(described);
}

}  // namespace autotune::tuner

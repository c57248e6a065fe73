#include "runtime/select/size_class.h"

#include <algorithm>
#include <bit>

namespace autotune::runtime {
namespace {

std::uint8_t width_of(std::uint64_t number) { return std::bit_width(number); }

std::string range_of(std::uint8_t width) {
  if (width <= 1) return std::to_string(width);
  const std::uint64_t least = std::uint64_t{1} << (width - 1);
  return std::to_string(least) + "-" + std::to_string(least + (least - 1));
}

std::size_t size_count(const Description& description) {
  return std::min(description.sizes.size(), SizeClass::kMostSizes);
}

}  // namespace

SizeClass SizeClass::of(const Description& description, const Call& call) {
  const Shape& shape = *call.plans[0];
  SizeClass result{.block = {shape.block.x, shape.block.y, shape.block.z},
                   .grid = {width_of(shape.grid.x), width_of(shape.grid.y), width_of(shape.grid.z)},
                   .shared_bytes = width_of(shape.shared_bytes)};
  for (std::size_t i = 0; i < size_count(description); ++i)
    result.sizes[i] = width_of(value_of(description.sizes[i], call));
  return result;
}

std::string to_string(const SizeClass& size_class, const Description& description) {
  const auto& [block, grid, shared_bytes, sizes] = size_class;
  std::string text = "block " + std::to_string(block[0]) + " x " + std::to_string(block[1]) + " x " +
                     std::to_string(block[2]) + ", grid " + range_of(grid[0]) + " x " + range_of(grid[1]) + " x " +
                     range_of(grid[2]) + ", shared bytes " + range_of(shared_bytes);
  for (std::size_t i = 0; i < size_count(description); ++i)
    text += ", " + description.sizes[i].name + " " + range_of(sizes[i]);
  return text;
}

}  // namespace autotune::runtime

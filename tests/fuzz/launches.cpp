#include "tests/fuzz/launches.h"

#include <algorithm>

namespace autotune::fuzz {
namespace {

using Blocks = RandomKernel::Blocks;

struct Style {
  bool is_usual = false;    // the block and the small integers are those that recipes fix
  bool is_aligned = false;  // pointers and pitches
  bool overlaps = false;
  bool is_one_point = false;  // so that overlapping buffers are seldom a race
};

constexpr Style kStyles[] = {{.is_usual = true, .is_aligned = true},
                             {.is_usual = true},
                             {.is_aligned = true},
                             {},
                             {.is_aligned = true, .overlaps = true},
                             {.overlaps = true},
                             {.is_aligned = true, .overlaps = true, .is_one_point = true},
                             {.is_usual = true, .overlaps = true, .is_one_point = true}};

Dim3 random_block(const RandomKernel& kernel, const Setting& setting, const Style& style, Random& random) {
  Dim3 block = setting.usual_block;
  if (style.is_usual || kernel.blocks == Blocks::kUsual || random.percent(65)) return block;
  for (int axis = 0; axis < kernel.axes; ++axis) {
    const int usual = static_cast<int>(block[axis]);
    block[axis] = random.between(1, kernel.blocks == Blocks::kAny ? usual + usual / 2 : usual);
    if (block[axis] > 4 && random.percent(60)) block[axis] &= ~3U;
  }
  return block;
}

bool may_overlap(const Buffer& one, const Buffer& other) {
  return one.family == other.family && one.contents.bytes == other.contents.bytes &&
         one.contents.is_real == other.contents.is_real;
}

void place_pointers(const Setting& setting, const Style& style, Random& random, Call& call) {
  const int count = static_cast<int>(setting.buffers.size());
  for (int index = 0; index < count; ++index) {
    const Buffer& buffer = setting.buffers[index];
    Pointer& pointer = call.pointers[index] = {index, 0};
    if (!style.is_aligned && random.percent(50)) pointer.offset = random.between(-3, 3) * buffer.alignment;
    for (int other = 0; style.overlaps && buffer.family != 0 && other < index; ++other) {
      if (!may_overlap(setting.buffers[other], buffer) || !random.percent(style.is_one_point ? 70 : 40)) continue;
      const int shift = style.is_aligned ? random.pick({0, 0, 0, 4, -4}) : random.pick({0, 0, 1, -1, 2, -3});
      pointer = {call.pointers[other].buffer, call.pointers[other].offset + shift * buffer.element};
      break;
    }
  }
}

Call random_launch(const RandomKernel& kernel, const Setting& setting, const Style& style, Random& random) {
  const Dim3 block = random_block(kernel, setting, style, random);
  Dim3 grid;
  Call call{};
  int reach = 1;  // past any position along any axis
  for (int axis = 0; axis < 3; ++axis) {
    call.integers[axis] = 1;
    if (axis >= kernel.axes) continue;
    if (!style.is_one_point) grid[axis] = random.between(1, kernel.axes == 1 ? 5 : kernel.axes == 2 ? 3 : 2);
    const int threads = static_cast<int>(grid[axis] * block[axis]);
    const int covered = kernel.strides && random.percent(70) ? threads + random.below(threads + 2) : threads;
    if (!style.is_one_point) call.integers[axis] = covered - random.below(random.pick({1U, block[axis], covered + 1U}));
    reach = std::max({reach, threads, covered + static_cast<int>(block[axis])});
  }
  if (kernel.block_per_row && !style.is_one_point)
    call.integers[kHeight] = static_cast<int>(grid.x) + random.between(-1, 2);

  const auto padded = [&](int least) { return style.is_aligned ? (least + 7) / 8 * 8 : least + random.below(3); };
  call.integers[kLength] = style.is_usual ? kernel.usual_length : random.below(random.pick({5, 20, kLongestLoop + 1}));
  call.integers[kRadius] =
      style.is_usual || random.percent(50) ? kernel.usual_radius : random.between(0, kLargestRadius);
  const int stride = call.integers[kStride] = padded(reach);
  call.integers[kPitch] = padded(std::max(call.integers[kLength], kLongestFixedLoop) + 6);
  call.integers[kTotal] = kernel.block_per_row || kernel.axes == 2 ? stride * stride
                          : kernel.axes == 1                       ? stride
                                                                   : stride * stride * stride;
  call.grid = {grid.x, grid.y, grid.z};
  call.block = {block.x, block.y, block.z};
  call.shared_bytes =
      block.volume() * setting.shared_bytes_per_thread + (style.is_usual || random.percent(70) ? 0 : 24);
  place_pointers(setting, style, random, call);
  return call;
}

}  // namespace

std::vector<Call> random_launches(const RandomKernel& kernel, const Setting& setting, Random& random) {
  std::vector<Call> calls;
  for (const Style& style : kStyles) calls.push_back(random_launch(kernel, setting, style, random));
  return calls;
}

bool has_overlap(const Call& call, std::size_t buffers) {
  for (int index = 0; index < static_cast<int>(buffers); ++index)
    if (call.pointers[index].buffer != index) return true;
  return false;
}

}  // namespace autotune::fuzz

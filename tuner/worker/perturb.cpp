#include "tuner/worker/perturb.h"

#include <cstdint>
#include <cstring>

#include "tuner/launch/numbers.h"

namespace autotune::tuner {
namespace {

template <class Word, int kMantissaBits>
void perturb_as(std::span<char> floats, std::uint64_t seed, std::size_t offset) {
  constexpr std::uint64_t kMantissa = (std::uint64_t{1} << kMantissaBits) - 1;
  constexpr std::uint64_t kMagnitude = (std::uint64_t{1} << (8 * sizeof(Word) - 1)) - 1;
  constexpr std::uint64_t kTopExponent = kMagnitude >> kMantissaBits;
  constexpr std::uint64_t kQuarter = (kTopExponent / 2 - 2) << kMantissaBits;
  for (std::size_t at = 0; at + sizeof(Word) <= floats.size(); at += sizeof(Word)) {
    Word bits = 0;
    std::memcpy(&bits, floats.data() + at, sizeof bits);
    const std::uint64_t noise = random_bits(seed, (offset + at) / sizeof(Word)) & kMantissa;
    const std::uint64_t exponent = (bits & kMagnitude) >> kMantissaBits;
    if ((bits & kMagnitude) == 0 || exponent == kTopExponent) {
      bits = static_cast<Word>(kQuarter | noise);
    } else if (exponent > 0) {
      bits = static_cast<Word>(bits - noise / 8);
    }
    std::memcpy(floats.data() + at, &bits, sizeof bits);
  }
}

}  // namespace

void perturb(std::span<char> bytes, const rewriter::Contents& contents, std::size_t seed, std::size_t offset) {
  const std::uint64_t mixed = random_bits(0, seed);
  if (contents.is_bfloat16) perturb_as<std::uint16_t, 7>(bytes, mixed, offset);
  if (contents.float_bytes == 2) perturb_as<std::uint16_t, 10>(bytes, mixed, offset);
  if (contents.float_bytes == 4) perturb_as<std::uint32_t, 23>(bytes, mixed, offset);
  if (contents.float_bytes == 8) perturb_as<std::uint64_t, 52>(bytes, mixed, offset);
}

}  // namespace autotune::tuner

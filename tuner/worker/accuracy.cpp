#include "tuner/worker/accuracy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "accuracy_image.h"

namespace autotune::tuner {

namespace {

// A variant's error may be this many times the original's, and this many units in the last place more.
constexpr double kErrorMargin = 2;
constexpr double kSpareUnits = 4;

// One result that flips, as `sum > limit` may, gives the original a huge error. So where a variant is four times
// further off than some of the original's floats, that may be in at most this many times as many.
constexpr std::uint64_t kCountMargin = 4;

// With the same layout as in accuracy.cu.
struct Format {
  int bytes, fraction_bits;
  double least_normal;
};

Format format_of(const rewriter::Contents& contents) {
  if (contents.is_bfloat16) return {2, 7, 0x1p-126};
  if (contents.float_bytes == 2) return {2, 10, 0x1p-14};
  return contents.float_bytes == 4 ? Format{4, 23, 0x1p-126} : Format{8, 52, 0x1p-1022};
}

bool is_dependent(const Capture& capture, std::size_t region, const rewriter::DependentMemory& dependent) {
  if (capture.regions[region].is_symbol) return std::ranges::count(dependent.symbols, capture.regions[region].name) > 0;
  bool is_argument = false;
  for (const Relocation& relocation : capture.relocations) {
    if (relocation.region != region) continue;
    if (std::ranges::count(dependent.parameters, relocation.parameter) > 0) return true;
    is_argument = true;
  }
  // One that only a stored pointer leads to may belong to any of them.
  return !is_argument && dependent != rewriter::DependentMemory{};
}

}  // namespace

Accuracy::Accuracy(const runtime::Device& device, const Replay& replay, runtime::DeviceSpan originals, TwinBinary twin)
    : replay_(replay),
      originals_(originals),
      twin_(std::move(twin)),
      module_(kAccuracyImage, kAccuracyImagePtx),
      shape_{.grid = {8 * static_cast<unsigned>(device.multiprocessors)}, .block = {256}},
      twins_(replay.layout().bytes),
      deviation_(sizeof(Deviation)) {
  const Capture& capture = replay.capture();
  for (std::size_t region = 0; region < capture.regions.size(); ++region)
    if (capture.regions[region].contents.has_floats() && is_dependent(capture, region, twin_.dependent)) known_[region];
  run_twin();
  for (auto& [region, known] : known_) {
    const Deviation first = measure(originals_, region, 0);
    if (first.differing == 0) continue;
    known.typical = first.magnitude / static_cast<double>(first.differing);
    known.original = measure(originals_, region, known.typical);
  }
}

// Until its results are in, their place holds what its atomics have lost.
void Accuracy::run_twin() try {
  BoundKernel kernel(replay_, {twin_.cubin, twin_.kernel, twin_.rule});
  const runtime::DeviceSpan working = replay_.working();
  if (twin_.corrects_atomics) {
    runtime::fill(twins_.span(), 0);
    const std::array<std::uint64_t, 3> place{working.address, working.bytes, twins_.span().address - working.address};
    runtime::upload(kernel.variable(rewriter::kCorrectionsVariable), place.data());
  }
  kernel.run();
  for (const auto& [region, known] : twin_.corrects_atomics ? known_ : decltype(known_)()) {
    runtime::DeviceSpan values = replay_.region_in(working, region);
    runtime::DeviceSpan corrections = replay_.region_in(twins_.span(), region);
    Format format = format_of(replay_.capture().regions[region].contents);
    std::uint64_t count = values.bytes / format.bytes;
    std::array<void*, 4> arguments{&values.address, &corrections.address, &count, &format};
    module_.function("correct").launch(shape_, arguments);
  }
  runtime::copy(twins_.span(), working);
} catch (const VariantFailure& failure) {
  throw VariantFailure(failure.status(), std::string("its twin in higher precision fails: ") + failure.what());
}

rewriter::SumErrors Accuracy::check(std::size_t region) const {
  const std::string& name = replay_.capture().regions[region].name;
  const Known& known = known_.at(region);
  const Deviation deviation = measure(replay_.working(), region, known.typical);
  if (deviation.unlike > 0) {
    throw VariantFailure(Status::kWrong, fmt::format("{} has other NaNs or infinities than the original's in {} places",
                                                     name, deviation.unlike));
  }
  if (deviation.largest > kErrorMargin * known.original.largest + kSpareUnits) {
    throw VariantFailure(Status::kWrong,
                         fmt::format("{} is off by up to {:.3g} units in the last place, and the original's by {:.3g}",
                                     name, deviation.largest, known.original.largest));
  }
  for (std::size_t level = 1; level < deviation.above.size(); ++level) {
    if (deviation.above[level] <= kCountMargin * known.original.above[level - 1]) continue;
    throw VariantFailure(
        Status::kWrong,
        fmt::format("{} is off by over {} units in the last place in {} floats, far more than the original's are", name,
                    std::uint64_t{4} << (2 * level), deviation.above[level]));
  }
  return {known.original.largest, deviation.largest};
}

Accuracy::Deviation Accuracy::measure(runtime::DeviceSpan arena, std::size_t region, double typical) const {
  runtime::DeviceSpan values = replay_.region_in(arena, region);
  runtime::DeviceSpan originals = replay_.region_in(originals_, region);
  runtime::DeviceSpan twins = replay_.region_in(twins_.span(), region);
  runtime::DeviceSpan output = deviation_.span();
  Format format = format_of(replay_.capture().regions[region].contents);
  std::uint64_t count = values.bytes / format.bytes;
  runtime::fill(output, 0);
  std::array<void*, 7> arguments{&values.address, &originals.address, &twins.address, &count,
                                 &format,         &typical,           &output.address};
  module_.function("measure").launch(shape_, arguments);
  Deviation deviation{};
  runtime::download(&deviation, output);
  return deviation;
}

}  // namespace autotune::tuner

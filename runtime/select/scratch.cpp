#include "runtime/select/scratch.h"

#include <algorithm>

#include "runtime/driver.h"

namespace autotune::runtime {
namespace {

// Copies keep their addresses' remainders by this, which is what allocations are aligned to. As much lies between two.
constexpr std::size_t kAlignment = 256;

// Fills the gaps, where a stray write then shows.
constexpr std::uint8_t kGapByte = 0xa5;

std::size_t rounded_up(std::size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

std::vector<DeviceSpan> in_address_order(const std::vector<Buffer>& buffers) {
  std::vector<DeviceSpan> spans;
  for (const Buffer& buffer : buffers) {
    if (buffer.bytes >> 48 != 0) throw Error("no GPU has a buffer of " + std::to_string(buffer.bytes) + " bytes");
    if (buffer.start != nullptr) spans.push_back({reinterpret_cast<CUdeviceptr>(buffer.start), buffer.bytes});
  }
  std::ranges::sort(spans, {}, &DeviceSpan::address);
  return spans;
}

}  // namespace

Scratch::Scratch(const Loaded& loaded, const Call& call, const std::vector<Buffer>& buffers, std::size_t most_bytes)
    : loaded_(loaded), plans_(call.plans), arena_bytes_(kAlignment) {
  const Description& description = loaded.description();
  for (std::size_t index = 0; index < description.symbols.size(); ++index) {
    if (description.symbols[index].is_writable) symbols_.push_back(place(loaded.symbol(index)));
  }
  symbol_bytes_ = arena_bytes_;
  place_buffers(buffers);
  if (bytes() > most_bytes) {
    throw Error("the scratch copies need " + std::to_string(bytes()) + " bytes, and the budget is " +
                std::to_string(most_bytes));
  }

  memory_.emplace(bytes());
  copy_arguments(call);
  for (const Region& symbol : symbols_) copy(symbol.in(saved_symbols()), symbol.source);
}

Scratch::~Scratch() {
  try {
    restore_symbols();
    synchronize();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a kernel faulted, and the symbols are lost with the context
  }
}

Scratch::Region Scratch::place(DeviceSpan source) {
  const Region region{source, arena_bytes_ + source.address % kAlignment};
  arena_bytes_ = rounded_up(region.offset + source.bytes) + kAlignment;
  return region;
}

// Buffers that overlap or touch keep their distance, so that arguments which alias still do. They stay separate
// regions, because the driver refuses a copy that runs from one allocation into the next.
void Scratch::place_buffers(const std::vector<Buffer>& buffers) {
  CUdeviceptr end = 0;
  for (const DeviceSpan& span : in_address_order(buffers)) {
    if (span.address > end) {
      buffers_.push_back(place(span));
    } else {
      buffers_.push_back({span, buffers_.back().offset + (span.address - buffers_.back().source.address)});
      arena_bytes_ = std::max(arena_bytes_, rounded_up(buffers_.back().offset + span.bytes) + kAlignment);
    }
    end = std::max<CUdeviceptr>(end, span.address + span.bytes);
  }
}

void Scratch::copy_arguments(const Call& call) {
  const Description& description = loaded_.description();
  for (std::size_t index = 0; index < description.parameter_bytes.size(); ++index) {
    const char* value = static_cast<const char*>(call.arguments[1 + index]);
    values_.emplace_back(value, value + description.parameter_bytes[index]);
  }
  for (const Description::Field& pointer : description.pointers) {
    const CUdeviceptr address = value_of(pointer, call);
    if (address == 0) continue;
    // A pointer to a buffer's end belongs to it.
    const auto region = std::ranges::find_if(
        buffers_, [&](const Region& each) { return address - each.source.address <= each.source.bytes; });
    if (region == buffers_.end()) throw Error("'" + pointer.name + "' points into none of the buffers that were given");
    const CUdeviceptr moved = region->in(working()).address + (address - region->source.address);
    std::memcpy(&values_[pointer.parameter][pointer.offset], &moved, sizeof moved);
  }
  arguments_.push_back(call.arguments[0]);
  for (std::vector<char>& value : values_) arguments_.push_back(value.data());
}

void Scratch::restore_symbols() const {
  for (const Region& symbol : symbols_) copy(symbol.source, symbol.in(saved_symbols()));
}

void Scratch::gather_symbols() const {
  for (const Region& symbol : symbols_) copy(symbol.in(working()), symbol.source);
}

void Scratch::reset() const {
  fill(working(), kGapByte);
  for (const Region& buffer : buffers_) copy(buffer.in(working()), buffer.source);
  restore_symbols();
}

void Scratch::launch(std::size_t variant) { loaded_.launch(variant, {plans_, CU_STREAM_LEGACY, arguments_.data()}); }

void Scratch::keep_results_as_expected() const {
  gather_symbols();
  copy(expected(), working());
}

bool Scratch::has_expected_results(const Comparer& comparer) const {
  gather_symbols();
  return comparer.compare(working(), expected(), 0).count == 0;
}

}  // namespace autotune::runtime

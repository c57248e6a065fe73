#include "tuner/launch/injected/memory_map.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "runtime/driver.h"

namespace autotune::tuner {
namespace {

using runtime::DeviceSpan;
using runtime::driver;

// Most other words in a pool fall outside these, which spares the driver a question about each.
constexpr std::uint64_t kLeastAddress = 1 << 20;
constexpr std::uint64_t kMostAddress = std::uint64_t{1} << 57;

[[noreturn]] void refuse_overlap(const std::string& pointer, const Region& variable) {
  throw std::runtime_error(pointer + " points into the memory of " + variable.name +
                           ", and a replay would part the two");
}

std::string name_within(const Region& region) { return region.name.ends_with("[]") ? region.name : region.name + "[]"; }

template <class Value>
std::optional<Value> attribute_of(CUdeviceptr address, CUpointer_attribute which) {
  Value value{};
  return driver().cuPointerGetAttribute(static_cast<void*>(&value), which, address) == CUDA_SUCCESS
             ? std::optional(value)
             : std::nullopt;
}

std::optional<DeviceSpan> mapping_at(CUdeviceptr address) {
  DeviceSpan span;
  const bool is_mapped = driver().cuMemGetAddressRange(&span.address, &span.bytes, address) == CUDA_SUCCESS;
  return is_mapped && span.bytes > 0 ? std::optional(span) : std::nullopt;
}

// A buffer from cuMemMap is a run of mappings within one reserved range of addresses, and the driver gives only one of
// them. Any other allocation is a range of its own, except in a pool, whose other allocations are no part of it.
DeviceSpan with_adjoining_mappings(DeviceSpan span) {
  const auto start = attribute_of<CUdeviceptr>(span.address, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
  const auto bytes = attribute_of<std::size_t>(span.address, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
  const auto pool = attribute_of<CUmemoryPool>(span.address, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE);
  if (!start || !bytes || pool.value_or(nullptr) != nullptr) return span;

  const auto readable_mapping_at = [&](CUdeviceptr address) {
    const bool is_readable = address - *start < *bytes &&
                             attribute_of<unsigned>(address, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS).value_or(0) != 0;
    return is_readable ? mapping_at(address) : std::nullopt;
  };
  while (const auto before = readable_mapping_at(span.address - 1))
    span = {before->address, span.address + span.bytes - before->address};
  while (const auto after = readable_mapping_at(span.address + span.bytes))
    span.bytes = after->address + after->bytes - span.address;
  return span;
}

// The driver may know registered memory only as a range.
std::optional<DeviceSpan> pinned_range_at(CUdeviceptr address) {
  if (const std::optional<DeviceSpan> mapping = mapping_at(address)) return mapping;
  const auto start = attribute_of<CUdeviceptr>(address, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
  const auto bytes = attribute_of<std::size_t>(address, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
  return start && bytes ? std::optional(DeviceSpan{*start, *bytes}) : std::nullopt;
}

// What is known to hold floats or narrow numbers holds no address, but bytes may hold anything.
bool may_hold_addresses(const rewriter::Element& element) {
  using Kind = rewriter::Scalar::Kind;
  const rewriter::Scalar scalar = element.scalar;
  return scalar.kind == Kind::kOther ||
         ((scalar.kind == Kind::kSigned || scalar.kind == Kind::kUnsigned) && (scalar.bytes == 1 || scalar.bytes == 8));
}

}  // namespace

MemoryMap::MemoryMap(std::vector<rewriter::Element> elements, bool makes_addresses, std::vector<DeviceSpan> pooled)
    : elements_(std::move(elements)), makes_addresses_(makes_addresses), pooled_(std::move(pooled)) {
  std::ranges::sort(pooled_, {}, &DeviceSpan::address);
  elements_.emplace_back();
}

void MemoryMap::add_variable(const rewriter::Symbol& symbol, DeviceSpan span) {
  by_address_[span.address] = regions_.size();
  regions_.push_back({symbol.name, true, span.address, span.bytes, symbol.contents});
  add_view(regions_.size() - 1, symbol.contents.element, span.address);
}

std::optional<std::size_t> MemoryMap::add_pointer(std::uint64_t pointer, const std::string& name,
                                                  const rewriter::Contents& contents) {
  if (pointer < kLeastAddress || pointer > kMostAddress) return std::nullopt;
  for (const std::uint64_t inside : {pointer, pointer - 1}) {  // a pointer may stand just past the end
    std::optional<std::size_t> region = known_region_at(inside);
    if (!region) region = add_allocation_at(inside, name, contents);
    if (!region) continue;
    if (regions_[*region].is_symbol) refuse_overlap(name, regions_[*region]);
    regions_[*region].share_with(contents);
    add_view(*region, contents.element, pointer);
    return region;
  }
  return std::nullopt;
}

std::optional<std::size_t> MemoryMap::add_possible_address(std::uint64_t value, const std::string& name) {
  const std::optional<std::size_t> known = known_region_at(value);
  if (known) return regions_[*known].is_symbol ? std::nullopt : known;
  return add_pointer(value, name, {.element = elements_.size() - 1});
}

std::size_t MemoryMap::add_array(CUarray array, const std::string& name) {
  const std::uint64_t address = reader_.address_for(array);
  const auto [known, is_new] = by_address_.try_emplace(address, regions_.size());
  const ArrayShape shape = shape_of(array);
  if (is_new) regions_.push_back({name, false, address, shape.bytes(), {.float_bytes = shape.float_bytes()}});
  return known->second;
}

std::optional<std::size_t> MemoryMap::add_texels(std::uint64_t start, const std::string& name, int float_bytes) {
  return add_pointer(start, name, {.float_bytes = float_bytes, .element = elements_.size() - 1});
}

void MemoryMap::follow_declared(const View& view, Targets& targets) {
  const auto [index, element_index, start] = view;
  const Region region = regions_[index];
  const rewriter::Element& element = elements_[element_index];
  std::vector<std::byte> bytes(region.bytes);
  reader_.read(region, 0, bytes);
  for (std::size_t at = start; at + element.bytes <= bytes.size(); at += element.bytes) {
    for (const rewriter::Element::Pointer& field : element.pointers) {
      std::uint64_t pointer = 0;
      std::memcpy(&pointer, &bytes[at + field.offset], sizeof pointer);
      if (const auto target =
              add_pointer(pointer, name_within(region), rewriter::Contents::of(elements_, field.element)))
        targets[{index, at + field.offset}] = *target;
    }
    for (const auto& [offset, is_surface] : element.handles) {
      FoundHandle& handle =
          handles_.emplace_back(0, is_surface, Texture::Place{true, index, at + offset}, name_within(region));
      std::memcpy(&handle.value, &bytes[at + offset], sizeof handle.value);
    }
  }
}

// A region with many different words that look like addresses, and are none, holds plain data.
void MemoryMap::follow_possible(std::size_t index, Targets& targets) {
  constexpr std::size_t kMostMisses = 4096;
  constexpr std::size_t kPieceWords = 1 << 20;
  const Region region = regions_[index];
  std::set<std::uint64_t> misses;
  std::vector<std::uint64_t> words;
  constexpr std::size_t kWord = sizeof words[0];
  for (std::size_t at = -region.address % kWord; at + kWord <= region.bytes;) {
    words.resize(std::min(kPieceWords, (region.bytes - at) / kWord));
    reader_.read(region, at, std::as_writable_bytes(std::span(words)));
    for (const std::uint64_t word : words) {
      if (word >> 32 != 0 && word <= kMostAddress && !misses.contains(word)) {
        const std::optional<std::size_t> target = add_possible_address(word, name_within(region));
        if (target) targets.try_emplace({index, at}, *target);
        if (!target && misses.insert(word).second && misses.size() == kMostMisses) return;
      }
      at += kWord;
    }
  }
}

std::vector<std::vector<StoredPointer>> MemoryMap::follow_stored_pointers() {
  Targets targets;
  // What has a declared type comes first, so that its floats are known as such.
  while (!unread_.empty() || !unsearched_.empty()) {
    for (const View& view : std::exchange(unread_, {})) follow_declared(view, targets);
    if (!unread_.empty()) continue;
    for (const std::size_t region : std::exchange(unsearched_, {})) follow_possible(region, targets);
  }
  std::vector<std::vector<StoredPointer>> stored(regions_.size());
  for (const auto& [place, target] : targets) stored[place.first].push_back({place.second, target});
  return stored;
}

std::optional<std::size_t> MemoryMap::known_region_at(std::uint64_t address) const {
  const auto after = by_address_.upper_bound(address);
  if (after == by_address_.begin()) return std::nullopt;
  const auto [start, index] = *std::prev(after);
  return address - start < regions_[index].bytes ? std::optional(index) : std::nullopt;
}

std::optional<DeviceSpan> MemoryMap::pooled_block_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(pooled_, address, {}, &DeviceSpan::address);
  if (after == pooled_.begin() || address - after[-1].address >= after[-1].bytes) return std::nullopt;
  return after[-1];
}

bool MemoryMap::has_pooled_blocks(DeviceSpan span) const {
  const auto first = std::ranges::lower_bound(pooled_, span.address, {}, &DeviceSpan::address);
  return first != pooled_.end() && first->address - span.address < span.bytes;
}

std::optional<std::size_t> MemoryMap::add_allocation_at(std::uint64_t address, const std::string& name,
                                                        const rewriter::Contents& contents) {
  const auto type = attribute_of<unsigned>(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  if (!type) return {};
  const bool is_pinned = *type == CU_MEMORYTYPE_HOST;
  const std::optional<DeviceSpan> mapping = is_pinned ? pinned_range_at(address) : mapping_at(address);
  if (!mapping) return {};
  const std::optional<DeviceSpan> block = pooled_block_at(address);
  const DeviceSpan span = block ? *block : is_pinned ? *mapping : with_adjoining_mappings(*mapping);
  if (!block && has_pooled_blocks(span)) return {};  // the address lies in a free part of a pool
  const auto next = by_address_.lower_bound(span.address);
  if (next != by_address_.end() && next->first < span.address + span.bytes)
    refuse_overlap(name, regions_[next->second]);

  by_address_[span.address] = regions_.size();
  regions_.push_back({name, false, span.address, span.bytes, contents, 0, is_pinned, block.has_value()});
  return regions_.size() - 1;
}

void MemoryMap::add_view(std::size_t region, std::size_t element, std::uint64_t pointer) {
  if (makes_addresses_ && may_hold_addresses(elements_.at(element)) && searched_.insert(region).second)
    unsearched_.push_back(region);
  if (elements_.at(element).pointers.empty() && elements_[element].handles.empty()) return;
  const View view{region, element, (pointer - regions_[region].address) % elements_[element].bytes};
  if (views_.insert(view).second) unread_.push_back(view);
}

}  // namespace autotune::tuner

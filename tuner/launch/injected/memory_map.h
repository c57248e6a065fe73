// Finds all the GPU memory that a launch can reach. Runs inside the user's program, as part of the capture library.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/memory.h"
#include "tuner/launch/capture.h"
#include "tuner/launch/injected/reader.h"

namespace autotune::tuner {

struct FoundHandle {
  std::uint64_t value = 0;
  bool is_surface = false;
  Texture::Place place;
  std::string name;
};

// Its methods throw a sentence for the user about memory that cannot be replayed.
class MemoryMap {
 public:
  // For a kernel that `makes_addresses`, integers and untyped memory are searched for those too. Of an allocation
  // that has `pooled` blocks, only those are taken that a pointer leads into.
  MemoryMap(std::vector<rewriter::Element> elements, bool makes_addresses, std::vector<runtime::DeviceSpan> pooled);

  // Add the variables before any pointer.
  void add_variable(const rewriter::Symbol& symbol, runtime::DeviceSpan span);

  // The index of the region that it points into. Nothing for a null pointer or one to plain host memory, which a kernel
  // may carry as long as it does not follow it.
  std::optional<std::size_t> add_pointer(std::uint64_t pointer, const std::string& name,
                                         const rewriter::Contents& contents);

  // The same for a number, which counts as an address if it lies in a live allocation.
  std::optional<std::size_t> add_possible_address(std::uint64_t value, const std::string& name);

  // What a texture or a surface shows.
  std::size_t add_array(CUarray array, const std::string& name);
  std::optional<std::size_t> add_texels(std::uint64_t start, const std::string& name, int float_bytes);

  // Adds what the regions' own pointers reach, and so on. Returns those pointers, for each region.
  std::vector<std::vector<StoredPointer>> follow_stored_pointers();

  const std::vector<Region>& regions() const { return regions_; }
  const Reader& reader() const { return reader_; }
  // Those in the regions, once their pointers have been followed.
  const std::vector<FoundHandle>& handles() const { return handles_; }

 private:
  // A region seen as an array: its index, the element's, and the offset of its first whole element.
  using View = std::tuple<std::size_t, std::size_t, std::size_t>;

  std::optional<std::size_t> known_region_at(std::uint64_t address) const;
  std::optional<runtime::DeviceSpan> pooled_block_at(std::uint64_t address) const;
  bool has_pooled_blocks(runtime::DeviceSpan span) const;
  std::optional<std::size_t> add_allocation_at(std::uint64_t address, const std::string& name,
                                               const rewriter::Contents& contents);
  void add_view(std::size_t region, std::size_t element, std::uint64_t pointer);

  using Targets = std::map<std::pair<std::size_t, std::size_t>, std::size_t>;  // by region and offset
  void follow_declared(const View& view, Targets& targets);
  void follow_possible(std::size_t index, Targets& targets);

  std::vector<rewriter::Element> elements_;  // and one more for memory of no known type
  bool makes_addresses_;
  std::vector<runtime::DeviceSpan> pooled_;  // by address
  std::set<std::size_t> searched_;           // regions that may hold undeclared addresses
  std::vector<std::size_t> unsearched_;
  Reader reader_;
  std::vector<Region> regions_;
  std::vector<FoundHandle> handles_;
  std::map<std::uint64_t, std::size_t> by_address_;
  std::set<View> views_;
  std::vector<View> unread_;
};

}  // namespace autotune::tuner

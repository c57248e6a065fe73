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

namespace autotune::tuner {

// Its methods throw a sentence for the user about memory that cannot be replayed.
class MemoryMap {
 public:
  explicit MemoryMap(const std::vector<rewriter::Element>& elements) : elements_(elements) {}

  // Add the variables before any pointer.
  void add_variable(const rewriter::Symbol& symbol, runtime::DeviceSpan span);

  // The index of the region that it points into. Nothing for a null pointer or one to plain host memory, which a kernel
  // may carry as long as it does not follow it.
  std::optional<std::size_t> add_pointer(std::uint64_t pointer, const std::string& name,
                                         const rewriter::Contents& contents);

  // Adds what the regions' own pointers reach, and so on. Returns those pointers, for each region.
  std::vector<std::vector<StoredPointer>> follow_stored_pointers();

  const std::vector<Region>& regions() const { return regions_; }

 private:
  // A region seen as an array: its index, the element's, and the offset of its first whole element.
  using View = std::tuple<std::size_t, std::size_t, std::size_t>;

  std::optional<std::size_t> known_region_at(std::uint64_t address) const;
  std::optional<std::size_t> add_allocation_at(std::uint64_t address, const std::string& name,
                                               const rewriter::Contents& contents);
  void add_view(std::size_t region, std::size_t element, std::uint64_t pointer);

  const std::vector<rewriter::Element>& elements_;
  std::vector<Region> regions_;
  std::map<std::uint64_t, std::size_t> by_address_;
  std::set<View> views_;
  std::vector<View> unread_;
};

}  // namespace autotune::tuner

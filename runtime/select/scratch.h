#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/comparer.h"
#include "runtime/memory.h"
#include "runtime/select/loaded.h"

namespace autotune::runtime {

// One of the application's launches, moved onto copies of its buffers. Kernels can only use their symbols in place, so
// those are saved, and put back at the end. All its work is on the default stream.
class Scratch {
 public:
  // Throws Error for an argument that points outside `buffers`, or if the copies would take more than `most_bytes`.
  Scratch(const Loaded& loaded, const Call& call, const std::vector<Buffer>& buffers, std::size_t most_bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // Of GPU memory.
  std::size_t bytes() const { return 2 * arena_bytes_ + symbol_bytes_; }

  // Makes the copies and the symbols what the application had.
  void reset() const;
  void launch(std::size_t variant);

  void keep_results_as_expected() const;
  bool has_expected_results(const Comparer& comparer) const;

 private:
  struct Region {
    DeviceSpan source;
    std::size_t offset = 0;  // in an arena

    DeviceSpan in(DeviceSpan arena) const { return arena.part(offset, source.bytes); }
  };

  Region place(DeviceSpan source);
  void place_buffers(const std::vector<Buffer>& buffers);
  DeviceSpan working() const { return memory_->span().part(0, arena_bytes_); }
  DeviceSpan expected() const { return memory_->span().part(arena_bytes_, arena_bytes_); }
  DeviceSpan saved_symbols() const { return memory_->span().part(2 * arena_bytes_, symbol_bytes_); }
  void copy_arguments(const Call& call);
  void restore_symbols() const;
  void gather_symbols() const;

  const Loaded& loaded_;
  const Plans& plans_;
  std::vector<Region> buffers_;
  std::vector<Region> symbols_;
  std::size_t arena_bytes_;
  std::size_t symbol_bytes_ = 0;  // the start of an arena, which holds the symbols
  std::optional<DeviceMemory> memory_;
  std::vector<std::vector<char>> values_;
  std::vector<void*> arguments_;
};

}  // namespace autotune::runtime

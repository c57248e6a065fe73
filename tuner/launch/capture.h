// A recorded launch. On disk it is a folder: launch.json, one file of raw bytes for each region, and one of
// StoredPointers for each region that holds any. Users keep these, so every format that was written must still be read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/kernel_info.h"
#include "runtime/launch_rule.h"
#include "runtime/module.h"
#include "tuner/launch/texture.h"

namespace autotune::tuner {

// A whole allocation or variable, as it was just before the launch.
struct Region {
  std::string name;           // of the first pointer into the allocation, or of the variable
  bool is_symbol = false;     // a __constant__ or __device__ variable
  std::uint64_t address = 0;  // in the program that was recorded
  std::size_t bytes = 0;
  rewriter::Contents contents;  // without its element, which is not saved
  std::size_t stored_pointers = 0;
  bool is_pinned = false;  // it lies in the host's memory
  bool is_pooled = false;  // it is a part of an allocation, so a diff's checks cannot tell it from its neighbours

  // Of an allocation that several pointers share, only what holds for all is known.
  void share_with(const rewriter::Contents& other);
};

// A pointer among a region's bytes.
struct StoredPointer {
  std::uint64_t offset = 0;
  std::uint64_t region = 0;  // that it points into
};

// A pointer in the arguments, which a replay must move along with its region.
struct Relocation {
  std::size_t parameter = 0;
  std::size_t offset = 0;  // within the parameter
  std::size_t region = 0;
};

struct Capture {
  // The second adds pinned regions and the manner, and the third textures, pooled regions and launches in graphs. A
  // capture is written in the first that has all it needs.
  static constexpr int kFormat = 3;

  std::string kernel;  // its signature
  LaunchShape shape;
  Arguments arguments;
  std::vector<Region> regions;
  std::vector<Relocation> relocations;
  runtime::LaunchManner manner;
  std::vector<Texture> textures;
  bool is_in_graph = false;

  std::size_t total_bytes() const;
  rewriter::ModelLaunch model() const;
};

std::filesystem::path region_file(const std::filesystem::path& folder, std::size_t region);

// Large regions are worked on in pieces. One with pointers stays whole, so that none is cut in two.
struct RegionPiece {
  std::size_t region = 0;
  std::size_t start = 0;
  std::size_t bytes = 0;
};
std::vector<RegionPiece> pieces_of(const Capture& capture, std::size_t most_bytes);
std::string read_piece(const std::filesystem::path& folder, const RegionPiece& piece);

// What launch.json holds.
std::string to_text(const Capture& capture);

// Call it after the regions' files are written: launch.json marks the capture as whole.
void save_capture(const Capture& capture, const std::filesystem::path& folder);
bool holds_capture(const std::filesystem::path& folder);

// Throws std::runtime_error for another format, or a capture that is damaged.
Capture load_capture(const std::filesystem::path& folder);

void save_stored_pointers(const std::vector<StoredPointer>& pointers, const std::filesystem::path& folder,
                          std::size_t region);
std::vector<StoredPointer> load_stored_pointers(const Capture& capture, const std::filesystem::path& folder,
                                                std::size_t region);

}  // namespace autotune::tuner

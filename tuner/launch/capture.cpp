#include "tuner/launch/capture.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>

#include "tuner/launch/shape_json.h"
#include "tuner/system/files.h"
#include "tuner/system/private_files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;
using nlohmann::json;

void to_json(json& record, const Region& region) {
  record = {{"name", region.name},
            {"is_symbol", region.is_symbol},
            {"address", region.address},
            {"bytes", region.bytes},
            {"float_bytes", region.contents.float_bytes},
            {"is_bfloat16", region.contents.is_bfloat16},
            {"only_float_atomics", region.contents.only_float_atomics},
            {"stored_pointers", region.stored_pointers}};
  if (region.is_pinned) record["is_pinned"] = true;
  if (region.is_pooled) record["is_pooled"] = true;
}

void from_json(const json& record, Region& region) {
  region = {record.at("name"),
            record.at("is_symbol"),
            record.at("address"),
            record.at("bytes"),
            {.float_bytes = record.at("float_bytes"),
             .only_float_atomics = record.at("only_float_atomics"),
             .is_bfloat16 = record.value("is_bfloat16", false)},
            record.at("stored_pointers"),
            record.value("is_pinned", false),
            record.value("is_pooled", false)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Relocation, parameter, offset, region)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArrayShape, width, height, depth, format, channels, flags)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Texture::Place, is_in_region, index, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Texture, is_surface, type, regions, shape, offset, pitch, sampling, view, places)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capture, kernel, shape, arguments, regions, relocations)

namespace {

fs::path pointers_file(const fs::path& folder, std::size_t region) {
  return region_file(folder, region).replace_extension("pointers");
}

// Turning another number into a size is undefined, and copying a value recurses.
bool require_plain(int depth, json::parse_event_t /*event*/, const json& value) {
  constexpr int kMostDepth = 16;
  if (depth > kMostDepth) throw std::runtime_error("it is nested too deeply");
  if (value.is_number() && !value.is_number_unsigned()) throw std::runtime_error(value.dump() + " is no size or index");
  return true;
}

void require_launchable(const LaunchShape& shape) {
  constexpr std::uint64_t kMostThreads = 1024;
  for (int axis = 0; axis < 3; ++axis) {
    if (shape.grid[axis] == 0 || shape.grid[axis] > LaunchRule::kLargestGrid[axis] || shape.block[axis] == 0 ||
        shape.block[axis] > LaunchRule::kLargestBlock[axis] || shape.block.volume() > kMostThreads)
      throw std::runtime_error("no GPU takes its grid and block");
  }
}

bool is_whole(const Texture& texture, const Capture& capture) {
  const auto fits = [&](const Texture::Place& place) {
    if (place.index >= (place.is_in_region ? capture.regions.size() : capture.arguments.size())) return false;
    const std::size_t bytes =
        place.is_in_region ? capture.regions[place.index].bytes : capture.arguments[place.index].size();
    return place.offset < bytes && place.offset + sizeof(CUtexObject) <= bytes;
  };
  const auto has_size = [](const std::vector<std::uint32_t>& words, std::size_t bytes) {
    return std::span(words).size_bytes() == bytes;
  };
  return texture.type <= CU_RESOURCE_TYPE_PITCH2D && !texture.regions.empty() &&
         std::ranges::max(texture.regions) < capture.regions.size() && std::ranges::all_of(texture.places, fits) &&
         (texture.is_surface || has_size(texture.sampling, sizeof(CUDA_TEXTURE_DESC))) &&
         (texture.view.empty() || has_size(texture.view, sizeof(CUDA_RESOURCE_VIEW_DESC)));
}

void require_whole(const Capture& capture, const fs::path& folder) {
  require_launchable(capture.shape);
  for (const Texture& texture : capture.textures)
    if (!is_whole(texture, capture)) throw std::runtime_error("a texture's description is damaged");
  for (std::size_t index = 0; index < capture.regions.size(); ++index) {
    if (const int width = capture.regions[index].contents.float_bytes;
        width != 0 && width != 2 && width != 4 && width != 8 && width != 16)
      throw std::runtime_error("no float has " + std::to_string(width) + " bytes");
    if (fs::file_size(region_file(folder, index)) != capture.regions[index].bytes) {
      throw std::runtime_error("the data of " + capture.regions[index].name + " has the wrong size");
    }
    load_stored_pointers(capture, folder, index);
  }
  for (const Relocation& pointer : capture.relocations) {
    const bool fits = pointer.region < capture.regions.size() && pointer.parameter < capture.arguments.size() &&
                      pointer.offset < capture.arguments[pointer.parameter].size() &&
                      pointer.offset + sizeof(std::uint64_t) <= capture.arguments[pointer.parameter].size();
    if (!fits) throw std::runtime_error("a pointer lies outside the arguments or has no region");
  }
}

}  // namespace

void Region::share_with(const rewriter::Contents& other) {
  if (contents.float_bytes != other.float_bytes || contents.is_bfloat16 != other.is_bfloat16) contents = {};
  if (!other.only_float_atomics) contents.only_float_atomics = false;
}

rewriter::ModelLaunch Capture::model() const {
  rewriter::ModelLaunch launch{shape, arguments};
  for (const Region& region : regions)
    if (!region.is_symbol && !region.is_pooled)
      launch.allocations.push_back({region.address, region.address + region.bytes});
  return launch;
}

std::size_t Capture::total_bytes() const {
  std::size_t total = 0;
  for (const Region& region : regions) total += region.bytes;
  return total;
}

fs::path region_file(const fs::path& folder, std::size_t region) {
  return folder / ("region-" + std::to_string(region) + ".bin");
}

std::vector<RegionPiece> pieces_of(const Capture& capture, std::size_t most_bytes) {
  std::vector<RegionPiece> pieces;
  for (std::size_t index = 0; index < capture.regions.size(); ++index) {
    const Region& region = capture.regions[index];
    const std::size_t step = region.stored_pointers > 0 ? region.bytes : most_bytes;
    for (std::size_t start = 0; start < region.bytes; start += step)
      pieces.push_back({index, start, std::min(step, region.bytes - start)});
  }
  return pieces;
}

std::string read_piece(const fs::path& folder, const RegionPiece& piece) {
  const fs::path path = region_file(folder, piece.region);
  std::string bytes(piece.bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(piece.start)).read(bytes.data(), std::ssize(bytes)))
    throw_errno("cannot read " + path.string());
  return bytes;
}

std::string to_text(const Capture& capture) {
  json record = capture;
  const runtime::LaunchManner& manner = capture.manner;
  record["format"] = manner.is_plain() && std::ranges::none_of(capture.regions, &Region::is_pinned) ? 1 : 2;
  if (capture.is_in_graph || !capture.textures.empty() || std::ranges::any_of(capture.regions, &Region::is_pooled))
    record.update({{"format", 3}, {"is_in_graph", capture.is_in_graph}, {"textures", capture.textures}});
  if (!manner.is_plain()) record.update({{"is_cooperative", manner.is_cooperative}, {"cluster", manner.cluster}});
  return record.dump();
}

void save_capture(const Capture& capture, const fs::path& folder) {
  // In one step, because the tool watches for it.
  write_private_file(folder / "launch.part", to_text(capture));
  fs::rename(folder / "launch.part", folder / "launch.json");
}

bool holds_capture(const fs::path& folder) { return fs::exists(folder / "launch.json"); }

Capture load_capture(const fs::path& folder) {
  try {
    const json record = json::parse(read_file(folder / "launch.json"), require_plain);
    if (const json& format = record.at("format"); !format.is_number() || format < 1 || format > Capture::kFormat) {
      throw std::runtime_error("it has format " + record.at("format").dump() +
                               ", and this version reads formats up to " + std::to_string(Capture::kFormat));
    }
    auto capture = record.get<Capture>();
    capture.manner = {record.value("is_cooperative", false), record.value("cluster", Dim3())};
    capture.textures = record.value("textures", std::vector<Texture>());
    capture.is_in_graph = record.value("is_in_graph", false);
    require_whole(capture, folder);
    return capture;
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot use the capture in " + folder.string() + ": " + error.what());
  }
}

void save_stored_pointers(const std::vector<StoredPointer>& pointers, const fs::path& folder, std::size_t region) {
  if (pointers.empty()) return;
  write_private_file(pointers_file(folder, region),
                     {reinterpret_cast<const char*>(pointers.data()), pointers.size() * sizeof(StoredPointer)});
}

std::vector<StoredPointer> load_stored_pointers(const Capture& capture, const fs::path& folder, std::size_t region) {
  const Region& home = capture.regions[region];
  if (home.stored_pointers == 0) return {};
  auto pointers = records_in<StoredPointer>(read_file(pointers_file(folder, region)));
  const auto fits = [&](const StoredPointer& pointer) {
    return pointer.region < capture.regions.size() && pointer.offset < home.bytes &&
           pointer.offset + sizeof(std::uint64_t) <= home.bytes;
  };
  if (pointers.size() != home.stored_pointers || !std::ranges::all_of(pointers, fits)) {
    throw std::runtime_error("the list of pointers in " + home.name + " is damaged");
  }
  return pointers;
}

}  // namespace autotune::tuner

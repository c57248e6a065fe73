#include "tuner/launch/capture.h"

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "tuner/launch/shape_json.h"
#include "tuner/system/files.h"

namespace autotune::rewriter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contents, float_bytes, only_float_atomics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PointerField, offset, name, contents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, bytes, pointers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Symbol, name, constant, contents)

}  // namespace autotune::rewriter

namespace autotune::tuner {

namespace fs = std::filesystem;
using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, name, is_symbol, address, bytes, contents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Relocation, parameter, offset, region)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capture, shape, arguments, regions, relocations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaptureRequest::Variable, symbol, mangled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaptureRequest, signature, parameters, variables, cupti_library)

namespace {

void require_whole(const Capture& capture, const fs::path& folder) {
  for (std::size_t index = 0; index < capture.regions.size(); ++index) {
    if (fs::file_size(region_file(folder, index)) != capture.regions[index].bytes) {
      throw std::runtime_error("the data of " + capture.regions[index].name + " has the wrong size");
    }
  }
  for (const Relocation& pointer : capture.relocations) {
    const bool fits = pointer.region < capture.regions.size() && pointer.parameter < capture.arguments.size() &&
                      pointer.offset < capture.arguments[pointer.parameter].size() &&
                      pointer.offset + sizeof(std::uint64_t) <= capture.arguments[pointer.parameter].size();
    if (!fits) throw std::runtime_error("a pointer lies outside the arguments or has no region");
  }
}

}  // namespace

std::size_t Capture::total_bytes() const {
  std::size_t total = 0;
  for (const Region& region : regions) total += region.bytes;
  return total;
}

fs::path region_file(const fs::path& folder, std::size_t region) {
  return folder / ("region-" + std::to_string(region) + ".bin");
}

void save_capture(const Capture& capture, const fs::path& folder) {
  json record = capture;
  record["format"] = Capture::kFormat;
  write_file(folder / "launch.json", record.dump());
}

bool holds_capture(const fs::path& folder) { return fs::exists(folder / "launch.json"); }

Capture load_capture(const fs::path& folder) {
  try {
    const json record = json::parse(read_file(folder / "launch.json"));
    if (record.at("format") != Capture::kFormat) {
      throw std::runtime_error("it has format " + record.at("format").dump() + ", and this version reads format " +
                               std::to_string(Capture::kFormat));
    }
    auto capture = record.get<Capture>();
    require_whole(capture, folder);
    return capture;
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot use the capture in " + folder.string() + ": " + error.what());
  }
}

// CBOR, because a path need not be UTF-8.
void save_request(const CaptureRequest& request, const fs::path& folder) {
  std::string bytes;
  json::to_cbor(request, bytes);
  write_file(folder / "request.cbor", bytes);
}

CaptureRequest load_request(const fs::path& folder) { return json::from_cbor(read_file(folder / "request.cbor")); }

fs::path obstacle_file(const fs::path& folder) { return folder / "obstacle.txt"; }

}  // namespace autotune::tuner

#include "tuner/launch/capture_request.h"

#include <nlohmann/json.hpp>

#include "tuner/system/files.h"
#include "tuner/system/json.h"

namespace autotune::rewriter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Element::Pointer, offset, element)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scalar, kind, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Handle, offset, is_surface)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Element, bytes, scalar, pointers, handles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contents, float_bytes, only_float_atomics, element, is_bfloat16)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PointerField, offset, name, contents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScalarField, offset, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, bytes, pointers, scalars, handles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Symbol, name, constant, contents)

}  // namespace autotune::rewriter

namespace autotune::tuner {

namespace fs = std::filesystem;
using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaptureRequest::Variable, symbol, mangled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaptureRequest, signature, parameters, elements, variables, cupti_library,
                                   makes_addresses, destination, launches, takes_census)

fs::path CaptureRequest::folder_of(std::size_t launch) const {
  return fs::path(destination) / ("launch-" + std::to_string(launch));
}

// CBOR, because a path need not be UTF-8.
std::string to_bytes(const CaptureRequest& request) { return cbor_of(request); }

CaptureRequest request_from(const std::string& bytes) { return json::from_cbor(bytes); }

void save_request(const CaptureRequest& request, const fs::path& folder) {
  write_file(folder / "request.cbor", to_bytes(request));
}

CaptureRequest load_request(const fs::path& folder) { return request_from(read_file(folder / "request.cbor")); }

fs::path obstacle_file(const fs::path& folder) { return folder / "obstacle.txt"; }

fs::path census_file(const fs::path& folder) { return folder / "census.bin"; }

std::vector<TimedLaunch> load_census(const fs::path& folder) {
  if (!fs::exists(census_file(folder))) return {};
  return records_in<TimedLaunch>(read_file(census_file(folder)));
}

}  // namespace autotune::tuner

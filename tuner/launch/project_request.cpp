#include "tuner/launch/project_request.h"

#include <nlohmann/json.hpp>

#include "tuner/system/files.h"
#include "tuner/system/json.h"

namespace autotune::tuner {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kRequestFile = "project.cbor";

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target::Home, file_name, kernels, registers, shared_bytes)

void save_request(const ProjectRequest& request, const fs::path& folder) {
  json targets = json::array();
  for (const Target& target : request.targets)
    targets.push_back(json::array({to_bytes(target.request), target.definition, target.homes}));
  write_file(folder / kRequestFile, cbor_of(json::array({targets, request.cupti_library, request.takes_census,
                                                         request.digests_copies, request.lists_libraries})));
}

bool holds_project_request(const fs::path& folder) { return fs::exists(folder / kRequestFile); }

ProjectRequest load_project_request(const fs::path& folder) {
  const json parts = json::from_cbor(read_file(folder / kRequestFile));
  ProjectRequest request{.cupti_library = parts.at(1),
                         .takes_census = parts.at(2),
                         .digests_copies = parts.at(3),
                         .lists_libraries = parts.at(4)};
  for (const json& target : parts.at(0))
    request.targets.push_back({request_from(target.at(0)), target.at(1), target.at(2)});
  return request;
}

}  // namespace autotune::tuner

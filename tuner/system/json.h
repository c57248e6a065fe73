#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "tuner/system/files.h"

namespace autotune::tuner {

inline std::string cbor_of(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

// For people to read too. Paths and the user's source can be in any encoding, so stray bytes are replaced.
template <class Json>
std::string text_of_json(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class Json>
void write_json(const std::filesystem::path& file, const Json& value) {
  write_file(file, text_of_json(value));
}

}  // namespace autotune::tuner

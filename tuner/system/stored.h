// The JSON files that runs hand to each other. Each has a `format` of its own.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "rewriter/diagnostics.h"
#include "tuner/system/files.h"
#include "tuner/system/json.h"

namespace autotune::tuner {

template <class Value>
nlohmann::json with_format(const Value& value) {
  nlohmann::json record = value;
  record["format"] = Value::kFormat;
  return record;
}

template <class Value>
void store(const Value& value, const std::filesystem::path& file) {
  write_json(file, with_format(value));
}

// Throws rewriter::InputError for a file that is missing or damaged, or has another format.
template <class Value>
Value load_stored(const std::filesystem::path& file) try {
  const nlohmann::json record = nlohmann::json::parse(read_file(file));
  if (record.at("format") != Value::kFormat) {
    throw std::runtime_error(
        fmt::format("it has format {}, and this version reads format {}", record["format"].dump(), Value::kFormat));
  }
  return record.get<Value>();
} catch (const std::exception& error) {
  throw rewriter::InputError(fmt::format("cannot use {}: {}", file.string(), error.what()));
}

}  // namespace autotune::tuner

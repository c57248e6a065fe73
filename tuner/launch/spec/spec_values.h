// Reads a spec's single values: numbers, dimensions and buffers. Every mistake throws rewriter::InputError.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tuner/launch/spec/spec.h"
#include "tuner/launch/spec/toml.h"

namespace autotune::tuner {

// A value, and what a message calls it.
struct SpecEntry {
  const toml::node& node;
  std::string key;

  // Such as "launch.toml:7: x.count", or "--arg x.count" for a flag.
  std::string place() const;
  [[noreturn]] void fail(const std::string& problem) const;
  [[noreturn]] void expected(const std::string& what) const;
};

Number read_number(const SpecEntry& entry, rewriter::Scalar type);
std::size_t read_size(const SpecEntry& entry, std::size_t least, std::size_t most);
std::string read_text(const SpecEntry& entry, const std::string& what);
Dim3 read_dimensions(const SpecEntry& entry, Dim3 most);

// Paths start at `folder`. A symbol has its own `fixed_count`, and takes no key that only a pointer can have.
BufferSpec read_buffer(const SpecEntry& entry, const rewriter::Element& element, const std::filesystem::path& folder,
                       std::optional<std::size_t> fixed_count = {});

}  // namespace autotune::tuner

// Texts that outlive the process, one file for each key. Nothing here reports a failure: what cannot be read is
// missing, and what cannot be written is forgotten.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

namespace autotune::runtime {

class Cache {
 public:
  // With an empty path it keeps nothing.
  explicit Cache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::optional<std::string> read(const std::string& key) const;

  // A reader in any process sees the old value or the new one, whole.
  void write(const std::string& key, const std::string& value) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace autotune::runtime

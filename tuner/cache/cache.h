// Results that outlive the run, one file for each, named by a digest of all that the result depends on. Nothing here
// fails a run: an entry that is damaged is missing, and one that cannot be written is forgotten.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace autotune::tuner {

// Copies share the entries and the counts. Safe to use from several threads and processes.
class Cache {
 public:
  // It is part of every key, so versions with other formats can share a folder.
  static constexpr int kFormat = 1;
  static constexpr std::uint64_t kMostBytes = std::uint64_t{512} << 20;

  enum class Work { kSearch, kBuild, kMeasurement };

  Cache() = default;  // keeps nothing

  // Drops the entries that have gone unused for longest, until the rest fit.
  explicit Cache(const std::filesystem::path& folder, std::uint64_t most_bytes = kMostBytes);

  explicit operator bool() const { return store_ != nullptr; }

  // For results that also depend on `scope`.
  Cache within(const nlohmann::json& scope) const;

  // For results that may turn out to be unsound. revoke() removes all that was read or written through the copy that
  // this gives, or through those made from it, and stores no more.
  Cache revocable() const;
  void revoke() const;

  template <class Value>
  std::optional<Value> read(const nlohmann::json& key) const {
    std::optional<Value> value;
    visit(key, [&](const nlohmann::json& stored) { value.emplace(stored.get<Value>()); });
    return value;
  }

  // A reader sees the old value or the new one, whole.
  void write(const nlohmann::json& key, const nlohmann::json& value) const;

  // The stored value, or else what `make` gives. What it throws is not stored.
  template <class Make>
  auto remember(Work work, const nlohmann::json& key, const Make& make) const {
    auto value = read<decltype(make())>(key);
    count(work, key);
    if (!value) write(key, value.emplace(make()));
    return *std::move(value);
  }

  // After read(), for notes(): a piece of work, which an earlier run may have done.
  void count(Work work, const nlohmann::json& key) const;

  // For the user: what was taken from the cache so far, and any trouble with it.
  std::vector<std::string> notes() const;

 private:
  struct Store;
  struct Uses;

  std::filesystem::path use(const nlohmann::json& key) const;
  void visit(const nlohmann::json& key, const std::function<void(const nlohmann::json&)>& take) const;

  std::shared_ptr<Store> store_;
  std::shared_ptr<Uses> uses_;
  std::string scope_;
};

}  // namespace autotune::tuner

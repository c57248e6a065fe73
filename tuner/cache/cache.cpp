#include "tuner/cache/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <llvm/Support/CachePruning.h>
#include <sys/stat.h>

#include <map>
#include <mutex>
#include <set>

#include "tuner/cache/digest.h"
#include "tuner/system/files.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// llvm::pruneCache touches only files whose names start so.
constexpr const char* kEntryPrefix = "llvmcache-";

// An entry starts with this, since a crash of the machine can leave a renamed file without its contents.
std::string seal(const fs::path& file, std::string_view value) {
  return digest(file.filename().string() + digest(value));
}

}  // namespace

struct Cache::Store {
  struct Count {
    std::size_t stored = 0;
    std::size_t all = 0;
  };

  fs::path folder;
  std::mutex mutex;
  std::map<Work, Count> counts;
  std::map<fs::path, bool> is_inherited;  // of the entries that were used: written by another run
  std::size_t damaged = 0;
  std::string write_error;
};

struct Cache::Uses {
  std::set<fs::path> files;
  bool are_revoked = false;
};

Cache::Cache(const fs::path& folder, std::uint64_t most_bytes) : store_(std::make_shared<Store>()) {
  store_->folder = folder;
  llvm::pruneCache(folder.string(),
                   {.Expiration = std::chrono::days(30), .MaxSizeBytes = most_bytes, .MaxSizeFiles = 50'000});
}

Cache Cache::within(const json& scope) const {
  Cache inner = *this;
  inner.scope_ = digest(scope_ + cbor_of(scope));
  return inner;
}

Cache Cache::revocable() const {
  Cache copy = *this;
  copy.uses_ = std::make_shared<Uses>();
  return copy;
}

void Cache::revoke() const {
  if (!store_) return;
  const std::scoped_lock lock(store_->mutex);
  uses_->are_revoked = true;
  std::error_code ignored;
  for (const fs::path& file : uses_->files) fs::remove(file, ignored);
}

// The key's file. Empty if this cache keeps nothing.
fs::path Cache::use(const json& key) const {
  if (!store_) return {};
  fs::path file = store_->folder / (kEntryPrefix + digest(cbor_of({kFormat, scope_}) + cbor_of(key)));
  if (!uses_) return file;
  const std::scoped_lock lock(store_->mutex);
  uses_->files.insert(file);
  return uses_->are_revoked ? fs::path() : file;
}

void Cache::visit(const json& key, const std::function<void(const json&)>& take) const {
  const fs::path file = use(key);
  if (file.empty()) return;
  try {
    const std::string bytes = read_file(file);
    const std::string_view value = std::string_view(bytes).substr(digest("").size());
    if (!bytes.starts_with(seal(file, value))) throw std::runtime_error("its seal is broken");
    take(json::from_cbor(value));
    // Pruning goes by the time of the last use, which many mounts do not keep.
    utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
    const std::scoped_lock lock(store_->mutex);
    store_->is_inherited.emplace(file, true);
  } catch (const std::system_error&) {
    return;
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(file, ignored);
    const std::scoped_lock lock(store_->mutex);
    ++store_->damaged;
  }
}

void Cache::write(const json& key, const json& value) const {
  const fs::path file = use(key);
  if (file.empty()) return;
  {
    const std::scoped_lock lock(store_->mutex);
    store_->is_inherited[file] = false;
  }
  const std::string bytes = cbor_of(value);
  try {
    fs::create_directories(store_->folder);
    Draft(file, seal(file, bytes) + bytes).commit();
  } catch (const std::system_error& error) {
    const std::scoped_lock lock(store_->mutex);
    store_->write_error = error.code().message();
  }
}

void Cache::count(Work work, const json& key) const {
  const fs::path file = use(key);
  if (!store_) return;
  const std::scoped_lock lock(store_->mutex);
  ++store_->counts[work].all;
  if (store_->is_inherited.contains(file) && store_->is_inherited[file]) ++store_->counts[work].stored;
}

std::vector<std::string> Cache::notes() const {
  if (!store_) return {};
  const std::scoped_lock lock(store_->mutex);
  std::vector<std::string> parts;
  for (const auto& [work, count] : store_->counts) {
    if (count.stored == 0) continue;
    parts.push_back(work == Work::kSearch ? "the search"
                                          : fmt::format("{} of {} {}", count.stored, count.all,
                                                        work == Work::kBuild ? "builds" : "measurements"));
  }
  std::vector<std::string> notes;
  if (!parts.empty())
    notes.push_back(fmt::format("From the cache: {}. --no-cache does it all afresh.", fmt::join(parts, ", ")));
  if (store_->damaged > 0) {
    notes.push_back(
        fmt::format("The cache in {} had damaged entries ({}). They were dropped, and their work done again.",
                    store_->folder.string(), store_->damaged));
  }
  if (!store_->write_error.empty()) {
    notes.push_back(fmt::format("The cache in {} cannot be written ({}), so another run will repeat this one's work.",
                                store_->folder.string(), store_->write_error));
  }
  return notes;
}

}  // namespace autotune::tuner

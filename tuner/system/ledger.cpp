#include "tuner/system/ledger.h"

#include <fmt/format.h>
#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>
#include <vector>

#include "tuner/cache/digest.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kFormat = 1;
constexpr const char* kDraft = ".cuda-autotune-files.part";

// Empty if it cannot be read. It is mapped, since a capture's file can be larger than the host's memory.
std::string digest_of(const fs::path& file) {
  const auto bytes = llvm::MemoryBuffer::getFile(file.string(), /*IsText=*/false, /*RequiresNullTerminator=*/false);
  return bytes ? digest((*bytes)->getBuffer()) : "";
}

// Empty for a small file, which is cheap to read and which an edit can leave with the same size and time.
std::string stamp_of(const fs::path& file) {
  constexpr std::uintmax_t kLargeBytes = 16 << 20;
  const std::uintmax_t bytes = fs::file_size(file);
  return bytes < kLargeBytes ? "" : fmt::format("{} {}", bytes, fs::last_write_time(file).time_since_epoch().count());
}

std::vector<std::string> names_in(const fs::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (const fs::path& path : fs::directory_iterator(folder, error))
    if (path.filename() != Ledger::kFile && path.filename() != kDraft) names.push_back(path.filename());
  std::ranges::sort(names);
  return names;
}

}  // namespace

Ledger::Ledger(fs::path folder) : folder_(std::move(folder)) {
  try {
    const json record = json::parse(read_file(folder_ / kFile));
    if (record.at("format") != kFormat) return;
    for (const auto& [name, entry] : record.at("entries").items())
      entries_[name] = {entry.at("folder"), entry.at("standing"), entry.at("digest"), entry.at("stamp")};
  } catch (const std::exception&) {
    entries_.clear();
  }
}

bool Ledger::holds(const std::string& name) const { return fs::exists(fs::symlink_status(folder_ / name)); }

// Of a folder, only that it is one.
bool Ledger::is_unchanged(const std::string& name) const {
  if (!lists(name)) return false;
  const Entry& entry = entries_.at(name);
  const fs::path path = folder_ / name;
  if (entry.is_folder) return fs::is_directory(fs::symlink_status(path));
  if (!fs::is_regular_file(fs::symlink_status(path)) || entry.digest.empty()) return false;
  return (!entry.stamp.empty() && entry.stamp == stamp_of(path)) || entry.digest == digest_of(path);
}

std::optional<fs::path> Ledger::first_foreign(const std::string& name) const {
  if (!holds(name)) return std::nullopt;
  if (!is_unchanged(name)) return folder_ / name;
  if (!entries_.at(name).is_folder || standing(name) == kInherited) return std::nullopt;
  const Ledger inner(folder_ / name);
  std::error_code unreadable;
  for (const std::string& each : names_in(inner.folder_, unreadable))
    if (std::optional<fs::path> foreign = inner.first_foreign(each)) return foreign;
  return unreadable ? std::optional(inner.folder_) : std::nullopt;
}

void Ledger::add(const std::string& name, Standing standing) {
  const fs::path path = folder_ / name;
  const fs::file_status status = fs::symlink_status(path);
  if (fs::is_regular_file(status)) entries_[name] = {false, standing, digest_of(path), stamp_of(path)};
  if (!fs::is_directory(status)) return;
  entries_[name] = {true, standing};
  if (standing == kInherited) return;
  Ledger inner(path);
  inner.add_all();
  inner.save();
}

void Ledger::add_all() {
  std::error_code unreadable;
  for (const std::string& name : names_in(folder_, unreadable)) add(name);
}

void Ledger::raise(const std::string& name, Standing standing) {
  if (lists(name)) entries_[name].standing = std::max(entries_[name].standing, standing);
}

void Ledger::save() const {
  json entries = json::object();
  for (const auto& [name, entry] : entries_) {
    entries[name] = {
        {"folder", entry.is_folder}, {"standing", entry.standing}, {"digest", entry.digest}, {"stamp", entry.stamp}};
  }
  write_json(folder_ / kDraft, json{{"format", kFormat}, {"entries", entries}});
  // It is as private as the folder.
  if ((fs::status(folder_).permissions() & (fs::perms::group_all | fs::perms::others_all)) == fs::perms::none)
    fs::permissions(folder_ / kDraft, fs::perms::owner_read | fs::perms::owner_write);
  fs::rename(folder_ / kDraft, folder_ / kFile);
}

void Ledger::take(const Ledger& source, const std::string& name, const std::string& new_name) {
  entries_[new_name] = source.entries_.at(name);
  save();
  fs::rename(source.folder_ / name, folder_ / new_name);
}

// Two attempts of a task may be at this at once, so what is already gone is no error.
void Ledger::remove_own() const {
  std::error_code ignored;
  for (const std::string& name : names_in(folder_, ignored)) {
    if (!is_unchanged(name)) continue;
    if (entries_.at(name).is_folder) {
      Ledger(folder_ / name).remove_own();
    } else {
      fs::remove(folder_ / name, ignored);
    }
  }
  remove_if_bare();
}

void Ledger::remove_if_bare() const {
  std::error_code ignored;
  if (!fs::exists(folder_ / kFile, ignored) || !names_in(folder_, ignored).empty()) return;
  fs::remove(folder_ / kFile, ignored);
  fs::remove(folder_, ignored);
}

}  // namespace autotune::tuner

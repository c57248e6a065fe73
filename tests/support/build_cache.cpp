#include "tests/support/build_cache.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/xxhash.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <sstream>

#include "tests/support/files.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;
namespace zstd = llvm::compression::zstd;

// A digest's first digit chooses one of 16 folders.
constexpr std::uintmax_t kMostBytesInAFolder = 64 << 20;

std::optional<fs::path> entry_for(const std::string& digest) {
  const char* root = std::getenv(kBuildCacheVariable);
  if (root == nullptr || *root == '\0') return std::nullopt;
  return fs::path(root) / digest.substr(0, 1) / digest;
}

std::string joined(const Texts& texts) {
  std::string all;
  for (const std::string& text : texts) all += std::to_string(text.size()) + ' ' + text;
  return all;
}

Texts split(const std::string& all) {
  Texts texts;
  std::istringstream stream(all);
  for (std::streamsize size = 0; stream >> size;) stream.ignore().read(texts.emplace_back(size, '\0').data(), size);
  return texts;
}

void trim(const fs::path& folder) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (const fs::path& entry : fs::directory_iterator(folder)) newest_first.emplace(fs::last_write_time(entry), entry);
  std::uintmax_t bytes = 0;
  for (const auto& [time, entry] : newest_first) {
    bytes += fs::file_size(entry);
    if (bytes > kMostBytesInAFolder) fs::remove(entry);
  }
}

}  // namespace

std::string digest_of(const Texts& texts) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(joined(texts)));
  return llvm::utohexstr(hash.high64, true, 16) + llvm::utohexstr(hash.low64, true, 16);
}

std::string digest_of_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) ? digest_of({read_file(path)}) : "";
}

std::string stamp_of(const fs::path& program) {
  return joined({fs::canonical(program), std::to_string(fs::file_size(program)),
                 std::to_string(fs::last_write_time(program).time_since_epoch().count())});
}

// An entry is the digest of its products, their size, and their compressed bytes.
std::optional<Texts> find_build(const std::string& digest) try {
  const std::optional<fs::path> entry = entry_for(digest);
  if (!entry || !fs::exists(*entry)) return std::nullopt;
  const Texts parts = split(read_file(*entry));
  llvm::SmallVector<std::uint8_t> bytes;
  if (llvm::errorToBool(zstd::decompress(llvm::arrayRefFromStringRef(parts.at(2)), bytes, std::stoul(parts.at(1)))))
    return std::nullopt;
  Texts products = split(llvm::toStringRef(bytes).str());
  if (digest_of(products) != parts[0]) return std::nullopt;
  fs::last_write_time(*entry, fs::file_time_type::clock::now());
  return products;
} catch (const std::exception&) {
  return std::nullopt;
}

void store_build(const std::string& digest, const Texts& products) try {
  const std::optional<fs::path> entry = entry_for(digest);
  if (!entry) return;
  const std::string all = joined(products);
  llvm::SmallVector<std::uint8_t> bytes;
  zstd::compress(llvm::arrayRefFromStringRef(all), bytes, zstd::BestSpeedCompression);
  const fs::path draft = entry->string() + "." + std::to_string(gettid());
  write_file(draft, joined({digest_of(products), std::to_string(all.size()), llvm::toStringRef(bytes).str()}));
  fs::rename(draft, *entry);
  trim(entry->parent_path());
} catch (const std::exception&) {
  return;  // the disk is full, or another test is trimming too
}

}  // namespace autotune::testing

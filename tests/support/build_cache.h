// What compilers made in earlier tests and earlier runs, under a digest of all that went in.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace autotune::testing {

// Names the cache's folder. ctest sets it, and without it nothing is found or stored.
inline constexpr const char* kBuildCacheVariable = "AUTOTUNE_TEST_CACHE";

using Texts = std::vector<std::string>;

std::string digest_of(const Texts& texts);
// Empty unless it is a file.
std::string digest_of_file(const std::filesystem::path& path);
// Its path, size and time, for a program that is too large to read each time.
std::string stamp_of(const std::filesystem::path& program);

// A damaged entry is not found, and one that cannot be written is dropped.
std::optional<Texts> find_build(const std::string& digest);
// Removes the entries that were used longest ago, to stay under 1 GiB.
void store_build(const std::string& digest, const Texts& products);

}  // namespace autotune::testing

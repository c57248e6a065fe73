// Figures that hold on every GPU that the tool supports.
#pragma once

#include <cstdint>

namespace autotune::rewriter {

inline constexpr int kWarpSize = 32;
inline constexpr int kBankBytes = 4;
inline constexpr std::int64_t kBytesAcrossBanks = 128;
inline constexpr int kWidestAccess = 16;  // in bytes
inline constexpr int kStaticSharedLimit = 48 * 1024;

// Of a large GPU, for judging whether a launch fills one.
inline constexpr std::uint64_t kMultiprocessors = 144;
inline constexpr std::uint64_t kResidentThreads = 2048 * kMultiprocessors;

}  // namespace autotune::rewriter

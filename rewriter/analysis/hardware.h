// Figures that hold on every GPU that the tool supports.
#pragma once

#include <cstdint>

namespace autotune::rewriter {

inline constexpr int kWarpSize = 32;
inline constexpr int kBankBytes = 4;
inline constexpr std::int64_t kBytesAcrossBanks = 128;
inline constexpr int kWidestAccess = 16;  // in bytes
inline constexpr int kStaticSharedLimit = 48 * 1024;

}  // namespace autotune::rewriter

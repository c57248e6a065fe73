// AddressSanitizer aligns every static to 32 bytes, so a shared array that lacks a needed __align__ goes unnoticed.
#pragma once

#include <cstddef>

namespace autotune::testing {

// The most that cudaFuncSetAttribute can grant on sm_90.
inline constexpr int kMostDynamicSharedBytes = 227 * 1024;

// Makes AddressSanitizer report any access to dynamic shared memory past `bytes`.
void size_dynamic_shared_memory(std::size_t bytes);

// Sets every bit of shared memory, so that a value that the block never wrote reads as NaN or -1.
void scrub_shared_memory();

}  // namespace autotune::testing

// A thread runs undisturbed until its next barrier or warp operation, so a plain update is atomic.
#pragma once

#define EXECUTOR_ATOMIC(name, T, updated) \
  inline T name(T* address, T value) {    \
    const T old = *address;               \
    *address = updated;                   \
    return old;                           \
  }

// Sums are unsigned because the hardware wraps where UBSan would report.
#define EXECUTOR_INTEGER_ATOMICS(T)                                      \
  EXECUTOR_ATOMIC(atomicAdd, T, static_cast<T>(0ULL + old + value))      \
  EXECUTOR_ATOMIC(atomicSub, T, static_cast<T>(0ULL + old - value))      \
  EXECUTOR_ATOMIC(atomicExch, T, value)                                  \
  EXECUTOR_ATOMIC(atomicMin, T, value < old ? value : old)               \
  EXECUTOR_ATOMIC(atomicMax, T, value > old ? value : old)               \
  EXECUTOR_ATOMIC(atomicAnd, T, (old & value))                           \
  EXECUTOR_ATOMIC(atomicOr, T, old | value)                              \
  EXECUTOR_ATOMIC(atomicXor, T, old ^ value)                             \
  inline T atomicCAS(T* address, T expected, T value) {                  \
    return atomicExch(address, *address == expected ? value : *address); \
  }

EXECUTOR_INTEGER_ATOMICS(int)
EXECUTOR_INTEGER_ATOMICS(unsigned)
EXECUTOR_INTEGER_ATOMICS(unsigned long long)
EXECUTOR_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
EXECUTOR_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
EXECUTOR_ATOMIC(atomicAdd, float, old + value)
EXECUTOR_ATOMIC(atomicAdd, double, old + value)
EXECUTOR_ATOMIC(atomicExch, float, value)

#undef EXECUTOR_INTEGER_ATOMICS
#undef EXECUTOR_ATOMIC

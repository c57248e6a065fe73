#pragma once

namespace autotune::tuner {

inline constexpr int kFailure = 1;  // of the tool, the toolkit or the GPU, or a project that is not complete
inline constexpr int kBadInput = 2;
inline constexpr int kCouldBeFaster = 3;
inline constexpr int kOutOfDate = 3;

}  // namespace autotune::tuner

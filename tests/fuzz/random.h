// Choices that depend only on a seed, with any compiler and library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <random>
#include <vector>

namespace autotune::fuzz {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  int below(std::size_t limit) { return static_cast<int>(engine_() % limit); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool percent(int chance) { return below(100) < chance; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  // Favours the last ones.
  template <class T>
  const T& recent(const std::vector<T>& choices) {
    for (std::size_t index = choices.size(); index-- > 0;)
      if (percent(35)) return choices[index];
    return pick(choices);
  }

  // A position in `weights`, which must not all be zero.
  int weighted(const std::vector<int>& weights) {
    int left = below(std::accumulate(weights.begin(), weights.end(), 0));
    int position = 0;
    while ((left -= weights[position]) >= 0) ++position;
    return position;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace autotune::fuzz

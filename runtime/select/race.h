// Which variant to run next, and which is fastest, from times that may arrive late. Knows no CUDA.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace autotune::runtime {

// The entrants take turns, in rounds that each start with another of them. The first round warms up and is not timed.
class Race {
 public:
  // No race hands out more turns than this.
  static constexpr std::size_t kMostTurns = 48;

  struct Turn {
    std::size_t variant = 0;
    bool is_timed = false;
  };

  struct Standing {
    std::size_t variant = 0;
    double microseconds = 0;  // the median
  };

  // The first entrant is the best known so far. Variant 0 is the original, which a finalist must beat by 2%.
  explicit Race(const std::vector<std::size_t>& variants);

  // Once the turns have run out, the leader, untimed.
  Turn next();

  // Once for each timed turn. Nothing stands for a time that was lost.
  void report(std::size_t variant, std::optional<double> microseconds);

  bool is_settled() const;
  bool all_have_times() const;
  std::size_t leader() const;

  // Of those that have a time, fastest first.
  std::vector<Standing> standings() const;

 private:
  struct Entrant {
    std::size_t variant = 0;
    std::vector<double> samples;
    bool is_out = false;
  };

  Entrant& entrant_at(std::size_t turn);
  void drop_clear_losers();
  void skip_losers();

  std::vector<Entrant> entrants_;
  std::size_t turns_;
  std::size_t turn_ = 0;
  std::size_t awaited_ = 0;
};

}  // namespace autotune::runtime

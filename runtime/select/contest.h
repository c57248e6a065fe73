#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>

#include "runtime/interval.h"
#include "runtime/select/cache.h"
#include "runtime/select/description.h"
#include "runtime/select/race.h"

namespace autotune::runtime {

// The choice among some variants for one size class: read from the cache, or else raced for and written to it. Not
// safe for several threads.
class Contest {
 public:
  // One of the application's launches, whose time is yet to be read.
  struct Lap {
    std::size_t variant = 0;
    double blocks = 0;  // in the original's grid
    Interval interval;
  };

  Contest(const Description& description, const VariantSet& variants, const Cache& cache, std::string key);

  bool is_settled() const { return basis_ != Choice::Basis::kPending; }
  std::size_t best_known() const { return is_settled() ? winner_ : race_.leader(); }
  Choice choice() const;

  // Each timed turn must be answered with one of the two functions after it.
  Race::Turn next();
  void await(Lap lap);
  void forget(std::size_t variant);

  // Reads the times that the GPU has finished, without waiting.
  void collect();

  // Takes the result of a race that was run elsewhere.
  void adopt(const Race& race, int timed_launches);

 private:
  void settle(const Race& race);

  const Description& description_;
  const Cache& cache_;
  std::string key_;
  Race race_;
  std::deque<Lap> laps_;
  double first_blocks_ = 0;
  int timed_launches_ = 0;
  Choice::Basis basis_ = Choice::Basis::kPending;
  std::size_t winner_ = 0;
  std::string evidence_;
};

}  // namespace autotune::runtime

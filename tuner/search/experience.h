// What the ideas that a search has timed gained. An idea is the steps that a variant adds to the one that it extends.
// Where compilers or the kernel are slow, a round does not end, and so what paid before must come first.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "rewriter/bottleneck.h"
#include "rewriter/recipe.h"

namespace autotune::tuner {

// Whatever their numbers.
bool has_all_steps(const rewriter::Recipe& recipe, const rewriter::Recipe& steps);

class Experience {
 public:
  void note(const rewriter::Recipe& base, const rewriter::Recipe& extended, double gain);

  void steer_by(rewriter::Bottleneck bottleneck) { bottleneck_ = bottleneck; }
  bool is_at_memory_limit() const { return bottleneck_ == rewriter::Bottleneck::kMemoryLimit; }

  // What that idea gained when it was last timed. One that is new ranks just above those that gained nothing, and
  // higher if it may relieve the bottleneck.
  double expected_gain(const rewriter::Recipe& base, const rewriter::Recipe& extended) const;

  // `best` with the idea that gained most without it, then with the two best, and so on. They may not apply.
  std::vector<rewriter::Recipe> combinations(const rewriter::Recipe& best) const;

 private:
  struct Trial {
    rewriter::Recipe base;
    rewriter::Recipe extended;
    double gain = 1;
  };

  std::map<rewriter::Recipe, Trial> trials_;  // by their ideas
  std::optional<rewriter::Bottleneck> bottleneck_;
};

}  // namespace autotune::tuner

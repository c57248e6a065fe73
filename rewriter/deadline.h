// Lets a caller bound the rewriter's work on this thread, however deep in calls it is. The walks over trees, the index
// analysis and the model count their steps here, and unwind with OutOfTime once a deadline has passed. Work that was
// cut short so gives no result at all, and never a wrong one.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <limits>
#include <stop_token>

namespace autotune::rewriter {

// No runtime_error, so that what handles a variant's refusal or failure lets it pass.
class OutOfTime : public std::exception {
 public:
  const char* what() const noexcept override { return "the analysis ran out of time"; }
};

struct Allowance {
  double seconds = std::numeric_limits<double>::infinity();
  double steps = std::numeric_limits<double>::infinity();  // unlike time, the same on any machine

  Allowance share(double part) const { return {part * seconds, part * steps}; }
};

// Holds while it lives, as do the deadlines around it.
class Deadline {
 public:
  explicit Deadline(Allowance allowance, std::stop_token stop = {});
  ~Deadline() { innermost_ = outer_; }
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

  // Whether it, or one inside it, has cut work short.
  bool has_interrupted() const { return has_interrupted_; }

  // Until the first of this thread's deadlines.
  static Allowance left();

  // A step is about as much work as visiting a node.
  static void step(std::uint64_t steps = 1) {
    steps_ += steps;
    if (steps_ >= next_check_) check();
  }
  // By this thread, since it started.
  static std::uint64_t steps_taken() { return steps_; }

 private:
  static void check();

  static inline thread_local Deadline* innermost_ = nullptr;
  static inline thread_local std::uint64_t steps_ = 0;
  static inline thread_local std::uint64_t next_check_ = 0;

  Allowance allowance_;
  std::stop_token stop_;
  Deadline* outer_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::uint64_t first_step_ = steps_;
  bool has_interrupted_ = false;
};

}  // namespace autotune::rewriter

// The least and greatest value that an Index takes over a whole launch. The bounds are safe, and may be loose.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "rewriter/analysis/memory/accesses.h"
#include "runtime/launch_rule.h"

namespace autotune::rewriter {

// An open end is an infinity.
struct Range {
  double low = 0;
  double high = 0;
};

class Ranges {
 public:
  // `parameter` gives the value of an integer among the kernel's arguments. Pointers count as zero, so the range of
  // an address is one of offsets. Without `parameter`, the ranges hold for any arguments, pointers
  // and grid, and allow for 32-bit arithmetic that wraps around. The index itself is then right but for a multiple of
  // 2^32.
  Ranges(const Analysis& analysis, const LaunchShape& shape, std::function<std::int64_t(const Atom&)> parameter);

  // Where the conditions hold. `i - 1` is not negative under `i > 0`.
  Range of(const Index& index, const std::vector<Control>& context);

  // The index with numbers in place of all that is the same throughout the launch.
  Index simplified(const Index& index);

 private:
  struct Facts {
    std::vector<Index> all;  // each is not negative
    int tests = 0;           // that were taken apart to find them
  };

  void add_facts(const Index& condition, bool holds, Facts& facts);
  bool may_wrap(const Atom& less, bool holds);
  bool exceeds_int(const Atom& test);
  bool is_in_loop_condition(const Control& control) const;
  Range of_operand(const Atom& atom, std::size_t position);
  Range refined(const Index& index, const Facts& facts);
  double lowest(Index index, const Facts& facts);
  Range plain(const Index& index);
  Range of_atom(const Atom& atom);
  Range of_operation(const Atom& atom);
  Range of_iteration(const Atom& counter);

  const Analysis& analysis_;
  LaunchShape shape_;
  std::function<std::int64_t(const Atom&)> parameter_;
  std::map<const Atom*, Range> known_;

  // A trial of some of a loop's iterations knows only the atoms that vary with that loop, and asks for the others.
  Ranges* outside_trial_ = nullptr;
  int tried_loop_ = -1;
};

}  // namespace autotune::rewriter

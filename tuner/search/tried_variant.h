// What the tuner learns about one variant.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "rewriter/recipe.h"
#include "rewriter/reordering.h"
#include "runtime/launch_rule.h"
#include "runtime/statistics.h"

namespace autotune::tuner {

enum class Status { kOk, kCompiled, kCompileError, kOverLimit, kWrong, kFault, kTimeout, kDuplicate };

// How a variant's results agree with the original's, from best to least.
enum class Match {
  kIdentical,
  kAtomicOrder,       // as in two runs of the original: the rounding of float atomics, or the order of appended rows
  kFusedMultiplyAdd,  // floats are very close, and agree once both kernels are built with --fmad=false
  kReordered,         // what comes from reordered sums is about as near a twin's as the original's is, or nearer
};

// As report.json spells them.
std::string_view to_string(Status status);
std::string_view to_string(Match match);

// A variant is out. That is a result, and the search goes on.
class VariantFailure : public std::runtime_error {
 public:
  VariantFailure(Status status, const std::string& detail) : std::runtime_error(detail), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

// ptxas's figures for one kernel.
struct Resources {
  unsigned registers = 0;
  std::size_t shared_bytes = 0;  // static
  std::size_t stack_bytes = 0;
  std::size_t spill_bytes = 0;  // stored
};

// A compiled rewriter::PreciseTwin.
struct TwinBinary {
  std::string cubin;
  std::string kernel;
  LaunchRule rule;
  rewriter::DependentMemory dependent;
  bool corrects_atomics = false;

  bool operator==(const TwinBinary&) const = default;
};

// A compiled kernel, and how to launch it in place of the original.
struct Binary {
  std::string cubin;
  std::string kernel;  // mangled
  LaunchRule rule;
  std::optional<TwinBinary> twin;  // of a variant that reorders

  bool operator==(const Binary&) const = default;
};

struct TriedVariant {
  rewriter::Recipe recipe;
  std::string reason;  // why it was proposed
  Status status = Status::kCompiled;
  std::string detail;  // why it has that status, if that is a failure
  std::optional<Resources> resources;
  double modelled_cost = 0;
  bool allows_in_place = true;  // as far as the source tells
  std::optional<runtime::Estimate> microseconds;
  Match match = Match::kIdentical;
  double build_seconds = 0;
  double coverage = 1;             // the share of the program's known launches that its rule takes
  bool needs_round_sizes = false;  // and so leaves others to the original

  bool viable() const { return status == Status::kOk || status == Status::kCompiled; }
  double cost() const { return microseconds ? microseconds->median : modelled_cost; }

  void fail(const VariantFailure& failure) {
    status = failure.status();
    detail = failure.what();
  }
};

}  // namespace autotune::tuner

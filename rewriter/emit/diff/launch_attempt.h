// The statements of a guarded diff that launch the tuned kernel if it can take the launch.
#pragma once

#include <string>
#include <vector>

#include "rewriter/emit/diff/rule_text.h"

namespace autotune::rewriter {

// With two spaces a level.
struct LaunchAttempt {
  std::string text() const;

  RuleText rule;
  std::string tuned;                   // with its template arguments
  std::string original_pointer;        // declares `names.original`, if the program sets that kernel's attributes
  std::string is_recorded;             // the helper that tells whether a stream is being captured, if that matters
  bool may_be_empty = false;           // see Twin
  bool has_known_limits = false;       // in every build, so that the driver need not be asked
  std::vector<std::string> arguments;  // of the tuned kernel
  std::string on_success;              // a return statement

  struct Names {
    std::string grid, shared_bytes, stream, tuned_grid, limits, wanted, original, gpu, gpus, known_gpu, is_off;
  } names;

 private:
  std::string limits_query() const;
  std::string launch() const;
};

// The definition of that helper.
std::string is_recorded_helper(const std::string& name);

// `opening`, the items with commas, and `closing`, on as few lines as fit.
std::string filled(std::string opening, const std::vector<std::string>& items, const std::string& closing,
                   std::size_t longest = 88);

}  // namespace autotune::rewriter

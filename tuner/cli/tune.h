#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/options/options.h"

namespace autotune::tuner {

struct Tuned {
  int status = 0;
  std::vector<rewriter::FileChange> changes;  // of the diff that it offers
  std::string apply_command;
  bool is_measured = false;
};

// One kernel, from its source to the output files. It is tuned as `earlier` leaves it, and its diffs include those
// changes. Both throw rewriter::InputError for what is the user's to mend.
Tuned tune(const Options& options, std::ostream& out, const std::vector<rewriter::FileChange>& earlier = {});
void list(const Options& options, std::ostream& out);

}  // namespace autotune::tuner

#pragma once

#include <ostream>
#include <string>
#include <vector>

#include <optional>
#include "rewriter/rewriter.h"
#include "tuner/options/options.h"
#include "tuner/parameters/results.h"

namespace autotune::tuner {

struct Tuned {
  int status = 0;
  std::vector<rewriter::FileChange> changes;  // of the diff that it offers
  std::string apply_command;
  bool is_measured = false;
  std::string signature;
  double speedup = 1;  // of the rewrites
};

// What has been done to the source before a kernel is tuned.
struct Start {
  std::vector<rewriter::FileChange> changes;
  std::optional<ParameterResults> parameters;
};

// One kernel, from its source to the output files. It is tuned as `start` leaves it, and its diffs include those
// changes. Both throw rewriter::InputError for what is the user's to mend.
Tuned tune(const Options& options, std::ostream& out, const Start& start = {});

// The file of a command for one, ready to parse.
rewriter::SourceOptions source_for(const Options& options);

void list(const Options& options, std::ostream& out);
void describe_entry(const Options& options, std::ostream& out);

}  // namespace autotune::tuner

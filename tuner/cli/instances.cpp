#include "tuner/cli/instances.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/cli/own_constants.h"
#include "tuner/cli/session.h"
#include "tuner/cli/tune.h"
#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

// Each is tuned on top of the diff of those before it, so the last diff holds them all.
int tune_instances(const Options& options, const std::vector<std::string>& names, Start start, std::ostream& out) {
  Tuned last;
  int status = 0;
  std::size_t tuned = 0;
  for (const std::string& name : names) {
    Options own = options;
    own.entry = name;
    own.typed["entry"] = {name};
    own.out = options.out / folder_name(name);
    own.apply = false;
    out << printable(fmt::format("\n== {}\n", name)) << std::flush;
    try {
      const Tuned one = tune(own, out, start);
      ++tuned;
      status = std::max(status, one.status);
      if (one.changes.empty()) continue;
      start.changes = one.changes;
      last = one;
    } catch (const rewriter::InputError& error) {
      out << printable(fmt::format("Not tuned: {}\n", error.what()));
    }
  }
  if (tuned == 0) throw rewriter::InputError(fmt::format("no instantiation of {} could be tuned", options.entry));
  if (last.changes.empty()) return status;
  Session session(nullptr, out);
  session.say("");
  if (options.apply && last.is_measured) {
    session.apply(last.changes);
  } else {
    session.say("To apply all of these: " + last.apply_command);
  }
  return status;
}

}  // namespace

int tune_entry(const Options& options, std::ostream& out) {
  const Start start = start_with_constants(options, out);
  try {
    return tune(options, out, start).status;
  } catch (const rewriter::SeveralInstances& several) {
    // A spec and a recipe are written for one kernel.
    if (options.launch.any() || options.limits.recipe) throw;
    return tune_instances(options, several.names(), start, out);
  }
}

}  // namespace autotune::tuner

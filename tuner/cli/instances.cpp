#include "tuner/cli/instances.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/cli/session.h"
#include "tuner/cli/tune.h"
#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

// Each is tuned on top of the diff of those before it, so the last diff holds them all.
int tune_instances(const Options& options, const std::vector<std::string>& names, std::ostream& out) {
  Tuned all;
  bool is_measured = false;
  std::size_t tuned = 0;
  for (const std::string& name : names) {
    Options own = options;
    own.entry = name;
    own.typed["entry"] = {name};
    own.out = options.out / folder_name(name);
    own.apply = false;
    out << printable(fmt::format("\n== {}\n", name)) << std::flush;
    try {
      const Tuned one = tune(own, out, all.changes);
      ++tuned;
      all.status = std::max(all.status, one.status);
      if (one.changes.empty()) continue;
      all = {all.status, one.changes, one.apply_command};
      is_measured = one.is_measured;
    } catch (const rewriter::InputError& error) {
      out << printable(fmt::format("Not tuned: {}\n", error.what()));
    }
  }
  if (tuned == 0) throw rewriter::InputError(fmt::format("no instantiation of {} could be tuned", options.entry));
  if (all.changes.empty()) return all.status;
  Session session(nullptr, out);
  session.say("");
  options.apply&& is_measured ? session.apply(all.changes) : session.say("To apply all of these: " + all.apply_command);
  return all.status;
}

}  // namespace

int tune_entry(const Options& options, std::ostream& out) try {
  return tune(options, out).status;
} catch (const rewriter::SeveralInstances& several) {
  // A spec and a recipe are written for one kernel.
  if (options.launch.any() || options.limits.recipe) throw;
  return tune_instances(options, several.names(), out);
}

}  // namespace autotune::tuner

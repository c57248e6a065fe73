#include "tuner/cli/own_constants.h"

#include <fmt/format.h>

#include <sstream>

#include "tuner/cli/cache_scopes.h"
#include "tuner/cli/device_choice.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/rebuild/project_files.h"
#include "tuner/report/terminal.h"
#include "tuner/report/text.h"
#include "tuner/search/ranking.h"
#include "tuner/source/source_files.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

using rewriter::InputError;

// The line of the compiler's, without the path of the copy that it read.
std::string cause_in(const std::string& message) {
  const std::string line = headline(message.substr(message.find('\n') + 1));
  return line.substr(line.rfind('/', line.find(':')) + 1);
}

ParameterResults search_in_file(const Options& options, const Space& space, rewriter::SourceOptions source,
                                std::ostream& out) {
  Session session(nullptr, out);
  prepare_for_gpu(session.workspace);
  const std::optional<runtime::Device> gpu = options.no_gpu ? std::nullopt : find_gpu(options).device;
  if (gpu) {
    source.arch = options.arch.value_or(gpu->arch);
    require_arch(*gpu, source.arch);
    session.workspace.gpu_turns().share(gpu->id());
  }
  const Cache cache = open_cache(options, runtime::Toolkit{source.cuda_root});
  const auto build = [&](std::size_t, const Configuration& values) -> Program {
    try {
      const Nvcc nvcc(session.workspace, space.configured(source, values), options.extra_flags, cache);
      return {{nvcc.link(nvcc.build_original())}};
    } catch (const InputError& error) {
      throw CannotBuild(values == space.original() ? error.what() : cause_in(error.what()));
    }
  };
  return search_constants(session, options, space, {usable_cores(), build}, gpu.has_value());
}

// Rewrites may gain more with constants that are a little slower without them. The cache spares the winner's real run
// most of its work.
void choose_with_rewrites(const Options& options, const Space& space, ParameterResults& results, std::ostream& out) {
  constexpr std::size_t kMostRivals = 3;
  constexpr double kNear = 1.15;
  std::vector<std::size_t> rivals = results.ranked();
  std::erase_if(rivals, [&, best = results.gain_of(*results.chosen)](std::size_t each) {
    return kNear * results.gain_of(each) < best || results.gain_of(each) < options.least_gain.value_or(kLeastSpeedup);
  });
  rivals.resize(std::min(rivals.size(), kMostRivals));
  if (rivals.size() < 2) return;
  Workspace workspace;
  Options own = options;
  own.apply = false;
  std::optional<double> least;
  for (const std::size_t rival : rivals) {
    const ConfigurationTrial& trial = results.trials[rival];
    out << printable("Trying rewrites with " + results.describe(trial.values)) << '\n' << std::flush;
    own.out = workspace.fresh_path("rival");
    std::ostringstream unseen;
    try {
      const Tuned tuned = tune(own, unseen, {space.changes_for(trial.values)});
      const double time = trial.outcome.total() - trial.outcome.time_of(tuned.signature) * (1 - 1 / tuned.speedup);
      if (least && kTie * time >= *least) continue;
      least = time;
      results.chosen = rival;
    } catch (const InputError&) {
      return;  // the real run says why
    }
  }
}

}  // namespace

Start start_with_constants(const Options& options, std::ostream& out) {
  if (options.parameters.empty() && options.settings.empty()) return {};
  const rewriter::SourceOptions source = source_for(options);
  const Space space = [&] {
    const StackGuard guard = guard_parse(source.file);
    return Space(options.parameters.empty() ? options.settings : options.parameters, source,
                 rewriter::read_build_texts(source));
  }();
  if (options.parameters.empty()) return {space.changes_for(space.all().front())};
  ParameterResults results = search_in_file(options, space, source, out);
  if (!results.chosen) return {.parameters = results};
  if (options.limits.recipe != rewriter::Recipe()) choose_with_rewrites(options, space, results, out);
  return {space.changes_for(results.trials[*results.chosen].values), results};
}

ParameterResults search_constants(Session& session, const Options& options, const Space& space, Workshop workshop,
                                  bool has_gpu) {
  if (has_gpu) {
    workshop.run = [&, cupti = runtime::Toolkit::find().library("cupti")](const Program& program, int least, int most) {
      return observe(session.workspace, program, cupti, least, most);
    };
  }
  workshop.show_progress = [&](const std::string& line) { session.show_progress(line, false); };
  session.say(has_gpu ? "Building and running the program with other constants"
                      : "Building the program with other constants");
  ParameterResults results =
      search_parameters(space, workshop, options.limits.budget, options.least_gain.value_or(kLeastSpeedup));
  session.clear_progress();
  Terminal terminal(session.out, wants_colour());
  terminal.table(results.table());
  terminal.text("\n");
  return results;
}

}  // namespace autotune::tuner

#include "tuner/cli/upkeep.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/cli/session.h"
#include "tuner/cli/tune.h"
#include "tuner/report/text.h"
#include "tuner/source/earlier_tuning.h"
#include "tuner/source/tuned_source.h"
#include "tuner/system/exit_status.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using rewriter::Tuning;

void say(std::ostream& out, const std::string& line) { out << printable(line) << '\n' << std::flush; }

std::string about(const Tuning& tuning, const std::string& what) {
  return fmt::format("{}: the tuning of {} {}.", describe(rewriter::Place{tuning.file, tuning.line}), tuning.entry,
                     what);
}

std::string command_of(const std::vector<std::string>& words) {
  std::string command = "cuda-autotune";
  for (const std::string& word : words) command += ' ' + quoted_for_shell(word);
  return command;
}

std::string same_command_with(const Options& options, const std::string& flag) {
  std::vector<std::string> words = words_of(options.typed, {"file", "check", "refresh", "no-gpu"});
  if (!options.source.file.empty()) words.insert(words.begin(), options.source.file);
  words.push_back(flag);
  return command_of(words);
}

void say_none(const Options& options, std::ostream& out) {
  if (!options.entry.empty()) throw InputError("there is no tuning of " + options.entry);
  say(out, "There is no tuned code.");
}

// Its finalists were chosen by a search, so only a search can write it again. Gives how many are out of date.
int check_headers(const TunedSource& source, const rewriter::Texts& headers, std::ostream& out) {
  int stale = 0;
  for (const auto& [path, text] : headers) {
    Freshness freshness = source.freshness_of_header(path, text);
    say(out, fmt::format("{} {}.", fs::proximate(path).string(), freshness.why));
    stale += freshness.is_fresh ? 0 : 1;
    if (freshness.words.empty()) continue;
    freshness.words.insert(freshness.words.end(), {"--out", fs::proximate(path.parent_path())});
    say(out, "  To write it again: " + command_of(freshness.words));
  }
  return stale;
}

// False if the source stays as it was.
bool apply_again(const Options& options, const Tuning& tuning, const Freshness& freshness, bool is_alone,
                 std::ostream& out) try {
  std::vector<std::string> words = freshness.words;
  words.insert(words.end(), {"--recipe", rewriter::to_string(*freshness.recipe)});
  if (rewriter::may_reorder(*freshness.recipe)) words.emplace_back("--reorder");
  Options own = parse_options(words);
  own.apply = own.is_refresh = true;
  own.verbose = options.verbose;
  own.program = options.program;
  if (!tuning.arch.empty()) own.source.arch = tuning.arch;
  if (options.has_own_out) own.out = is_alone ? options.out : options.out / folder_name(tuning.entry);
  return !tune(own, out).changes.empty();
} catch (const InputError& error) {
  say(out, error.what());
  return false;
}

}  // namespace

int check(const Options& options, std::ostream& out) {
  const TunedSource source(options);
  const std::vector<Tuning> tunings = source.tunings();
  const rewriter::Texts headers = source.headers();
  if (tunings.empty() && headers.empty()) say_none(options, out);
  int stale = 0;
  int refreshable = 0;
  for (const Tuning& tuning : tunings) {
    const Freshness freshness = source.freshness_of(tuning);
    say(out, about(tuning, freshness.why));
    stale += freshness.is_fresh ? 0 : 1;
    refreshable += freshness.recipe ? 1 : 0;
  }
  if (refreshable > 0) say(out, "To bring it up to date: " + same_command_with(options, "--refresh"));
  if (stale > refreshable)
    say(out, "Tune the kernel again, or take the tuning out: " + same_command_with(options, "--revert"));
  return stale + check_headers(source, headers, out) > 0 ? kOutOfDate : 0;
}

int refresh(const Options& options, std::ostream& out) {
  std::optional<TunedSource> source(std::in_place, options);
  const std::vector<Tuning> wanted = source->tunings();
  if (wanted.empty() && source->headers().empty()) say_none(options, out);
  int failed = 0;
  for (const Tuning& first_seen : wanted) {
    // Each edit moves the others.
    const std::vector<Tuning> present = source->tunings();
    const auto tuning = std::ranges::find_if(
        present, [&](const Tuning& each) { return each.file == first_seen.file && each.entry == first_seen.entry; });
    if (tuning == present.end()) continue;
    const Freshness freshness = source->freshness_of(*tuning);
    say(out, about(*tuning, freshness.why));
    if (freshness.is_fresh) continue;
    if (freshness.recipe && apply_again(options, *tuning, freshness, wanted.size() == 1, out)) {
      source.emplace(options);
      continue;
    }
    ++failed;
    say(out, about(*tuning, "was not refreshed, and its old code still runs"));
  }
  if (failed > 0) say(out, "Tune the kernel again, or take the tuning out with --revert.");
  return failed + check_headers(*source, source->headers(), out) > 0 ? kOutOfDate : 0;
}

int revert(const Options& options, std::ostream& out) {
  const TunedSource source(options);
  const std::vector<Tuning> tunings = source.tunings();
  if (tunings.empty()) {
    say_none(options, out);
    return 0;
  }
  const std::vector<rewriter::FileChange> changes =
      changes_between(source.texts(), rewriter::without_tunings(source.texts(), tunings, options.hand_edits));
  Session session(nullptr, out);
  session.apply(changes, "Took the tuning out.");
  for (const Tuning& tuning : tunings)
    session.say(fmt::format("  {}, in {}", tuning.entry, fs::proximate(tuning.file).string()));
  const auto is_in_header = [&](const Tuning& tuning) {
    return !tuning.launcher.empty() && !fs::equivalent(tuning.file, options.source.file);
  };
  if (options.project.build.empty() && std::ranges::any_of(tunings, is_in_header))
    session.say(
        "Without -p BUILD_DIR no other unit was read. Any that calls the host function must launch the kernel again.");
  return 0;
}

}  // namespace autotune::tuner

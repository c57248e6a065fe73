#include "tuner/cli/session.h"

#include <utility>

#include "tuner/cli/apply.h"
#include "tuner/report/text.h"

namespace autotune::tuner {

Session::Session(OutputFolder* folder, std::ostream& terminal, Interruption::Children children,
                 std::function<void()> clear_up)
    : outputs(folder),
      out(terminal),
      interruption(
          workspace, descendants, out,
          [folder, clear_up = std::move(clear_up)] {
            clear_up();
            return folder != nullptr ? folder->give_up() : "";
          },
          children) {}

void Session::say(const std::string& line) {
  interruption.hold_off().unlock();
  out << printable(line) + '\n' << std::flush;  // in one piece, since a program that started early has its own thread
}

void Session::deliver(const std::function<void()>& write, const std::string& diff, bool is_complete,
                      const std::set<std::string>& published_before) {
  try {
    write();
  } catch (const std::system_error&) {
    if (!diff.empty()) say(diff);
    throw;
  }
  interruption.finish_with([&] { outputs->finish(is_complete, published_before); },
                           "The run had finished, and its results are in " + outputs->path().string());
}

void Session::apply(const std::vector<rewriter::FileChange>& changes) {
  interruption.finish_with([&] { apply_changes(changes); }, "The diff had been applied.");
  say("Applied the diff.");
}

int guarding(OutputFolder& outputs, std::ostream& out, const std::function<int()>& steps) try {
  return steps();
} catch (const std::exception&) {
  out << outputs.give_up() << std::flush;
  throw;
}

}  // namespace autotune::tuner

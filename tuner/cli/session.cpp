#include "tuner/cli/session.h"

#include <utility>

#include "tuner/cli/apply.h"
#include "tuner/report/terminal.h"
#include "tuner/report/text.h"

namespace autotune::tuner {

constexpr const char* kClearLine = "\033[K";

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
  clear_progress();
  out << printable(line) + '\n' << std::flush;  // in one piece, since a program that started early has its own thread
}

void Session::show_progress(const std::string& line, bool is_stage) {
  if (!can_redraw()) return is_stage ? say(line) : void();
  constexpr std::size_t kWidth = 79;
  interruption.hold_off().unlock();
  shows_progress_ = true;
  out << kClearLine + printable(line.substr(0, std::min(kWidth, line.find('\n')))) + '\r' << std::flush;
}

void Session::clear_progress() {
  if (shows_progress_.exchange(false)) out << kClearLine << std::flush;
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

void Session::apply(const std::vector<rewriter::FileChange>& changes, const std::string& done) {
  interruption.finish_with([&] { apply_changes(changes); }, "The diff had been applied.");
  say(done);
}

int guarding(OutputFolder& outputs, std::ostream& out, const std::function<int()>& steps) try {
  return steps();
} catch (const std::exception&) {
  out << outputs.give_up() << std::flush;
  throw;
}

}  // namespace autotune::tuner

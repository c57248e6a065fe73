#include "tuner/cli/interruption.h"

#include <fmt/format.h>

#include <semaphore.h>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "tuner/measure/finals/finalist.h"
#include "tuner/report/text.h"
#include "tuner/search/ranking.h"

namespace autotune::tuner {
namespace {

// Together well under 2 s. What is not done by then goes on by itself.
constexpr Seconds kTimeToDie{1};
constexpr Seconds kTimeToClear{0.5};

sem_t wake_up;
std::atomic<int> received = 0;

// A signal that follows the first changes nothing: `timeout` and batch systems send one to the process and its group.
void on_signal(int signal) {
  received = signal;
  sem_post(&wake_up);
}

void handle_signals_with(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

Interruption::Interruption(Workspace& workspace, const Descendants& descendants, std::ostream& out,
                           std::function<std::string()> clear_up, Children children)
    : workspace_(workspace), descendants_(descendants), out_(out), clear_up_(std::move(clear_up)), children_(children) {
  sem_init(&wake_up, 0, 0);
  handle_signals_with(on_signal);
  watcher_ = std::thread([this] {
    while (sem_wait(&wake_up) != 0) {
    }
    if (received != 0) stop(received);
  });
}

Interruption::~Interruption() {
  sem_post(&wake_up);
  watcher_.join();
  handle_signals_with(SIG_DFL);
}

void Interruption::after_screening(const SearchResult& so_far) {
  const std::vector<TriedVariant>& variants = so_far.variants;
  const std::vector<std::size_t> ranked = rank(variants);
  std::string text = fmt::format("None of the {} variants tried so far looked faster.", variants.size() - 1);
  if (!ranked.empty()) {
    const TriedVariant& best = variants[ranked.front()];
    text = fmt::format(
        "Best so far, of {0} tried: {1}, {2:.2f}x {3}. That is unconfirmed, so there is no diff.\n"
        "To try it alone, add --recipe '{1}'",
        variants.size() - 1, rewriter::to_string(best.recipe), variants.front().cost() / best.cost(),
        best.microseconds ? "in screening" : "by the static model");
  }
  const std::scoped_lock lock(mutex_);
  standing_ = text;
}

void Interruption::after_finals(const Finalist* winner) {
  const std::scoped_lock lock(mutex_);
  standing_ = winner == nullptr
                  ? "No variant was confirmed as clearly faster."
                  : fmt::format("{}\nThis diff, {}, was confirmed as {:.2f}x faster.", "\n" + winner->diff.text,
                                rewriter::to_string(winner->recipe), winner->confirmation->speedup.median);
}

void Interruption::finish_with(const std::function<void()>& step, std::string standing) {
  const std::scoped_lock lock(mutex_);
  step();
  standing_ = std::move(standing);
}

void Interruption::stop(int signal) {
  mutex_.lock();
  workspace_.freeze();
  if (children_ == kAskFirst) descendants_.ask_to_end(kTimeToDie);
  descendants_.end(kTimeToDie);
  workspace_.clear(kTimeToClear);
  const std::string last_words = clear_up_();
  // Last, because the reader of a pipe may have had the signal too.
  out_ << "\nInterrupted. " << printable(standing_) << '\n' << last_words << std::flush;
  // A shell's loop stops only for a program that the signal ended. The first process of a container is not.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  std::_Exit(128 + signal);
}

}  // namespace autotune::tuner

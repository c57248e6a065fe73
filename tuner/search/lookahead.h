// When the GPU is behind, the compilers would stand idle until the round ends, and then the GPU would wait for them. So
// they start on the extensions of the variants that lead so far. That changes when a build is done, never what is
// tried.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <thread>
#include <vector>

#include "tuner/search/laboratory.h"

namespace autotune::tuner {

class Lookahead {
 public:
  using Builder = std::function<Build()>;
  using Filter = std::function<bool(const rewriter::Recipe&)>;

  struct Offer : rewriter::Proposals {
    bool is_cut_short = false;
  };

  // Each base gets `jobs` compilers. Proposing ends early enough that something can be built in the time left.
  Lookahead(Laboratory& laboratory, std::set<std::string> silent, std::size_t jobs, std::function<Seconds()> time_left)
      : laboratory_(laboratory), silent_(std::move(silent)), jobs_(jobs), time_left_(std::move(time_left)) {}

  // Starts on those extensions of the bases that another thread finds `is_wanted`.
  void prepare(const std::vector<rewriter::Recipe>& bases, const Filter& is_wanted);

  // Calls off the work on all other bases.
  void keep_only(const std::vector<rewriter::Recipe>& bases);

  // These give what the laboratory would, prepared or not. The first may be called from several threads at once.
  Offer propose(const rewriter::Recipe& base) const;
  Builder builder_of(const rewriter::Recipe& recipe) const;

  // Never prepared.
  Offer vary(const rewriter::Recipe& base) const;

  // Leaves the work that has been handed out to go on.
  void forget() { bases_.clear(); }

  // Calls that off too.
  void stop() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

 private:
  struct Extensions {
    Offer offered;
    std::map<rewriter::Recipe, std::shared_future<Build>> builds;  // whoever waits first runs it
  };

  struct Work {
    std::shared_future<Extensions> extensions;
    std::stop_source stop;
  };

  Offer ask(const rewriter::Recipe& base, decltype(&Laboratory::propose) question = &Laboratory::propose) const;
  Extensions extend(const rewriter::Recipe& base, const Filter& is_wanted) const;

  Laboratory& laboratory_;
  std::set<std::string> silent_;
  std::size_t jobs_;
  std::function<Seconds()> time_left_;
  std::map<rewriter::Recipe, Work> bases_;
  std::vector<std::jthread> threads_;  // last, so that they end first
};

}  // namespace autotune::tuner

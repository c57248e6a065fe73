// Lets the searches of the tool's runs on one machine share its cores. Otherwise each starts a compiler on every core,
// so that its first variants come late, and a run that has only nvcc left to wait for gets a sliver of one.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "tuner/system/claim.h"

namespace autotune::tuner {

class CoreTurns {
 public:
  // Those that this process may use.
  static std::vector<std::string> own_cores();

  // A free core is left to another run only for so long, since that may have been suspended.
  explicit CoreTurns(std::vector<std::string> cores = own_cores(), Seconds longest_yield = Seconds(0.1))
      : cores_(std::move(cores)), longest_yield_(longest_yield) {}

  // A run that waits claims this, which tells the others how many cores it has.
  std::string name_of_need(std::size_t at_work) const;

  // Waits for a free core, in the order of coming, and leaves it to a waiting run that has fewer. The only one at work
  // in its run does not wait, so no other run can hold this one up. Nor does one whose waits are cancelled.
  class Turn {
   public:
    explicit Turn(CoreTurns& turns);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    CoreTurns& turns_;
    Claim core_;
  };

 private:
  Claim free_core() const;
  bool another_needs_more() const;

  std::vector<std::string> cores_;
  Seconds longest_yield_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<const Turn*> waiting_;
  std::size_t at_work_ = 0;
};

}  // namespace autotune::tuner

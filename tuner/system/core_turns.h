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

  explicit CoreTurns(std::vector<std::string> cores = own_cores()) : cores_(std::move(cores)) {}

  // Waits for a free core, in the order of coming. The only one at work in its run does not wait, so no other run can
  // hold this one up. Nor does one whose waits are cancelled.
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

  std::vector<std::string> cores_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<const Turn*> waiting_;
  std::size_t at_work_ = 0;
};

}  // namespace autotune::tuner

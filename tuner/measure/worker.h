#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <utility>
#include <vector>

#include "tuner/system/workspace.h"

namespace autotune::tuner {

// The tool's end of a worker process, which is killed with this object.
class Worker {
 public:
  Worker(Workspace& workspace, const std::vector<std::string>& arguments);

  // Throws VariantFailure if the worker dies, misses the deadline or reports one, and std::runtime_error for a request
  // that failed otherwise.
  nlohmann::json call(const nlohmann::json& request, Seconds limit);

  // False once a call has ended in a way that leaves the process dead, stuck or without a working GPU context.
  bool usable() const { return usable_; }
  bool has_died() const { return has_died_; }

 private:
  Worker(Workspace& workspace, const std::vector<std::string>& arguments, std::pair<Channel, Channel> ends);

  Channel channel_;
  std::unique_ptr<Process> process_;
  bool usable_ = true;
  bool has_died_ = false;
};

}  // namespace autotune::tuner

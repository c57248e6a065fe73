// Carries requests to the GPU worker, unless the cache has their replies. The worker starts only when one is missing,
// so this knows which requests set its state: "load", and then "baseline". They are part of every later request's key,
// and a new worker gets them first.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/cache/cache.h"
#include "tuner/measure/worker.h"

namespace autotune::tuner {

class GpuLink {
 public:
  // The cache's scope must name the GPU and its driver.
  GpuLink(Workspace& workspace, std::vector<std::string> arguments, Cache cache);

  // As Worker::call, but a worker that dies gets one more try, and a launch that cannot be loaded is no VariantFailure.
  nlohmann::json call(const nlohmann::json& request, Seconds limit);

  // The next request that is not in the cache starts another.
  void end_worker() { worker_.reset(); }

 private:
  struct Setting {
    nlohmann::json request;
    Seconds limit{};
    bool is_sent = false;
  };

  std::string key_for(const nlohmann::json& request);
  nlohmann::json ask(const nlohmann::json& request, Seconds limit);
  void prepare(const nlohmann::json& request);
  [[noreturn]] void fail_to_load(const std::string& error) const;

  Workspace& workspace_;
  std::vector<std::string> arguments_;
  Cache cache_;
  std::optional<Worker> worker_;
  Setting load_;
  Setting baseline_;
  std::map<std::string, std::string> capture_digests_;  // by folder
  std::map<std::string, int> times_asked_;              // by key
};

}  // namespace autotune::tuner

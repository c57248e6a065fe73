// A real Slurm cluster of one node, in a temporary folder and on the loopback address. It shares no file, socket or key
// with one that the machine may belong to, and its daemons end with this object.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"
#include "tuner/system/descendants.h"
#include "tuner/system/process.h"

namespace autotune::testing {

class SlurmCluster {
 public:
  // The first of its programs that is not installed, or an empty string.
  static std::string missing_program();

  // Returns once the node takes jobs. Throws std::runtime_error with the daemons' logs.
  SlurmCluster();

  // What sends Slurm's commands here.
  std::map<std::string, std::string> environment() const;
  ProcessResult run(const std::vector<std::string>& words) const;

  // Throws as the constructor does if that takes minutes.
  void wait_until(const std::string& what, const std::function<bool()>& holds) const;
  void wait_for_all_jobs() const;

 private:
  void start(const std::vector<std::string>& words);

  TempFolder folder_;
  tuner::Descendants descendants_;  // slurmstepd leaves its parent
  std::vector<std::unique_ptr<tuner::Process>> daemons_;
};

}  // namespace autotune::testing

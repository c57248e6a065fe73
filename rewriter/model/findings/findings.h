// The rules that turn a workload into findings, one file for each memory and one for branches.
#pragma once

#include <string>
#include <vector>

#include "rewriter/model/findings/workload.h"

namespace autotune::rewriter {

// Gathers the lines that have the same fault on the same array into one finding.
class Findings {
 public:
  explicit Findings(const Workload& workload) : workload_(workload) {}

  struct Words {
    std::string message;
    std::string cause;
    std::string advice;
    bool is_for_whole_kernel = false;  // the advice is one change, which mends all arrays that get it
  };

  // Does nothing if the access runs rarely and wastes little.
  void add(Finding::Kind kind, const AccessLoad& load, double waste, Words words);
  void add(Finding finding) { whole_.push_back(std::move(finding)); }

  // The most wasteful first.
  std::vector<Finding> take();

 private:
  struct Entry {
    Finding::Kind kind;
    const AccessLoad* load;
    double waste;
    Words words;
  };

  const Workload& workload_;
  std::vector<Entry> entries_;
  std::vector<Finding> whole_;
};

// What the verdict on one access to global memory needs to know of all the others.
struct GlobalPattern {
  explicit GlobalPattern(const Workload& workload);

  bool is_streaming;
  bool is_coalesced_along_x;  // in some access that matters
};

void judge_shared(const AccessLoad& load, Findings& findings);
void judge_global(const Workload& workload, const GlobalPattern& pattern, const AccessLoad& load, Findings& findings);
void judge_constant(const AccessLoad& load, Findings& findings);
void judge_local_arrays(const Workload& workload, Findings& findings);
void judge_branches(Workload& workload, Findings& findings);

}  // namespace autotune::rewriter

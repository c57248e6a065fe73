// Compiles the other units that a patch touches. Finalists mostly do the same to those, so each is built once for each
// text.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/measure/resources.h"

namespace autotune::tuner {

// By real path.
using FileTexts = std::map<std::filesystem::path, std::string>;

class DependentBuilds {
 public:
  struct Tools {
    // Of the files, after the changes.
    std::function<FileTexts(const std::vector<std::filesystem::path>&, const std::vector<rewriter::FileChange>&)> texts;
    // The key names the unit, its flags and the texts. Throws VariantFailure.
    std::function<std::vector<CompiledKernel>(const rewriter::ProjectUnit&, const FileTexts&, const std::string& key)>
        compile;
  };

  // Throws rewriter::Refused if a unit does not compile with the changes, or if a kernel of it would take fewer
  // launches. Safe to use from several threads.
  void check(const std::vector<rewriter::FileChange>& changes, const Tools& tools);

 private:
  void check(const rewriter::Dependent& dependent, const std::vector<rewriter::FileChange>& changes,
             const Tools& tools);
  std::vector<CompiledKernel> build(const rewriter::Dependent& dependent,
                                    const std::vector<rewriter::FileChange>& changes, const Tools& tools);

  std::mutex mutex_;
  std::map<std::string, std::shared_future<std::vector<CompiledKernel>>> builds_;
};

}  // namespace autotune::tuner

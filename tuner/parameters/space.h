// The configurations of the user's own constants, and each as an edit of their definitions.
#pragma once

#include <string>
#include <vector>

#include "rewriter/constants.h"
#include "rewriter/inventory.h"
#include "rewriter/rewriter.h"
#include "tuner/parameters/parameter.h"

namespace autotune::tuner {

// A value for each parameter.
using Configuration = std::vector<std::string>;

class Space {
 public:
  // Throws rewriter::InputError unless each parameter has its value from one definition, or from several that agree.
  Space(std::vector<Parameter> parameters, const rewriter::SourceOptions& source, rewriter::BuildTexts build);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  Configuration original() const;
  std::vector<Configuration> all() const;

  std::vector<rewriter::FileChange> changes_for(const Configuration& configuration) const;
  // The source of one of the build's units, with all of its files in the overlay.
  rewriter::SourceOptions configured(rewriter::SourceOptions source, const Configuration& configuration) const;

 private:
  std::vector<Parameter> parameters_;
  rewriter::BuildTexts build_;
  std::vector<std::vector<rewriter::Constant>> definitions_;  // by parameter
};

}  // namespace autotune::tuner

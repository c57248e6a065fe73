// What --param names.
#pragma once

#include <string>
#include <vector>

namespace autotune::tuner {

struct Parameter {
  std::string label;  // the constant's name, and after an @ any [FILE:]LINE of its definition
  std::vector<std::string> values;

  std::string name() const { return label.substr(0, label.find('@')); }
};

// Each word is LABEL=VALUE,VALUE. Throws rewriter::InputError.
std::vector<Parameter> parse_parameters(const std::vector<std::string>& words);

}  // namespace autotune::tuner

#include "tuner/parameters/parameter.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <regex>

#include "rewriter/diagnostics.h"
#include "tuner/source/nvcc_options.h"

namespace autotune::tuner {

using rewriter::InputError;

std::vector<Parameter> parse_parameters(const std::vector<std::string>& words) {
  static const std::regex kLabel(R"([A-Za-z_]\w{0,255}(@(.{1,999}:)?[0-9]{1,9})?)");
  static const std::regex kValue(R"(-?[\w.:]{1,255}([eE][-+]\w{1,9})?)");
  std::vector<Parameter> parameters;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    Parameter parameter{boost::trim_copy(word.substr(0, equals))};
    for (std::string value : split_list(equals == std::string::npos ? "" : word.substr(equals + 1))) {
      boost::trim(value);
      if (!value.empty() && !std::regex_match(value, kValue))
        throw InputError(fmt::format("--param takes numbers and names as values, not '{}'", value));
      if (!value.empty() && std::ranges::count(parameter.values, value) == 0) parameter.values.push_back(value);
    }
    if (!std::regex_match(parameter.label, kLabel) || parameter.values.empty())
      throw InputError(fmt::format("--param takes a constant and its values, such as TILE=8,16,32, not '{}'", word));
    if (std::ranges::count(parameters, parameter.label, &Parameter::label) > 0)
      throw InputError(fmt::format("--param names {} twice. Give all its values in one list", parameter.label));
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

}  // namespace autotune::tuner

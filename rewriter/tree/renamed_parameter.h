// C++ lets nothing hide a template parameter. So where a helper's `T` is not the kernel's, the helper's expanded text
// (source.h) and its tree call it `T_of_helper`, which the kernel can declare.
#pragma once

#include <string>
#include <string_view>

namespace autotune::rewriter {

inline std::string renamed_parameter(const std::string& written, const std::string& function) {
  return written + "_of_" + function;
}

// The reverse. Empty for a name of another form.
inline std::string_view written_parameter(std::string_view renamed, const std::string& function) {
  const std::string suffix = renamed_parameter("", function);
  return renamed.substr(0, renamed.ends_with(suffix) ? renamed.size() - suffix.size() : 0);
}

}  // namespace autotune::rewriter

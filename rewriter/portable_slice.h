#pragma once

#include <filesystem>
#include <string>

namespace autotune::rewriter {

// A slice for a machine that may have its toolkit elsewhere.
inline std::string portable_slice(std::string text, const std::filesystem::path& cuda_root) {
  const std::string start = "#include \"";
  const std::string here = start + (cuda_root / "include/").string();
  for (std::size_t at = 0; (at = text.find(here, at)) != std::string::npos;) text.replace(at, here.size(), start);
  return text;
}

}  // namespace autotune::rewriter

#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace autotune::tuner {

// A file as nvcc's host and device passes see it. Unlike a list of headers, that also shows a new header which hides an
// old one.
class Preprocessed {
 public:
  // From the two .ii files that `nvcc --keep` left in `kept`. `scratch` differs from run to run, and does not count.
  Preprocessed(const std::filesystem::path& kept, const std::filesystem::path& scratch);

  // Empty if the build reads files that the text does not hold.
  const std::string& digest() const { return digest_; }

  // Whether the file or a header was written to after `time`. A build that ran since may have seen either text.
  bool changed_since(std::filesystem::file_time_type time) const;

 private:
  std::string digest_;
  std::set<std::string> files_;
};

}  // namespace autotune::tuner

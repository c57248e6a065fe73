// The files of a unit or of a whole build as they are now, and whether the tuned code in them still fits.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/inventory.h"
#include "rewriter/rewriter.h"
#include "tuner/options/options.h"

namespace autotune::tuner {

struct Freshness {
  bool is_fresh = false;
  std::string why;                         // the end of a sentence about the tuning
  std::optional<rewriter::Recipe> recipe;  // that would refresh it
  std::vector<std::string> words;          // the file, the entry and the flags that give its kernel
};

class TunedSource {
 public:
  // Throws rewriter::InputError.
  explicit TunedSource(const Options& options);

  const rewriter::Texts& texts() const { return build_.texts; }

  // Those of the file and its headers, or of the whole build, that --entry names if it is given.
  std::vector<rewriter::Tuning> tunings() const;
  Freshness freshness_of(const rewriter::Tuning& tuning) const;

  // Each variants.cuh that those files include, and the one in --out.
  rewriter::Texts headers() const;
  Freshness freshness_of_header(const std::filesystem::path& path, const std::string& text) const;

 private:
  bool is_wanted(const std::filesystem::path& file, const std::string& entry) const;
  std::vector<std::filesystem::path> units_for(const std::filesystem::path& file) const;
  std::vector<std::string> words_for(const std::filesystem::path& unit, const rewriter::Tuning& tuning) const;
  Freshness compare(const rewriter::Tuning& tuning, const rewriter::Texts& original) const;

  const Options& options_;
  std::vector<std::filesystem::path> units_;  // that may define a kernel
  rewriter::BuildTexts build_;
};

}  // namespace autotune::tuner

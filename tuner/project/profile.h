// A program's kernels, by their share of its GPU time. It is kept with their captures, so users keep it too.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/launch/shape_json.h"
#include "tuner/project/units.h"
#include "tuner/system/stored.h"

namespace autotune::tuner {

// In the output folder.
inline constexpr const char* kProjectCaptures = "project.captures";
// In that.
inline constexpr const char* kProfileFile = "profile.json";

// Why a kernel is not tuned, as project.json spells it.
inline constexpr const char* kNoSource = "no-source";
inline constexpr const char* kNotCapturable = "not-capturable";
inline constexpr const char* kNegligible = "negligible";

struct ProfiledKernel {
  std::string name;  // as --entry takes it, or else the signature
  std::string signature;
  std::string unit;  // the file to tune it in; empty if it has no source
  std::size_t launches = 0;
  double microseconds = 0;

  std::string folder;  // of its capture and of its task, such as `01-Transpose`; empty if it is passed over
  std::string passed_over;
  std::string reason;
};

struct Profile {
  static constexpr int kFormat = 1;

  std::optional<std::string> gpu;  // nothing if no program was run, and the kernels then have no times
  std::vector<ProfiledKernel> kernels;
  std::map<std::string, FileDigests> sources;  // by unit
  std::vector<std::string> notes;

  double microseconds() const;
  double percent_of(const ProfiledKernel& kernel) const;

  void remember_sources(const std::vector<CudaUnit>& units);
  void pass_over_negligible(double least_percent);
  // For each kernel that is not passed over.
  void name_folders();
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfiledKernel, name, signature, unit, launches, microseconds, folder, passed_over,
                                   reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, gpu, kernels, sources, notes)

// Throws rewriter::InputError unless each folder is a plain name, as those that are read from a file must be.
void require_plain_folders(const Profile& profile, const std::filesystem::path& file);

}  // namespace autotune::tuner

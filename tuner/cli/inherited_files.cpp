#include "tuner/cli/inherited_files.h"

#include <fstream>
#include <regex>

#include "tuner/project/plan.h"
#include "tuner/report/output_files.h"
#include "tuner/system/files.h"
#include "tuner/system/private_files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// Enough of it to tell what it is. Empty for anything but a file.
std::string head_of(const fs::path& file) {
  std::error_code error;
  std::string head(fs::is_regular_file(file, error) ? 2000 : 0, '\0');
  if (!head.empty()) head.resize(std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  return head;
}

bool starts_like(const fs::path& file, const char* pattern) {
  return std::regex_search(head_of(file), std::regex(pattern), std::regex_constants::match_continuous);
}

bool holds(const fs::path& file) {
  std::error_code error;
  return fs::exists(file, error);
}

}  // namespace

void adopt_inherited_files(Ledger& ledger) {
  const fs::path& folder = ledger.folder();
  const auto adopt_if = [&](const char* name, bool has_the_form) {
    if (!has_the_form || ledger.lists(name) || fs::is_symlink(folder / name) || !ledger.holds(name)) return false;
    ledger.add(name, Ledger::kInherited);
    ledger.save();
    return true;
  };
  const bool has_report =
      adopt_if(kReport, starts_like(folder / kReport, R"(\{\n  "format": 1,\n  "entry": .*\n  "outcome": )"));
  const bool has_summary = adopt_if(
      kProjectReport, starts_like(folder / kProjectReport, R"(\{\n  "format": 1,\n  "outcome": .*\n  "complete": )"));
  for (const char* name : {kBestDiff, kInPlaceDiff, kUnmeasuredDiff})
    adopt_if(name, (has_report || has_summary) && starts_like(folder / name, "--- |$"));
  adopt_if(kPage, head_of(folder / kPage).find("cuda-autotune</title>") != std::string::npos);
  // An empty one lets a source that includes it be tuned for the first time.
  if (const fs::path header = folder / kVariants; ledger.first_foreign(kVariants) && !fs::is_symlink(header) &&
                                                  fs::is_regular_file(header) &&
                                                  (fs::is_empty(header) || has_its_checksum(read_file(header)))) {
    ledger.add(kVariants, fs::is_empty(header) ? Ledger::kUnfinished : Ledger::kMeasured);
    ledger.save();
  }
  adopt_if(kVariants, starts_like(folder / kVariants, "// Written by cuda-autotune"));
  // Any other launch file is there to be edited.
  adopt_if(kLaunchFile,
           starts_like(folder / kLaunchFile, R"(# A launch of .*, for cuda-autotune --launch\.\nformat = 1\n)"
                                             R"(capture = "launch\.capture/launch-\d+"\n(verify = \[.*\]\n)?$)"));
  adopt_if(kProjectTasks, holds(folder / kProjectTasks / kPlanFile));

  for (const auto& [name, sign] :
       {std::pair(kCaptureFolder, "launch-1/launch.json"), {kProjectCaptures, kProfileFile}}) {
    if (adopt_if(name, holds(folder / name / sign))) make_private_folder(folder / name);
  }
}

}  // namespace autotune::tuner

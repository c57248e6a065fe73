#include "tuner/rebuild/recorded_build.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <utility>

#include "tuner/source/build_flags.h"
#include "tuner/system/files.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

bool only_preprocesses(const CompilerRun& run) {
  return std::ranges::any_of(run.words, [](const std::string& word) {
    return word == "-E" || word == "-M" || word == "-MM" || word == "--dryrun" || word == "-dryrun";
  });
}

// Not those that a build generates, or tries a compiler on.
std::vector<fs::path> own_sources(const CompilerRun& run) {
  std::vector<fs::path> sources;
  for (std::size_t at = 1; at < run.words.size(); ++at) {
    const std::string& word = run.words[at];
    const std::string& before = run.words[at - 1];
    if (word.starts_with('-') || !is_unit(word) || before == "-o" || before == "-include") continue;
    const fs::path file = fs::weakly_canonical(run.folder / word);
    if (fs::is_regular_file(file) && std::ranges::count(file, fs::path("CMakeFiles")) == 0) sources.push_back(file);
  }
  return sources;
}

class GeneratedHeaders {
 public:
  GeneratedHeaders(const ProjectCopy& copy, const fs::path& draft, const fs::path& place)
      : copy_(copy), draft_(draft / "generated"), place_(fs::absolute(place) / "generated") {}

  // The flags with which the command finds them, and not older ones of the user's tree. They go before its own.
  std::vector<std::string> flags_for(const CompilerRun& run, const fs::path& source) {
    BuildFlags flags;
    rewriter::ProjectUnit unit;
    try {
      read_nvcc_flags(run.words, run.folder, flags, unit);
    } catch (const rewriter::InputError&) {
      return {};  // whoever reads the command says so
    }
    std::vector<std::string> words;
    std::vector<std::string> earlier;
    const auto add = [&](const fs::path& folder) {
      if (!has_some_.contains(folder)) has_some_[folder] = keep(folder);
      if (!has_some_[folder]) return;
      std::ranges::move(std::exchange(earlier, {}), std::back_inserter(words));
      words.push_back("-I" + (place_ / folder.relative_path()).string());
    };
    add(source.parent_path());
    for (const std::string& folder : flags.source.include_dirs) {
      add(folder);
      if (std::ranges::count(unit.system_dirs, folder) == 0) earlier.push_back("-I" + folder);
    }
    return words;
  }

 private:
  bool keep(const fs::path& folder) const {
    bool has_some = false;
    std::error_code not_copied;
    for (const fs::path& file : fs::recursive_directory_iterator(copy_.place_of(folder), not_copied)) {
      const fs::path real = copy_.outward(file);
      if (!is_header(file) || !fs::is_regular_file(file)) continue;
      const std::string text = copy_.outward(read_file(file));
      // Away from its folder, a header would not find the neighbours that it includes.
      static const std::regex kNeighbour(R"(#\s*include\s*")");
      if (fs::exists(real) && (read_file(real) == text || std::regex_search(text, kNeighbour))) continue;
      write_file(draft_ / real.relative_path(), text);
      has_some = true;
    }
    return has_some;
  }

  const ProjectCopy& copy_;
  fs::path draft_;
  fs::path place_;
  std::map<fs::path, bool> has_some_;
};

}  // namespace

std::size_t write_compile_commands(const ProjectCopy& copy, const fs::path& draft, const fs::path& place) {
  GeneratedHeaders generated(copy, draft, place);
  // A parallel build has no order of its own.
  std::multimap<fs::path, nlohmann::ordered_json> by_file;
  std::size_t of_nvcc = 0;
  for (const CompilerRun& run : copy.compiler_runs()) {
    if (only_preprocesses(run)) continue;
    for (const fs::path& source : own_sources(run)) {
      std::vector<std::string> words = run.words;
      const std::vector<std::string> flags = generated.flags_for(run, source);
      const auto first_flag =
          std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
      words.insert(first_flag, flags.begin(), flags.end());
      by_file.insert({source, {{"directory", run.folder}, {"file", source}, {"arguments", words}}});
      of_nvcc += std::ranges::any_of(words, [](const std::string& word) { return word.ends_with("/nvcc"); }) ? 1 : 0;
    }
  }
  nlohmann::ordered_json commands = nlohmann::ordered_json::array();
  for (auto& [file, command] : by_file) commands.push_back(std::move(command));
  write_json(draft / "compile_commands.json", commands);
  return of_nvcc;
}

}  // namespace autotune::tuner

// --all --build on the fake GPU. The build's product is a script that has the fake program play what the source says.
#pragma once

#include <fmt/format.h>

#include <map>

#include "tests/tuner/fake/fake_project.h"

namespace autotune::testing {

// All files below a folder, with their times and texts, but for the output folder's.
inline std::map<std::string, std::string> state_of(const std::filesystem::path& folder) {
  std::map<std::string, std::string> state;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().lexically_relative(folder);
    if (!entry.is_regular_file() || name.starts_with("out/")) continue;
    state[name] = std::to_string(entry.last_write_time().time_since_epoch().count()) + read_file(entry);
  }
  return state;
}

class FakeBuild : public FakeProject {
 protected:
  FakeBuild() {
    std::filesystem::remove_all(tool.folder.path() / "build");
    tool.folder.write("Makefile", "app: k.cu\n\tnvcc -DFROM_MAKE -ptx k.cu -o k.ptx\n\tsh link.sh\n");
    for (ScriptedLaunch& launch : launches) launch.copied = "results";
  }

  // Where k.cu matches the pattern, with its lines joined, the program makes these launches. The first match counts.
  void play_if(const std::string& pattern, const std::vector<ScriptedLaunch>& others) {
    const std::string file = fmt::format("launches{}.json", ++plays_);
    tool.folder.write(file, nlohmann::json(others).dump());
    choices_ = fmt::format("tr -d '\\n' < k.cu | grep -Eq '{}' && file={}\n{}", pattern, file, choices_);
  }

  ProcessResult build(Words words, const std::string& build_command = "make") const {
    tool.folder.write("link.sh",
                      fmt::format("file=launches.json\n{}printf '#!/bin/sh\\n: > written\\nexec {} %s' $file > "
                                  "app\nchmod +x app\n",
                                  choices_, AUTOTUNE_FAKE_PROGRAM));
    set_scripts();
    const auto before = state_of(tool.folder.path());
    const bool applies = std::ranges::count(words, "--apply") > 0;
    words.insert(words.begin(), {"--out", "out", "--all", "--build", build_command, "--only", "pad", "--at-once", "1"});
    words.insert(words.end(), {"--", "./app"});
    ProcessResult result = tool.run(words);
    EXPECT_TRUE(applies || state_of(tool.folder.path()) == before) << "the user's tree has changed";
    return result;
  }

  // `launches`, with these times.
  std::vector<ScriptedLaunch> taking(double light, double heavy) const {
    std::vector<ScriptedLaunch> others = launches;
    others[0].microseconds = light;
    others[1].microseconds = heavy;
    return others;
  }

 private:
  int plays_ = 0;
  std::string choices_;
};

}  // namespace autotune::testing

// --all on the fake GPU, with the fake program.
#pragma once

#include <algorithm>

#include "tests/tuner/fake/fake_gpu.h"
#include "tests/tuner/fake/program.h"
#include "tests/tuner/project_files.h"

namespace autotune::testing {

class FakeProject : public FakeGpu {
 protected:
  using Words = std::vector<std::string>;

  FakeProject() {
    unsetenv("CUDA_VISIBLE_DEVICES");
    tool.folder.write("k.cu", source);
    write_build(tool.folder, {"k.cu"});
  }

  // With out/ as the output folder.
  ProcessResult command(Words words) const {
    set_scripts();
    words.insert(words.begin(), {"--out", "out"});
    return tool.run(words);
  }

  ProcessResult all(Words words) const {
    // The default depends on the machine's cores.
    if (std::ranges::count(words, "--at-once") == 0) words.insert(words.begin(), {"--at-once", "1"});
    words.insert(words.begin(), {"-p", "build", "--all", "--only", "pad"});
    words.insert(words.end(), {"--", AUTOTUNE_FAKE_PROGRAM, "launches.json"});
    return command(words);
  }

  void set_scripts() const {
    home.write(kScriptFile, nlohmann::json(script).dump());
    home.write(kRequestLog, "");
    home.write(kProgramRuns, "");
    home.write(kProgramEnds, "");
    tool.folder.write("launches.json", nlohmann::json(launches).dump());
  }

  // Of the latest command: a line for each, with the GPUs that it saw.
  std::string program_runs() const { return read_file(home.path() / kProgramRuns); }
  std::size_t program_ends() const { return read_file(home.path() / kProgramEnds).size(); }
  nlohmann::json summary() const { return nlohmann::json::parse(tool.read("out/project.json")); }
  nlohmann::json profile() const { return nlohmann::json::parse(tool.read("out/project.captures/profile.json")); }
  bool has(const std::string& name) const { return exists(tool.folder.path() / name); }

  std::string source = transpose_kernel("__global__ void Light") + transpose_kernel("__global__ void Heavy");
  std::vector<ScriptedLaunch> launches{{mangled("Light"), 100, 2}, {mangled("Heavy"), 200, 3}};
};

}  // namespace autotune::testing

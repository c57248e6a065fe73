// The whole command on a machine that seems to have a GPU: the real tool, compilers and worker, on the fake driver,
// with a relay before each worker. See script.h for what a test can make them do.
#pragma once

#include <gmock/gmock.h>

#include <regex>

#include "tests/tuner/fake/script.h"
#include "tests/tuner/tool.h"

namespace autotune::testing {

// Of kTransposeProgram's kernel after pad(tile,N).
constexpr std::size_t padded_by(std::size_t floats) { return sizeof(float) * 32 * (32 + floats); }

inline bool has_only_cached_work(const std::string& output) {
  return std::regex_search(output, std::regex(R"(From the cache: the search, (\d+) of \1 builds, (\d+) of \2 meas)"));
}

class FakeGpu : public ::testing::Test {
 protected:
  FakeGpu() {
    namespace fs = std::filesystem;
    // The tool finds its parts beside its own file, so that must be a copy and not a link.
    tool.program = home.path() / "bin/cuda-autotune";
    fs::create_directories(home.path() / "bin");
    fs::copy_file(Tool::prefix() / "bin/cuda-autotune", tool.program);
    fs::create_directories(home.path() / "lib/cuda-autotune");
    fs::create_symlink(Tool::prefix() / "lib/libcuda-autotune-runtime.a",
                       home.path() / "lib/libcuda-autotune-runtime.a");
    for (const fs::path& part : fs::directory_iterator(Tool::prefix() / "lib/cuda-autotune")) {
      const fs::path name = part.filename();
      fs::create_symlink(name == "cuda-autotune-worker" ? AUTOTUNE_FAKE_WORKER : part,
                         home.path() / "lib/cuda-autotune" / name);
    }
    tool.settings.insert({{"LD_LIBRARY_PATH", AUTOTUNE_FAKE_DRIVER_FOLDER}, {kFakeFolderVariable, home.path()}});

    const std::string program = kTransposeProgram;
    kernel = program.substr(0, program.find("int main")).substr(program.find("__global__"));
    tool.folder.write("k.cu", kernel);
  }

  // Tunes Transpose in k.cu, with out/ as the output folder, under `script` as it is now.
  ProcessResult run(std::vector<std::string> words) const {
    home.write(kScriptFile, nlohmann::json(script).dump());
    home.write(kRequestLog, "");
    words.insert(words.begin(), {"k.cu", "--entry", "Transpose", "--out", "out"});
    return tool.run(words);
  }

  // The same on a small launch: the fake's memory is the host's.
  ProcessResult tune(std::vector<std::string> words) const {
    words.insert(words.begin(), {"--grid=4,4", "--block=32,32", "--arg=side=128"});
    return run(words);
  }

  // As a measured run would have left them.
  void leave_earlier_results() const {
    tool.folder.write("out/best.diff", kEarlierDiff);
    tool.folder.write("out/report.json", kEarlierReport);
  }

  // Of the latest run's requests, how many have all of `pattern`.
  int requests(const nlohmann::json& pattern) const { return count_requests(home.path(), pattern); }

  // From the report. Null if the recipe was not tried.
  nlohmann::json variant(const std::string& recipe) const {
    const nlohmann::json report = tool.report();
    for (const nlohmann::json& each : report["variants"]) {
      if (each["recipe"] == recipe) return each;
    }
    return nullptr;
  }

  Tool tool;
  TempFolder home;
  std::string kernel;                                                                       // the text of k.cu
  Script script{.kernels = {{.shared_bytes = padded_by(1), .microseconds_a_block = 0.5}}};  // pad(tile,1) wins
};

}  // namespace autotune::testing

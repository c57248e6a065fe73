// What a second run takes from the cache, and what it must not.
#include <array>
#include <bit>

#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Rerun : public FakeGpu {
 protected:
  // Gives the output of a run that must finish.
  std::string pad(std::vector<std::string> words = {}) const {
    words.insert(words.begin(), {"--recipe", "pad(tile,1)"});
    const ProcessResult result = tune(words);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }

  int timings() const { return requests({{"do", "time"}}); }
};

TEST_F(Rerun, AnUnchangedRunBuildsAndMeasuresNothing) {
  script.requests = {{.when = {{"do", "profile"}}, .reply = {{"result", json::array()}}}};
  EXPECT_THAT(tune({"--only", "pad"}).output, AllOf(HasSubstr("2.00x faster"), Not(HasSubstr("From the cache"))));
  const json first = tool.report();
  const std::string diff = tool.read("out/best.diff");
  const std::string header = tool.read("out/variants.cuh");
  double in_stages = 0;
  for (const char* stage : {"build", "launch", "search", "confirm", "explain", "ship"})
    in_stages += first.at("stage_seconds").at(stage).get<double>();
  EXPECT_NEAR(in_stages, first["seconds"].get<double>(), 1e-6);

  EXPECT_THAT(tune({"--only", "pad"}).output, HasSubstr("From the cache: the search"));
  EXPECT_EQ(requests(json::object()), 0);
  for (const char* key : {"best", "variants", "refusals", "checks", "steps"}) EXPECT_EQ(tool.report()[key], first[key]);
  EXPECT_THAT(tool.report()["notes"].dump(), ::testing::Truly(has_only_cached_work));
  EXPECT_EQ(tool.read("out/best.diff"), diff);
  EXPECT_EQ(tool.read("out/variants.cuh"), header);
  EXPECT_FALSE(exists(tool.folder.path() / "out/earlier-results"));

  script.kernels.clear();
  EXPECT_THAT(tune({"--only", "pad", "--no-cache"}).output,
              AllOf(HasSubstr("No change"), Not(HasSubstr("From the cache"))));
}

TEST_F(Rerun, OtherDataOrAnotherDriverIsMeasuredAgainButNotCompiled) {
  const std::string from_file = "--arg=in={file='in.bin'}";
  std::string data(sizeof(float) * 128 * 128, '\1');
  tool.folder.write("in.bin", data);
  pad({from_file});
  const int all = timings();

  data.back() = '\2';
  tool.folder.write("in.bin", data);
  pad({from_file});
  EXPECT_EQ(timings(), all);
  EXPECT_EQ(requests({{"role", "compiler"}}), 0);

  script.driver_version += 10;
  pad({from_file});
  EXPECT_EQ(timings(), all);
}

TEST_F(Rerun, AnUpdateOfADriverWhoseFileHasNoReleaseInItsNameIsSeen) {
  const fs::path driver = home.path() / "libcuda.so.1";
  fs::copy_file(fs::path(AUTOTUNE_FAKE_DRIVER_FOLDER) / "libcuda.so.1", driver);
  tool.settings["LD_LIBRARY_PATH"] = home.path();
  pad();
  const int all = timings();
  pad();
  EXPECT_EQ(timings(), 0);
  fs::last_write_time(driver, fs::last_write_time(driver) - std::chrono::hours(1));
  pad();
  EXPECT_EQ(timings(), all);
}

TEST_F(Rerun, AnEditToAHeaderOrAFlagIsSeen) {
  tool.folder.write("k.cu", "#include \"tile.h\"\n" + kernel.replace(kernel.find("[32][32]"), 8, "[ROWS + MORE][32]"));
  tool.folder.write("tile.h", "#define ROWS 32\n");
  script.kernels.clear();
  const auto rows_with = [&](const std::string& flag) {
    pad({flag});
    return variant("pad(tile,1)")["resources"]["shared_bytes"].get<std::size_t>() / (33 * sizeof(float));
  };
  EXPECT_EQ(rows_with("-DMORE=0"), 32);
  tool.folder.write("tile.h", "#define ROWS 40\n");
  EXPECT_EQ(rows_with("-DMORE=0"), 40);
  EXPECT_EQ(rows_with("-DMORE=1"), 41);
}

TEST_F(Rerun, AFaultIsTriedAgainButAWrongResultIsRemembered) {
  script.requests = {{{{"do", "compare"}}, RequestRule::kCrash}};
  EXPECT_THAT(pad(), HasSubstr("No change"));
  EXPECT_EQ(variant("pad(tile,1)")["status"], "fault");

  script.requests.clear();
  script.kernels.front().act = KernelRule::kWrong;
  pad();
  EXPECT_EQ(variant("pad(tile,1)")["status"], "wrong");

  pad({"--budget", "99"});  // another search, of the same variant
  EXPECT_EQ(variant("pad(tile,1)")["status"], "wrong");
  EXPECT_EQ(requests({{"do", "compare"}}), 0);
}

TEST_F(Rerun, TimesFromABusyGpuAreNotKept) {
  json reply = json::parse(
      R"({"samples": [[16], [8]], "state": {"busy_share": 0.5, "megahertz": 1, "peak_megahertz": 1, "empty_microseconds": 0}})");
  reply["checks"] = json::array_t(2, {{"match", 0}, {"difference", ""}});
  script.requests = {{.when = {{"do", "confirm"}}, .reply = {{"result", reply}}}};
  pad();
  const int all = timings();
  script.requests.clear();
  pad();
  EXPECT_EQ(timings(), all);
  EXPECT_EQ(requests({{"do", "confirm"}}), 1);
  EXPECT_EQ(requests({{"role", "compiler"}}), 0);
}

TEST_F(Rerun, AFileThatIncludesItsOwnVariantsCanBePatched) {
  tool.folder.write("k.cu", kernel + "#include \"out/variants.cuh\"\n");
  tool.folder.write("out/variants.cuh", "");
  EXPECT_THAT(pad({"--apply"}), HasSubstr("Applied the diff"));
}

TEST_F(Rerun, ATornCacheIsNamedAndMended) {
  pad();
  int entries = 0;
  for (const fs::path& entry : fs::directory_iterator(tool.cache.path() / "cuda-autotune/results"))
    fs::resize_file(entry, entries++ % 2 * fs::file_size(entry) / 2);
  EXPECT_THAT(pad(), AllOf(HasSubstr("had damaged entries"), HasSubstr("2.00x faster"), Not(HasSubstr("From the"))));
  EXPECT_THAT(pad(), AllOf(HasSubstr("From the cache"), Not(HasSubstr("damaged"))));
}

class ProgramRerun : public Rerun {
 protected:
  // The program leaves what the capture library would: a launch whose buffer lies at `address` and is full of `byte`.
  ProcessResult capture(std::uint64_t address, char byte, const std::string& then = "true") const {
    const auto pointer = std::bit_cast<std::array<std::uint8_t, 8>>(address);
    json launch = json::parse(R"json({"format": 1, "kernel": "Transpose(float*, float const*, int)",
      "shape": {"grid": {"x": 1, "y": 1, "z": 1}, "block": {"x": 32, "y": 32, "z": 1}, "shared_bytes": 0},
      "regions": [{"name": "out", "is_symbol": false, "bytes": 4096, "float_bytes": 0, "only_float_atomics": false,
                   "stored_pointers": 0}],
      "relocations": [{"parameter": 0, "offset": 0, "region": 0}, {"parameter": 1, "offset": 0, "region": 0}]})json");
    launch["regions"][0]["address"] = address;
    launch["arguments"] = {pointer, pointer, {32, 0, 0, 0}};
    tool.folder.write("made/launch-1/launch.json", launch.dump());
    tool.folder.write("made/launch-1/region-0.bin", std::string(4096, byte));
    return program("echo >> runs; mv made/launch-1 out/.cuda-autotune-drafts/launch.capture; " + then);
  }

  ProcessResult program(const std::string& commands) const {
    return run({"--recipe", "pad(tile,1)", "--", "sh", "-c", commands});
  }
};

TEST_F(ProgramRerun, ItRunsOnceEachTimeAndOnlyItsDataCounts) {
  ASSERT_THAT(capture(0x7f0000200000, 'a').output, HasSubstr("2.00x faster"));
  const int all = timings();
  EXPECT_THAT(capture(0x7e1100400000, 'a').output, HasSubstr("2.00x faster"));
  EXPECT_EQ(timings(), 0);
  EXPECT_THAT(capture(0x7e1100400000, 'b', "exit 3").output, HasSubstr("exited with status 3 after its first launch"));
  EXPECT_EQ(timings(), all);
  EXPECT_EQ(tool.read("runs"), "\n\n\n");

  const ProcessResult failed = program("echo no input; exit 4");
  EXPECT_EQ(failed.status, 2);
  EXPECT_THAT(failed.errors, AllOf(HasSubstr("status 4 before launching it"), HasSubstr("no input")));
  EXPECT_EQ(tool.read("out/launch.capture/launch-1/region-0.bin"), std::string(4096, 'b'));
  EXPECT_THAT(tool.read("out/earlier-results/best.diff"), HasSubstr("tile[32][32 + 1]"));
  EXPECT_FALSE(exists(tool.folder.path() / "out/best.diff"));
}

}  // namespace
}  // namespace autotune::testing

// --explain, and the diagnosis and the page of a full run.
#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class ExplainCommand : public FakeGpu {
 protected:
  void answer_profiles_with(const json& reply) {
    script.requests = {{{{"do", "profile"}}, RequestRule::kReply, reply}};
  }

  void count(const std::map<std::string, double>& values) {
    json counters = json::array();
    for (const auto& [name, value] : values) counters.push_back({{"name", name}, {"label", name}, {"value", value}});
    answer_profiles_with({{"result", counters}});
  }

  // The document as headless Chromium has built it. There every `<` is a tag's, and text has `&lt;`.
  std::string page_in_browser() const {
    const ProcessResult result =
        run_program({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                     "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + (home.path() / "browser").string(),
                     "--dump-dom", "file://" + (tool.folder.path() / "out/report.html").string()});
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }
};

TEST_F(ExplainCommand, NeedsNoGpuAndLeavesAnEarlierRunsDiff) {
  tool.folder.write("out/best.diff", "earlier");
  const ProcessResult result = run({"--explain", "--no-gpu"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(
      result.output,
      AllOf(HasSubstr("k.cu:5:81: warning: 32-way bank conflict on 'tile': neighbouring lanes are 32 words apart"),
            HasSubstr("try: --recipe"), Not(HasSubstr("\x1b")), Not(HasSubstr("Searching"))));
  EXPECT_EQ(tool.read("out/best.diff"), "earlier");
  EXPECT_FALSE(exists(tool.folder.path() / "out/unmeasured.diff"));
  EXPECT_FALSE(exists(tool.folder.path() / "out/variants.cuh"));
  const json finding = tool.report()["findings"].at(0);
  EXPECT_EQ(finding["kind"], "bank-conflict");
  EXPECT_EQ(finding["line"], 5);
  EXPECT_EQ(finding["measured_gain"], nullptr);
}

TEST_F(ExplainCommand, UsesColourOnATerminal) {
  const std::string command = tool.program.string() + " k.cu --entry Transpose --explain --no-gpu";
  const ProcessResult result =
      run_program({"script", "-qec", command, "/dev/null"},
                  {tool.folder.path(), {{"TERM", "xterm"}, {"NO_COLOR", ""}, {"XDG_CACHE_HOME", tool.cache.path()}}});
  EXPECT_THAT(result.output, HasSubstr("\x1b[1;35mwarning:\x1b[0m"));
}

TEST_F(ExplainCommand, DoesNotGoWithOptionsOfTheSearch) {
  const ProcessResult result = run({"--explain", "--apply"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("does not go with --apply"));
}

TEST_F(ExplainCommand, StillTimesTheKernelWhereCountersAreDenied) {
  answer_profiles_with({{"error", "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"}});
  const ProcessResult result = tune({"--explain"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("--cap-add=SYS_ADMIN"), HasSubstr("Transpose takes 16.0 us")));
  EXPECT_EQ(requests({{"role", "compiler"}}), 0);
}

TEST_F(ExplainCommand, AFullRunMeasuresAFindingAndItsPageKeepsTheUsersTextAsText) {
  const std::string markup = "</code></pre><img src=x><script>document.write('<u>')</script> &amp; \xff";
  kernel.insert(kernel.find("\n  tile["), " // " + markup);
  kernel.insert(kernel.rfind("\n}"), " // " + markup);
  tool.folder.write("<u>'.cuh", kernel);
  tool.folder.write("k.cu", "#include \"<u>'.cuh\"\n");
  count({{"dram_percent", 30}, {"l1_percent", 70}, {"fp32_percent", 2}});
  const ProcessResult result = tune({"--recipe", "pad(tile,1)", "--verbose"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("gain: 2.00x, measured with pad(tile,1)."));

  if (run_program({"chromium", "--version"}).status == 127) GTEST_SKIP() << "the page needs chromium, which is missing";
  const std::string page = page_in_browser();
  std::size_t position = 0;
  for (const char* part :
       {"2.00× faster", "2.00× measured", "<mark class=\"warning\">tile[threadIdx.x][threadIdx.y]</mark>",
        "As written: <b>32 wavefronts", "With pad(tile,1): <b>1 wavefront", "class=\"spread\"", "id=\"counters\"",
        "DRAM bandwidth", "float arithmetic", "class=\"added\""}) {
    position = page.find(part, position);
    ASSERT_NE(position, std::string::npos) << part;
  }
  EXPECT_THAT(page, AllOf(HasSubstr("&lt;/code&gt;&lt;/pre&gt;&lt;img src=x&gt;"), HasSubstr("&amp;amp; \ufffd"),
                          HasSubstr("&lt;u&gt;'.cuh")));
  for (const char* tag : {"<script", "<img", "<u>", "<link", "url(", "http:", "https:"})
    EXPECT_THAT(page, Not(HasSubstr(tag)));
}

}  // namespace
}  // namespace autotune::testing

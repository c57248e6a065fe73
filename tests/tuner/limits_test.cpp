// Input that is no source, or is past a limit, gets exit status 2 and a message that says so.
#include <gmock/gmock.h>

#include "tests/tuner/tool.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

class Limits : public ::testing::Test {
 protected:
  ProcessResult run(const std::string& source, std::vector<std::string> words = {}) const {
    tool.folder.write("k.cu", source);
    words.insert(words.begin(), {"k.cu", "--entry", "K", "--no-gpu", "--only", "pad"});
    return tool.run(words);
  }

  static std::string kernel(const std::string& body) { return "__global__ void K(int* p) {\n" + body + "\n}\n"; }

  static void expect_refusal(const ProcessResult& result, const std::string& words) {
    EXPECT_EQ(result.status, 2) << result.errors;
    EXPECT_THAT(result.errors, HasSubstr(words));
  }

  Tool tool;
};

TEST_F(Limits, AFileThatIsEmptyBinaryOrTooLarge) {
  expect_refusal(run(""), "k.cu is empty");
  expect_refusal(run(read_file(Tool::prefix() / "lib/cuda-autotune/cuda-autotune-worker")), "k.cu is a binary file");
  expect_refusal(run(kernel(std::string(16 << 20, ' '))), "the limit is 16 MiB");
}

TEST_F(Limits, Nesting) {
  EXPECT_EQ(run(kernel("*p = *p" + repeated(" + 1", 1000) + ";")).status, 0);
  expect_refusal(run(kernel(repeated("while (*p) ", 33) + "--*p;")), "loops more than 32 deep");
  expect_refusal(run("#define MORE + 1 + 1\n" + kernel("*p = *p" + repeated(" MORE", 520) + ";")),
                 "k.cu:2: the code that starts here nests statements and expressions more than 1024 deep");
}

TEST_F(Limits, AChainOfCalls) {
  const auto chain = [](int length) {
    std::string text = "__device__ int f0(int x) { return x; }\n";
    for (int link = 1; link <= length; ++link)
      text +=
          "__device__ int f" + std::to_string(link) + "(int x) { return f" + std::to_string(link - 1) + "(x) + 1; }\n";
    return text + kernel("p[threadIdx.x] = f" + std::to_string(length) + "(threadIdx.x);");
  };
  EXPECT_EQ(run(chain(100)).status, 0);
  expect_refusal(run(chain(2000)), "Shorten the longest chain of calls");
}

TEST_F(Limits, HundredsOfStoresGiveAResult) {
  EXPECT_EQ(run(kernel(repeated("p[threadIdx.x] = *p + 1; p += 1024;\n", 600))).status, 0);
}

TEST_F(Limits, NestingThatClangItselfCannotFollow) {
  tool.folder.write("k.cu", kernel("*p = " + repeated("!", 200'000) + "*p;"));
  // The stack's size is fixed, because one without a limit would hold it.
  const ProcessResult result = run_program({"sh", "-c", "ulimit -s 8192; exec \"$0\" k.cu --list", tool.program},
                                           {tool.folder.path(), tool.settings});
  expect_refusal(result, "k.cu is nested too deeply to be parsed");
}

TEST_F(Limits, ASpecOrARecipeThatIsTooLarge) {
  const auto with_spec = [&](const std::string& text) {
    return run(kernel("*p = 1;"), {"--launch", tool.folder.write("launch.toml", "format = 1\n" + text)});
  };
  expect_refusal(with_spec(std::string(16 << 20, '\n')), "the limit is 16 MiB");
  expect_refusal(with_spec(repeated("a.", 1'000'000) + "a = 1"), "launch.toml:2: a key has more than 256 parts");

  std::string recipe;
  for (int step = 0; step < 257; ++step) recipe += "pad(a" + std::to_string(step) + ",1)";
  expect_refusal(tool.run({"k.cu", "--entry", "K", "--recipe", recipe}), "more than 256 steps");
}

}  // namespace
}  // namespace autotune::testing

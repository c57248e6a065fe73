// The diffs of two kernels of one file, one after the other.
#include <regex>

#include "tests/rewriter/emit/project_subject.h"

namespace autotune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kVectorize = "merge(x,4) vectorize(threads)";

std::ptrdiff_t count(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  return std::distance(std::sregex_iterator(text.begin(), text.end(), expression), {});
}

class Sharing : public ::testing::TestWithParam<bool> {
 protected:
  void apply_both(ProjectSubject& project, const char* recipe, rewriter::DiffKind kind = rewriter::DiffKind::kGuarded) {
    project.apply(GetParam() ? "First" : "Second", recipe, kind);
    project.apply(GetParam() ? "Second" : "First", recipe, kind);
  }
};

TEST_P(Sharing, GuardedDiffsHaveEachHelperAndIncludeOnce) {
  ProjectSubject project({{"main.cu", R"(#include "test_program.h"
template <class T>
__global__ void First(T* data, int n) @

template <class T>
__global__ void Second(T* data, int n) @

int main() {
  First<<<4, 32>>>(buffer<float>(126), 126);
  Second<<<4, 32>>>(buffer<float>(126), 126);
})"}});
  apply_both(project, kVectorize);
  const std::string text = project.text("main.cu");
  EXPECT_EQ(count(text, "#include <type_traits>"), 1) << text;
  EXPECT_EQ(count(text, R"(bool can_pack\w*\()"), 1) << text;
  EXPECT_EQ(count(text, R"([a-zA-Z_]{4}2\b)"), 0) << text;
  EXPECT_THAT(project.expect_same({"main.cu"}), ElementsAre("First_tuned", "Second_tuned"));
  project.expect_nvcc({"-c", "main.cu"});
}

TEST_P(Sharing, BothAreLinkedThroughOneHeader) {
  ProjectSubject project(
      {{"kernels.cu",
        "#include \"kernels.cuh\"\n__global__ void First(float* data, int n) @\n"
        "__global__ void Second(float* data, int n) @\n"},
       {"kernels.cuh", "__global__ void First(float*, int);\n__global__ void Second(float*, int = 126);\n"},
       {"main.cu", R"(#include "test_program.h"
#include "kernels.cuh"
int main() { First<<<4, 32>>>(buffer<float>(126), 126); Second<<<4, 32>>>(buffer<float>(126)); })"}});
  apply_both(project, kVectorize);
  EXPECT_THAT(project.expect_same({"kernels.cu", "main.cu"}), ElementsAre("First_tuned", "Second_tuned"));
}

TEST_P(Sharing, HelpersOfAFileWithSeveralKernelsHaveItsName) {
  ProjectSubject project({{"ops.cu", R"(__global__ void First(float* data, int n) @
__global__ void Second(float* data, int n) @
void run(float* data) { First<<<4, 32>>>(data, 126); Second<<<4, 32>>>(data, 126); })"}});
  apply_both(project, kVectorize);
  const std::string text = project.text("ops.cu");
  EXPECT_EQ(count(text, R"(bool ops_[0-9a-f]{4}_can_pack\()"), 1) << text;
  EXPECT_EQ(count(text, "::(First|Second)_"), 0) << text;
  project.expect_nvcc({"-c", "ops.cu"});
}

TEST_P(Sharing, TheHostsHelpersAreSharedEvenIfTheDevicesAreNot) {
  ProjectSubject project({{"ops.cu", R"(__global__ void First(float* data, int n) @
__global__ void Second(float* data, int n) @
void run(float* data) { First<<<4, 32>>>(data, 126); Second<<<4, 32>>>(data, 126); })"}});
  project.apply(GetParam() ? "First" : "Second", kVectorize);
  const rewriter::Patch patch =
      project.parse(GetParam() ? "Second" : "First")
          .patch(rewriter::parse_recipe(kVectorize), rewriter::DiffKind::kGuarded, rewriter::Helpers::kOwn);
  const std::string& text = patch.files.at(0).after;
  EXPECT_EQ(count(text, R"(bool \w+_can_pack\()"), 2) << text;
  EXPECT_EQ(count(text, R"(bool \w+_is_recorded\()"), 1) << text;
  project.folder.write("ops.cu", text);
  project.expect_nvcc({"-c", "ops.cu"});
}

constexpr const char* kSeen = R"((float* data, int n) {
  float seen[4] = {};
  seen[n % 4] = 1;
  data[threadIdx.x] = seen[threadIdx.x % 4];
}
)";

constexpr const char* kLaunches =
    "int main() { First<<<1, 8>>>(buffer<float>(8), 2); Second<<<1, 8>>>(buffer<float>(8), 1); }";

TEST_P(Sharing, InPlaceDiffsHaveEachHelperOnce) {
  ProjectSubject project(
      {{"main.cu", fmt::format("#include \"test_program.h\"\n__global__ void First{0}\n__global__ void Second{0}{1}",
                               kSeen, kLaunches)}});
  project.apply(GetParam() ? "First" : "Second", "registers(seen)", rewriter::DiffKind::kInPlace);
  const std::ptrdiff_t helpers = count(project.text("main.cu"), "__device__");
  project.apply(GetParam() ? "Second" : "First", "registers(seen)", rewriter::DiffKind::kInPlace);
  EXPECT_GT(helpers, 0);
  EXPECT_EQ(count(project.text("main.cu"), "__device__"), helpers) << project.text("main.cu");
  EXPECT_THAT(project.expect_same({"main.cu"}), ElementsAre("First", "Second"));
}

TEST_P(Sharing, AHelperThatSomeBuildOrScopeLacksIsNotShared) {
  for (const auto& [opening, closing] :
       {std::pair("#ifndef LEAN", "#endif"), std::pair("namespace a {", "}\nusing a::First;")}) {
    ProjectSubject project({{"main.cu", fmt::format("{1}\n__global__ void First{0}{2}\n__global__ void Second{0}",
                                                    kSeen, opening, closing)}});
    apply_both(project, "registers(seen)", rewriter::DiffKind::kInPlace);
    const std::string text = project.text("main.cu");
    EXPECT_THAT(text.substr(0, text.find(closing)), HasSubstr("__device__"));
    EXPECT_THAT(text.substr(text.find(closing)), HasSubstr("__device__"));
  }
}

INSTANTIATE_TEST_SUITE_P(, Sharing, ::testing::Bool(),
                         [](const auto& each) { return each.param ? "InTheFilesOrder" : "Backwards"; });

}  // namespace
}  // namespace autotune::testing

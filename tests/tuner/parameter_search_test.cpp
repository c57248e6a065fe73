#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <mutex>
#include <ranges>

#include "tuner/parameters/search.h"

namespace autotune::tuner {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

auto is_rejected_for(const std::string& words) {
  return ::testing::ThrowsMessage<rewriter::InputError>(HasSubstr(words));
}

Space space_in(const std::string& text, const Words& parameters) {
  return {parse_parameters(parameters), {}, {.texts = {{"/src/k.cu", text}}}};
}

std::string with(const std::string& text, const std::string& setting) {
  const Space space = space_in(text, {setting});
  return space.changes_for(space.all().front()).at(0).after;
}

TEST(Constants, AreEditedInEachWayOfDefiningThem) {
  for (const char* form :
       {"#define N {}\n", "\xef\xbb\xbf#define N {}\r\nint x;\r\n", "#  define N \\\n  {} // N = 3\n",
        "static constexpr unsigned M = f(1, 2), N = {};", "constexpr std::size_t N{{{}}};", "int const N = {};",
        "const int f(T), M = 1; static const unsigned N({});", "void f(const int N = 5) {{ const int N = {}; }}",
        "enum Sizes : int {{ M = 1, N = {} }};", "template <class T, int N = {}> void f() {{ int N = 2; }}",
        "template <int N={}, int M = 2> struct S;",
        "struct S {{ int f() const {{ N = 1; }} static const int N = {}; }};",
        "void f() {{ g([] {{ constexpr int N = {}; }}); }}",
        "#define M(N) N\n/* const int N = 1; */ const int N = {};"})
    EXPECT_EQ(with(fmt::format(fmt::runtime(form), "16"), "N=8"), fmt::format(fmt::runtime(form), "8"));
  EXPECT_EQ(with("#define N (2 * M)\n", "N=8"), "#define N 8\n");
}

TEST(Constants, ThatAgreeChangeTogetherAndOthersNeedALine) {
  EXPECT_EQ(with("void f() { const int N = 4; }\nvoid g() { const int N = 4; }", "N=16"),
            "void f() { const int N = 16; }\nvoid g() { const int N = 16; }");
  const std::string rivals = "#if A\n#define N 1\n#else\n#define N 2\n#endif\n";
  EXPECT_THAT([&] { with(rivals, "N=3"); }, is_rejected_for("k.cu:2 is 1, and N@"));
  for (const char* setting : {"N@4=3", "N@k.cu:4=3", "N@/src/k.cu:4=3"})
    EXPECT_EQ(with(rivals, setting), "#if A\n#define N 1\n#else\n#define N 3\n#endif\n");
  EXPECT_THAT([&] { with("int N = 1;\n#define N(x) x\n", "N=3"); }, is_rejected_for("no macro, constant or"));
  EXPECT_THAT([&] { space_in("#define N 1", {"N=2", "N@1=3"}); }, is_rejected_for("twice"));
}

TEST(Constants, ThatShapeTheKernelAreSuggested) {
  const std::string kernel =
      "__global__ void K() {\n  __shared__ float a[TILE];\n  #pragma unroll U\n  f(N, OTHER);\n}\n";
  const std::string text = "#define TILE 16\n#define U 2\n#define N 512\n#define OTHER 3\n#define FAR 8\n" + kernel +
                           "int main() { K<<<N / TILE, FAR>>>(); }";
  Words names;
  for (const auto& each : rewriter::constants_worth_searching({{"/k.cu", text}}, kernel)) names.push_back(each.name);
  EXPECT_THAT(names, ElementsAre("TILE", "U"));
}

TEST(Parameters, AreReadAsPeopleTypeThem) {
  EXPECT_THAT(parse_parameters({" N = 8, 16,8,"}).at(0).values, ElementsAre("8", "16"));
  EXPECT_THAT(parse_parameters({"T=float,-1.5e-3f,ns::kA"}).at(0).values, ElementsAre("float", "-1.5e-3f", "ns::kA"));
  for (const char* word : {"N", "N=", "=1", "2N=1"})
    EXPECT_THAT([&] { parse_parameters({word}); }, is_rejected_for("such as TILE=8,16,32"));
  EXPECT_THAT([] { parse_parameters({"N=1;f()"}); }, is_rejected_for("numbers and names"));
  EXPECT_THAT([] { parse_parameters({"N=1", "N=2"}); }, is_rejected_for("twice"));
}

class ParameterSearch : public ::testing::Test {
 protected:
  // The program takes least with 5, 2 and 4.
  ParameterResults search(Seconds budget) {
    std::mutex mutex;
    std::map<std::string, Configuration> built;  // by place
    const auto build = [&](std::size_t place, const Configuration& values) {
      const std::scoped_lock lock(mutex);
      built[std::to_string(place)] = values;
      return Program{.command = values, .folder = std::to_string(place)};
    };
    const auto run = [&](const Program& program, int, int) {
      const std::scoped_lock lock(mutex);
      EXPECT_EQ(built[program.folder], program.command) << "another build has taken its place";
      const auto off = [&](int index, int best) { return std::abs(std::stoi(program.command[index]) - best); };
      Outcome outcome{.copies = copies, .microseconds = {{"K", 100.0 + 5 * (off(0, 5) + off(1, 2) + off(2, 4))}}};
      change(program.command, outcome);
      return outcome;
    };
    const Space space =
        space_in("#define A 4\n#define B 1\n#define C 3\n", {"A=1,2,3,4,5,6", "B=1,2,3,4,5", "C=1,2,3,4,5"});
    return search_parameters(space, {places, build, run}, budget, least_gain);
  }

  Copies copies{4, 1};
  double least_gain = 1.02;
  std::size_t places = 1;
  std::function<void(const Configuration&, Outcome&)> change = [](const Configuration&, Outcome&) {};
};

TEST_F(ParameterSearch, TriesAllWithinItsBudgetAndElseThoseNearTheBest) {
  EXPECT_EQ(search(Seconds(3600)).trials.size(), 150);
  const ParameterResults pruned = search(Seconds(0));
  EXPECT_LT(pruned.trials.size(), 25);
  EXPECT_THAT(pruned.trials.at(pruned.chosen.value()).values, ElementsAre("5", "2", "4"));
}

TEST_F(ParameterSearch, ClimbsToTheEndHoweverManyBuildsBeganAtTheStart) {
  change = [](const Configuration& values, Outcome& outcome) {
    outcome.microseconds["K"] = 1000.0 / (std::stoi(values[0]) * std::stoi(values[1]) * std::stoi(values[2]));
  };
  for (const std::size_t count : {1, 16}) {
    places = count;
    const ParameterResults results = search(Seconds(0));
    EXPECT_THAT(results.trials.at(results.chosen.value()).values, ElementsAre("6", "5", "5"));
    EXPECT_LT(results.trials.size(), 75);
  }
}

TEST_F(ParameterSearch, TradesOneConstantForAnotherAtALimitOrForASmallLoss) {
  // Only a change of two constants at once leads on from 6, 5, 4.
  for (const bool is_limit : {true, false}) {
    change = [&](const Configuration& values, Outcome& outcome) {
      double& time = outcome.microseconds["K"];
      time = 1e6 / std::pow(2, std::stoi(values[0]) + std::stoi(values[1]) + std::min(std::stoi(values[2]), 4));
      if (values[2] == "5") time *= values == Configuration{"5", "5", "5"} ? 0.4 : 1.1;
      if (is_limit && values == Configuration{"6", "5", "5"}) outcome.microseconds.clear();
    };
    for (const std::size_t count : {1, 16}) {
      places = count;
      const ParameterResults results = search(Seconds(0));
      EXPECT_THAT(results.trials.at(results.chosen.value()).values, ElementsAre("5", "5", "5"));
    }
  }
}

TEST_F(ParameterSearch, RepeatsOnlyNearRivalsAndTheWinner) {
  std::map<Configuration, int> runs;
  change = [&](const Configuration& values, Outcome& outcome) {
    ++runs[values];
    outcome.microseconds["K"] =
        1e6 / std::pow(2, std::stoi(values[0])) / std::pow(3, std::stoi(values[1])) / std::pow(5, std::stoi(values[2]));
  };
  places = 4;
  const ParameterResults results = search(Seconds(0));
  EXPECT_EQ((runs[{"6", "5", "5"}]), 2);
  EXPECT_EQ(std::ranges::count(std::views::values(runs), 1), results.trials.size() - 1);
}

TEST_F(ParameterSearch, GoesOnFromTheNextBestIfTheWinnerDiffersOnItsSecondRun) {
  for (const std::size_t count : {1, 2, 16}) {
    places = count;
    change = [runs = 0](const Configuration& values, Outcome& outcome) mutable {
      if (values != Configuration{"4", "1", "4"}) return;
      outcome.microseconds["K"] = 1;
      outcome.copies.digest += runs++;
    };
    const ParameterResults results = search(Seconds(0));
    EXPECT_THAT(results.trials.at(results.chosen.value()).values, ElementsAre("5", "2", "4"));
  }
}

TEST_F(ParameterSearch, DropsWhatDiffersHangsOrSkipsAKernel) {
  change = [](const Configuration& values, Outcome& outcome) {
    if (values[0] == "5") outcome.copies.digest = 2;
    if (values[1] == "2") outcome.end.cause = ProgramEnd::kWatch;
    if (values[2] == "4") outcome.microseconds.clear();
  };
  const ParameterResults results = search(Seconds(3600));
  EXPECT_FALSE(results.chosen);
  EXPECT_EQ(results.ranked().size(), 5 * 4 * 4);
}

TEST_F(ParameterSearch, KeepsTheConstantsForASmallGain) {
  least_gain = 1.2;
  EXPECT_THAT(search(Seconds(3600)).verdict(), HasSubstr("The constants stay A=4 B=1 C=3"));
}

TEST_F(ParameterSearch, TakesNoGainThatIsOnlyASlowStart) {
  change = [runs = 0](const Configuration&, Outcome& outcome) mutable {
    outcome.microseconds["K"] = ++runs == 1 ? 105 : 100;
  };
  EXPECT_FALSE(search(Seconds(0)).chosen);
}

TEST_F(ParameterSearch, NeedsResultsThatRepeat) {
  change = [](const Configuration&, Outcome& outcome) { outcome.repeats_itself = false; };
  EXPECT_THAT([&] { search(Seconds(1)); }, is_rejected_for("differ between two runs"));
  copies = {};
  EXPECT_THAT([&] { search(Seconds(1)); }, is_rejected_for("copies nothing back"));
}

}  // namespace
}  // namespace autotune::tuner

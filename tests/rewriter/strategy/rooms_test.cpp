// Each folder includes only those that docs/architecture.md puts below it.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <regex>

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;
using Parts = std::vector<std::string>;

// The pairs of a file and a header of the same top folder that `is_allowed` rejects.
Parts forbidden_includes(const std::string& top, const std::function<bool(const Parts&, const Parts&)>& is_allowed) {
  const auto folders_of = [](const fs::path& file) {
    const fs::path folder = file.parent_path();
    return Parts(folder.begin(), folder.end());
  };
  const fs::path root = fs::path(SOURCE_FOLDER) / top;
  const std::regex include("#include \"" + top + "/(.*)\"");
  Parts found;
  int seen = 0;
  for (const fs::path& file : fs::recursive_directory_iterator(root)) {
    std::ifstream lines(file);
    std::smatch parts;
    for (std::string line; fs::is_regular_file(file) && std::getline(lines, line);) {
      if (!line.starts_with('#') || !std::regex_match(line, parts, include)) continue;
      ++seen;
      if (!is_allowed(folders_of(file.lexically_relative(root)), folders_of(parts.str(1))))
        found.push_back(file.string() + ": " + line);
    }
  }
  EXPECT_GT(seen, 0);
  return found;
}

TEST(Rooms, OfTheRewriterUseOnlyThoseBelow) {
  const Parts rooms{"tree", "frontend", "record", "analysis", "normalize", "emit", "model", "rewrites", "strategy"};
  const auto is_allowed = [&](const Parts& from, const Parts& to) {
    if (from.empty() || to.empty()) return true;
    const bool joins_groups =
        from[0] == "rewrites" && to[0] == from[0] && to.size() > 1 && (from.size() < 2 || from[1] != to[1]);
    return !joins_groups && std::ranges::count(rooms, from[0]) == 1 &&
           std::ranges::find(rooms, to[0]) <= std::ranges::find(rooms, from[0]);
  };
  EXPECT_THAT(forbidden_includes("rewriter", is_allowed), ::testing::IsEmpty());
}

TEST(Rooms, OfTheFrontendUseOnlyThoseBelowAndAreItsOwn) {
  const Parts rooms{"parse", "declarations", "slice", "trees", "assumptions", "sites"};
  const auto is_allowed = [&](const Parts& from, const Parts& to) {
    if (to.size() < 2 || to[0] != "frontend") return true;
    if (from.empty() || from[0] != "frontend") return false;
    return from.size() == 1 || (std::ranges::count(rooms, from[1]) == 1 &&
                                std::ranges::find(rooms, to[1]) <= std::ranges::find(rooms, from[1]));
  };
  EXPECT_THAT(forbidden_includes("rewriter", is_allowed), ::testing::IsEmpty());
}

TEST(Rooms, OfTheTunerDoNotUseItsCommands) {
  const auto is_allowed = [](const Parts& from, const Parts& to) { return from.at(0) == "cli" || to.at(0) != "cli"; };
  EXPECT_THAT(forbidden_includes("tuner", is_allowed), ::testing::IsEmpty());
}

}  // namespace
}  // namespace autotune::testing

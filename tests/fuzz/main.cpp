#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <exception>
#include <span>
#include <string>
#include <vector>

#include "tests/fuzz/campaign.h"
#include "tests/fuzz/program_text.h"

namespace autotune::fuzz {
namespace {

constexpr const char* kUsage =
    R"(usage: fuzz-rewrites run FIRST_SEED LAST_SEED [TALLY]   compare random kernels with their variants
       fuzz-rewrites sum TALLY...                      add up runs that were split over processes
       fuzz-rewrites show SEED [VARIANT]               print a kernel with its settings and recipes, or one patched file

`run` keeps its counts in the file TALLY. If that exists, it goes on with the seeds that are not in it.
)";

int finish(const Tally& tally) {
  fmt::print("{}", tally.summary());
  return tally.faults.empty() ? 0 : 1;
}

// Each seed is named before it runs, so after a crash the last line says which to show, and where to go on.
int run(std::uint64_t first, std::uint64_t last, const std::string& file) {
  Tally tally;
  if (std::filesystem::exists(file)) tally.add_file(file);
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    if (tally.seeds.contains(seed)) continue;
    fmt::print(stderr, "seed {}, after {} pairs\n", seed, tally.all[kPairs]);
    std::size_t shown = tally.faults.size();
    add_seed(seed, tally);
    for (; shown < tally.faults.size(); ++shown) fmt::print("FAULT {}\n", tally.faults[shown]);
    std::fflush(stdout);
    if (!file.empty()) tally.save(file);
  }
  return finish(tally);
}

int sum(std::span<const std::string> files) {
  Tally tally;
  for (const std::string& file : files) tally.add_file(file);
  for (const std::string& fault : tally.faults) fmt::print("FAULT {}\n", fault);
  return finish(tally);
}

void show(const Case& made) {
  fmt::print("{}\n// A launch has its grid, block, shared bytes, pointers as {{buffer, offset}}, and integers.\n",
             made.kernel.source);
  for (std::size_t number = 0; const Setting& setting : made.kernel.settings) {
    fmt::print("// setting {}: configuration {}, {}, with {}\n", number++, setting.configuration, setting.runner,
               setting.defines);
    for (std::size_t index = 0; index < setting.calls.size(); ++index)
      fmt::print("//   launch {}: {}\n", index, to_string(setting.calls[index], setting.buffers.size()));
  }
  for (std::size_t number = 1; number <= made.recipes.applied.size(); ++number)
    fmt::print("// variant {}, also in configuration {}: {}\n", number, made.second_configuration(number),
               to_string(made.recipes.applied[number - 1].recipe));
}

int dispatch(const std::vector<std::string>& words) {
  if ((words.size() == 3 || words.size() == 4) && words[0] == "run")
    return run(std::stoull(words[1]), std::stoull(words[2]), words.size() == 4 ? words[3] : "");
  if (words.size() > 1 && words[0] == "sum") return sum(std::span(words).subspan(1));
  if (words.size() < 2 || words.size() > 3 || words[0] != "show") {
    std::fputs(kUsage, stderr);
    return 2;
  }
  const Case made = make_case(std::stoull(words[1]));
  words.size() == 2 ? show(made) : fmt::print("{}", made.recipes.applied.at(std::stoul(words[2]) - 1).source);
  return 0;
}

}  // namespace
}  // namespace autotune::fuzz

int main(int count, char** arguments) try {
  return autotune::fuzz::dispatch({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n%s", error.what(), autotune::fuzz::kUsage);
  return 2;
}

#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "tests/fuzz/campaign.h"

namespace autotune::fuzz {
namespace {

constexpr const char* kUsage =
    R"(usage: fuzz-rewrites run FIRST_SEED LAST_SEED    compare random kernels with their variants
       fuzz-rewrites show SEED [VARIANT]        print a kernel with its launches and recipes, or one patched file
)";

// Each seed is named before it runs, so after a crash the last line says which to show, and where to go on.
int run(std::uint64_t first, std::uint64_t last) {
  Tally tally;
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    fmt::print(stderr, "seed {}, after {} pairs\n", seed, tally.pairs.all);
    std::size_t shown = tally.faults.size();
    tally.add_seed(seed);
    for (; shown < tally.faults.size(); ++shown) fmt::print("FAULT {}\n", tally.faults[shown]);
    std::fflush(stdout);
  }
  fmt::print("{}", tally.summary());
  return tally.faults.empty() ? 0 : 1;
}

void show(const Case& made) {
  fmt::print("{}\n// grid, block, shared bytes, pointers as {{buffer, offset}}, integers\n", made.kernel.source);
  for (std::size_t index = 0; index < made.calls.size(); ++index)
    fmt::print("// launch {}: {}\n", index, to_string(made.calls[index], made.kernel.buffers.size()));
  for (std::size_t index = 0; index < made.recipes.applied.size(); ++index)
    fmt::print("// variant {}: {}\n", index + 1, to_string(made.recipes.applied[index].recipe));
}

int dispatch(const std::vector<std::string>& words) {
  if (words.size() == 3 && words[0] == "run") return run(std::stoull(words[1]), std::stoull(words[2]));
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

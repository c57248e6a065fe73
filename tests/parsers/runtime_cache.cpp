// The parts are a key, a value, and bytes that are written over the start of the entry's file.
#include "runtime/select/cache.h"
#include "tests/parsers/fuzzer.h"

void autotune::testing::fuzz(const std::string& input) {
  namespace fs = std::filesystem;
  const std::vector<std::string> parts = parts_of(input, 3);
  const fs::path folder = fuzz_folder().path() / "cache";
  fs::remove_all(folder);
  const runtime::Cache cache(folder);
  cache.write(parts[0], parts[1]);
  require(cache.read(parts[0]) == parts[1], "a value is read back as it was written");

  const fs::path file = *fs::directory_iterator(folder);
  const std::string whole = read_file(file);
  for (const std::string& damaged : {std::string(whole).replace(0, parts[2].size(), parts[2]), parts[2],
                                     whole.substr(0, parts[2].size()), whole + parts[2]}) {
    write_file(file, damaged);
    require(cache.read(parts[0]).value_or(parts[1]) == parts[1], "a damaged entry never gives another value");
  }
}

// The input is tried as an entry's file. No mutation passes an entry's seal, so it is also tried as a sealed value,
// given as JSON.
#include "tests/parsers/fuzzer.h"
#include "tuner/cache/stored_search.h"

void autotune::testing::fuzz(const std::string& input) {
  namespace fs = std::filesystem;
  static const tuner::Cache cache(fuzz_folder().path() / "results");
  cache.write("search", 0);
  write_file(*fs::directory_iterator(fuzz_folder().path() / "results"), input);
  require(!tuner::read_search(cache), "an entry without its seal is not used");

  // The tool seals no number that is too large for the type that it is read into.
  const auto is_in_range = [](int, nlohmann::json::parse_event_t, const nlohmann::json& part) {
    return !part.is_number_float() || (0 <= part && part < 1e9);
  };
  const nlohmann::json value = nlohmann::json::parse(input, is_in_range, false);
  if (value.is_discarded()) return;
  cache.write("search", value);
  const std::optional<tuner::SearchResult> search = tuner::read_search(cache);
  require(!search || !search->variants.empty(), "a search starts with the original");
}

#include "tuner/cache/stored_search.h"

#include <algorithm>

#include "tuner/cache/verdict.h"
#include "tuner/launch/shape_json.h"

// The binding stops the build when the struct gains a member that is not listed here.
#define AUTOTUNE_STORE_WHOLE(Type, ...)                                \
  NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, __VA_ARGS__)                \
  [[maybe_unused]] static void lists_every_member(const Type& whole) { \
    [[maybe_unused]] const auto& [__VA_ARGS__] = whole;                \
  }

namespace autotune::rewriter {
AUTOTUNE_STORE_WHOLE(Step, rewrite, arguments)
AUTOTUNE_STORE_WHOLE(Place, file, line)
AUTOTUNE_STORE_WHOLE(Refusal, rewrite, place, reason)
}  // namespace autotune::rewriter

namespace autotune::runtime {
AUTOTUNE_STORE_WHOLE(Estimate, median, low, high, samples)
}  // namespace autotune::runtime

namespace autotune::tuner {

AUTOTUNE_STORE_WHOLE(Resources, registers, shared_bytes, stack_bytes, spill_bytes)
AUTOTUNE_STORE_WHOLE(TriedVariant, recipe, reason, status, detail, resources, modelled_cost, allows_in_place,
                     microseconds, match, build_seconds, coverage, needs_round_sizes)
AUTOTUNE_STORE_WHOLE(SearchResult, variants, refusals, out_of_time)

std::optional<SearchResult> read_search(const Cache& cache) {
  std::optional<SearchResult> search = cache.read<SearchResult>("search");
  if (search && search->variants.empty()) search.reset();
  cache.count(Cache::Work::kSearch, "search");
  return search;
}

void write_search(const Cache& cache, SearchResult search) {
  const std::size_t late = std::erase_if(search.variants, [](const TriedVariant& variant) {
    return variant.status == Status::kTimeout && !variant.resources;
  });
  // With --recipe nothing else would be left.
  if (late > 0 && search.variants.size() == 1) return;
  if (std::ranges::all_of(search.variants,
                          [](const TriedVariant& variant) { return is_verdict(variant.status, variant.detail); }))
    cache.write("search", search);
}

}  // namespace autotune::tuner

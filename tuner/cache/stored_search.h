// A search's course depends on how fast its builds and measurements come back. With those alone in the cache, a rerun
// would go further than the first run did, and take as long. So a finished search is stored as a whole.
#pragma once

#include <optional>

#include "tuner/cache/cache.h"
#include "tuner/search/search.h"

namespace autotune::tuner {

// The cache's scope must hold all that the search depends on.
std::optional<SearchResult> read_search(const Cache& cache);

// Variants that were not compiled in time are left out. If another failed in a way that may not happen again, nothing
// is stored, and the next run tries it again.
void write_search(const Cache& cache, SearchResult search);

}  // namespace autotune::tuner

// Guarded diffs without a record, as the first release wrote them. They are known by their host function's comment.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "rewriter/tunings.h"

namespace autotune::rewriter {

// It also finds those that have a record.
std::vector<Tuning> launchers_in(const std::filesystem::path& file, std::string_view text);

// Takes out the host function, its declarations, the tuned kernel, and what stands between those for them alone.
void erase_unrecorded(Texts& texts, const Tuning& tuning);

}  // namespace autotune::rewriter

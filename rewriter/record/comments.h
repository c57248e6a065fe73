// The comments by which a diff is known again. A formatter may break their lines elsewhere.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/tunings.h"

namespace autotune::rewriter {

// Lines at the left margin, without the last one's break.
std::string record_text(const Tuning& tuning, std::size_t columns);
std::vector<Tuning> records_in(const std::filesystem::path& file, std::string_view text);

// After the closing brace of the host function, which ends a guarded diff's code.
std::string end_mark(const std::string& launcher);
// Where it ends, if it comes after `from`.
std::optional<std::size_t> find_end_mark(std::string_view text, const std::string& launcher, std::size_t from);

// Above a function of which `owner` runs a copy. `file` is the one to give to the tool.
std::string copy_note(const std::string& owner, const std::filesystem::path& file);
void erase_copy_notes(std::string& text, const std::string& owner);

// After the opening brace of the helpers' namespace, and after an #include. All of a file's diffs share those.
inline constexpr std::string_view kSharedMark = "// added by cuda-autotune";
// Of an #include that stands among the user's, with no blank line of its own.
inline constexpr std::string_view kIncludeMark = "// added by cuda-autotune for is_as_tuned";

}  // namespace autotune::rewriter

#include "rewriter/record/shared_parts.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <vector>

#include "rewriter/frontend/code_text.h"
#include "rewriter/record/comments.h"
#include "rewriter/record/erasing.h"

namespace autotune::rewriter {
namespace {

struct HelperSpace {
  std::string name;
  std::size_t begin = 0;
  std::size_t end = 0;
  std::set<std::string> words;
  std::size_t stamp = 0;  // where the mark ends, and the digest follows
  std::string digest;     // of what it holds now
};

bool is_as_stamped(const std::string& text, const HelperSpace& space) {
  return text.compare(space.stamp, space.digest.size(), space.digest) == 0;
}

// The offset after the comment, if only blanks come before it.
std::size_t past(std::string_view text, std::size_t offset, std::string_view comment) {
  const std::size_t next = std::min(text.find_first_not_of(" \t", offset), text.size());
  return text.substr(next).starts_with(comment) ? next + comment.size() : offset;
}

std::vector<HelperSpace> spaces_in(const std::string& text) {
  std::vector<HelperSpace> spaces;
  if (text.find(kSharedMark) == std::string::npos) return spaces;
  const CodeText code(text);
  for (std::size_t index = 0; index < code.size(); ++index) {
    const std::size_t brace = index + 2;
    if (code[index] != "namespace" || code[brace] != "{") continue;
    const std::size_t closing = code.closing_of(brace);
    // A formatter may move the brace away from the mark.
    const std::string_view head =
        std::string_view(text).substr(code.begin_of(index), code.begin_of(brace + 1) - code.begin_of(index));
    if (head.find(kSharedMark) == std::string_view::npos || closing == code.size()) continue;
    HelperSpace& space = spaces.emplace_back(std::string(code[index + 1]));
    const bool has_linkage = code[index - 2] == "\"C++\"" && code[closing + 1] == "}";
    space.begin = code.begin_of(has_linkage ? index - 3 : index);
    space.end = has_linkage ? code.end_of(closing + 1) : past(text, code.end_of(closing), "// namespace " + space.name);
    space.stamp = code.begin_of(index) + head.find(kSharedMark) + kSharedMark.size();
    space.digest =
        ", " + short_digest(plain_code(text.substr(code.end_of(brace), code.begin_of(closing) - code.end_of(brace))));
    for (std::size_t inside = brace; inside < closing; ++inside)
      if (code.is_word(inside) && code[inside - 1] != "::") space.words.emplace(code[inside]);
  }
  return spaces;
}

bool is_used(const HelperSpace& space, const Texts& texts) {
  return std::ranges::any_of(texts, [&](const auto& file) {
    if (file.second.find(space.name) == std::string::npos) return false;
    const CodeText code(file.second);
    for (std::size_t index = 0; index < code.size(); ++index)
      if (code[index] == space.name && code[index + 1] == "::" && space.words.contains(std::string(code[index + 2])))
        return true;
    return false;
  });
}

}  // namespace

bool has_helper_namespace(const std::string& text, const std::string& name) {
  return std::ranges::count(spaces_in(text), name, &HelperSpace::name) > 0;
}

void stamp_helpers(std::string& text, const std::string& before) {
  const bool was_untouched =
      std::ranges::all_of(spaces_in(before), [&](const HelperSpace& space) { return is_as_stamped(before, space); });
  const std::vector<HelperSpace> spaces = spaces_in(text);
  for (const HelperSpace& space : std::views::reverse(spaces)) {
    const bool has_stamp = text.compare(space.stamp, 1, ",") == 0;
    if (!has_stamp || was_untouched) text.replace(space.stamp, has_stamp ? space.digest.size() : 0, space.digest);
  }
}

void drop_unused_helpers(Texts& texts) {
  // One may be used by a later one alone.
  for (bool has_dropped = true; has_dropped;) {
    has_dropped = false;
    for (auto& [path, text] : texts) {
      const std::vector<HelperSpace> spaces = spaces_in(text);
      for (const HelperSpace& space : std::views::reverse(spaces)) {
        if (!is_as_stamped(text, space) || is_used(space, texts)) continue;
        erase_paragraph(text, space.begin, space.end);
        has_dropped = true;
      }
    }
  }
}

void drop_unused_includes(std::string& text) {
  if (text.find(kSharedMark) == std::string::npos ||
      std::ranges::any_of(records_in({}, text), [](const Tuning& tuning) { return !tuning.launcher.empty(); }))
    return;
  const std::string old = text;
  const CodeText code(old);
  for (std::size_t index = code.size(); index-- > 0;) {
    if (code[index] != "#" || code[index + 1] != "include" || code[index + 4] != ">") continue;
    const std::size_t last = code.end_of(index + 4);
    if (const std::size_t line_end = past(old, last, kIncludeMark); line_end > last) {
      erase_own_line(text, code.begin_of(index), line_end);
    } else if (const std::size_t end = past(old, last, kSharedMark); end > last) {
      erase_paragraph(text, code.begin_of(index), end);
    }
  }
}

}  // namespace autotune::rewriter

#include "rewriter/emit/diff/sharing.h"

#include <algorithm>

#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {
namespace {

// Whether every build that compiles `user` also compiles `place`.
bool is_compiled_with(const ParsedKernel& kernel, const Span& place, const Span& user) {
  return std::ranges::all_of(kernel.surroundings->branches, [&](const IfBranch& branch) {
    return !branch.text.contains(place) || branch.text.contains(user);
  });
}

// With the blank line and the margin that follow it.
Edit removal_of(Span span) {
  span.end = std::min(span.file->text.find_first_not_of(" \t\r\n", span.end), span.file->text.size());
  return {span, ""};
}

// The wish, perhaps after a kernel's name and before a number.
bool is_named_after(std::string_view name, const std::string& wish) {
  const auto ends_with_it = [&] { return name == wish || name.ends_with("_" + wish); };
  while (!ends_with_it() && !name.empty() && name.back() >= '0' && name.back() <= '9') name.remove_suffix(1);
  return ends_with_it();
}

}  // namespace

SharedHelpers::SharedHelpers(Variant& variant, const Span& place) : kernel_(*variant.kernel), place_(place) {
  // One helper may name another, and reads as the file's only once that has the file's name.
  for (bool has_shared = static_cast<bool>(place); has_shared;) {
    has_shared = false;
    for (const auto& [wish, helper] : std::map(variant.helpers))
      has_shared |= !names_.contains(helper.name) && share(wish, variant);
  }
}

bool SharedHelpers::share(const std::string& wish, Variant& variant) {
  const Variant::Helper helper = variant.helpers.at(wish);
  const SourceFile& file = *place_.file;
  for (const Neighbour& neighbour : kernel_.surroundings->neighbours) {
    if (!neighbour.shares_scope || !is_named_after(neighbour.name, wish)) continue;
    // The kernel, or a function that is copied for it, may have a variable of that name.
    const auto has_name = [&](const std::string& text) { return has_word(text, neighbour.name); };
    if (has_name(std::string(kernel_.definition.whole.text())) || std::ranges::any_of(variant.functions, has_name))
      continue;
    const std::string own = with_word_replaced(renamed(helper.definition), helper.name, neighbour.name);
    const std::string lines = Style(kernel_).reindented(allowed_unused(own, is_in_unnamed_namespace(kernel_)));
    const std::string text = Style::finished(with_margin(lines, margin_of(place_)), file);
    const std::size_t begin = file.text.rfind(text, neighbour.place.begin);
    if (begin == std::string::npos || begin + text.size() < neighbour.place.end) continue;
    const Span found{&file, begin, begin + text.size()};
    const bool comes_first = found.end <= place_.begin;
    if (!(comes_first ? means_the_same(own, found, place_) : means_the_same(own, place_, found))) continue;

    names_[helper.name] = neighbour.name;
    if (comes_first) variant.helpers.erase(wish);
    if (!comes_first) removals_.push_back(removal_of(found));
    return true;
  }
  return false;
}

// Whether the text, standing `here`, does all that it would further down, `there`.
bool SharedHelpers::means_the_same(const std::string& text, const Span& here, const Span& there) const {
  const Span between{here.file, here.end, there.begin};
  const auto changes_it = [&](const Neighbour& each) {
    const bool is_shared = std::ranges::any_of(names_, [&](const auto& name) { return name.second == each.name; });
    return between.contains(each.place) && !is_shared && (each.name.empty() || has_word(text, each.name));
  };
  return is_compiled_with(kernel_, here, there) && std::ranges::none_of(kernel_.surroundings->neighbours, changes_it);
}

std::string SharedHelpers::renamed(std::string text) const {
  for (const auto& [own, shared] : names_) text = with_word_replaced(text, own, shared);
  return text;
}

std::vector<Edit> SharedHelpers::applied_to(std::vector<Edit> edits) const {
  for (Edit& edit : edits) edit.text = renamed(edit.text);
  edits.insert(edits.end(), removals_.begin(), removals_.end());
  return edits;
}

std::vector<Edit> include_edits(const ParsedKernel& kernel, const std::string& header) {
  const Span& place = kernel.definition.file_scope;
  const std::string& text = place.file->text;
  const std::string line = "#include " + header;
  const std::string paragraph = Style::finished(line + "\n\n", *place.file);
  std::vector<Edit> edits{{place, paragraph}};
  for (std::size_t at = text.find(line); at != std::string::npos; at = text.find(line, at + 1)) {
    const Span found{place.file, at, at + paragraph.size()};
    if (!starts_line(found)) continue;
    if (at < place.begin && is_compiled_with(kernel, found.start(), place)) return {};
    if (at > kernel.definition.whole.end && found.text() == paragraph && is_compiled_with(kernel, place, found))
      edits.push_back({found, ""});
  }
  return edits;
}

}  // namespace autotune::rewriter

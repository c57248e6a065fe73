#include "rewriter/emit/diff/sharing.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <ranges>

#include "rewriter/emit/diff/kernel_text.h"
#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/frontend/code_text.h"
#include "rewriter/frontend/tokens.h"
#include "rewriter/record/comments.h"
#include "rewriter/record/shared_parts.h"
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

// Where the file has these tokens around the place, in any layout, with the comments above them. No span if it has not.
Span find_around(const std::string& text, const Span& place) {
  const CodeText wanted(text);
  const CodeText code(place.file->text);
  const std::size_t name = code.index_at(place.begin);
  for (std::size_t first = name - std::min(name, wanted.size() - 1); first <= name; ++first) {
    const auto matches = [&](std::size_t index) { return code[first + index] == wanted[index]; };
    if (first > 0 && std::ranges::all_of(std::views::iota(std::size_t{0}, wanted.size()), matches)) {
      const std::string& all = place.file->text;
      const std::size_t next_line = std::min(all.find('\n', code.end_of(first - 1)), code.begin_of(first));
      return {place.file, all.find_first_not_of(" \t\r\n", next_line), code.end_of(first + wanted.size() - 1)};
    }
  }
  return {};
}

// The wish, perhaps after a file's or a kernel's name and before a number.
bool is_named_after(std::string_view name, const std::string& wish) {
  const auto ends_with_it = [&] { return name == wish || name.ends_with("_" + wish); };
  while (!ends_with_it() && !name.empty() && name.back() >= '0' && name.back() <= '9') name.remove_suffix(1);
  return ends_with_it();
}

// It is named after its scope, since a using-directive could make two of one name ambiguous.
std::string helper_namespace(const ParsedKernel& kernel) {
  std::string name;
  for (const Definition::Namespace& space : kernel.definition.namespaces) {
    const std::size_t first = space.name.find_first_not_of('_');
    name += (first == std::string::npos ? "local" : space.name.substr(first)) + '_';
  }
  name += "autotuned";
  const auto is_users = [&] {
    return kernel.names_in_file.contains(name) && std::ranges::none_of(kernel.files, [&](const SourceFile& file) {
             return has_helper_namespace(file.text, name);
           });
  };
  while (is_users()) name += "_code";
  return name;
}

// As in `kernels_9c1e_`, for a file with several kernels. The digits stand for the kernel, so two diffs that know
// nothing of each other still get other names. Empty for one kernel, or a file's name that makes no identifier.
std::string prefix_for(const ParsedKernel& kernel, const SourceFile& file) {
  constexpr std::size_t kDigits = 4;
  std::string stem = file.path.stem().string() + '_';
  std::ranges::replace_if(stem, [](char letter) { return letter == '.' || letter == '-'; }, '_');
  if (offsets_of_name(file.text, "__global__").size() < 2 || !llvm::isAlpha(stem[0]) ||
      !std::ranges::all_of(stem, is_word_letter) || stem.find("__") != std::string::npos)
    return {};
  return stem + short_digest(kernel.info.base_name).substr(0, kDigits) + '_';
}

// After the last #include of the directives that open the file, or rather after the last of a system header. No span if
// there is none that each build of the kernel sees.
Span after_first_includes(const ParsedKernel& kernel) {
  const Span& user = kernel.definition.file_scope;
  const std::string& text = user.file->text;
  const CodeText code(text);
  Span best;
  bool is_system = false;
  for (std::size_t first = 0, next = 1; code[first] == "#"; first = next++) {
    while (!code.starts_line(next)) ++next;
    const std::size_t end = std::min(text.find_first_of("\r\n", code.end_of(next - 1)), text.size());
    const llvm::StringRef rest = llvm::StringRef(text).slice(code.end_of(next - 1), end).trim();
    const Span place{user.file, end, end};
    if (code[first + 1] != "include" || end >= user.begin || (is_system && code[first + 2] != "<") ||
        !(rest.empty() || (rest.starts_with("//") && !rest.ends_with("\\"))) || !is_compiled_with(kernel, place, user))
      continue;
    best = place;
    is_system = code[first + 2] == "<";
  }
  return best;
}

}  // namespace

SharedHelpers::SharedHelpers(Variant& variant, const Span& place, Helpers which)
    : kernel_(*variant.kernel), place_(place), space_(helper_namespace(kernel_)) {
  for (const auto& [wish, helper] : variant.helpers) own_names_.insert(helper.name);
  const auto is_for_file = [&](const Variant::Helper& helper) {
    return which == Helpers::kShared || !has_word(helper.definition, "__device__");
  };
  // One helper may name another, and reads as the file's only once that has the file's name.
  for (bool has_shared = static_cast<bool>(place); has_shared;) {
    has_shared = false;
    for (const auto& [wish, helper] : std::map(variant.helpers))
      has_shared |= is_for_file(helper) && !names_.contains(helper.name) && share(wish, variant);
  }
  // The variant names a helper after its kernel, which would mislead once a second kernel calls it.
  const std::string prefix = place ? prefix_for(kernel_, *place.file) : "";
  for (const auto& [wish, helper] : variant.helpers) {
    if (!prefix.empty() && is_for_file(helper) && helper.name == kernel_.info.base_name + "_" + wish &&
        !kernel_.names_in_file.contains(prefix + wish))
      names_.try_emplace(helper.name, prefix + wish);
  }
  // By the full names a later revert sees that an earlier namespace is still in use.
  std::set<std::string> earlier = own_names_;
  for (const auto& [wish, helper] : variant.helpers) earlier.erase(helper.name);
  const std::string helpers = renamed(qualified(helpers_text(variant), earlier));
  if (helpers.empty()) return;
  declarations_ = fmt::format("namespace {0} {{  {1}\n{2}}}  // namespace {0}", space_, kSharedMark,
                              helpers.substr(0, helpers.size() - 1));
  if (kernel_.definition.has_c_linkage_block) declarations_ = "extern \"C++\" {\n" + declarations_ + "\n}";
}

bool SharedHelpers::share(const std::string& wish, Variant& variant) {
  const Variant::Helper helper = variant.helpers.at(wish);
  for (const Neighbour& neighbour : kernel_.surroundings->neighbours) {
    if (neighbour.space != space_ || !is_named_after(neighbour.name, wish)) continue;
    // The kernel, or a function that is copied for it, may have a variable of that name.
    const auto has_name = [&](const std::string& text) { return has_word(text, neighbour.name); };
    if (has_name(std::string(kernel_.definition.whole.text())) || std::ranges::any_of(variant.functions, has_name))
      continue;
    const std::string own = with_word_replaced(renamed(helper.definition), helper.name, neighbour.name);
    const Span found = find_around(allowed_unused(own, is_in_unnamed_namespace(kernel_)), neighbour.place);
    if (!found) continue;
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

std::string SharedHelpers::qualified(const std::string& text, const std::set<std::string>& names) const {
  std::string result;
  std::size_t done = 0;
  for (const TextToken& token : tokens_in(text)) {
    if (!names.contains(std::string(token.text))) continue;
    const std::size_t at = token.text.data() - text.data();
    result += fmt::format("{}{}::{}", text.substr(done, at - done), space_, renamed(std::string(token.text)));
    done = at + token.text.size();
  }
  return result + text.substr(done);
}

std::vector<Edit> include_edits(const ParsedKernel& kernel, const std::string& header) {
  const Span& place = kernel.definition.file_scope;
  const std::string& text = place.file->text;
  const std::string line = "#include " + header;
  const std::string paragraph = Style::finished(fmt::format("{}  {}\n\n", line, kSharedMark), *place.file);
  std::vector<Edit> edits{{place, paragraph}};
  if (const Span among = after_first_includes(kernel))
    edits = {{among, Style::finished(fmt::format("\n{}  {}", line, kIncludeMark), *place.file)}};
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

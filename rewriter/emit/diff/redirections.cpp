#include "rewriter/emit/diff/redirections.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/emit/print/style.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {
namespace {

// What may stand between the tokens of a launch and must stay: a line break or a comment.
std::string kept_gap(std::string_view gap) {
  return std::string(gap.find_first_not_of(" \t") == std::string_view::npos ? "" : gap);
}

void add_call(LaunchSite site, std::string_view name, std::vector<Edit>& edits) {
  constexpr std::size_t kChevrons = 3;
  const std::string& source = site.opening.file->text;
  const std::string before = kept_gap(site.opening.text().substr(0, site.opening.text().size() - kChevrons));
  const std::string after = kept_gap(site.closing.text().substr(kChevrons, site.closing.text().size() - kChevrons - 1));
  site.opening.end = source.find_first_not_of(" \t", site.opening.end);
  if (!starts_line(site.closing)) site.closing.begin = source.find_last_not_of(" \t", site.closing.begin - 1) + 1;

  std::string rest;
  for (int setting = site.settings; setting < 4; ++setting) rest += ", 0";
  if (site.has_arguments) rest += ",";
  const bool has_space =
      !after.empty() || std::string_view(" \t\r\n").find(source[site.closing.end]) != std::string_view::npos;
  rest += site.has_arguments && !has_space ? " " : after;
  edits.insert(edits.end(), {{site.name, std::string(name)}, {site.opening, "(" + before}, {site.closing, rest}});
}

// If the macro does more with its argument, such as quoting it, the host function is an argument of its own.
bool keeps_kernel(const MacroLaunch& use) { return use.mentions > use.launches.size(); }

// The copy's text after its name.
std::string copy_of_macro(const ParsedKernel& kernel, const MacroLaunch& use) {
  const Span rest{use.definition.file, use.defined_name.end, use.definition.end};
  const std::string parameter = name_beside_kernel(kernel, "launcher", rest.text());
  std::vector<Edit> edits;
  for (const LaunchSite& site : use.launches) add_call(site, keeps_kernel(use) ? parameter : site.name.text(), edits);
  if (keeps_kernel(use)) edits.push_back({{rest.file, rest.begin, rest.begin + 1}, "(" + parameter + ", "});
  return apply_edits(rest, edits);
}

}  // namespace

std::vector<Edit> redirections(Variant& variant, const std::string& launcher) {
  const ParsedKernel& kernel = *variant.kernel;
  const std::vector<MacroLaunch>& uses = kernel.surroundings->macro_launches;
  std::vector<Edit> edits;
  for (const LaunchSite& site : kernel.definition.sites)
    if (std::ranges::count(uses, site.name, &MacroLaunch::kernel) == 0) add_call(site, launcher, edits);

  std::map<Span, std::map<std::string, std::string>> copies;  // of each definition, their names by their texts
  for (const MacroLaunch& use : uses) {
    std::string& name = copies[use.definition][copy_of_macro(kernel, use)];
    if (name.empty()) name = variant.global_name(fmt::format("{}_FOR_{}", use.macro.text(), kernel.info.base_name));
    if (!keeps_kernel(use)) {
      edits.insert(edits.end(), {{use.macro, name}, {use.kernel, launcher}});
      continue;
    }
    const Span opening{use.macro.file, use.macro.begin, use.macro.file->text.find('(', use.macro.end) + 1};
    edits.push_back({opening, fmt::format("{}({}, ", name, apply_edits(use.argument, {{use.kernel, launcher}}))});
  }
  for (const auto& [definition, names] : copies) {
    const std::string remark = fmt::format("// The same macro, for {}. Keep the two alike.", launcher);
    std::string text;
    for (const auto& [rest, name] : names)
      text += Style::finished(fmt::format("\n\n{}\n#define {}", remark, name), *definition.file) + rest;
    edits.push_back({definition.finish(), text});
  }
  return edits;
}

}  // namespace autotune::rewriter

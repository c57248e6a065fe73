#include "rewriter/print/launcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewriter/print/names.h"
#include "rewriter/print/style.h"

namespace autotune::rewriter {
namespace {

// Before the margin, which is up to three levels in the function's body.
constexpr std::size_t kLongestHeader = 100;
constexpr std::size_t kLongestStatement = 88;

// `opening`, the items with commas, and `closing`, on as few lines as fit.
std::string filled(std::string opening, const std::vector<std::string>& items, const std::string& closing,
                   std::size_t longest = kLongestStatement) {
  std::string text = std::move(opening);
  for (const std::string& item : items) {
    const std::string piece = item + (&item == &items.back() ? closing : ",");
    const std::size_t column = text.size() - (text.rfind('\n') + 1);
    text += (column + 1 + piece.size() > longest ? "\n    " : &item == items.data() ? "" : " ") + piece;
  }
  return items.empty() ? text + closing : text;
}

// What may stand between the tokens of a launch and must stay: a line break or a comment.
std::string kept_gap(std::string_view gap) {
  return std::string(gap.find_first_not_of(" \t") == std::string_view::npos ? "" : gap);
}

}  // namespace

Launcher::Launcher(Variant& variant, std::string tuned_kernel)
    : kernel_(*variant.kernel),
      text_(kernel_.definition),
      linkage_(kernel_.surroundings->linkage),
      passes_grid_(variant.rule.passes_grid()),
      tuned_(std::move(tuned_kernel)),
      name_(variant.global_name(kernel_.info.base_name + "_launch")),
      grid_(local_name("grid")),
      block_(local_name("block")),
      bytes_(local_name("shared_bytes")),
      stream_(local_name("stream")),
      limits_(local_name("limits")),
      rule_(rule_text(variant, grid_, block_, bytes_)) {}

std::string Launcher::local_name(const std::string& wish) const {
  std::string taken =
      fmt::format("{} {} {}", kernel_.info.base_name, text_.template_header, fmt::join(text_.template_conditions, " "));
  for (const Definition::HostParameter& parameter : text_.host_parameters)
    taken += " " + parameter.declaration + " " + parameter.default_value;
  if (linkage_) {
    for (const Redeclaration& each : linkage_->redeclarations)
      taken += fmt::format(" {} {}", each.head, fmt::join(each.parameters, " "));
  }
  return name_beside_kernel(kernel_, wish, taken);
}

bool Launcher::needs_prototype() const {
  return !linkage_ && std::ranges::any_of(text_.sites, &LaunchSite::precedes_definition);
}

bool Launcher::needs_type_traits() const {
  return std::ranges::any_of(text_.template_conditions,
                             [](const std::string& each) { return each.starts_with("std::"); });
}

std::vector<std::string> Launcher::parameters(bool with_defaults) const {
  std::vector<std::string> parameters;
  for (const Definition::HostParameter& parameter : text_.host_parameters) {
    const bool is_inherited =
        linkage_ && parameters.size() + linkage_->inherited_defaults >= text_.host_parameters.size();
    const bool has_default = with_defaults && !is_inherited && !parameter.default_value.empty();
    parameters.push_back(parameter.declaration + (has_default ? " = " + parameter.default_value : ""));
  }
  return parameters;
}

std::string Launcher::declarator(const std::string& start, const std::vector<std::string>& own,
                                 bool names_settings) const {
  std::vector<std::string> all{"dim3 " + grid_, "dim3 " + block_, "size_t " + bytes_, "cudaStream_t " + stream_};
  if (names_settings)
    return filled(filled(start + "(", all, "", kLongestHeader) + (own.empty() ? "" : ",\n    "), own, ")",
                  kLongestHeader);
  for (std::string& setting : all) setting.resize(setting.find(' '));
  all.insert(all.end(), own.begin(), own.end());
  return filled(start + "(", all, ")", kLongestHeader);
}

std::string Launcher::signature(bool with_defaults) const {
  std::string start = kernel_.is_template() ? without_margin(text_.template_header, margin_of(text_.whole)) + "\n" : "";
  if (!linkage_) start += "static inline ";
  if (linkage_ && linkage_->is_c && !text_.has_c_linkage_block) start += "extern \"C\" ";
  if (linkage_ && !linkage_->visibility.empty())
    start += fmt::format("__attribute__((visibility(\"{}\")))\n", linkage_->visibility);
  return declarator(start + "void " + name_, parameters(with_defaults));
}

std::string Launcher::redeclaration(const Redeclaration& kernels) const {
  const bool is_instantiation = kernels.head == "template";
  std::string start = without_margin(kernels.head, margin_of(kernels.start));
  if (!start.empty()) start += start.ends_with('>') ? '\n' : ' ';
  return declarator(fmt::format("{}void {}{}{}", start, kernels.qualifier, name_, kernels.arguments),
                    kernels.parameters, !is_instantiation);
}

std::string Launcher::launch(const std::string& kernel, const RuleText& shape, bool passes_grid) const {
  std::vector<std::string> arguments;
  if (passes_grid) arguments.push_back(grid_);
  for (const Definition::HostParameter& parameter : text_.host_parameters) arguments.push_back(parameter.name);
  return filled(fmt::format("{}{}<<<{}, {}, {}, {}>>>(", kernel, text_.template_arguments, shape.grid, shape.block,
                            shape.shared_bytes, stream_),
                arguments, ");");
}

std::string Launcher::attribute_copy(const std::string& tuned) const {
  // The pointer's type picks the kernel among its overloads.
  const std::string original = local_name("original");
  const std::string pointer = filled(fmt::format("void (*const {})(", original), parameters(false),
                                     fmt::format(") = {}{};", kernel_.info.base_name, text_.template_arguments));
  // A size that the tuned kernel cannot have would leave an error for the caller's cudaGetLastError().
  return fmt::format(
      "// What cudaFuncSetAttribute gave the original must reach the tuned kernel too.\n"
      "{4}\n"
      "if (cudaFuncGetAttributes(&{0}, {1}) == cudaSuccess) {{\n"
      "  if ({3} > 0 && {3} <= size_t({0}.maxDynamicSharedSizeBytes) &&\n"
      "      cudaFuncSetAttribute({2}, cudaFuncAttributeMaxDynamicSharedMemorySize,\n"
      "          {0}.maxDynamicSharedSizeBytes) != cudaSuccess)\n"
      "    cudaGetLastError();\n"
      "  cudaFuncSetAttribute({2}, cudaFuncAttributePreferredSharedMemoryCarveout,\n"
      "      {0}.preferredShmemCarveout);\n"
      "}}\n",
      limits_, original, tuned, bytes_, pointer);
}

std::string Launcher::tuned_attempt() const {
  const std::string tuned = tuned_ + text_.template_arguments;
  std::vector<std::string> conditions = rule_.conditions;
  conditions.push_back(fmt::format("cudaFuncGetAttributes(&{}, {}) == cudaSuccess", limits_, tuned));
  conditions.push_back(fmt::format("{} <= size_t({}.maxThreadsPerBlock)", rule_.threads, limits_));
  if (rule_.shared_bytes == bytes_)
    conditions.push_back(fmt::format("{} <= size_t({}.maxDynamicSharedSizeBytes)", bytes_, limits_));

  std::string text = fmt::format("cudaFuncAttributes {};\n", limits_);
  if (text_.attributes_are_set) text += attribute_copy(tuned);
  RuleText shape = rule_;
  std::string run;
  if (shape.grid != grid_) {
    shape.grid = local_name("tuned_grid");
    run = fmt::format("const dim3 {}{};\n", shape.grid, rule_.grid.substr(rule_.grid.find('(')));
  }
  run += launch(tuned_, shape, passes_grid_);
  return text +
         fmt::format("if ({}) {{{}\n  return;\n}}", fmt::join(conditions, " &&\n    "), with_margin("\n" + run, "  "));
}

std::string Launcher::definition() const {
  std::string attempt = tuned_attempt();
  if (kernel_.is_template())
    attempt = fmt::format("if constexpr ({}) {{{}\n}}", fmt::join(text_.template_conditions, " && "),
                          with_margin("\n" + attempt, "  "));
  const std::string& original = kernel_.info.base_name;
  return fmt::format("// Takes a launch of {}. Runs the tuned kernel wherever it gives the same result.\n{} {{{}\n}}",
                     original, signature(!needs_prototype()),
                     with_margin("\n" + attempt + "\n" + launch(original, {{}, grid_, block_, bytes_}, false), "  "));
}

std::vector<Edit> Launcher::redirections() const {
  constexpr std::size_t kChevrons = 3;
  std::vector<Edit> edits;
  for (LaunchSite site : text_.sites) {
    const std::string& source = site.name.file->text;
    const std::string before = kept_gap(site.opening.text().substr(0, site.opening.text().size() - kChevrons));
    const std::string after =
        kept_gap(site.closing.text().substr(kChevrons, site.closing.text().size() - kChevrons - 1));
    site.opening.end = source.find_first_not_of(" \t", site.opening.end);
    if (!starts_line(site.closing)) site.closing.begin = source.find_last_not_of(" \t", site.closing.begin - 1) + 1;

    std::string rest;
    for (int setting = site.settings; setting < 4; ++setting) rest += ", 0";
    if (site.has_arguments) rest += ",";
    const bool has_space =
        !after.empty() || std::string_view(" \t\r\n").find(source[site.closing.end]) != std::string_view::npos;
    rest += site.has_arguments && !has_space ? " " : after;
    edits.insert(edits.end(), {{site.name, name_}, {site.opening, "(" + before}, {site.closing, rest}});
  }
  return edits;
}

}  // namespace autotune::rewriter

#include "rewriter/emit/diff/launcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/print/names.h"
#include "rewriter/emit/print/style.h"

namespace autotune::rewriter {
namespace {

constexpr std::size_t kLongestHeader = 100;

// What may stand between the tokens of a launch and must stay: a line break or a comment.
std::string kept_gap(std::string_view gap) {
  return std::string(gap.find_first_not_of(" \t") == std::string_view::npos ? "" : gap);
}

}  // namespace

Launcher::Launcher(Variant& variant, const BuildGuard& guard, const std::string& tuned_kernel,
                   std::string template_arguments)
    : kernel_(*variant.kernel),
      text_(kernel_.definition),
      linkage_(kernel_.surroundings->linkage),
      guard_(guard),
      template_arguments_(std::move(template_arguments)),
      name_(variant.global_name(kernel_.info.base_name + "_launch")),
      dispatcher_(guard.for_compiler().empty() ? "" : variant.global_name(kernel_.info.base_name + "_try_tuned")),
      grid_(local_name("grid")),
      block_(local_name("block")),
      bytes_(local_name("shared_bytes")),
      stream_(local_name("stream")),
      attempt_(attempt(variant, tuned_kernel)) {}

std::string Launcher::local_name(const std::string& wish) const {
  std::string taken =
      fmt::format("{} {} {}", kernel_.info.base_name, text_.template_header, fmt::join(guard_.for_compiler(), " "));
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
  if (!linkage_) start += kernel_.is_template() ? "static inline " : fmt::format("{}static inline\n", kMaybeUnused);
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

std::vector<std::string> Launcher::arguments() const {
  std::vector<std::string> names;
  names.reserve(text_.host_parameters.size());
  for (const Definition::HostParameter& parameter : text_.host_parameters) names.push_back(parameter.name);
  return names;
}

LaunchAttempt Launcher::attempt(Variant& variant, const std::string& tuned_kernel) const {
  const bool has_added_parameter = !dispatcher_.empty() && !kernel_.is_template();
  LaunchAttempt result;
  result.rule = rule_text(variant, grid_, block_, bytes_);
  result.tuned = tuned_kernel + (has_added_parameter ? "<" + local_name("kAny") + ">" : text_.template_arguments);
  result.may_be_empty = !guard_.for_device().empty();
  result.arguments = arguments();
  if (variant.rule.passes_grid()) result.arguments.insert(result.arguments.begin(), grid_);
  result.on_success = dispatcher_.empty() ? "return;" : "return true;";
  result.names = {grid_,
                  bytes_,
                  stream_,
                  local_name("tuned_grid"),
                  local_name("limits"),
                  local_name("wanted"),
                  local_name("original"),
                  local_name("gpu"),
                  local_name("gpus"),
                  local_name("known_gpu")};
  if (text_.may_be_sought_in_graphs) result.is_recorded = variant.helper("is_recorded", is_recorded_helper);
  // The pointer's type picks the kernel among its overloads.
  if (text_.attributes_are_set) {
    result.original_pointer = filled(fmt::format("void (*const {})(", result.names.original), parameters(false),
                                     fmt::format(") = {}{};", kernel_.info.base_name, text_.template_arguments));
  }
  return result;
}

std::string Launcher::dispatch() const {
  if (dispatcher_.empty()) return {};
  const std::string header = kernel_.is_template() ? without_margin(text_.template_header, margin_of(text_.whole))
                                                   : fmt::format("template <int {} = 0>", local_name("kAny"));
  const std::string others = kernel_.is_template() ? header.substr(0, header.size() - 1) + ", " : "template <";
  std::vector<std::string> all{"std::true_type", "dim3 " + grid_, "dim3 " + block_, "size_t " + bytes_,
                               "cudaStream_t " + stream_};
  std::ranges::copy(parameters(false), std::back_inserter(all));
  return fmt::format(
      "{0}class... {1}>\nstatic inline bool {2}(std::false_type, const {1}&...) {{ return false; }}\n\n{3}\n{4} "
      "{{{5}\n}}\n\n",
      others, local_name("Unused"), dispatcher_, header,
      filled("static inline bool " + dispatcher_ + "(", all, ")", kLongestHeader),
      with_margin("\n" + attempt_.text() + "\nreturn false;", "  "));
}

std::string Launcher::definition() const {
  std::string body = "\n" + attempt_.text();
  if (!dispatcher_.empty()) {
    const std::string holds = local_name("is_as_tuned");
    std::vector<std::string> all{fmt::format("std::integral_constant<bool, {}>()", holds), grid_, block_, bytes_,
                                 stream_};
    std::ranges::copy(arguments(), std::back_inserter(all));
    body = fmt::format("\nconstexpr bool {} = {};\n{}", holds, conjunction_text(guard_.for_compiler(), "\n    "),
                       filled("if (" + dispatcher_ + template_arguments_ + "(", all, ")) return;"));
  }
  if (const std::string condition = guard_.for_preprocessor(); !condition.empty())
    body = directive_line("#if " + condition) + body + directive_line("#endif");
  const std::string& original = kernel_.info.base_name;
  body += "\n" + filled(fmt::format("{}{}<<<{}, {}, {}, {}>>>(", original, template_arguments_, grid_, block_, bytes_,
                                    stream_),
                        arguments(), ");");
  return fmt::format("// Takes a launch of {}. Runs the tuned kernel wherever it gives the same result.\n{} {{{}\n}}",
                     original, signature(!needs_prototype()), with_margin(body, "  "));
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

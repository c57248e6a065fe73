#include "rewriter/emit/diff/launcher.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/emit/diff/pointer_checks.h"
#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/tree/new_names.h"

namespace autotune::rewriter {
namespace {

constexpr std::size_t kLongestHeader = 100;
constexpr std::size_t kLongestCondition = 85;  // that can follow the name of its constant on one line

std::vector<std::string> arguments_for(const Definition& kernel) {
  std::vector<std::string> names;
  names.reserve(kernel.host_parameters.size());
  for (const Definition::HostParameter& parameter : kernel.host_parameters) names.push_back(parameter.name);
  return names;
}

std::string with_default(const Definition::HostParameter& parameter) {
  return parameter.declaration + (parameter.default_value.empty() ? "" : " = " + parameter.default_value);
}

// Whether the tuned block fits whatever registers a build gives the kernel, and no dynamic shared memory has to.
bool has_known_limits(const Variant& variant) {
  constexpr std::uint64_t kThreadsWithMostRegisters = 256;
  const std::optional<Dim3> block = variant.tuned_block();
  if (!block) return false;
  // A flag such as -maxntid may limit both kernels to the original's block.
  const bool may_grow =
      variant.rule.has_flat_axes() || !variant.rule.block || block->volume() > variant.rule.block->volume();
  const bool block_fits = variant.least_blocks > 0 || (block->volume() <= kThreadsWithMostRegisters && !may_grow &&
                                                       !variant.kernel->has_launch_bounds);
  return block_fits && (variant.rule.shared_bytes || !variant.kernel->info.uses_dynamic_shared);
}

}  // namespace

Launcher::Launcher(Variant& variant, const BuildGuard& guard, const std::string& tuned_kernel, const ArgumentMark& mark)
    : kernel_(*variant.kernel),
      text_(kernel_.definition),
      linkage_(kernel_.surroundings->linkage),
      specialization_(kernel_.surroundings->specialization),
      guard_(guard),
      mark_(mark),
      reorders_(variant.reorders),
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
  if (specialization_) {
    taken += fmt::format(" {} {}", specialization_->primary.template_header, specialized_arguments());
    for (const Definition::HostParameter& parameter : specialization_->primary.host_parameters)
      taken += " " + with_default(parameter);
  }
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
    parameters.push_back(with_defaults && !is_inherited ? with_default(parameter) : parameter.declaration);
  }
  return parameters;
}

std::string Launcher::declarator(const std::string& start, const std::vector<std::string>& own,
                                 bool names_settings) const {
  std::vector<std::string> all{"dim3 " + grid_, "dim3 " + block_, "size_t " + bytes_, "cudaStream_t " + stream_};
  if (!names_settings)
    for (std::string& setting : all) setting.resize(setting.find(' '));
  all.insert(all.end(), own.begin(), own.end());
  return filled(start + "(", all, ")", kLongestHeader);
}

std::string Launcher::signature(bool with_defaults) const {
  if (specialization_) {
    return declarator(fmt::format("template <> {}inline\nvoid {}{}", kMaybeUnused, name_, specialized_arguments()),
                      parameters(false));
  }
  std::string start = kernel_.is_template() ? without_margin(text_.template_header, margin_of(text_.whole)) + "\n" : "";
  if (!linkage_) start += kernel_.is_template() ? "static inline " : fmt::format("{}static inline ", kMaybeUnused);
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

// Empty for a kernel that is no explicit specialisation. `<>` keeps a plain overload out.
std::string Launcher::specialized_arguments() const {
  if (!specialization_) return {};
  const Span& written = specialization_->arguments;
  return written.text().empty() ? "<>" : without_margin(std::string(written.text()), margin_of(text_.whole));
}

// With the line break before it.
std::string Launcher::original_launch(const std::string& template_arguments, const Definition& kernel) const {
  return "\n" + filled(fmt::format("{}{}<<<{}, {}, {}, {}>>>(", kernel_.info.base_name, template_arguments, grid_,
                                   block_, bytes_, stream_),
                       arguments_for(kernel), ");");
}

LaunchAttempt Launcher::attempt(Variant& variant, const std::string& tuned_kernel) const {
  const bool has_added_parameter = !dispatcher_.empty() && !kernel_.is_template();
  LaunchAttempt result;
  result.rule = rule_text(variant, grid_, block_, bytes_);
  std::ranges::move(pointer_checks(variant), std::back_inserter(result.rule.conditions));
  result.tuned = tuned_kernel + (has_added_parameter ? "<" + local_name("kAny") + ">" : text_.template_arguments);
  result.may_be_empty = !guard_.for_device().empty();
  result.has_known_limits = !result.may_be_empty && !text_.attributes_are_set && has_known_limits(variant);
  if (variant.rule.passes_grid()) result.arguments.push_back(result.rule.passed_grid);
  for (const std::string& divisor : result.rule.divisors)
    result.arguments.push_back(fmt::format("{}({})", variant.helper("inverse_of", inverse_helper), divisor));
  std::ranges::move(arguments_for(text_), std::back_inserter(result.arguments));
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
                  local_name("known_gpu"),
                  local_name("is_off")};
  if (text_.may_be_sought_in_graphs) result.is_recorded = variant.helper("is_recorded", is_recorded_helper);
  // The pointer's type picks the kernel among its overloads.
  if (text_.attributes_are_set) {
    result.original_pointer =
        filled(fmt::format("void (*const {})(", result.names.original), parameters(false),
               fmt::format(") = {}{}{};", kernel_.info.base_name, text_.template_arguments, specialized_arguments()));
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
    for (const std::string& argument : arguments_for(text_)) all.push_back(mark_.for_tuned_kernel(argument));
    const std::string conditions = conjunction_text(guard_.for_compiler(), "\n    ");
    const bool is_short = conditions.find('\n') == std::string::npos && conditions.size() <= kLongestCondition;
    body = fmt::format("\nconstexpr bool {} ={}{};\n{}", holds, is_short ? " " : "\n    ", conditions,
                       filled("if (" + dispatcher_ + mark_.tuned_arguments() + "(", all, ")) return;"));
  }
  if (const std::string condition = guard_.for_preprocessor(); !condition.empty())
    body = directive_line("#if " + condition) + body + directive_line("#endif");
  body += original_launch(mark_.plain_arguments() + specialized_arguments(), text_);
  return fmt::format("// Takes a launch of {}. Runs the tuned kernel wherever it gives the same result{}.\n{} {{{}\n}}",
                     kernel_.info.base_name, reorders_ ? ", up to rounding" : "", signature(!needs_prototype()),
                     with_margin(body, "  "));
}

std::string Launcher::primary_template() const {
  const Definition& primary = specialization_->primary;
  std::vector<std::string> own;
  std::ranges::transform(primary.host_parameters, std::back_inserter(own), with_default);
  return fmt::format("// Takes a launch of {}. It is specialised where the kernel has been tuned.\n{}\n{} {{{}\n}}",
                     kernel_.info.base_name, without_margin(primary.template_header, margin_of(primary.whole)),
                     declarator("static inline void " + name_, own),
                     with_margin(original_launch(primary.template_arguments, primary), "  "));
}

}  // namespace autotune::rewriter

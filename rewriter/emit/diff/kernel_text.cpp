#include "rewriter/emit/diff/kernel_text.h"

#include <fmt/format.h>

#include "rewriter/emit/diff/signature.h"
#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/print/printer.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/tree/refuse.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {
namespace {

std::string between_braces(std::string_view body) {
  const std::string_view inside = body.substr(1, body.size() - 2);
  const std::string_view text = inside.substr(0, inside.find_last_not_of(" \t\r\n") + 1);
  return std::string(text.starts_with('\n') || text.starts_with("\r\n") ? "" : "\n").append(text);
}

std::string new_launch_bounds(const Variant& variant) {
  if (variant.least_blocks == 0) return {};
  return fmt::format("__launch_bounds__({}, {})", variant.tuned_block()->volume(), variant.least_blocks);
}

// ptxas warns of more blocks than a multiprocessor holds, which another architecture's may not.
std::string portable_launch_bounds(const Variant& variant) {
  std::string bounds = new_launch_bounds(variant);
  if (bounds.empty() || variant.least_blocks <= Architecture::smallest().blocks_that_fit(*variant.tuned_block()))
    return bounds;
  return directive_line(
             fmt::format("#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {}0", variant.kernel->architecture.number)) +
         "\n" + bounds + directive_line("#else") +
         fmt::format("\n__launch_bounds__({})", variant.tuned_block()->volume()) + directive_line("#endif") + "\n";
}

Span with_blanks(Span span) {
  span.begin = span.file->text.find_last_not_of(" \t\r\n", span.begin - 1) + 1;
  span.end = span.file->text.find_first_not_of(" \t\r\n", span.end);
  return span;
}

// `bounds` take the place of those that the kernel has.
std::vector<Edit> head_edits(const Variant& variant, std::string name, const std::string& bounds) {
  const std::optional<Specialization>& specialization = variant.kernel->surroundings->specialization;
  const std::size_t dropped = specialization && !name.empty() ? specialization->arguments.text().size() : 0;
  const Definition& definition = variant.kernel->definition;
  std::vector<std::string> added;
  if (variant.rule.passes_grid()) added.push_back("dim3 " + variant.grid_parameter);
  for (const std::string& inverse : variant.inverse_parameters) added.push_back("uint2 " + inverse);
  if (!added.empty() && definition.copy_obstacle) throw Refused(*definition.copy_obstacle);
  std::vector<Edit> edits;
  const Span written = bounds.empty() ? Span{} : written_launch_bounds(definition);
  if (bounds.ends_with('\n')) {
    Span place = with_blanks(written ? written : definition.name.start());
    place.begin = std::max(place.begin, definition.whole.begin);
    edits.push_back({place, bounds});
  } else if (written) {
    edits.push_back({written, bounds});
  } else if (!bounds.empty()) {
    name = fmt::format("{} {}", bounds, name.empty() ? definition.name.text() : name);
  }
  std::ranges::move(signature_edits(definition, name, fmt::to_string(fmt::join(added, ", ")), dropped),
                    std::back_inserter(edits));
  return edits;
}

// Bounds of one thread where the condition is false.
std::string bounds_if(const Variant& variant, const std::string& condition) {
  const ParsedKernel& kernel = *variant.kernel;
  const Span written = written_launch_bounds(kernel.definition);
  if ((kernel.has_launch_bounds && !written) || kernel.definition.whole.text().find("__maxnreg__") != std::string::npos)
    refuse({}, "it depends on the architecture, and the kernel's limits on threads or registers cannot be replaced");
  std::string own =
      variant.least_blocks > 0 || !written ? portable_launch_bounds(variant) : std::string(written.text());
  if (own.ends_with('\n')) own = own.substr(1, own.size() - 2);
  const std::string opening = own.empty() ? directive_line("#if !(" + condition + ")")
                                          : directive_line("#if " + condition) + "\n" + own + directive_line("#else");
  return opening + "\n__launch_bounds__(1)  // marks a build in which this kernel is empty" + directive_line("#endif") +
         "\n";
}

}  // namespace

std::string helpers_text(const Variant& variant) {
  const Style style(*variant.kernel);
  std::string text;
  for (const auto& [wish, helper] : variant.helpers)
    text += style.reindented(allowed_unused(helper.definition, is_in_unnamed_namespace(*variant.kernel))) + "\n\n";
  return text;
}

std::string functions_text(const Variant& variant, const std::string& condition) {
  std::string text;
  const bool is_hidden = is_in_unnamed_namespace(*variant.kernel);
  for (const std::string& function : variant.functions)
    text += allowed_unused(function, is_hidden || variant.has_arrays_at_file_scope) + "\n\n";
  // With relocatable code, each unit that includes the file must keep its own arrays, and its own functions that use
  // them.
  if (variant.has_arrays_at_file_scope && !is_hidden) text = "namespace {\n\n" + text + "}  // namespace\n\n";
  return only_if(condition, text);
}

std::string with_cpp_linkage(const ParsedKernel& kernel, const std::string& declarations) {
  if (declarations.empty() || !kernel.definition.has_c_linkage_block) return declarations;
  return "extern \"C++\" {\n\n" + declarations + "}\n\n";
}

std::string kernel_text(const Variant& variant) {
  std::vector<Edit> edits = print_body(variant);
  std::ranges::move(head_edits(variant, "", new_launch_bounds(variant)), std::back_inserter(edits));
  return apply_edits(variant.kernel->definition.whole, edits);
}

void refuse_copy(const ParsedKernel& kernel) {
  if (kernel.definition.copy_obstacle) throw Refused(*kernel.definition.copy_obstacle);
  const NodePtr kept = find_node(kernel.function->body, [](const Node& node) {
    return node.is(Kind::kDeclarator) && node.variable->storage != Storage::kPrivate &&
           node.variable->storage != Storage::kShared && !innermost(*node.type).is_const;
  });
  if (kept) refuse(kept->line, fmt::format("a second kernel would have its own static '{}'", kept->text));
}

Twin::Twin(const Variant& variant, const BuildGuard& guard, const std::string& name)
    : has_added_parameter(!guard.for_compiler().empty() && !variant.kernel->is_template()) {
  const Definition& definition = variant.kernel->definition;
  refuse_copy(*variant.kernel);
  const std::string device = guard.for_device();
  std::vector<Edit> edits =
      head_edits(variant, name, device.empty() ? portable_launch_bounds(variant) : bounds_if(variant, device));
  if (device.empty()) {
    std::ranges::move(print_body(variant), std::back_inserter(edits));
  } else {
    const BodyText body(variant);
    edits.push_back({body.span, body.with(directive_line("#if " + device) + body.tuned + directive_line("#endif"))});
  }
  if (const std::optional<Specialization>& specialization = variant.kernel->surroundings->specialization) {
    edits.push_back({specialization->keywords, specialization->needs_static ? "static " : ""});
    edits.push_back({specialization->arguments, ""});
  }
  if (has_added_parameter && definition.c_linkage) {
    if (!*definition.c_linkage) refuse({}, "a macro gives the kernel C linkage, which its copy cannot have");
    edits.push_back({*definition.c_linkage, ""});
  }
  text = functions_text(variant, device) + (has_added_parameter ? "template <int>\n" : "") +
         without_margin(apply_edits(definition.whole, edits), margin_of(definition.whole));
}

BodyText::BodyText(const Variant& variant)
    : span(variant.kernel->function->written_body()), margin_(margin_of(variant.kernel->definition.whole)) {
  if (!span || !span.text().starts_with('{')) refuse({}, "a macro writes the kernel's body");
  original = between_braces(span.text());
  tuned = between_braces(apply_edits(span, print_body(variant)));
}

std::string BodyText::with(const std::string& inside) const { return "{" + inside + "\n" + margin_ + "}"; }

}  // namespace autotune::rewriter

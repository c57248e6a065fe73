#include "rewriter/print/patch.h"

#include <fmt/format.h>

#include "rewriter/print/comments.h"
#include "rewriter/print/dependents.h"
#include "rewriter/print/launcher.h"
#include "rewriter/print/printer.h"
#include "rewriter/print/sharing.h"
#include "rewriter/print/signature.h"
#include "rewriter/print/style.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// Each is followed by a blank line.
std::string helpers_of(const Variant& variant) {
  const Style style(*variant.kernel);
  std::string text;
  for (const auto& [wish, helper] : variant.helpers) text += style.reindented(helper.definition) + "\n\n";
  for (const std::string& function : variant.functions) text += function + "\n\n";
  // Templates cannot have C linkage.
  if (!text.empty() && variant.kernel->definition.has_c_linkage_block) return "extern \"C++\" {\n\n" + text + "}\n\n";
  return text;
}

std::string kernel_text(const Variant& variant, std::string name) {
  const Definition& definition = variant.kernel->definition;
  std::vector<Edit> edits = print_body(variant);
  if (variant.rule.passes_grid() && definition.copy_obstacle) throw Refused(*definition.copy_obstacle);
  const std::string grid = variant.rule.passes_grid() ? "dim3 " + variant.grid_parameter : "";
  if (variant.least_blocks > 0) {
    const std::string bounds =
        fmt::format("__launch_bounds__({}, {})", variant.tuned_block()->volume(), variant.least_blocks);
    if (const Span written = written_launch_bounds(definition)) {
      edits.push_back({written, bounds});
    } else {
      name = fmt::format("{} {}", bounds, name.empty() ? definition.name.text() : name);
    }
  }
  for (Edit& edit : signature_edits(definition, name, grid)) edits.push_back(std::move(edit));
  return apply_edits(definition.whole, edits);
}

// Text for the place where the kernel stands, which may be indented.
std::string placed(const std::string& text, const Span& place) {
  return Style::finished(with_margin(text, margin_of(place)), *place.file);
}

Edit as_device_variable(const ConstantTable& table) {
  Span keyword = table.keyword;
  if (!table.is_declared_device) return {keyword, "__device__"};
  keyword.end = keyword.file->text.find_first_not_of(" \t", keyword.end);
  return {keyword, ""};
}

// In a slice each declaration follows the #line that says where it is from.
std::string slice_before_kernel(const Variant& variant) {
  std::string text = variant.kernel->slice.before;
  for (const ConstantTable& table : variant.kernel->constant_tables) {
    if (!variant.global_tables.contains(table.variable.get())) continue;
    const std::string marker = fmt::format("#line {} ", line_of(table.declaration).number);
    const std::string_view old = table.declaration.text();
    for (std::size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at + 1)) {
      const std::size_t start = text.find('\n', at) + 1;
      if (text.compare(start, old.size(), old) == 0)
        text.replace(start, old.size(), apply_edits(table.declaration, {as_device_variable(table)}));
    }
  }
  return text;
}

Patch with_edits(const Variant& variant, DiffKind kind, std::vector<Edit> edits) {
  const ParsedKernel& kernel = *variant.kernel;
  for (const ConstantTable& table : kernel.constant_tables)
    if (variant.global_tables.contains(table.variable.get())) edits.push_back(as_device_variable(table));
  Patch patch;
  for (const std::deque<SourceFile>* files : {&kernel.files, &kernel.surroundings->files}) {
    for (const SourceFile& file : *files) {
      std::string after = apply_edits({&file, 0, file.text.size()}, edits);
      if (after != file.text) patch.files.push_back({file.path, file.text, std::move(after)});
    }
  }
  add_dependents(kernel, kind == DiffKind::kInPlace || !variant.global_tables.empty(), patch.files);
  return patch;
}

void refuse_copy(const ParsedKernel& kernel) {
  if (kernel.definition.copy_obstacle) throw Refused(*kernel.definition.copy_obstacle);
  const NodePtr kept = find_node(kernel.function->body, [](const Node& node) {
    return node.is(Kind::kDeclarator) && node.variable->storage != Storage::kPrivate &&
           node.variable->storage != Storage::kShared && !innermost(*node.type).is_const;
  });
  if (kept) refuse(kept->line, fmt::format("a second kernel would have its own static '{}'", kept->text));
}

void refuse_second_kernel(const ParsedKernel& kernel) {
  refuse_copy(kernel);
  if (kernel.definition.sites.empty() && kernel.definition.is_named_elsewhere) {
    if (!kernel.surroundings->notes.empty())
      throw Refused({"", kernel.info.place, "it needs a second kernel, but each launch must be left alone"});
    throw Refused({"", kernel.info.place,
                   "it needs a second kernel, but no launch can be sent to one: that takes <<<>>> on the kernel's own "
                   "name, in host code and outside macros"});
  }
}

// To the end of the line, so that a semicolon or a comment after the closing brace stays with it.
Span end_of_line(const Span& span) {
  const std::string& text = span.file->text;
  const std::size_t end = std::min(text.find_first_of("\r\n", span.end), text.size());
  std::size_t next = std::min(text.find_first_not_of(" \t;", span.end), end);
  if (text.compare(next, 2, "/*") == 0 && text.find("*/", next + 2) < end)
    next = std::min(text.find_first_not_of(" \t", text.find("*/", next + 2) + 2), end);
  const bool is_all_remark = next == end || (text.compare(next, 2, "//") == 0 && text[end - 1] != '\\');
  return is_all_remark ? Span{span.file, end, end} : span.finish();
}

// The host function's, after the kernel's.
Edit redeclaration_edit(const Redeclaration& kernels, const std::string& own) {
  const SourceFile& file = *kernels.end.file;
  const std::string text = with_margin("\n" + own, margin_of(kernels.start));
  if (kernels.is_in_macro) {
    // It takes over the semicolon, which the macro's user may give.
    std::string continued = ";";
    for (const char letter : text) continued += letter == '\n' ? std::string(" \\\n") : std::string(1, letter);
    return {kernels.end, Style::finished(continued, file)};
  }
  const Span place = end_of_line(kernels.end);
  if (!kernels.is_read_by_host_compiler) return {place, Style::finished(text + ";", file)};
  const bool ends_line = place.end == file.text.size() || file.text[place.end] == '\r' || file.text[place.end] == '\n';
  return {place, Style::finished(fmt::format("\n#ifdef __CUDACC__{};\n#endif{}", text, ends_line ? "" : "\n"), file)};
}

}  // namespace

std::string print_slice(const Variant& variant, const std::string& addition) {
  const ParsedKernel& kernel = *variant.kernel;
  if (!kernel.definition.whole) return with_comments_for_nvrtc(kernel.slice.before + kernel.slice.after);
  const std::string helpers = Style::finished(helpers_of(variant), *kernel.definition.whole.file);
  const std::string line = helpers.empty() ? "" : fmt::format("#line {}\n", line_of(kernel.definition.whole).number);
  return with_comments_for_nvrtc(slice_before_kernel(variant) + helpers + line + kernel_text(variant, "") + addition +
                                 kernel.slice.after);
}

std::string print_second_kernel(const Variant& variant, const std::string& name) {
  refuse_copy(*variant.kernel);
  if (!variant.global_tables.empty()) refuse({}, "it changes the declaration of a __constant__ variable");
  const Span& whole = variant.kernel->definition.whole;
  return Style::finished(helpers_of(variant) + without_margin(kernel_text(variant, name), margin_of(whole)),
                         *whole.file);
}

std::string in_place_obstacle(const Variant& variant) {
  if (!variant.rule.keeps_launch()) return "it needs another launch";
  if (variant.is_specific && variant.kernel->is_template())
    return "it holds for one instantiation of the template only";
  if (const std::string& unit = variant.kernel->surroundings->unit_with_other_code; !unit.empty())
    return fmt::format("the flags of {} make other code of it", unit);
  return {};
}

Patch in_place_patch(Variant variant) {
  if (const std::string obstacle = in_place_obstacle(variant); !obstacle.empty())
    refuse({}, "the kernel cannot be changed in place: " + obstacle);
  std::vector<Edit> edits = print_body(variant);
  const Span& lead = variant.kernel->definition.lead;
  const SharedHelpers shared(variant, variant.kernel->definition.whole ? lead : Span{});
  if (!helpers_of(variant).empty())
    edits.push_back({lead, placed(helpers_of(variant), lead) + std::string(margin_of(lead))});
  return with_edits(variant, DiffKind::kInPlace, shared.applied_to(edits));
}

Patch guarded_patch(Variant variant) {
  const ParsedKernel& kernel = *variant.kernel;
  const Definition& definition = kernel.definition;
  refuse_second_kernel(kernel);
  const std::string tuned = variant.global_name(kernel.info.base_name + "_tuned");
  const Launcher launcher(variant, tuned);

  const std::string second = without_margin(kernel_text(variant, tuned), margin_of(definition.whole));
  const SharedHelpers shared(variant, end_of_line(definition.whole));
  const std::string added =
      fmt::format("\n\n{}{}\n\n{}", helpers_of(variant), second, Style(kernel).reindented(launcher.definition()));
  std::vector<Edit> edits = launcher.redirections();
  edits.push_back({end_of_line(definition.whole), placed(added, definition.whole)});
  if (launcher.needs_prototype())
    edits.push_back({end_of_line(definition.prototype),
                     placed(Style(kernel).reindented("\n" + launcher.prototype()), definition.prototype)});
  if (const std::optional<Linkage>& linkage = kernel.surroundings->linkage) {
    for (const Redeclaration& each : linkage->redeclarations)
      edits.push_back(redeclaration_edit(each, Style(kernel).reindented(launcher.redeclaration(each))));
  }
  if (launcher.needs_type_traits())
    std::ranges::copy(include_edits(kernel, "<type_traits>"), std::back_inserter(edits));

  Patch patch = with_edits(variant, DiffKind::kGuarded, shared.applied_to(edits));
  patch.tuned_kernel = tuned;
  if (definition.sites.empty()) patch.launcher_to_call = launcher.name();
  return patch;
}

}  // namespace autotune::rewriter

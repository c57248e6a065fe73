#include "rewriter/emit/diff/patch.h"

#include <fmt/format.h>

#include "rewriter/emit/code/lambda_copy.h"
#include "rewriter/emit/diff/argument_mark.h"
#include "rewriter/emit/diff/dependents.h"
#include "rewriter/emit/diff/in_place.h"
#include "rewriter/emit/diff/kernel_text.h"
#include "rewriter/emit/diff/launcher.h"
#include "rewriter/emit/diff/redirections.h"
#include "rewriter/emit/diff/sharing.h"
#include "rewriter/emit/diff/unused.h"
#include "rewriter/emit/print/comments.h"
#include "rewriter/emit/print/formatting.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/record/comments.h"
#include "rewriter/record/shared_parts.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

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

// In a slice each declaration follows the #line that says where it is from. `start` is its text up to the edit, or
// more.
void edit_in_slice(std::string& slice, const Span& start, const Edit& edit) {
  const std::string marker = fmt::format("#line {} ", line_of(start).number);
  const std::string_view old = start.text();
  for (std::size_t at = slice.find(marker); at != std::string::npos; at = slice.find(marker, at + 1)) {
    const std::size_t begin = slice.find('\n', at) + 1;
    if (slice.compare(begin, old.size(), old) == 0) slice.replace(begin, old.size(), apply_edits(start, {edit}));
  }
}

std::string slice_before_kernel(const Variant& variant) {
  std::string text = variant.kernel->slice.before;
  for (const ConstantTable& table : variant.kernel->constant_tables)
    if (variant.global_tables.contains(table.variable.get()))
      edit_in_slice(text, table.declaration, as_device_variable(table));
  // A specialisation can only take a parameter that its template has.
  const std::optional<Specialization>& specialization = variant.kernel->surroundings->specialization;
  if (specialization && variant.rule.passes_grid()) {
    const Definition& primary = specialization->primary;
    edit_in_slice(text, {primary.whole.file, primary.whole.begin, primary.parameters.end},
                  primary.host_parameters.empty() ? Edit{primary.parameters, "dim3"}
                                                  : Edit{primary.parameters.start(), "dim3, "});
  }
  return text;
}

std::string slice_after_kernel(const Variant& variant) {
  std::string text = variant.kernel->slice.after;
  if (!changes_lambda(variant)) return text;
  const Span& body = variant.kernel->surroundings->lambda->body;
  edit_in_slice(text, body, {body, Style::finished(changed_lambda_body(variant), *body.file)});
  return text;
}

template <class Visit>
void for_each_file(const ParsedKernel& kernel, const Visit& visit) {
  for (const std::deque<SourceFile>* files : {&std::as_const(kernel.files), &kernel.surroundings->files})
    std::ranges::for_each(*files, visit);
}

Texts texts_with(const ParsedKernel& kernel, const std::vector<Edit>& edits) {
  Texts texts;
  for_each_file(kernel, [&](const SourceFile& file) {
    std::string text = formatted_text(kernel, file, edits);
    if (text != file.text) stamp_helpers(text, file.text);
    if (text != file.text || !texts.contains(file.path)) texts[file.path] = std::move(text);
  });
  return texts;
}

// The text of `helpers` goes first at its place. Like `includes`, which are among the edits, other diffs may share it.
Patch with_edits(const Variant& variant, DiffKind kind, std::vector<Edit> edits, const SharedHelpers& shared,
                 const Edit& helpers, const std::vector<Edit>& includes, Recording& recording) {
  const ParsedKernel& kernel = *variant.kernel;
  for (Edit& edit : edits) edit.text = shared.qualified(edit.text);
  for (const ConstantTable& table : kernel.constant_tables)
    if (variant.global_tables.contains(table.variable.get())) edits.push_back(as_device_variable(table));
  std::vector<Edit> of_helpers = shared.removals();
  edits.insert(edits.end(), of_helpers.begin(), of_helpers.end());
  if (!shared.declarations().empty()) {
    std::ranges::find(edits, helpers.span, &Edit::span)->text.insert(0, helpers.text);
    of_helpers.push_back(helpers);
  }
  of_helpers.insert(of_helpers.end(), includes.begin(), includes.end());
  Texts after = texts_with(kernel, edits);
  if (!shared.removals().empty()) drop_unused_helpers(after);
  recording.complete(after, texts_with(kernel, of_helpers), texts_with(kernel, {}));

  Patch patch;
  for_each_file(kernel, [&](const SourceFile& file) {
    if (auto text = after.extract(file.path); text && text.mapped() != file.text)
      patch.files.push_back({file.path, file.text, std::move(text.mapped())});
  });
  add_dependents(kernel, kind == DiffKind::kInPlace || !variant.global_tables.empty(), patch.files);
  return patch;
}

void refuse_second_kernel(const ParsedKernel& kernel) {
  refuse_copy(kernel);
  if (kernel.definition.sites.empty() && kernel.definition.is_named_elsewhere) {
    if (!kernel.surroundings->notes.empty())
      throw Refused({"", kernel.info.place, "it needs a second kernel, but each launch must be left alone"});
    throw Refused(
        {"", kernel.info.place,
         "it needs a second kernel, but no launch can be sent to one: that takes <<<>>> on the kernel's own "
         "name, in host code, with arguments that can be copied, and that choose the same kernel in every build"});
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

bool is_line_end(const Span& place) {
  const std::string& text = place.file->text;
  return place.end == text.size() || text[place.end] == '\r' || text[place.end] == '\n';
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
  return {place,
          Style::finished(fmt::format("\n#ifdef __CUDACC__{};\n#endif{}", text, is_line_end(place) ? "" : "\n"), file)};
}

}  // namespace

std::string print_slice(const Variant& variant, const std::string& addition) {
  const ParsedKernel& kernel = *variant.kernel;
  if (!kernel.definition.whole) return with_comments_for_nvrtc(kernel.slice.before + kernel.slice.after);
  const std::string helpers = Style::finished(with_cpp_linkage(kernel, helpers_text(variant) + functions_text(variant)),
                                              *kernel.definition.whole.file);
  const std::string line = helpers.empty() ? "" : fmt::format("#line {}\n", line_of(kernel.definition.whole).number);
  return with_comments_for_nvrtc(slice_before_kernel(variant) + helpers + line + kernel_text(variant) + addition +
                                 slice_after_kernel(variant));
}

std::string in_place_obstacle(const Variant& variant) {
  if (!variant.rule.keeps_launch()) return "it needs another launch";
  if (changes_lambda(variant)) return "it changes the lambda, which other kernels may be given too";
  if ((variant.kernel->is_template() && may_stop_other_builds(variant)) ||
      (variant.kernel->assumptions->late && variant.reliance != Reliance::kNone))
    return "it holds for one instantiation of the template only";
  if (const std::string& unit = variant.kernel->surroundings->unit_with_other_code; !unit.empty())
    return fmt::format("the flags of {} make other code of it", unit);
  return {};
}

bool is_safer_guarded(const Variant& variant) {
  const Definition& definition = variant.kernel->definition;
  return may_stop_other_builds(variant) && !definition.copy_obstacle && !definition.sites.empty();
}

Patch in_place_patch(Variant variant, Helpers helpers, Recording recording) {
  if (const std::string obstacle = in_place_obstacle(variant); !obstacle.empty())
    refuse({}, "the kernel cannot be changed in place: " + obstacle);
  const BuildGuard guard(variant, Guarded::kEditInPlace);
  std::vector<Edit> edits = edits_in_place(variant, guard);
  const auto is_idle = [](const Edit& edit) { return edit.text == edit.span.text(); };
  if (variant.global_tables.empty() && std::ranges::all_of(edits, is_idle)) return {};
  const Span& lead = variant.kernel->definition.lead;
  const SharedHelpers shared(variant, variant.kernel->definition.whole ? lead : Span{}, helpers);
  const auto before_kernel = [&](const std::string& text) {
    return Edit{lead, placed(text, lead) + std::string(margin_of(lead))};
  };
  edits.push_back(before_kernel(guard.macros() +
                                with_cpp_linkage(*variant.kernel, functions_text(variant, guard.for_preprocessor())) +
                                Recording::placeholder()));
  std::ranges::copy(guard.marks(), std::back_inserter(edits));
  std::ranges::copy(marks_of_abandoned_functions(variant), std::back_inserter(edits));
  recording.in_place(keeps_original_body(variant, guard), variant, edits);
  return with_edits(variant, DiffKind::kInPlace, edits, shared, before_kernel(shared.declarations() + "\n\n"), {},
                    recording);
}

Patch guarded_patch(Variant variant, Helpers helpers, Recording recording) {
  const ParsedKernel& kernel = *variant.kernel;
  const Definition& definition = kernel.definition;
  refuse_second_kernel(kernel);
  const std::string tuned = variant.global_name(kernel.info.base_name + "_tuned");
  BuildGuard guard(variant, Guarded::kCopy);
  const ArgumentMark mark(variant, guard, tuned);
  const Launcher launcher(variant, guard, tuned, mark);
  const Twin twin(variant, guard, tuned);

  const SharedHelpers shared(variant, end_of_line(definition.whole), helpers);
  const std::string tuned_code =
      only_if(guard.for_preprocessor(), twin.text + "\n\n" + Style(kernel).reindented(launcher.dispatch()));
  const Span place = end_of_line(definition.whole);
  const std::string added = fmt::format(
      "\n\n{}{}{}{}  {}{}", Recording::placeholder(), guard.macros(),
      with_cpp_linkage(kernel, Style(kernel).reindented(mark.declarations()) + tuned_code),
      Style(kernel).reindented(launcher.definition()), end_mark(launcher.name()), is_line_end(place) ? "" : "\n");
  std::vector<Edit> edits{{place, placed(added, definition.whole)}};
  std::ranges::move(redirections(variant, launcher.name()), std::back_inserter(edits));
  std::ranges::copy(guard.marks(), std::back_inserter(edits));
  std::ranges::copy(mark.edits(), std::back_inserter(edits));
  if (const std::optional<Specialization>& specialization = kernel.surroundings->specialization) {
    const Span& primary = specialization->primary.whole;
    edits.push_back(
        {end_of_line(primary), placed(Style(kernel).reindented("\n\n" + launcher.primary_template()), primary)});
  }
  if (launcher.needs_prototype())
    edits.push_back({end_of_line(definition.prototype),
                     placed(Style(kernel).reindented("\n" + launcher.prototype()), definition.prototype)});
  if (const std::optional<Linkage>& linkage = kernel.surroundings->linkage) {
    for (const Redeclaration& each : linkage->redeclarations)
      edits.push_back(redeclaration_edit(each, Style(kernel).reindented(launcher.redeclaration(each))));
  }
  const std::vector<Edit> includes =
      guard.for_compiler().empty() ? std::vector<Edit>() : include_edits(kernel, "<type_traits>");
  edits.insert(edits.end(), includes.begin(), includes.end());
  recording.guarded_by(launcher.name(), variant, edits);

  Patch patch = with_edits(variant, DiffKind::kGuarded, edits, shared,
                           {place, placed("\n\n" + shared.declarations(), definition.whole)}, includes, recording);
  patch.tuned_kernel = tuned;
  if (definition.sites.empty()) patch.launcher_to_call = launcher.name();
  return patch;
}

}  // namespace autotune::rewriter

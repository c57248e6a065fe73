#include "rewriter/emit/diff/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "rewriter/emit/diff/lasting_recipe.h"
#include "rewriter/emit/print/comments.h"
#include "rewriter/emit/print/formatting.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/frontend/code_text.h"
#include "rewriter/record/comments.h"
#include "rewriter/record/removal.h"
#include "rewriter/record/shared_parts.h"
#include "rewriter/record/undo.h"

namespace autotune::rewriter {
namespace {

constexpr const char* kUnfinished = "none";

// The user's functions that the variant has copied, or has written out at a call.
std::vector<Span> copied_functions(const Variant& variant) {
  std::set<const Function*> called;
  std::set<std::pair<const SourceFile*, int>> lines;
  visit_with_callees(variant.body, [&](const Node& node) { called.insert(node.callee.get()); });
  visit(variant.body, [&](const NodePtr& node) { lines.emplace(node->line.file, node->line.number); });
  std::set<Span> copied;
  for (const auto& [name, copy] : variant.function_copies) copied.insert(copy.original->text->whole);
  visit_with_callees(variant.kernel->function->body, [&](const Node& node) {
    if (!node.callee || !node.callee->text || !node.callee->text->whole) return;
    const Span& whole = node.callee->text->whole;
    if (variant.kernel->definition.whole.contains(whole)) return;
    const auto inside = lines.lower_bound({whole.file, line_of(whole).number});
    const bool has_its_code = inside != lines.end() && *inside <= std::pair(whole.file, line_of(whole.finish()).number);
    if (has_its_code || !called.contains(node.callee.get())) copied.insert(whole);
  });
  return {copied.begin(), copied.end()};
}

}  // namespace

Recording::Recording(const ParsedKernel& kernel, const Recipe& recipe, const Measured& measured)
    : kernel_(kernel),
      tuning_{.entry = kernel.info.name,
              .recipe = lasting_recipe(kernel, recipe),
              .gain = measured.gain ? fmt::format("{:.2f}x on {}", *measured.gain, measured.gpu) : "",
              .arch = kernel.provenance.arch,
              .defines = kernel.provenance.defines,
              .source_digest = kernel.provenance.digest} {}

void Recording::guarded_by(const std::string& launcher, const Variant& variant, std::vector<Edit>& edits) {
  tuning_.launcher = launcher;
  std::vector<Span> places = copied_functions(variant);
  places.push_back(kernel_.definition.lead);
  add_notes(launcher, places, edits);
}

void Recording::in_place(bool keeps_original_body, const Variant& variant, std::vector<Edit>& edits) {
  has_code_digest_ = !keeps_original_body;
  std::vector<Span> places = copied_functions(variant);
  if (keeps_original_body) places.push_back(kernel_.definition.lead);
  if (!places.empty()) tuning_.copies_for = kernel_.info.base_name;
  add_notes(tuning_.copies_for, places, edits);
}

void Recording::add_notes(const std::string& owner, const std::vector<Span>& places, std::vector<Edit>& edits) const {
  for (const Span& function : places) {
    if (!function || function.file->expansion || !starts_line(function)) continue;
    const Span place = function == kernel_.definition.lead ? function : above_comments(function);
    const std::string note = Style::finished(
        fmt::format("{}\n{}", copy_note(owner, kernel_.files.front().path), margin_of(place)), *place.file);
    // Two edits cannot insert at one place. Above the kernel the note is last, and elsewhere a mark must follow it.
    const auto other = std::ranges::find(edits, place.start(), [](const Edit& edit) { return edit.span.start(); });
    if (other == edits.end()) {
      edits.push_back({place.start(), note});
    } else {
      const bool goes_last = place == kernel_.definition.lead && other->span == place;
      const Edit noted{other->span, goes_last ? other->text + note : note + other->text};
      std::ranges::replace(edits, Edit(*other), noted);
    }
  }
}

std::string Recording::placeholder() {
  return record_text({.entry = kUnfinished, .recipe = kUnfinished, .source_digest = kUnfinished}, std::string::npos) +
         '\n';
}

void Recording::complete(Texts& after, Texts base, const Texts& before) {
  const std::vector<Tuning> all = find_tunings(after);
  const auto place = std::ranges::find(all, kUnfinished, &Tuning::source_digest);
  if (place == all.end()) return;
  tuning_.file = place->file;
  tuning_.begin = place->begin;
  tuning_.end = place->end;
  if (has_code_digest_) tuning_.code_digest = code_digest(after, tuning_);

  // An edit in place keeps its helpers until its own code has gone.
  if (!tuning_.launcher.empty()) {
    std::string& own = base.at(tuning_.file);
    drop_unused_includes(own);
    drop_unused_helpers(base);
    if (plain_code(own) == plain_code(before.at(tuning_.file))) own = before.at(tuning_.file);
  }
  const std::string kernel = edited_kernel(after, tuning_);
  for (const auto& [path, text] : without_marked_parts(after, tuning_)) {
    const std::string name = path == tuning_.file ? "" : path.filename().string();
    if (!name.empty() && after.at(path) != before.at(path) && std::ranges::count(tuning_.other_files, name) == 0)
      tuning_.other_files.push_back(name);
    for (Undo& undo : undo_between(text, base.at(path), part_of(text, kernel))) {
      undo.file = name;
      tuning_.undo.push_back(std::move(undo));
    }
  }
  std::string& text = after.at(tuning_.file);
  const SourceFile file{.path = tuning_.file, .text = text};
  const std::string_view margin = margin_of({&file, tuning_.begin, tuning_.end});
  text.replace(tuning_.begin, tuning_.end - tuning_.begin,
               Style::finished(with_margin(record_text(tuning_, column_limit(file) - margin.size()), margin), file));
}

}  // namespace autotune::rewriter

#include "rewriter/record/removal.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <llvm/ADT/StringRef.h>
#include "rewriter/frontend/code_text.h"
#include "rewriter/record/comments.h"
#include "rewriter/record/erasing.h"
#include "rewriter/record/launch_calls.h"
#include "rewriter/record/shared_parts.h"
#include "rewriter/record/undo.h"
#include "rewriter/record/unrecorded.h"

namespace autotune::rewriter {
namespace {

namespace fs = std::filesystem;

std::string about(const Tuning& tuning, const std::string& what) {
  return fmt::format("{}:{}: the tuning of {} {}", fs::proximate(tuning.file).string(), tuning.line, tuning.entry,
                     what);
}

std::size_t code_end(const std::string& text, const Tuning& tuning) {
  if (tuning.launcher.empty() || !tuning.has_record) {
    const CodeText code(text);
    std::size_t at = code.index_at(tuning.end);
    for (; at < code.size() && code[at] != "{"; ++at)
      if (code[at] == "(") at = code.closing_of(at);
    return code.end_of(code.closing_of(at));
  }
  const std::optional<std::size_t> end = find_end_mark(text, tuning.launcher, tuning.end);
  if (!end) throw InputError(about(tuning, fmt::format("has lost its last comment, '{}'", end_mark(tuning.launcher))));
  return *end;
}

std::string code_of(const Texts& texts, const Tuning& tuning) {
  const std::string& text = texts.at(tuning.file);
  return text.substr(tuning.end, code_end(text, tuning) - tuning.end);
}

bool has_name(std::string_view text, const std::string& name) {
  if (text.find(name) == std::string_view::npos) return false;
  return std::ranges::count(tokens_in(text), name, &TextToken::text) > 0;
}

// The diff of another instantiation has sent this one's launch of the original to its own host function.
std::string successor_of(const Texts& texts, const Tuning& tuning) {
  if (tuning.launcher.empty()) return {};
  const std::string code = code_of(texts, tuning);
  for (const Tuning& other : find_tunings({{tuning.file, texts.at(tuning.file)}}))
    if (!other.launcher.empty() && other.launcher != tuning.launcher && has_name(code, other.launcher))
      return other.launcher;
  return {};
}

// `kernel` is the text of one that was edited in place. Its neighbour may have had the very same edit.
void apply_undo(Texts& texts, const Tuning& tuning, const std::string& kernel) {
  std::set<const Undo*> done;
  for (auto& [path, text] : texts) {
    std::vector<const Undo*> own;
    std::vector<Undo> wanted;
    for (const Undo& undo : tuning.undo) {
      if (undo.file.empty() ? path != tuning.file : path.filename() != undo.file) continue;
      own.push_back(&undo);
      wanted.push_back(undo);
    }
    std::multimap<std::pair<std::size_t, std::size_t>, const Undo*> found;
    for (std::size_t index = 0; const UndoPlace& place : places_of(wanted, text, part_of(text, kernel))) {
      if (place) found.emplace(*place, own[index]);
      ++index;
    }
    const bool has_returns = text.substr(0, text.find('\n')).ends_with('\r');
    std::size_t limit = text.size();
    for (const auto& [place, undo] : std::views::reverse(found)) {
      if (place.second > limit) continue;
      limit = place.first;
      std::string old;
      for (const char letter : undo->old) old += letter == '\n' && has_returns ? "\r\n" : std::string(1, letter);
      text.replace(place.first, place.second - place.first, old);
      done.insert(undo);
    }
  }
  for (const Undo& undo : tuning.undo) {
    if (undo.is_cosmetic || done.contains(&undo)) continue;
    throw EditedByHand(about(tuning, fmt::format("changed code in {} that has been edited since",
                                                 undo.file.empty() ? tuning.file.filename().string() : undo.file)));
  }
}

void require_files(const Texts& texts, const Tuning& tuning) {
  for (const std::string& name : tuning.other_files) {
    if (std::ranges::none_of(texts, [&](const auto& file) { return file.first.filename() == name; }))
      throw InputError(about(tuning, fmt::format("also changed {}. Name the whole build with -p BUILD_DIR", name)));
  }
}

void require_no_mention(const Texts& texts, const Tuning& tuning) {
  for (const auto& [path, text] : texts) {
    if (!has_name(text, tuning.launcher)) continue;
    throw InputError(about(tuning, fmt::format("cannot be taken out while {} uses {} in another way than by calling it",
                                               path.filename().string(), tuning.launcher)));
  }
}

Texts without_tuning(Texts texts, const Tuning& tuning, HandEdits edits) {
  require_files(texts, tuning);
  // Another unit may have its own static kernel of that name.
  Texts namesakes;
  for (const Tuning& other : find_tunings(texts))
    if (!other.launcher.empty() && other.launcher == tuning.launcher && other.file != tuning.file)
      namesakes.insert(texts.extract(other.file));
  const bool is_guarded = !tuning.launcher.empty();
  if (!tuning.code_digest.empty() && code_digest(texts, tuning) != tuning.code_digest &&
      (edits == HandEdits::kRefuse || !is_guarded)) {
    throw EditedByHand(about(tuning, is_guarded ? "has been edited by hand. Make those edits in the original, and add "
                                                  "--discard-edits"
                                                : "is in the kernel itself, which has been edited since"));
  }
  const std::string successor = successor_of(texts, tuning);
  if (!successor.empty() && !std::ranges::all_of(tuning.undo, &Undo::is_cosmetic))
    throw InputError(about(tuning, fmt::format("leads on to {}, so take both out with --revert", successor)));
  const std::string kernel = edited_kernel(texts, tuning);
  texts = without_marked_parts(std::move(texts), tuning, successor);
  apply_undo(texts, tuning, kernel);
  if (is_guarded) require_no_mention(texts, tuning);
  texts.merge(namesakes);
  return texts;
}

// Offsets have moved since it was found.
Tuning found_again(const Texts& texts, const Tuning& tuning) {
  for (Tuning& each : find_tunings({{tuning.file, texts.at(tuning.file)}})) {
    if (each.entry != tuning.entry || each.launcher != tuning.launcher || each.source_digest != tuning.source_digest)
      continue;
    each.line = tuning.line;
    return std::move(each);
  }
  throw InputError(about(tuning, "lies inside the code of another"));
}

}  // namespace

bool Tuning::is_copy(std::string_view kernel) const {
  const std::string_view stem = kernel.substr(0, kernel.find_last_not_of("0123456789") + 1);
  return !launcher.empty() && stem == kernel_of_launcher(launcher) + "_tuned";
}

std::vector<Tuning> find_tunings(const Texts& texts) {
  std::vector<Tuning> all;
  for (const auto& [path, text] : texts) {
    const std::vector<Tuning> recorded = records_in(path, text);
    all.insert(all.end(), recorded.begin(), recorded.end());
    for (Tuning& each : launchers_in(path, text))
      if (std::ranges::count(recorded, each.launcher, &Tuning::launcher) == 0) all.push_back(std::move(each));
  }
  return all;
}

std::string edited_kernel(const Texts& texts, const Tuning& tuning) {
  const std::string code = tuning.launcher.empty() ? code_of(texts, tuning) : "";
  return code.substr(CodeText(code).begin_of(0));
}

std::string_view part_of(std::string_view text, const std::string& kernel) {
  return text.substr(std::min(text.find(kernel), text.size()), kernel.size());
}

std::string code_digest(const Texts& texts, const Tuning& tuning) {
  std::string code = code_of(texts, tuning);
  if (const std::string successor = successor_of(texts, tuning); !successor.empty())
    code = with_launches(std::move(code), successor, kernel_of_launcher(successor));
  // A formatter may add or drop blanks between the chevrons.
  code = plain_code(code);
  std::erase(code, ' ');
  return short_digest(code);
}

Texts without_record(Texts texts, const Tuning& tuning) {
  erase_lines(texts.at(tuning.file), tuning.begin, tuning.end);
  if (tuning.copies_for.empty()) return texts;
  for (auto& [path, text] : texts) erase_copy_notes(text, tuning.copies_for);
  return texts;
}

Texts without_marked_parts(Texts texts, const Tuning& tuning, const std::string& successor) {
  if (tuning.launcher.empty()) return without_record(std::move(texts), tuning);
  std::string& own = texts.at(tuning.file);
  const std::string code = code_of(texts, tuning);
  const std::string named = kernel_of_launcher(tuning.launcher);
  const std::string launched =
      tuning.has_record && !has_name(code, named) && successor_of(texts, tuning).empty() ? last_launched(code) : "";
  std::set<std::string> marks;
  for (const TextToken& token : tokens_in(code))
    if (token.text.starts_with(named + "_as_tuned"))
      marks.insert({std::string(token.text), llvm::StringRef(token.text).upper()});
  tuning.has_record ? erase_paragraph(own, tuning.begin, code_end(own, tuning)) : erase_unrecorded(texts, tuning);
  drop_unused_includes(own);
  for (auto& [path, text] : texts) {
    erase_copy_notes(text, tuning.launcher);
    for (const std::string& mark : marks) text = without_lambda_mark(std::move(text), mark);
    text = successor.empty() ? with_launches(std::move(text), tuning.launcher, launched.empty() ? named : launched)
                             : with_calls_renamed(std::move(text), tuning.launcher, successor);
  }
  drop_unused_helpers(texts);
  return texts;
}

Texts without_tunings(Texts texts, std::vector<Tuning> tunings, HandEdits edits) {
  // A later diff may have changed an earlier one's code, and nothing says which came first.
  while (!tunings.empty()) {
    std::exception_ptr obstacle;
    std::vector<Tuning> left;
    for (const Tuning& tuning : tunings) {
      try {
        const Tuning now = found_again(texts, tuning);
        const std::string next = successor_of(texts, now);
        if (next.empty() || std::ranges::count(tunings, next, &Tuning::launcher) == 0) {
          texts = without_tuning(texts, now, edits);
          continue;
        }
      } catch (const InputError&) {
        if (!obstacle) obstacle = std::current_exception();
      }
      left.push_back(tuning);
    }
    if (left.size() == tunings.size() && obstacle) std::rethrow_exception(obstacle);
    if (left.size() == tunings.size()) throw InputError(about(left.front(), "and another lead on to each other"));
    tunings = std::move(left);
  }
  drop_unused_helpers(texts);
  return texts;
}

}  // namespace autotune::rewriter

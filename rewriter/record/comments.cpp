#include "rewriter/record/comments.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <ranges>

#include "rewriter/frontend/code_text.h"
#include "rewriter/record/erasing.h"

namespace autotune::rewriter {
namespace {

constexpr std::string_view kOpening = "cuda-autotune record ";
constexpr int kFormat = 1;

// A value holds no semicolon, and single spaces only, at which a line may break. Nor can it end a line in a backslash.
std::string escaped(std::string_view value) {
  std::string text;
  for (std::size_t at = 0; at < value.size(); ++at) {
    const std::size_t spaces = std::min(value.find_first_not_of(' ', at), value.size()) - at;
    if (spaces > 1) {
      text += fmt::format("\\{}s", spaces);
      at += spaces - 1;
    } else if (const std::size_t kind = std::string_view("\n\t;\\?").find(value[at]); kind != std::string_view::npos) {
      text += {'\\', "ntcbq"[kind]};
    } else if (value[at] != '\r') {
      text += value[at];
    }
  }
  return text;
}

std::optional<std::string> unescaped(llvm::StringRef text) {
  constexpr unsigned kMostSpaces = 1 << 16;
  std::string value;
  while (!text.empty()) {
    if (!text.consume_front("\\")) {
      value += text.front();
    } else if (unsigned spaces = 0; !text.consumeInteger(10, spaces) && text.starts_with("s") && spaces < kMostSpaces) {
      value.append(spaces, ' ');
    } else if (const std::size_t kind = llvm::StringRef("ntcbq").find(text.take_front());
               !text.empty() && kind != llvm::StringRef::npos) {
      value += "\n\t;\\?"[kind];
    } else {
      return std::nullopt;
    }
    text = text.drop_front();
  }
  return value;
}

// `0123456789 6,2,6 in main.cu "old text"`
std::string text_of(const Undo& undo) {
  return fmt::format("{} {},{},{} {}\"{}\"", undo.digest, undo.before, undo.words, undo.after,
                     undo.file.empty() ? "" : "in " + undo.file + " ", undo.old);
}

bool read_undo(llvm::StringRef text, Undo& undo) {
  constexpr std::size_t kMostWords = 1 << 24;
  undo.digest = text.split(' ').first;
  text = text.split(' ').second;
  for (std::size_t* count : {&undo.before, &undo.words, &undo.after}) {
    if (text.consumeInteger(10, *count) || *count > kMostWords) return false;
    text = text.drop_front(text.empty() ? 0 : 1);
  }
  if (text.consume_front("in ")) {
    undo.file = text.split(" \"").first;
    text = text.substr(undo.file.size() + 1);
  }
  if (!text.consume_front("\"") || !text.consume_back("\"")) return false;
  undo.old = text;
  return true;
}

const auto& plain_fields() {
  static const std::vector<std::pair<std::string, std::string Tuning::*>> kFields{
      {"kernel", &Tuning::entry},    {"recipe", &Tuning::recipe},     {"gain", &Tuning::gain},
      {"arch", &Tuning::arch},       {"launcher", &Tuning::launcher}, {"copies-for", &Tuning::copies_for},
      {"code", &Tuning::code_digest}};
  return kFields;
}

bool read_field(llvm::StringRef field, Tuning& tuning) {
  const auto [key, rest] = field.split(' ');
  const std::optional<std::string> value = unescaped(rest);
  if (!value) return false;
  for (const auto& [name, member] : plain_fields()) {
    if (key != name) continue;
    tuning.*member = *value;
    return true;
  }
  if (key == "undo" || key == "layout")
    return read_undo(*value, tuning.undo.emplace_back(Undo{.is_cosmetic = key == "layout"}));
  if (key == "source") tuning.source_digest = *value;
  if (key == "define") tuning.defines.push_back(*value);
  if (key == "also-in") tuning.other_files.push_back(*value);
  return key == "source" || key == "define" || key == "also-in" || key == "unmeasured";
}

// The `//` comments from one that starts with `opening` to the first that `is_whole` accepts, as one line of words.
struct Remark {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string words;
  bool is_whole = false;
};

template <class IsWhole>
std::vector<Remark> remarks_in(std::string_view text, std::string_view opening, const IsWhole& is_whole) {
  std::vector<Remark> remarks;
  if (!llvm::StringRef(text).contains(opening.substr(0, opening.find(' ')))) return remarks;
  const std::vector<TextToken> tokens = tokens_in(text);
  const auto is_line_comment = [&](std::size_t index) {
    return index < tokens.size() && tokens[index].text.starts_with("//");
  };
  for (std::size_t first = 0; first < tokens.size(); ++first) {
    Remark remark{.begin = static_cast<std::size_t>(tokens[first].text.data() - text.data())};
    for (std::size_t index = first; is_line_comment(index) && !remark.is_whole; ++index) {
      const llvm::StringRef comment = llvm::StringRef(tokens[index].text).rtrim();
      remark.words.append(index == first ? "" : " ").append(comment.drop_front(2).trim());
      remark.end = comment.end() - text.data();
      if (!remark.words.starts_with(opening) && !opening.starts_with(remark.words)) break;
      if (remark.words.empty()) break;
      remark.is_whole = remark.words.starts_with(opening) && is_whole(llvm::StringRef(remark.words));
    }
    if (remark.words.starts_with(opening)) remarks.push_back(std::move(remark));
  }
  return remarks;
}

}  // namespace

std::string record_text(const Tuning& tuning, std::size_t columns) {
  std::vector<std::string> fields;
  const auto add = [&](const std::string& key, const std::string& value) {
    if (!value.empty()) fields.push_back(key + ' ' + escaped(value));
  };
  for (const auto& [name, member] : plain_fields()) {
    add(name, tuning.*member);
    if (member == &Tuning::gain && tuning.gain.empty()) fields.emplace_back("unmeasured");
  }
  for (const std::string& define : tuning.defines) add("define", define);
  for (const std::string& file : tuning.other_files) add("also-in", file);
  for (const Undo& undo : tuning.undo) add(undo.is_cosmetic ? "layout" : "undo", text_of(undo));
  add("source", tuning.source_digest);

  const std::string line = fmt::format("{}{}: {}.", kOpening, kFormat, fmt::join(fields, "; "));
  std::string text = "//";
  for (const llvm::StringRef word : llvm::split(line, ' ')) {
    if (text.size() - (text.rfind('\n') + 1) + 1 + word.size() > columns) text += "\n//";
    text.append(" ").append(word);
  }
  return text;
}

std::vector<Tuning> records_in(const std::filesystem::path& file, std::string_view text) {
  const auto has_last_field = [](llvm::StringRef words) {
    return words.ends_with(".") && words.rsplit("; ").second.starts_with("source ");
  };
  std::vector<Tuning> tunings;
  for (const Remark& remark : remarks_in(text, kOpening, has_last_field)) {
    llvm::StringRef words = llvm::StringRef(remark.words).drop_front(kOpening.size());
    int format = 0;
    if (words.consumeInteger(10, format) || !words.consume_front(": ")) continue;
    Tuning& tuning = tunings.emplace_back(file, line_at(text, remark.begin), remark.begin, remark.end);
    if (format > kFormat) {
      throw InputError(fmt::format("{}:{}: this record is of format {}, which needs a later release of cuda-autotune",
                                   file.string(), tuning.line, format));
    }
    bool is_read = remark.is_whole;
    for (const llvm::StringRef field : llvm::split(words.drop_back(), "; "))
      is_read = is_read && read_field(field, tuning);
    if (!is_read || tuning.entry.empty() || tuning.recipe.empty()) {
      throw InputError(fmt::format("{}:{}: this record of a tuning is damaged. Restore it from version control",
                                   file.string(), tuning.line));
    }
  }
  return tunings;
}

std::string end_mark(const std::string& launcher) { return "// cuda-autotune: end of " + launcher; }

std::optional<std::size_t> find_end_mark(std::string_view text, const std::string& launcher, std::size_t from) {
  const std::string words = end_mark(launcher).substr(3);
  for (const Remark& remark : remarks_in(text, words, [](llvm::StringRef) { return true; }))
    if (remark.begin > from && remark.words == words) return remark.end;
  return std::nullopt;
}

std::string copy_note(const std::string& owner, const std::filesystem::path& file) {
  const std::string name = file.filename();
  const bool is_plain = std::ranges::all_of(name, [](char letter) {
    return llvm::isAlnum(letter) || std::string_view("._+-").find(letter) != std::string_view::npos;
  });
  return fmt::format("// {} runs a tuned copy of this. After an edit: cuda-autotune {} --refresh", owner,
                     is_plain ? name : "FILE");
}

void erase_copy_notes(std::string& text, const std::string& owner) {
  const std::vector<Remark> notes = remarks_in(text, owner + " runs a tuned copy of this. After an edit:",
                                               [](llvm::StringRef words) { return words.ends_with(" --refresh"); });
  for (const Remark& note : std::views::reverse(notes))
    if (note.is_whole) erase_lines(text, note.begin, note.end);
}

}  // namespace autotune::rewriter

#include "rewriter/record/undo.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <cstdint>
#include <unordered_map>

#include "rewriter/frontend/code_text.h"

namespace autotune::rewriter {
namespace {

// Fewer words could also be found in code that is written later, and an edit would then be undone in the wrong place.
constexpr std::size_t kLeastWindow = 14;
// Edits with fewer words between them count as one.
constexpr std::size_t kLeastRun = 8;

// The tokens, with each word of a comment as one, so that a formatter changes only what lies between them. A last one
// stands for the text's end.
class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {
    for (const TextToken& token : tokens_in(text)) {
      if (token.kind != TextToken::Kind::kComment) {
        add(token.text);
        continue;
      }
      llvm::SmallVector<llvm::StringRef> parts;
      llvm::SplitString(token.text.substr(token.text.starts_with("//") ? 2 : 0), parts);
      for (const llvm::StringRef part : parts) add(part);
    }
    add(text.substr(text.size()));
  }

  std::size_t size() const { return words_.size(); }
  std::string_view operator[](std::size_t index) const { return words_[index]; }

  // Each word starts where the one before it ends.
  std::size_t offset(std::size_t index) const {
    return index == 0 ? 0 : words_[index - 1].data() + words_[index - 1].size() - text_.data();
  }
  std::string_view between(std::size_t first, std::size_t end) const {
    return text_.substr(offset(first), offset(end) - offset(first));
  }

  // Of the words alone, and in constant time.
  std::uint64_t digest(std::size_t first, std::size_t count) const {
    constexpr int kDroppedBits = 24;
    return (sums_[first + count] - sums_[first] * powers_[count]) >> kDroppedBits;
  }

  std::vector<std::size_t> find(std::uint64_t wanted, std::size_t count) const {
    std::vector<std::size_t> starts;
    for (std::size_t first = 0; first + count <= size(); ++first)
      if (digest(first, count) == wanted) starts.push_back(first);
    return starts;
  }

 private:
  void add(std::string_view word) {
    constexpr std::uint64_t kBase = 0x9e3779b97f4a7c15;
    std::string bare(word);
    std::erase(bare, '\r');
    words_.push_back(word);
    sums_.push_back(sums_.back() * kBase + llvm::xxh3_64bits(bare));
    powers_.push_back(powers_.back() * kBase);
  }

  std::string_view text_;
  std::vector<std::string_view> words_;
  std::vector<std::uint64_t> sums_{0};
  std::vector<std::uint64_t> powers_{1};
};

struct Stretch {
  std::size_t first = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - first; }
};

struct Hunk {
  Stretch now;
  Stretch was;
};

class Differences {
 public:
  Differences(const Words& now, const Words& was) : now_(now), was_(was) {
    compare({{0, now.size()}, {0, was.size()}});
  }

  std::vector<Hunk> hunks;

 private:
  bool are_same(std::size_t now, std::size_t was) const {
    return now_.between(now, now + 1) == was_.between(was, was + 1);
  }

  // The longest shared run stays, so that an original that stands whole beside its tuned copy is in no hunk.
  void compare(Hunk all) {
    auto& [now, was] = all;
    const Hunk run = longest_run(all);
    if (run.now.size() >= kLeastRun) {
      compare({{now.first, run.now.first}, {was.first, run.was.first}});
      compare({{run.now.end, now.end}, {run.was.end, was.end}});
      return;
    }
    for (; now.size() > 0 && was.size() > 0 && are_same(now.first, was.first); ++now.first) ++was.first;
    for (; now.size() > 0 && was.size() > 0 && are_same(now.end - 1, was.end - 1); --now.end) --was.end;
    if (now.size() + was.size() > 0) hunks.push_back(all);
  }

  Hunk longest_run(const Hunk& all) const {
    constexpr std::size_t kMostStarts = 64;  // a table of zeros has the same words everywhere
    std::unordered_map<std::string_view, std::vector<std::size_t>> starts;
    for (std::size_t first = all.now.first; first + kLeastRun <= all.now.end; ++first) {
      std::vector<std::size_t>& known = starts[now_.between(first, first + kLeastRun)];
      if (known.size() < kMostStarts) known.push_back(first);
    }
    Hunk best;
    for (std::size_t was = all.was.first; was + std::max(kLeastRun, best.was.size()) <= all.was.end; ++was) {
      const auto found = starts.find(was_.between(was, was + kLeastRun));
      if (found == starts.end()) continue;
      for (const std::size_t now : found->second) {
        if (now > all.now.first && was > all.was.first && are_same(now - 1, was - 1)) continue;
        std::size_t length = 0;
        while (now + length < all.now.end && was + length < all.was.end && are_same(now + length, was + length))
          ++length;
        if (length > best.now.size()) best = {{now, now + length}, {was, was + length}};
      }
    }
    return best;
  }

  const Words& now_;
  const Words& was_;
};

// The default settings of a launch may be written out or not.
std::string without_defaults(std::string_view text) {
  std::string code = plain_code(text);
  for (std::size_t at = 0; (at = code.find(", 0 > > > ")) != std::string::npos;) code.erase(at, 4);
  return code;
}

bool is_cosmetic(const Words& now, const Words& was, const Hunk& hunk) {
  const auto code = [](const Words& words, Stretch stretch) {
    const std::string_view text = words.between(stretch.first, std::min(stretch.end + 2, words.size()));
    return std::pair(without_defaults(text), text.find("__constant__") != std::string_view::npos);
  };
  return code(now, hunk.now) == code(was, hunk.was);
}

}  // namespace

std::vector<Undo> undo_between(std::string_view edited, std::string_view original, std::string_view own) {
  if (edited == original) return {};
  const Words now(edited);
  const Words was(original);
  Stretch owned;
  for (std::size_t index = 0; index < now.size() && !own.empty(); ++index) {
    if (now[index].data() < own.data()) owned.first = index + 1;
    if (now[index].data() < own.data() + own.size()) owned.end = index + 1;
  }
  std::vector<Undo> all;
  for (const Hunk& hunk : Differences(now, was).hunks) {
    Stretch window = hunk.now;
    const auto digest = [&] { return now.digest(window.first, window.size()); };
    const bool is_own = owned.first < hunk.now.first && hunk.now.end <= owned.end;
    const Stretch room = is_own ? owned : Stretch{0, now.size()};
    const auto is_ambiguous = [&] {
      return std::ranges::count_if(now.find(digest(), window.size()), [&](std::size_t start) {
               return room.first <= start + (hunk.now.first - window.first) &&
                      start + (hunk.now.first - window.first) <= room.end;
             }) > 1;
    };
    for (std::size_t step = 1; window.size() < room.size() && (window.size() < kLeastWindow || is_ambiguous());
         step += window.size() < kLeastWindow ? 0 : step) {
      window = {window.first - std::min(window.first - room.first, step), std::min(window.end + step, room.end)};
    }
    all.push_back({.digest = fmt::format("{:010x}", digest()),
                   .before = hunk.now.first - window.first,
                   .words = hunk.now.size(),
                   .after = window.end - hunk.now.end,
                   .old = std::string(was.between(hunk.was.first, hunk.was.end)),
                   .is_cosmetic = is_cosmetic(now, was, hunk)});
  }
  return all;
}

std::vector<UndoPlace> places_of(const std::vector<Undo>& undo, std::string_view text, std::string_view own) {
  if (undo.empty()) return {};
  const Words words(text);
  std::vector<UndoPlace> places;
  for (const Undo& each : undo) {
    UndoPlace& place = places.emplace_back();
    std::uint64_t digest = 0;
    if (!llvm::to_integer(each.digest, digest, 16)) continue;
    std::vector<std::size_t> starts = words.find(digest, each.before + each.words + each.after);
    const auto is_elsewhere = [&](std::size_t start) {
      const char* at = text.data() + words.offset(start + each.before);
      return own.empty() || at < own.data() || at >= own.data() + own.size();
    };
    if (!std::ranges::all_of(starts, is_elsewhere)) std::erase_if(starts, is_elsewhere);
    if (starts.size() == 1)
      place.emplace(words.offset(starts[0] + each.before), words.offset(starts[0] + each.before + each.words));
  }
  return places;
}

}  // namespace autotune::rewriter

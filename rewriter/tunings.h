// The diffs that a source holds already, and the way back from them. No parse is needed for either, since a tuned copy
// may not compile any more once the code around it has changed. docs/keeping-a-diff.md has the record's format.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/diagnostics.h"
#include "rewriter/reordering.h"

namespace autotune::rewriter {

using Texts = std::map<std::filesystem::path, std::string>;  // by absolute path

// What a diff's comments say of its trial. It is empty if nothing was run.
struct Measured {
  std::string gpu;
  std::optional<double> gain;
  std::optional<SumErrors> errors;
};

// While this is in a program's environment, its guarded diffs run the original kernels.
inline constexpr const char* kOffVariable = "CUDA_AUTOTUNE_OFF";

// An edit that no rule takes back. Its words are found by their digest, with some neighbours on both sides.
struct Undo {
  std::string file;  // its name, if that is not the record's
  std::string digest;
  std::size_t before = 0;
  std::size_t words = 0;
  std::size_t after = 0;
  std::string old;
  bool is_cosmetic = false;  // the code means the same without it
};

struct Tuning {
  std::filesystem::path file;
  int line = 0;
  std::size_t begin = 0;  // of the record in the file
  std::size_t end = 0;

  bool has_record = true;  // without one, only `entry` and `launcher` are known
  std::string entry;
  std::string recipe;  // with `k#2` for the second loop or array named k
  std::string gain;    // `2.57x on NVIDIA H100`, or empty
  std::string arch;
  std::vector<std::string> defines;  // of the command line, that the kernel's code names
  std::string launcher;              // of a guarded diff
  std::string copies_for;            // the kernel's plain name, if an edit in place holds copied code
  std::vector<std::string> other_files;
  std::vector<Undo> undo;
  std::string code_digest;  // of the tuned code. Empty if edits to that cannot be told from edits to the original
  std::string source_digest;

  // Whether an edit of the original can go without effect.
  bool has_copy() const { return !launcher.empty() || !copies_for.empty(); }
  bool is_copy(std::string_view kernel) const;
};

// Throws InputError for a record that is damaged, or is of a later format.
std::vector<Tuning> find_tunings(const Texts& texts);

// The tuned code has been edited, and taking it out would lose that.
class EditedByHand : public InputError {
 public:
  using InputError::InputError;
};

enum class HandEdits { kRefuse, kDiscard };

// These throw InputError with the place that is in the way. The tunings must have been found in these very texts.
Texts without_tunings(Texts texts, std::vector<Tuning> tunings, HandEdits edits = HandEdits::kRefuse);
// Only the comments go, so that the tuned code becomes the user's own.
Texts without_record(Texts texts, const Tuning& tuning);

// The entry of a variants.cuh. Nothing for any other text.
std::optional<std::string> entry_of_header(std::string_view text);
std::string arch_of_header(std::string_view text);  // empty if it has no finalists to compile

}  // namespace autotune::rewriter

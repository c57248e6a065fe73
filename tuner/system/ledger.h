// What the tool has written in one folder, and with which contents. It is kept in a hidden file there. The tool
// replaces or removes only what its ledger shows to be its own and unchanged.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace autotune::tuner {

class Ledger {
 public:
  static constexpr const char* kFile = ".cuda-autotune-files";

  // Of the run that wrote an entry. The later ones are worth more.
  enum Standing {
    kUnfinished,
    kFinished,
    kMeasured,
    kInherited  // from a version that kept no ledger, so it may have been edited, and is never removed
  };

  // A ledger that is damaged, or has another format, lists nothing.
  explicit Ledger(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  bool lists(const std::string& name) const { return entries_.contains(name); }
  bool holds(const std::string& name) const;  // anything of that name, be it a dangling link
  Standing standing(const std::string& name) const { return entries_.at(name).standing; }

  // The file of that name, or one within the folder of that name, that the tool did not write or that has been edited.
  std::optional<std::filesystem::path> first_foreign(const std::string& name) const;

  // Takes a file or a folder as the tool's own, as it is now. A folder gets a ledger of its own.
  void add(const std::string& name, Standing standing = kUnfinished);
  void add_all();
  // For a folder that will bring its own ledger.
  void expect_folder(const std::string& name) { entries_[name] = {.is_folder = true}; }
  void raise(const std::string& name, Standing standing);
  void save() const;

  // Moves a listed file or folder here from `source`. The ledger is saved first, so that a crash cannot orphan it.
  void take(const Ledger& source, const std::string& name, const std::string& new_name);

  // Removes all of the tool's own files, and then the folder if the user has none in it.
  void remove_own() const;
  // Removes the folder if it holds nothing but the ledger.
  void remove_if_bare() const;

 private:
  struct Entry {
    bool is_folder = false;
    Standing standing = kUnfinished;
    std::string digest;
    std::string stamp;  // of a large file: while its size and time stay the same, it is not read again
  };

  bool is_unchanged(const std::string& name) const;

  std::filesystem::path folder_;
  std::map<std::string, Entry> entries_;
};

}  // namespace autotune::tuner

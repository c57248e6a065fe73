// The user's project, in the scratch folder, where it can be built, patched and run. The copy keeps whole paths, so
// that `..` leads where it did. Absolute paths in its text files, in commands and in the environment are moved with it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/launch/watched_run.h"
#include "tuner/rebuild/project_files.h"

namespace autotune::tuner {

// One run of a compiler, with the paths of the user's tree.
struct CompilerRun {
  std::filesystem::path folder;
  std::vector<std::string> words;
};

// Why nothing can be learnt from a program that has not used the build, as the end of a sentence.
inline constexpr const char* kUnusedBuild = "the program uses nothing that the build command makes in the project";

class ProjectCopy {
 public:
  // `command` is for a shell. Throws CannotBuild.
  ProjectCopy(Workspace& workspace, ProjectFiles files, std::string command);

  // Builds the source with these changes, in place of any earlier ones. The first build compiles all of it. Throws
  // CannotBuild.
  void build(const std::vector<rewriter::FileChange>& changes = {});

  const ProjectFiles& files() const { return files_; }

  // Of all builds so far, in order, and with options files read.
  std::vector<CompilerRun> compiler_runs() const;

  // The same command, in the copy. To it too the user's files are read-only.
  Program moved(Program program) const;
  // What the last build or a run since was kept from doing to those, as the end of a sentence. Empty if nothing.
  std::string strayed() const;
  // Whether a run since the last build has loaded or read something of what that made.
  bool has_used_build() const;

  std::filesystem::path place_of(const std::filesystem::path& real) const { return mirror_ / real.relative_path(); }
  // With the paths of the user's tree.
  std::string outward(std::string text) const;

 private:
  std::string inward(const std::string& text) const;
  std::map<std::string, std::string> environment() const;
  void add_move(const std::string& from, const std::string& to);
  void copy(const std::filesystem::path& entry) const;

  Workspace& workspace_;
  ProjectFiles files_;
  std::string command_;
  std::filesystem::path folder_;
  std::filesystem::path mirror_;
  std::filesystem::path library_;
  std::map<std::string, std::string, std::greater<>> moves_;  // of paths. A longer one comes before its parent
  std::map<std::filesystem::path, std::string> unpatched_;
};

}  // namespace autotune::tuner

// A small build of several units, whose first is the one to tune. In each file's text, `@` is a kernel's body.
#pragma once

#include <fmt/format.h>

#include "tests/rewriter/subject.h"
#include "tests/support/paths.h"

namespace autotune::testing {

class ProjectSubject {
 public:
  using Files = std::vector<std::pair<std::string, std::string>>;

  // Each .cu and .cpp file is a unit.
  explicit ProjectSubject(const Files& files) {
    for (auto [name, text] : files) {
      for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@'))
        text.replace(at, 1, "{ const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) data[i] += 1; }");
      const std::filesystem::path file = folder.write(name, original_[name] = text);
      if (name.ends_with(".cu")) units.push_back({source_options(file)});
      if (name.ends_with(".cpp")) units.push_back({source_options(file), rewriter::Language::kCpp});
    }
  }

  rewriter::Kernel parse(const std::string& entry = "Kernel") const {
    rewriter::SourceOptions options = units.front().source;
    options.project = std::make_shared<rewriter::Project>(units);
    return rewriter::Kernel::parse(options, entry);
  }

  // Parses the files as they are now, and writes the diff to them.
  rewriter::Patch apply(const std::string& entry = "Kernel", const std::string& recipe = "merge(x,2)",
                        rewriter::DiffKind kind = rewriter::DiffKind::kGuarded) {
    const rewriter::Kernel kernel = parse(entry);
    notes = fmt::format("{}", fmt::join(kernel.launch_notes(), "\n"));
    for (std::size_t at = 0; (at = notes.find(folder.path())) != std::string::npos;)
      notes.erase(at, folder.path().string().size() + 1);
    const rewriter::Patch patch = kernel.patch(rewriter::parse_recipe(recipe), kind);
    for (const rewriter::FileChange& change : patch.files) write_file(change.path, change.after);
    return patch;
  }

  std::string text(const std::string& name) const { return read_file(folder.path() / name); }
  bool is_untouched(const std::string& name) const { return text(name) == original_.at(name); }

  // Fails the test unless the units, as one program on the CPU executor, print what they did at first. Gives the
  // kernels that ran.
  std::vector<std::string> expect_same(const std::vector<std::string>& names) const {
    const auto run = [&](bool is_patched) {
      CpuProgram::Headers files;
      for (const auto& [name, first] : original_) files[name] = is_patched ? text(name) : first;
      std::vector<std::string> sources;
      for (const std::string& name : names) files[sources.emplace_back(name + ".cpp")] = files.at(name);
      // The executor's kernels otherwise have internal linkage.
      files["linked.h"] = "#undef __global__\n#define __global__ __attribute__((section(\".executor.kernels\")))\n";
      sources.insert(sources.end(), {"-include", "linked.h"});
      return CpuProgram("", files, sources).run();
    };
    const Execution before = run(false);
    const Execution after = run(true);
    EXPECT_TRUE(before.succeeded && !before.output.empty()) << before.log;
    EXPECT_TRUE(after.succeeded) << after.log;
    EXPECT_EQ(after.output, before.output);
    return after.kernels;
  }

  // Fails the test unless nvcc succeeds with these arguments, in the folder.
  void expect_nvcc(std::vector<std::string> words) const {
    folder.write("for_nvcc/test_program.h", "template <class T> T* buffer(int) { return nullptr; }");
    words.insert(words.begin(), {nvcc_program(), "-arch=sm_90", "-Ifor_nvcc", "-Werror=all-warnings"});
    const ProcessResult result = run_program(words, {.folder = folder.path()});
    EXPECT_EQ(result.status, 0) << result.errors;
  }

  TempFolder folder;
  std::vector<rewriter::ProjectUnit> units;
  std::string notes;  // of the latest diff, with short paths

 private:
  std::map<std::string, std::string> original_;
};

}  // namespace autotune::testing

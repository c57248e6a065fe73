// A small CUDA program to rewrite in a test. Its kernel is named Kernel unless the test says otherwise, and it may
// include "test_program.h" for buffers whose contents are printed at exit.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "tests/support/execute.h"

namespace autotune::testing {

struct SubjectOptions {
  std::string entry = "Kernel";
  std::map<std::string, std::string> headers;  // by path, relative to the program
  std::vector<std::string> defines;
};

class Subject {
 public:
  explicit Subject(std::string source, SubjectOptions options = {});

  const rewriter::Kernel& kernel() const { return *kernel_; }

  // The program after the diff, which is in place wherever the source allows it and `kind` does not say.
  std::string patched(const std::string& recipe, std::optional<rewriter::DiffKind> kind = {}) const;
  // Only its code: without the record and the notes, and with the helpers by their plain names.
  std::string tuned_code(const std::string& recipe, std::optional<rewriter::DiffKind> kind = {}) const;
  // The same as patched() for a header.
  std::string patched_header(const std::string& recipe, const std::string& path) const;

  // "12: the cause", or "not refused".
  std::string refusal(const std::string& recipe) const;

  // For the assumed launch, as text. Refusals read "pad 12: the cause", and findings "bank-conflict 12 tile".
  std::vector<std::string> proposals(const std::string& base = "original") const;
  std::vector<std::string> refusals(const std::string& base = "original") const;
  std::vector<std::string> findings() const;

  // Compiles the variant's slice with NVRTC, and gives ptxas's log. A failure fails the test.
  std::string compile(const std::string& recipe) const;

  // Fails the test unless the variant compiles with NVRTC, and the patched program prints what the original does on
  // the CPU executor, in both orders of threads. After a guarded diff it must have launched the tuned kernel. Gives the
  // patched program's run.
  Execution expect_same(const std::string& recipe, std::optional<rewriter::DiffKind> kind = {},
                        ExecutionOptions options = {}) const;
  // The same for source that only nvcc compiles.
  Execution expect_same_without_nvrtc(const std::string& recipe) const;
  // The same for a guarded diff whose tuned kernel must not be launched.
  Execution expect_fallback(const std::string& recipe, ExecutionOptions options = {}) const;
  // The same for any diff, with both programs built with these macros in place of the subject's own.
  Execution expect_original_with(const std::vector<std::string>& defines, const std::string& recipe,
                                 std::optional<rewriter::DiffKind> kind = {}) const;

  // What nvcc says against the patched program with these flags, or nothing if it builds without a warning.
  std::string nvcc_errors(const std::string& recipe, const std::vector<std::string>& flags,
                          std::optional<rewriter::DiffKind> kind = {}) const;

 private:
  rewriter::Patch patch(const std::string& recipe, std::optional<rewriter::DiffKind> kind) const;
  std::string text_after(const rewriter::Patch& patch, const std::string& path) const;
  Execution compare(const CpuProgram& original, const std::vector<std::string>& defines, const std::string& recipe,
                    const rewriter::Patch& patch, ExecutionOptions options) const;
  const CpuProgram& original() const;

  std::string source_;
  SubjectOptions options_;
  TempFolder folder_;
  std::optional<rewriter::Kernel> kernel_;
  mutable std::optional<CpuProgram> original_;
};

// With warnings as errors, the host compiler's too. Empty if the file compiles.
std::string nvcc_errors(const std::filesystem::path& file, const std::vector<std::string>& flags);

rewriter::SourceOptions source_options(const std::filesystem::path& file);

}  // namespace autotune::testing

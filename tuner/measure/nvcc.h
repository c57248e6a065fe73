#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "runtime/compiler.h"
#include "tuner/measure/flags.h"
#include "tuner/measure/resources.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

// A whole file, compiled for both the host and the GPU; or a slice, which has no object.
struct FileBuild {
  std::filesystem::path object;
  std::string cubin;
  std::vector<CompiledKernel> kernels;
};

// Builds with nvcc and the user's flags, into the scratch folder. Safe to use from several threads. Unless noted, a
// build that fails throws VariantFailure with nvcc's message.
class Nvcc {
 public:
  Nvcc(Workspace& workspace, rewriter::SourceOptions options, ExtraFlags extra = {});

  const std::string& arch() const { return options_.arch; }

  // The user's file as it is. These two throw rewriter::InputError.
  FileBuild build_original() const;
  std::filesystem::path link(const FileBuild& build) const;

  // The user's file with `changes`, which are made to a copy of `files`: the file and its own headers.
  FileBuild build_patched(const std::vector<std::filesystem::path>& files,
                          const std::vector<rewriter::FileChange>& changes, Contraction contraction) const;

  // As CompilePool::compile, for device code that NVRTC cannot take.
  runtime::Compilation compile_slice(const std::string& source, const std::string& kernel,
                                     Contraction contraction) const;

  // Device code in place of a file that nvcc cannot build, or that does not instantiate the kernel. It has one kernel.
  FileBuild build_slice(const rewriter::DeviceCode& code, Contraction contraction) const;

 private:
  std::vector<std::string> command(Contraction contraction) const;
  std::string run_on_slice(const std::filesystem::path& folder, const std::string& source, const std::string& kernel,
                           Contraction contraction) const;
  std::string run(std::vector<std::string> words) const;
  FileBuild build(const std::filesystem::path& file, const std::vector<std::string>& flags,
                  Contraction contraction) const;

  Workspace& workspace_;
  rewriter::SourceOptions options_;
  ExtraFlags extra_;
};

}  // namespace autotune::tuner

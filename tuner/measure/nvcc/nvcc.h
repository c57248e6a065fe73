#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <mutex>
#include "rewriter/rewriter.h"
#include "runtime/compiler.h"
#include "tuner/cache/cache.h"
#include "tuner/cache/preprocessed.h"
#include "tuner/measure/flags.h"
#include "tuner/measure/nvcc/nvcc_dependents.h"
#include "tuner/measure/resources.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

// A whole file, or a slice. Only the user's own file keeps its object, if both its sides were built.
struct FileBuild {
  std::string object;
  std::string cubin;
  std::vector<CompiledKernel> kernels;
  bool needs_other_units = false;        // it is relocatable code that does not link, so its cubin cannot run
  bool has_unchecked_host_code = false;  // since it does not compile without the changes either
};

// The host's side of a file takes two thirds of a build's time, and has no bearing on the kernels.
enum class Sides { kDevice, kBoth };

// Builds with nvcc and the user's flags, into the scratch folder. Safe to use from several threads. Unless noted, a
// build that fails throws VariantFailure with nvcc's message.
class Nvcc {
 public:
  static constexpr Seconds kLimit{600};

  Nvcc(Workspace& workspace, rewriter::SourceOptions options, ExtraFlags extra = {}, const Cache& cache = {});

  const std::string& arch() const { return options_.arch; }

  // The user's file as it is, or as the overlay has it, which must then hold all its own headers. Call it before the
  // other builds. These two throw rewriter::InputError.
  FileBuild build_original(Sides sides = Sides::kBoth) const;
  std::filesystem::path link(const FileBuild& build) const;

  // Of the flags and, once the file has been built, of all that it includes.
  std::string inputs_digest() const;

  // From now on build_patched() copies these texts, whatever becomes of their files. Call it before any such build.
  void pin(const std::vector<rewriter::FileChange>& files);

  // The user's file with `changes`, which are made to a copy of `files`: the file and its own headers. The other
  // units that they list are compiled too, and this throws rewriter::Refused for one that the changes break. Host code
  // that fails without the changes too is not held against them.
  FileBuild build_patched(const std::vector<std::filesystem::path>& files,
                          const std::vector<rewriter::FileChange>& changes, Contraction contraction,
                          Sides sides = Sides::kBoth) const;

  // As CompilePool::compile, for device code that NVRTC cannot take.
  runtime::Compilation compile_slice(const std::string& source, const std::string& kernel, Contraction contraction,
                                     Seconds limit = kLimit) const;

  // Device code in place of a file that nvcc cannot build, or that does not instantiate the kernel. It has one kernel.
  FileBuild build_slice(const rewriter::DeviceCode& code, Contraction contraction) const;

 private:
  struct Products;
  struct OtherUnits {
    std::once_flag once;
    std::vector<std::string> cubins;
  };

  std::vector<std::string> command(Contraction contraction) const;
  std::vector<std::string> file_command(Contraction contraction) const;
  FileBuild build_texts(const FileTexts& texts, Contraction contraction, Sides sides) const;
  bool has_broken_host_code(const std::vector<std::filesystem::path>& files) const;
  FileTexts texts_of(const std::vector<std::filesystem::path>& files,
                     const std::vector<rewriter::FileChange>& changes) const;
  // Writes the texts to a new folder, and adds what makes a command compile them.
  void add_copy(std::vector<std::string>& words, const rewriter::SourceOptions& source,
                std::vector<std::string> system_dirs, const FileTexts& texts) const;
  // For a copy of the texts or, without any, for the unit itself.
  std::vector<std::string> command_for(const rewriter::ProjectUnit& unit, const FileTexts& texts) const;
  std::vector<CompiledKernel> compile_unit(const rewriter::ProjectUnit& unit, const FileTexts& texts,
                                           const std::string& key) const;
  void add_headers(std::vector<std::string>& words, const std::vector<std::string>& folders,
                   const std::vector<std::string>& system_dirs, const std::vector<std::string>& pre_includes) const;
  Products compile_device_code(const std::string& source, const std::string& kernel, Contraction contraction,
                               Seconds limit) const;
  Products compile(std::vector<std::string> words, const char* phase, const std::filesystem::path& folder,
                   Seconds limit = kLimit) const;
  // The same, with a cubin that can run.
  Products compile_to_run(std::vector<std::string> words, const char* phase, const std::filesystem::path& folder,
                          Seconds limit = kLimit) const;
  bool is_relocatable() const;
  Products linked(Products products, std::vector<std::string> words, Seconds limit) const;
  // What does not link by itself is linked with the build's other relocatable units.
  Products with_other_units(Products products) const;
  std::vector<std::string> compile_other_units() const;
  Products remember(const nlohmann::json& key, const std::function<Products()>& make) const;
  std::string run(std::vector<std::string> words, Seconds limit = kLimit) const;

  Workspace& workspace_;
  rewriter::SourceOptions options_;
  ExtraFlags extra_;
  Cache cache_;
  std::map<std::filesystem::path, std::string> pinned_;
  std::shared_ptr<DependentBuilds> dependents_ = std::make_shared<DependentBuilds>();
  std::shared_ptr<OtherUnits> other_units_ = std::make_shared<OtherUnits>();
  std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
  mutable bool has_built_host_code_ = false;
  mutable std::optional<Preprocessed> preprocessed_;  // the user's file, once build_original() has succeeded
};

}  // namespace autotune::tuner

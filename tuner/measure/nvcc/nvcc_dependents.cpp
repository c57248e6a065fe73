#include "tuner/measure/nvcc/nvcc_dependents.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "tuner/cache/digest.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

using rewriter::Dependent;
using rewriter::FileChange;

std::string key_of(const rewriter::ProjectUnit& unit, const FileTexts& texts) {
  const rewriter::SourceOptions& source = unit.source;
  std::string key = fmt::format("{}\n{} {} {}\n", source.file.string(), static_cast<int>(unit.language),
                                source.standard, source.use_fast_math);
  for (const rewriter::CodeTarget& target : source.targets) key += fmt::format("{} {}\n", target.arch, target.code);
  for (const auto* words :
       {&source.include_dirs, &unit.system_dirs, &source.defines, &source.pre_includes, &unit.nvcc_flags})
    key += fmt::format("{}\n\n", fmt::join(*words, "\n"));
  for (const auto& [path, text] : texts) key += fmt::format("{} {}\n", path.string(), digest(text));
  return digest(key);
}

// ptxas leaves the shared memory of relocatable code to the linker, so the other instances of an edited template show
// their limits only in whole-program code.
bool needs_whole_program(const Dependent& dependent) {
  return dependent.unit.is_relocatable && dependent.edited_kernel && dependent.edited_kernel->name.ends_with('>');
}

// Without its place, which is in a copy of the file.
std::string first_error(const std::string& log) {
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);)
    if (const std::size_t at = line.find("error"); at != std::string::npos) return line.substr(at);
  return log.substr(0, log.find('\n'));
}

}  // namespace

void DependentBuilds::check(const std::vector<FileChange>& changes, const Tools& tools) {
  std::vector<const Dependent*> dependents;
  for (const FileChange& change : changes)
    for (const Dependent& dependent : change.dependents) dependents.push_back(&dependent);
  in_parallel(dependents.size(), usable_cores(), [&](std::size_t index) { check(*dependents[index], changes, tools); });
}

void DependentBuilds::check(const Dependent& dependent, const std::vector<FileChange>& changes, const Tools& tools) {
  const std::string file = std::filesystem::proximate(dependent.unit.source.file);
  const auto refuse = [&](const std::string& reason) { throw rewriter::Refused({"diff", {file, 1}, reason}); };
  std::optional<std::vector<CompiledKernel>> after;
  std::string error;
  try {
    after = build(dependent, changes, tools);
  } catch (const VariantFailure& failure) {
    if (failure.status() == Status::kFault || failure.status() == Status::kTimeout) throw;
    error = first_error(failure.what());
  }
  if (after && !dependent.edited_kernel) return;

  std::vector<CompiledKernel> before;
  try {
    before = build(dependent, {}, tools);
  } catch (const VariantFailure& failure) {
    if (failure.status() == Status::kFault || failure.status() == Status::kTimeout) throw;
    // Like a unit outside the build, it cannot be checked. That will do while none of its launches is changed.
    if (needs_whole_program(dependent))
      refuse(fmt::format("{} is relocatable code, so its instances of the template cannot be checked", file));
    if (after || !dependent.calls_launcher) return;
    refuse(fmt::format("nvcc cannot compile {} even as it is, so its launches cannot be changed: {}", file,
                       first_error(failure.what())));
  }
  if (!after) refuse(fmt::format("nvcc cannot compile {} with the diff: {}", file, error));
  if (const auto hazard = in_place_hazard(before, *after, *dependent.edited_kernel))
    refuse(fmt::format("in {}, {}", file, *hazard));
}

std::vector<CompiledKernel> DependentBuilds::build(const Dependent& dependent, const std::vector<FileChange>& changes,
                                                   const Tools& tools) {
  const FileTexts texts = tools.texts(dependent.files, changes);
  rewriter::ProjectUnit unit = dependent.unit;
  if (needs_whole_program(dependent)) std::erase(unit.nvcc_flags, "-rdc=true");
  const std::string key = key_of(unit, texts);
  std::unique_lock lock(mutex_);
  // Whoever asks first runs it, before returning.
  if (!builds_.contains(key))
    builds_[key] = std::async(std::launch::deferred, [&] { return tools.compile(unit, texts, key); });
  const std::shared_future<std::vector<CompiledKernel>> result = builds_.at(key);
  lock.unlock();
  return result.get();
}

}  // namespace autotune::tuner

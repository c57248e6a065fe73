#include "rewriter/emit/diff/dependents.h"

#include <algorithm>
#include <tuple>

#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {
namespace {

bool reads(const Dependent& dependent, const std::filesystem::path& file) {
  return std::ranges::find(dependent.files, file) != dependent.files.end();
}

auto flags_of(const ProjectUnit& unit) {
  const SourceOptions& source = unit.source;
  return std::tie(unit.language, unit.nvcc_flags, source.defines, source.include_dirs, source.pre_includes,
                  source.standard);
}

}  // namespace

void add_dependents(const ParsedKernel& kernel, bool edits_kernel, std::vector<FileChange>& changes) {
  const Span& definition = kernel.definition.whole;
  for (const Surroundings::Relative& relative : kernel.surroundings->relatives) {
    Dependent dependent = relative.dependent;
    const auto change =
        std::ranges::find_if(changes, [&](const FileChange& each) { return reads(dependent, each.path); });
    if (change == changes.end()) continue;
    const bool has_kernel = definition && reads(dependent, definition.file->path);
    const bool is_bystander = relative.has_name && !relative.may_use_it && !has_kernel && !edits_kernel;
    const auto is_alike = [&](const Dependent& other) { return flags_of(other.unit) == flags_of(dependent.unit); };
    if (is_bystander && std::ranges::any_of(change->dependents, is_alike)) continue;
    if (has_kernel && edits_kernel && dependent.unit.language == Language::kCuda) dependent.edited_kernel = kernel.info;
    change->dependents.push_back(std::move(dependent));
  }
}

}  // namespace autotune::rewriter

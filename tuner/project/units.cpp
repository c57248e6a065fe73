#include "tuner/project/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tuner/cache/digest.h"
#include "tuner/report/text.h"
#include "tuner/source/compile_commands.h"
#include "tuner/source/source_files.h"
#include "tuner/system/files.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

FileDigests CudaUnit::digests() const {
  FileDigests files;
  for (const auto& [path, text] : inventory->texts)
    files[path] = digest(flags.source.overlay.contains(path) ? read_file(path) : text);
  return files;
}

std::vector<CudaUnit> cuda_units(const Options& options, const std::string& arch) {
  std::vector<CudaUnit> units;
  std::set<fs::path> seen;
  for (BuildUnit& unit : list_units(options.project.build)) {
    if (!unit.is_cuda || !seen.insert(unit.flags.source.file).second) continue;
    add_typed_flags(unit.flags, options.typed);
    unit.flags.source = ready_to_parse(unit.flags.source, arch);
    units.push_back({std::move(unit.flags), std::move(unit.error)});
  }
  if (units.empty())
    throw rewriter::InputError(fmt::format("the build in {} compiles no CUDA file", options.project.build.string()));
  if (options.settings.empty()) return units;
  const Space space = space_of(options.settings, units);
  for (CudaUnit& unit : units)
    if (unit.error.empty()) unit.flags.source = space.configured(unit.flags.source, space.all().front());
  return units;
}

Space space_of(const std::vector<Parameter>& parameters, const std::vector<CudaUnit>& units) {
  const rewriter::SourceOptions& any = units.front().flags.source;
  return {parameters, any, rewriter::read_build_texts(any)};
}

std::vector<std::string> parse_units(std::vector<CudaUnit>& units) {
  constexpr std::size_t kMostParses = 8;  // each holds a few hundred megabytes
  std::vector<std::string> notes(units.size());
  in_parallel(units.size(), std::min(usable_cores(), kMostParses), [&](std::size_t index) {
    CudaUnit& unit = units[index];
    try {
      if (!unit.error.empty()) throw rewriter::InputError(unit.error);
      unit.inventory = rewriter::take_inventory(unit.flags.source);
      for (const rewriter::Tuning& tuning : rewriter::find_tunings(unit.inventory->texts))
        std::erase_if(unit.inventory->kernels,
                      [&](const auto& kernel) { return tuning.is_copy(kernel.info.base_name); });
    } catch (const rewriter::InputError& error) {
      notes[index] = fmt::format("{} cannot be parsed, so its kernels count as having no source: {}", unit.file(),
                                 headline(error.what()));
    }
  });
  std::erase(notes, "");
  return notes;
}

std::optional<std::string> first_edited(const FileDigests& files) {
  for (const auto& [path, known] : files)
    if (!fs::is_regular_file(path) || digest(read_file(path)) != known) return path;
  return std::nullopt;
}

}  // namespace autotune::tuner

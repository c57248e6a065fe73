#include "tuner/project/definitions.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <tuple>
#include "rewriter/installed_package.h"

namespace autotune::tuner {

std::string KernelDefinition::place() const { return fmt::format("{}:{}", info->place.file, info->place.line); }

std::vector<KernelDefinition> definitions_in(const std::vector<CudaUnit>& units) {
  std::vector<KernelDefinition> definitions;
  std::map<std::tuple<std::string, rewriter::Place, std::set<std::string>>, std::size_t> positions;
  std::set<std::size_t> used;
  for (const CudaUnit& unit : units) {
    if (!unit.inventory) continue;
    std::set<std::string> flags;
    for (const auto* words : {&unit.flags.source.defines, &unit.flags.source.parser_flags,
                              &unit.flags.extra.code_generation, &unit.flags.extra.beyond_nvrtc})
      flags.insert(words->begin(), words->end());
    for (const auto& [info, is_used] : unit.inventory->kernels) {
      if (rewriter::is_of_other_package(info.place.file, unit.file())) continue;
      const auto [known, is_new] = positions.try_emplace({info.signature, info.place, flags}, definitions.size());
      KernelDefinition& definition = is_new ? definitions.emplace_back(&info) : definitions[known->second];
      definition.units.push_back(&unit);
      // A unit that launches it has a site to redirect.
      if (!is_used || !used.insert(known->second).second) continue;
      definition.info = &info;
      std::swap(definition.units.front(), definition.units.back());
    }
  }
  return definitions;
}

}  // namespace autotune::tuner

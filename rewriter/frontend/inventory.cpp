#include "rewriter/frontend/declarations/interface.h"
#include "rewriter/frontend/frontend.h"
#include "rewriter/frontend/parse/scan.h"
#include "rewriter/frontend/slice/reach.h"
#include "rewriter/frontend/trees/tree_builder.h"

namespace autotune::rewriter {
namespace {

KernelInfo describe(const Unit& unit, const Entry& kernel, const CloserLook& closer_look) {
  try {
    const Reach reach = find_reach(unit, *kernel.function);
    unit.reject_errors_in(reach.spans);
    const Conditionals conditionals(unit);
    TreeBuilder builder(unit, conditionals);
    if (auto info = closer_look(kernel.name, *builder.build(*kernel.function))) return *std::move(info);
    KernelInfo info = describe_interface(unit, kernel, reach.symbols);
    info.makes_addresses = reach.makes_addresses;
    return info;
  } catch (const InputError& error) {
    KernelInfo info = describe_interface(unit, kernel, {});
    info.replay_obstacle = error.what();
    return info;
  }
}

}  // namespace

Inventory read_inventory(const SourceOptions& options, const CloserLook& closer_look) {
  std::deque<SourceFile> files;
  const Unit unit(options, files);
  Inventory inventory;
  for (const Entry& kernel : all_kernels(unit)) {
    if (kernel.function->isDependentContext() || kernel.function->isInvalidDecl()) continue;
    inventory.kernels.push_back({describe(unit, kernel, closer_look), kernel.function->isReferenced()});
  }
  for (const SourceFile& file : files) inventory.texts[file.path] = file.text;
  return inventory;
}

BuildTexts read_build_texts(const SourceOptions& options) {
  std::deque<SourceFile> files;
  const Unit unit(options, files);
  BuildTexts build;
  const auto add = [&](const SourceOptions& reader, const SourceFile& file) {
    build.texts[file.path] = file.text;
    build.units[std::filesystem::weakly_canonical(std::filesystem::absolute(reader.file))].insert(file.path);
  };
  for (const SourceFile& file : files) add(options, file);
  std::vector<ProjectUnit> units = options.project ? options.project->units : std::vector<ProjectUnit>{{options}};
  Scanner scanner(unit, options, {});
  for (const ProjectUnit& each : units)
    for (const ScannedFile* file : scanner.scan(each).files) add(each.source, file->source);
  return build;
}

}  // namespace autotune::rewriter

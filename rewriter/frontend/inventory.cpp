#include "rewriter/inventory.h"

#include <algorithm>

#include "rewriter/analysis/accesses.h"
#include "rewriter/frontend/interface.h"
#include "rewriter/frontend/reach.h"
#include "rewriter/frontend/tree_builder.h"
#include "rewriter/rewriter.h"

namespace autotune::rewriter {
namespace {

bool has_float_atomics(const Unit& unit, const Entry& kernel) {
  TreeBuilder builder(unit);
  const std::shared_ptr<const Function> function = builder.build(*kernel.function);
  return std::ranges::any_of(analyse(*function, function->body).accesses,
                             [](const Access& access) { return access.is_atomic && !access.type->is_integral(); });
}

KernelInfo describe(const SourceOptions& options, const Unit& unit, const Entry& kernel) {
  try {
    const Reach reach = find_reach(unit, *kernel.function);
    unit.reject_errors_in(reach.spans);
    // Only a Kernel knows which buffers they write, and few kernels have any.
    if (has_float_atomics(unit, kernel)) return Kernel::parse(options, kernel.name).info();
    return describe_interface(unit, kernel, reach.symbols);
  } catch (const InputError& error) {
    KernelInfo info = describe_interface(unit, kernel, {});
    info.replay_obstacle = error.what();
    return info;
  }
}

}  // namespace

Inventory take_inventory(const SourceOptions& options) {
  std::deque<SourceFile> files;
  const Unit unit(options, files);
  Inventory inventory;
  for (const Entry& kernel : all_kernels(unit)) {
    if (kernel.function->isDependentContext() || kernel.function->isInvalidDecl()) continue;
    inventory.kernels.push_back({describe(options, unit, kernel), kernel.function->isReferenced()});
  }
  for (const SourceFile& file : files) inventory.texts[file.path] = file.text;
  return inventory;
}

}  // namespace autotune::rewriter

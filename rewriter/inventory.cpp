#include "rewriter/inventory.h"

#include <algorithm>

#include "rewriter/analysis/memory/atomics.h"
#include "rewriter/frontend/frontend.h"
#include "rewriter/rewriter.h"

namespace autotune::rewriter {

Inventory take_inventory(const SourceOptions& options) {
  return read_inventory(options, [&](const std::string& name, const Function& function) -> std::optional<KernelInfo> {
    // Only a Kernel knows which buffers float atomics write, and few kernels have any.
    if (std::ranges::none_of(analyse(function, function.body).accesses, is_float_atomic)) return std::nullopt;
    return Kernel::parse(options, name).info();
  });
}

}  // namespace autotune::rewriter

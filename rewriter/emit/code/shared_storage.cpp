#include "rewriter/emit/code/shared_storage.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

std::int64_t spare_shared_bytes(const Variant& variant) {
  std::map<const Variable*, std::int64_t> declared;
  std::map<const Variable*, std::int64_t> mentioned;
  visit_with_callees(variant.body, [&](const Node& node) {
    if (!node.names_shared()) return;
    mentioned[node.variable.get()] = node.variable->type->bytes;
    if (node.is(Kind::kDeclarator)) declared[node.variable.get()] += node.type->bytes * node.value.value_or(1);
  });
  std::int64_t spare = kStaticSharedLimit;
  for (const auto& [variable, bytes] : mentioned) spare -= std::max(bytes, declared[variable]);
  return spare;
}

void refuse_excess_shared_memory(const Variant& variant, const Variable& cause) {
  if (spare_shared_bytes(variant) < 0)
    refuse(cause.line, fmt::format("with '{}', static shared memory would pass 48 KiB", cause.name));
}

NodePtr flat_thread_index() {
  NodePtr index = build::builtin(Builtin::kThreadIdx, 2);
  for (const int axis : {1, 0}) {
    index = build::binary(build::binary(index, "*", build::builtin(Builtin::kBlockDim, axis)), "+",
                          build::builtin(Builtin::kThreadIdx, axis));
  }
  return index;
}

}  // namespace autotune::rewriter

#include "rewriter/frontend/library.h"

#include <algorithm>
#include <array>
#include <utility>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {
namespace {

// The first matching prefix counts.
constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, unsigned>>({
    {"__syncthreads", kBarrier},
    {"__barrier_sync", kBarrier},
    {"__syncwarp", kWarpExchange},
    {"__shfl", kWarpExchange},
    {"__ballot", kWarpExchange},
    {"__any", kWarpExchange},
    {"__all", kWarpExchange},
    {"__uni_sync", kWarpExchange},
    {"__activemask", kWarpExchange},
    {"__match", kWarpExchange},
    {"__reduce", kWarpExchange},
    {"__threadfence", kFence},
    {"__nanosleep", kFence},
    {"atomic", kAtomic},
    {"printf", kOutput},
    {"__assert", kOutput},
    {"__trap", kOutput},
    {"__brkpt", kOutput},
    {"clock", kClock},
    {"__nv_atomic", kUnknown},
    {"__nvvm", kUnknown},
    {"__cluster", kUnknown},
    {"__pipeline", kUnknown},
    {"__mbarrier", kUnknown},
    {"__cvta", kUnknown},
    {"__prof", kUnknown},
    {"__pm", kUnknown},
    {"__ldcv", kVolatile},
    {"cuda", kUnknown},
    {"surf", kUnknown},
    {"malloc", kUnknown},
    {"free", kUnknown},
    {"alloca", kUnknown},
    {"__builtin_alloca", kUnknown},
    {"__builtin_assume", kUnknown},
    {"__assume", kUnknown},
    {"__builtin_unreachable", kUnknown},
    {"__builtin_trap", kOutput},
    {"__builtin_printf", kOutput},
});

// Cooperative groups, CUB, WMMA and libcu++ all live in namespaces, and read the thread's position or synchronise.
bool is_in_own_namespace(const clang::FunctionDecl& function) {
  const clang::DeclContext* outermost = nullptr;
  for (const clang::DeclContext* scope = function.getDeclContext(); scope; scope = scope->getParent())
    if (scope->isNamespace()) outermost = scope;
  return outermost && !outermost->isStdNamespace();
}

}  // namespace

unsigned traits_by_name(std::string_view name) {
  const auto known = std::ranges::find_if(kPrefixes, [&](const auto& entry) { return name.starts_with(entry.first); });
  return known == kPrefixes.end() ? 0 : known->second;
}

unsigned library_traits(const clang::FunctionDecl& function) {
  if (is_in_own_namespace(function)) return kUnknown;
  if (const unsigned traits = traits_by_name(function.getNameAsString())) return traits;
  unsigned traits = 0;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    const clang::QualType type = parameter->getType();
    const bool is_read = type->isReferenceType() && type->getPointeeType().isConstQualified();
    if (type->isPointerType() || (type->isReferenceType() && !is_read)) traits |= kWritesArguments;
    // std::invoke, std::for_each and the like run the user's code.
    const clang::CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
    if (record && !function.getASTContext().getSourceManager().isInSystemHeader(record->getLocation()))
      traits |= kUnknown;
  }
  return traits;
}

}  // namespace autotune::rewriter

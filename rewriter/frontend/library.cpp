#include "rewriter/frontend/library.h"

#include <algorithm>
#include <array>
#include <optional>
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

bool is_thread_block(const clang::CXXRecordDecl* record) { return record && record->getName() == "thread_block"; }

// Of cooperative groups, the handle of the thread's own block and its barrier.
std::optional<unsigned> block_group_traits(const clang::FunctionDecl& function) {
  if (!function.getQualifiedNameAsString().starts_with("cooperative_groups::")) return std::nullopt;
  const std::string name = function.getNameAsString();
  const bool is_member = is_thread_block(llvm::dyn_cast<clang::CXXRecordDecl>(function.getDeclContext()));
  const bool takes_block =
      function.getNumParams() == 1 &&
      is_thread_block(function.getParamDecl(0)->getType().getNonReferenceType()->getAsCXXRecordDecl());
  if (name == "this_thread_block" && function.param_empty()) return 0;
  if (name == "sync" && (is_member || takes_block)) return kBarrier;
  return std::nullopt;
}

}  // namespace

unsigned traits_by_name(std::string_view name) {
  const auto known = std::ranges::find_if(kPrefixes, [&](const auto& entry) { return name.starts_with(entry.first); });
  return known == kPrefixes.end() ? 0 : known->second;
}

unsigned library_traits(const clang::FunctionDecl& function) {
  if (is_in_own_namespace(function)) return block_group_traits(function).value_or(kUnknown);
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

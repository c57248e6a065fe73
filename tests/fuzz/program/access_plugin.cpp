// A compiler plugin that shows watch.cpp every load and store that may be to global or shared memory, and
// rejects too much static shared memory.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include <map>
#include <string>

#include "tests/fuzz/program/watch.h"

namespace {

using autotune::fuzz::AccessKind;

void announce(llvm::Instruction& access, llvm::Value* address, llvm::Value* bytes, AccessKind kind) {
  const llvm::Value* object = llvm::getUnderlyingObject(address);
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object);
  if (llvm::isa<llvm::AllocaInst>(object) || (variable != nullptr && variable->isConstant())) return;
  // The executor's atomics are plain functions, in the global namespace.
  if (access.getFunction()->getName().ltrim("_Z0123456789").starts_with("atomic")) kind = AccessKind::kAtomic;
  llvm::IRBuilder<> builder(&access);
  const llvm::FunctionCallee observer = access.getModule()->getOrInsertFunction(
      "fuzz_observe_access", builder.getVoidTy(), builder.getPtrTy(), builder.getInt64Ty(), builder.getInt32Ty());
  builder.CreateCall(observer, {address, bytes, builder.getInt32(static_cast<int>(kind))});
}

void announce(llvm::Instruction& instruction) {
  if (llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction)) {
    llvm::Type* type = llvm::getLoadStoreType(&instruction);
    // No kernel keeps a pointer in memory, and reading threadIdx loads one.
    if (type->isPointerTy()) return;
    llvm::Value* bytes = llvm::IRBuilder<>(&instruction).getInt64(instruction.getDataLayout().getTypeStoreSize(type));
    announce(instruction, address, bytes,
             llvm::isa<llvm::LoadInst>(instruction) ? AccessKind::kRead : AccessKind::kWrite);
  }
  if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction))
    announce(instruction, copy->getRawSource(), copy->getLength(), AccessKind::kRead);
  if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction))
    announce(instruction, fill->getRawDest(), fill->getLength(), AccessKind::kWrite);
}

// As ptxas does. A function's arrays are named after it, and each unit is a namespace.
void limit_shared_memory(llvm::Module& module) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{48} * 1024;
  std::map<std::string, std::uint64_t> bytes;
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getSection() != ".executor.shared") continue;
    const std::string name = llvm::demangle(variable.getName());
    bytes[name.substr(0, name.rfind("::"))] += module.getDataLayout().getTypeAllocSize(variable.getValueType());
  }
  for (const auto& [function, sum] : bytes) {
    if (sum > kMostBytes)
      module.getContext().emitError(function.substr(0, function.find("::")) + ".cu: too much shared memory in " +
                                    function);
  }
}

struct AnnounceAccesses : llvm::PassInfoMixin<AnnounceAccesses> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
    limit_shared_memory(module);
    for (llvm::Function& function : module)
      for (llvm::Instruction& instruction : llvm::instructions(function)) announce(instruction);
    return llvm::PreservedAnalyses::none();
  }
};

void add_pass(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel /*level*/) { passes.addPass(AnnounceAccesses()); });
}

}  // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "announce-accesses", "1", add_pass};
}

// A compiler plugin that shows the executor every copy of a struct.
//
// UBSan checks the alignment of `pointer->x` but not of `float4 v = *pointer` or `*pointer = v`, which become calls
// of llvm.memcpy. Those are the very accesses that fault on a GPU. Only the IR knows the alignment that each claims.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

namespace {

void announce(llvm::MemTransferInst& copy) {
  llvm::IRBuilder<> builder(&copy);
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Type* size = builder.getInt64Ty();
  const llvm::FunctionCallee observer =
      copy.getModule()->getOrInsertFunction("executor_observe_copy", builder.getVoidTy(), pointer, size, pointer, size);
  builder.CreateCall(observer, {copy.getRawDest(), builder.getInt64(copy.getDestAlign().valueOrOne().value()),
                                copy.getRawSource(), builder.getInt64(copy.getSourceAlign().valueOrOne().value())});
}

struct AnnounceCopies : llvm::PassInfoMixin<AnnounceCopies> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
    for (llvm::Function& function : module) {
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) announce(*copy);
      }
    }
    return llvm::PreservedAnalyses::none();
  }
};

void add_pass(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel /*level*/) { passes.addPass(AnnounceCopies()); });
}

}  // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "announce-copies", "1", add_pass};
}

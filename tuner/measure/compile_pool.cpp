#include "tuner/measure/compile_pool.h"

#include "tuner/measure/messages.h"
#include "tuner/measure/resources.h"

namespace autotune::tuner {

CompilePool::CompilePool(Workspace& workspace, const rewriter::SourceOptions& options)
    : workspace_(workspace),
      cuda_root_(options.cuda_root),
      options_{"-arch=" + options.arch,        "--std=" + options.standard,        "-default-device", "-Xptxas=-v",
               "-I" + cuda_root_ + "/include", "-I" + cuda_root_ + "/include/cccl"} {
  for (const std::string& define : options.defines) options_.push_back("-D" + define);
}

runtime::Compilation CompilePool::compile(const std::string& source, const std::string& kernel, Contraction contraction,
                                          Seconds limit) {
  Message request{{"source", source}, {"kernel", kernel}, {"options", options_}};
  if (contraction == Contraction::kUnfused) request["options"].push_back("--fmad=false");

  std::unique_ptr<Worker> worker = take_worker();
  runtime::Compilation compilation = worker->call(request, limit);
  {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(worker));
  }
  if (!compilation.succeeded()) throw compile_failure(compilation.log);
  return compilation;
}

std::unique_ptr<Worker> CompilePool::take_worker() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Worker>(workspace_, std::vector<std::string>{"compiler", cuda_root_});
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

}  // namespace autotune::tuner

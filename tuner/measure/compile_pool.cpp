#include "tuner/measure/compile_pool.h"

#include "tuner/measure/messages.h"
#include "tuner/measure/resources.h"

namespace autotune::tuner {

CompilePool::CompilePool(Workspace& workspace, const rewriter::SourceOptions& options, const ExtraFlags& extra)
    : workspace_(workspace), cuda_root_(options.cuda_root), options_(common_flags(options, extra)) {
  options_.insert(options_.end(),
                  {"-default-device", "-I" + cuda_root_ + "/include", "-I" + cuda_root_ + "/include/cccl"});
}

runtime::Compilation CompilePool::compile(const std::string& source, const std::string& kernel, Contraction contraction,
                                          Seconds limit) {
  const Message request{{"source", source}, {"kernel", kernel}, {"options", with_contraction(options_, contraction)}};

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

#include "tuner/measure/compile_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tuner/cache/verdict.h"
#include "tuner/measure/messages.h"
#include "tuner/measure/resources.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

constexpr Seconds kWarmingLimit{300};

// These take five times as long to read as a usual kernel takes to compile.
bool starts_with_heavy_headers(std::string_view source) {
  const std::string_view start = source.substr(0, source.find("#endif"));
  return std::ranges::any_of(
      std::array{"/cccl/", "/include/cub/", "/include/cuda/", "/include/thrust/", "<cuda/", "cooperative_groups"},
      [&](const char* part) { return start.find(part) != std::string_view::npos; });
}

}  // namespace

CompilePool::CompilePool(Workspace& workspace, const rewriter::SourceOptions& options, const ExtraFlags& extra,
                         Cache cache)
    : workspace_(workspace),
      source_(options),
      extra_(extra),
      options_(common_flags(options, extra)),
      cache_(std::move(cache)) {
  const std::string headers = "-I" + (source_.cuda_root / "include").string();
  options_.insert(options_.end(), {"-default-device", headers, headers + "/cccl"});
}

void CompilePool::require_builds_flags(const std::string& source) const {
  const std::vector<std::string> flags = flags_that_nvrtc_lacks(source_, extra_, source);
  if (!flags.empty())
    throw VariantFailure(Status::kCompileError,
                         fmt::format("it has no equal of the build's {}", fmt::join(flags, " ")));
}

runtime::Compilation CompilePool::compile(const std::string& source, const std::string& kernel, Contraction contraction,
                                          Seconds limit) {
  return compile_timed(source, kernel, contraction, limit).result;
}

CompilePool::Timed CompilePool::compile_timed(const std::string& source, const std::string& kernel,
                                              Contraction contraction, Seconds limit) {
  const Message request{{"source", source},
                        {"kernel", kernel},
                        {"options", with_contraction(options_, contraction)},
                        {"precompile", starts_with_heavy_headers(source)}};

  auto [compilation, seconds] = cache_.remember(Cache::Work::kBuild, request, [&] {
    const Stopwatch stopwatch;
    return std::pair{ask(request, limit), stopwatch.elapsed().count()};
  });
  if (!compilation.succeeded()) throw compile_failure(compilation.log);
  return {std::move(compilation), Seconds(seconds)};
}

void CompilePool::warm_up(std::size_t workers) {
  if (const std::scoped_lock lock(mutex_); idle_.empty() || idle_.size() >= workers) return;
  const Message request{{"source", "__global__ void empty() {}"}, {"kernel", "empty"}, {"options", options_}};
  in_parallel(workers, workers, [&](std::size_t) { ask(request, kWarmingLimit); });
}

// A worker that dies may have been killed, so a new one gets another try.
runtime::Compilation CompilePool::ask(const Message& request, Seconds limit) {
  for (bool is_retry = false;; is_retry = true) {
    std::unique_ptr<Worker> worker = take_worker(is_retry);
    try {
      runtime::Compilation compilation = worker->call(request, limit);
      if (!compilation.succeeded() && lacks_memory(compilation.log)) throw compile_failure(compilation.log);
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(worker));
      return compilation;
    } catch (const VariantFailure&) {
      if (is_retry || !worker->has_died()) throw;
    }
  }
}

std::unique_ptr<Worker> CompilePool::take_worker(bool must_be_new) {
  const std::scoped_lock lock(mutex_);
  if (must_be_new || idle_.empty())
    return std::make_unique<Worker>(
        workspace_, std::vector<std::string>{"compiler", source_.cuda_root, workspace_.fresh_path("headers")});
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

}  // namespace autotune::tuner

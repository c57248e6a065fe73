#include "tuner/measure/bench.h"

#include <algorithm>
#include <utility>

#include "tuner/measure/resources.h"

namespace autotune::tuner {
namespace {

constexpr SamplePlan kScreening{.least_rounds = 3, .most_rounds = 15, .seconds = 0.03};

}  // namespace

Bench::Bench(rewriter::Kernel kernel, rewriter::ModelLaunch launch, CompilePool& pool, const Nvcc& nvcc, Gpu* gpu)
    : kernel_(std::move(kernel)), launch_(std::move(launch)), pool_(pool), nvcc_(nvcc), gpu_(gpu) {
  const Stopwatch stopwatch;
  try {
    original_ = compile({}, Contraction::kFused);
    compile_limit_ = std::max(Seconds(10), 20 * stopwatch.elapsed());
    return;
  } catch (const VariantFailure& failure) {
    nvrtc_error_ = failure.what();
  }
  try {
    original_ = compile({}, Contraction::kFused);
  } catch (const VariantFailure& failure) {
    throw std::runtime_error("the kernel's device code does not compile apart from its file.\nNVRTC: " + *nvrtc_error_ +
                             "\nnvcc: " + failure.what());
  }
}

rewriter::Proposals Bench::propose(const rewriter::Recipe& base) { return kernel_.propose(base, launch_); }

Build Bench::build(const rewriter::Recipe& recipe) {
  return recipe.empty() ? original_ : compile(recipe, Contraction::kFused);
}

std::optional<Screening> Bench::screen(const rewriter::Recipe& recipe, const Binary& binary) {
  if (gpu_ == nullptr) return std::nullopt;
  const auto build_unfused = [&] {
    if (!unfused_original_) unfused_original_ = compile({}, Contraction::kUnfused).binary;
    return std::pair(*unfused_original_, compile(recipe, Contraction::kUnfused).binary);
  };
  const Match match = recipe.empty() ? Match::kIdentical : gpu_->verify(original_.binary, binary, build_unfused);
  return Screening{match, runtime::estimate(gpu_->time({binary}, kScreening).front())};
}

Build Bench::compile(const rewriter::Recipe& recipe, Contraction contraction) const {
  const rewriter::DeviceCode code = kernel_.device_code(recipe, launch_);
  const std::optional<LaunchShape> shape = code.rule.apply(launch_.shape);
  if (!shape || (!launch_.arguments.empty() && !code.rule.takes(launch_.arguments))) {
    throw VariantFailure(Status::kOverLimit, "it is not meant for this launch's block, grid or arguments");
  }
  runtime::Compilation compilation = nvrtc_error_
                                         ? nvcc_.compile_slice(code.source, code.kernel, contraction)
                                         : pool_.compile(code.source, code.kernel, contraction, compile_limit_);
  const std::vector<CompiledKernel> kernels = parse_ptxas_log(compilation.log);
  const auto compiled = std::ranges::find(kernels, compilation.kernel, &CompiledKernel::mangled);
  if (compiled == kernels.end()) throw std::runtime_error("ptxas gave no figures for " + code.kernel);
  return {{std::move(compilation.cubin), compilation.kernel, code.rule},
          compiled->resources,
          code.allows_in_place,
          code.freed_stack_bytes,
          code.modelled_cost * occupancy_charge(compiled->resources, *shape, nvcc_.arch())};
}

}  // namespace autotune::tuner

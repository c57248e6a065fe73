#include "tuner/measure/bench.h"

#include <algorithm>
#include <utility>

#include "tuner/measure/resources.h"

namespace autotune::tuner {
namespace {

constexpr SamplePlan kScreening{.least_rounds = 3, .most_rounds = 15, .seconds = 0.03};

constexpr Seconds kLongestCompilation{300};
// The variants that gain most can be the slowest to compile, and a busy machine is several times slower still. A
// search that ends calls its compilers off sooner.
constexpr Seconds kLeastCompileLimit{40};

// The model does not see spills, so without this it would gladly trade them for occupancy.
double spill_charge(const Resources& resources) {
  constexpr double kDoublingBytes = 64;
  return 1 + static_cast<double>(resources.spill_bytes) / kDoublingBytes;
}

// NVRTC addresses shared memory with 64 bits and nvcc with 32. In a large register tile that changes the registers
// enough to halve the occupancy, so only the compiler that the user builds with can rank such variants.
bool needs_nvcc(const LaunchRule& rule) {
  constexpr std::uint64_t kLargeTile = 64;
  return rule.merged_blocks.volume() * rule.merged_threads.volume() >= kLargeTile;
}

}  // namespace

std::future<Bench::FirstCompilation> Bench::start_original(const rewriter::Kernel& kernel, CompilePool& pool,
                                                           std::size_t jobs) {
  return std::async(std::launch::async, [kernel, &pool, jobs] {
    const rewriter::DeviceCode code = kernel.device_code({}, kernel.assumed_launch());
    pool.require_builds_flags(code.source);
    FirstCompilation first = pool.compile_timed(code.source, code.kernel, Contraction::kFused, kLongestCompilation);
    pool.warm_up(jobs);
    return first;
  });
}

Bench::Bench(rewriter::Kernel kernel, rewriter::ModelLaunch launch, std::future<FirstCompilation> original,
             CompilePool& pool, const Nvcc& nvcc, Gpu* gpu, rewriter::Order order)
    : kernel_(std::move(kernel)),
      launch_(std::move(launch)),
      pool_(pool),
      nvcc_(nvcc),
      gpu_(gpu),
      order_(order),
      compile_limit_(kLongestCompilation) {
  try {
    FirstCompilation first = original.get();
    original_ = describe(kernel_.device_code({}, launch_), std::move(first.result));
    compile_limit_ = std::max(kLeastCompileLimit, 20 * first.took);
    return;
  } catch (const VariantFailure& failure) {
    nvrtc_error_ = failure.what();
  }
  try {
    original_ = compile({}, Contraction::kFused);
  } catch (const VariantFailure& failure) {
    throw BrokenSlice("the kernel's device code does not compile apart from its file.\nNVRTC: " + *nvrtc_error_ +
                      "\nnvcc: " + failure.what());
  }
}

rewriter::Proposals Bench::propose(const rewriter::Recipe& base, const std::set<std::string>& silent) {
  return kernel_.propose(base, launch_, silent, order_);
}

rewriter::Proposals Bench::vary(const rewriter::Recipe& base, const std::set<std::string>& silent) {
  return kernel_.vary(base, launch_, silent);
}

Build Bench::build(const rewriter::Recipe& recipe) {
  if (recipe.empty()) return original_;
  const CoreTurns::Turn turn(core_turns_);
  const Stopwatch stopwatch;
  Build built = compile(recipe, Contraction::kFused);
  // Once one variant has needed it, so will most. Here it does not hold up the GPU.
  if (needs_unfused_ && !built.binary.twin) built.unfused = compile(recipe, Contraction::kUnfused).binary;
  built.took = stopwatch.elapsed();
  return built;
}

std::optional<Screening> Bench::screen(const rewriter::Recipe& recipe, const Build& build) {
  if (gpu_ == nullptr) return std::nullopt;
  const Binary& binary = build.binary;
  const auto build_unfused = [&] {
    needs_unfused_ = true;
    if (!unfused_original_) unfused_original_ = compile({}, Contraction::kUnfused).binary;
    return std::pair(*unfused_original_,
                     build.unfused ? *build.unfused : compile(recipe, Contraction::kUnfused).binary);
  };
  if (recipe.empty()) gpu_->baseline(binary);  // while the first variants compile
  const Match match = recipe.empty() ? Match::kIdentical : gpu_->verify(original_.binary, binary, build_unfused);
  SamplePlan plan = kScreening;
  plan.to_beat = fastest_;
  const runtime::Estimate time = runtime::estimate(gpu_->time({binary}, plan).front());
  fastest_ = std::min(fastest_, time.median);
  const auto taken = std::ranges::count_if(
      launch_.others, [&](const rewriter::ModelLaunch& other) { return other.is_taken_by(binary.rule); });
  return Screening{match, time, static_cast<double>(1 + taken) / static_cast<double>(1 + launch_.others.size())};
}

Build Bench::compile(const rewriter::Recipe& recipe, Contraction contraction) const {
  const rewriter::DeviceCode code = kernel_.device_code(recipe, launch_);

  if (!launch_.is_taken_by(code.rule)) {
    throw VariantFailure(Status::kOverLimit, "it is not meant for this launch's block, grid or arguments");
  }
  Build built = describe(code, nvrtc_error_ || needs_nvcc(code.rule)
                                   ? nvcc_.compile_slice(code.source, code.kernel, contraction,
                                                         nvrtc_error_ ? Nvcc::kLimit : compile_limit_)
                                   : pool_.compile(code.source, code.kernel, contraction, compile_limit_));
  built.binary.twin = twin_for(recipe, code);
  return built;
}

// Two threads may compile the same twin. If one waited for the other, it would fail when that one is called off.
std::optional<TwinBinary> Bench::twin_for(const rewriter::Recipe& recipe, const rewriter::DeviceCode& code) const {
  if (gpu_ == nullptr || !code.reorders) return std::nullopt;
  const rewriter::PreciseTwin twin = kernel_.precise_twin(recipe);
  std::unique_lock lock(twins_mutex_);
  if (!twins_.contains(twin.code.source)) {
    lock.unlock();
    runtime::Compilation compiled = compile_aside(twin.code);
    lock.lock();
    twins_.try_emplace(twin.code.source, std::move(compiled));
  }
  const runtime::Compilation& known = twins_.at(twin.code.source);
  return TwinBinary{known.cubin, known.kernel, twin.code.rule, twin.dependent, twin.corrects_atomics};
}

runtime::Compilation Bench::compile_aside(const rewriter::DeviceCode& code) const {
  return nvrtc_error_ ? nvcc_.compile_slice(code.source, code.kernel, Contraction::kFused)
                      : pool_.compile(code.source, code.kernel, Contraction::kFused, kLongestCompilation);
}

Build Bench::describe(const rewriter::DeviceCode& code, runtime::Compilation compilation) const {
  require_instance(compilation.kernel, kernel_.info());
  const LaunchShape shape = code.rule.apply(launch_.shape).value_or(launch_.shape);
  const std::vector<CompiledKernel> kernels = parse_ptxas_log(compilation.log);
  const auto compiled = std::ranges::find(kernels, compilation.kernel, &CompiledKernel::mangled);
  if (compiled == kernels.end()) throw std::runtime_error("ptxas gave no figures for " + code.kernel);
  return {{std::move(compilation.cubin), compilation.kernel, code.rule},
          compiled->resources,
          code.allows_in_place,
          code.freed_stack_bytes,
          code.modelled_cost * spill_charge(compiled->resources) *
              occupancy_charge(compiled->resources, shape, nvcc_.arch(), !launch_.arguments.empty()),
          code.reorders};
}

}  // namespace autotune::tuner

#include "runtime/select/loaded.h"

#include "runtime/compiler.h"
#include "runtime/driver.h"
#include "runtime/driver_release.h"
#include "runtime/select/digest.h"

namespace autotune::runtime {
namespace {

std::vector<std::string> nvrtc_options(const Description& description, const Toolkit& toolkit,
                                       const std::string& target) {
  std::vector<std::string> options = description.flags;
  const std::string include = "-I" + (toolkit.root / "include").string();
  // NVRTC would otherwise raise the stack limit of the whole process.
  options.insert(options.end(),
                 {"-arch=" + target, "-default-device", "--modify-stack-limit=false", include, include + "/cccl"});
  return options;
}

std::vector<std::string> names_in_source(const Description& description, std::size_t kernels) {
  std::vector<std::string> names;
  names.reserve(kernels + description.symbols.size());
  for (std::size_t index = 0; index < kernels; ++index) names.push_back(description.variants[index].kernel);
  for (const Description::Symbol& symbol : description.symbols) names.push_back("&" + symbol.name);
  return names;
}

}  // namespace

Loaded::Loaded(const Description& description) : description_(description), variants_(description.variants.size()) {
  if (description.cuda) {
    find_compiled();
  } else {
    compile_source();
  }
  read_limits();
}

void Loaded::find_compiled() {
  build_ = description_.compiler;
  for (std::size_t index = 0; index < variants_.size(); ++index) {
    if (CUfunction handle = description_.cuda->function(description_.kernel_addresses[index])) {
      variants_[index].function.emplace(handle);
    } else {
      variants_[index].failure = "the CUDA runtime cannot load it on " + device_.name;
    }
  }
  if (!variants_[0].function) throw Error("the CUDA runtime cannot load the kernel on " + device_.name);
}

void Loaded::compile_source() {
  const Toolkit toolkit = Toolkit::find_for_nvrtc();
  const Compiler compiler(toolkit);
  // Code for sm_90a may use instructions that plain sm_90 lacks.
  const bool is_tuned_arch = description_.arch == device_.arch + "a" || description_.arch == device_.arch + "f";
  const std::string target = compiler.target_for(is_tuned_arch ? description_.arch : device_.arch);
  std::vector<std::string> options = nvrtc_options(description_, toolkit, target);

  // One module holds all the variants, so that they share their symbols.
  std::size_t kernels = variants_.size();
  Program program = compiler.compile_program(description_.source, names_in_source(description_, kernels), options);
  if (program.image.empty() && kernels > 1) {
    for (; kernels > 1; --kernels) variants_[kernels - 1].failure = "NVRTC rejects the finalists: " + program.log;
    options.emplace_back("-DCUDA_AUTOTUNE_ORIGINAL_ONLY");
    program = compiler.compile_program(description_.source, names_in_source(description_, kernels), options);
  }
  if (program.image.empty())
    throw Error("NVRTC cannot compile " + description_.name + " for " + target + ":\n" + program.log);

  module_.emplace(program.image);
  for (std::size_t index = 0; index < kernels; ++index)
    variants_[index].function = module_->function(program.names[index]);
  mangled_symbols_.assign(program.names.begin() + static_cast<std::ptrdiff_t>(kernels), program.names.end());
  build_ = "NVRTC " + digest(program.image);
}

void Loaded::read_limits() {
  constexpr CUfunction_attribute kCarveout = CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
  const int carveout = variants_[0].function->attribute(kCarveout);
  // The attributes of a compiled original are the application's to set.
  for (std::size_t index = description_.cuda ? 1 : 0; index < variants_.size(); ++index) {
    Variant& variant = variants_[index];
    if (!variant.function) continue;
    const Function& function = *variant.function;
    function.set_attribute(kCarveout, carveout);
    function.allow_shared_bytes(device_.most_shared_bytes - function.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
    variant.most_shared_bytes = function.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    variant.most_threads = function.largest_block();
  }
}

VariantSet Loaded::able_to_take(const Call& call) const {
  VariantSet able = 1;
  for (std::size_t index = 1; index < variants_.size(); ++index) {
    const Variant& variant = variants_[index];
    const std::optional<Shape>& plan = call.plans[index];
    able[index] = plan && variant.function && plan->shared_bytes <= variant.most_shared_bytes &&
                  std::size_t{plan->block.x} * plan->block.y * plan->block.z <= variant.most_threads;
  }
  return able;
}

void Loaded::launch(std::size_t variant, const Call& call) const {
  if (variant == 0 && description_.cuda) return launch_compiled_original(description_, call);
  const auto& [grid, block, shared_bytes] = *call.plans[variant];
  const std::span arguments(call.arguments, 1 + description_.parameter_bytes.size());
  variants_[variant].function->launch({{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes},
                                      arguments.subspan(description_.variants[variant].takes_grid ? 0 : 1),
                                      call.stream);
}

DeviceSpan Loaded::symbol(std::size_t index) const {
  if (module_) return module_->global(mangled_symbols_[index]);
  std::size_t bytes = 0;
  void* start = description_.cuda->variable(description_.symbol_addresses[index], &bytes);
  if (start == nullptr) throw Error("the CUDA runtime cannot find " + description_.symbols[index].name);
  return {reinterpret_cast<CUdeviceptr>(start), bytes};
}

std::string Loaded::identity() const {
  // The application's own flags cannot be seen from here, but what they did to the code can.
  std::string code;
  for (const Variant& variant : variants_) {
    if (!variant.function) continue;
    for (const CUfunction_attribute which :
         {CU_FUNC_ATTRIBUTE_NUM_REGS, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
          CU_FUNC_ATTRIBUTE_PTX_VERSION, CU_FUNC_ATTRIBUTE_BINARY_VERSION})
      code += std::to_string(variant.function->attribute(which)) + " ";
  }
  return "kernel: " + description_.name + "\nsource: " + description_.digest + "\nbuild: " + build_ + ", " +
         digest(code) + "\ngpu: " + device_.name + ", " + device_.arch + ", " +
         std::to_string(device_.multiprocessors) + " multiprocessors\ndriver: " + driver_release();
}

void launch_compiled_original(const Description& description, const Call& call) {
  if (const char* error =
          description.cuda->launch(description.kernel_addresses[0], *call.plans[0], call.stream, call.arguments + 1))
    throw Error(std::string("launching a kernel: ") + error);
}

}  // namespace autotune::runtime

// ptxas's figures, and what they allow a launch.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/kernel_info.h"
#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

struct CompiledKernel {
  std::string mangled;
  Resources resources;
  unsigned launch_bound = 1024;  // threads in a block
};

// Reads the log of `ptxas -v`, and of `nvlink -v` after it. Of relocatable code, only the linker knows all figures.
std::vector<CompiledKernel> parse_ptxas_log(const std::string& log);

// ptxas does not log __launch_bounds__, so they are read from the PTX.
void add_launch_bounds(std::vector<CompiledKernel>& kernels, std::string_view ptx);

// The log without ptxas's figures.
std::string diagnostics_in(const std::string& log);

// A failed compilation's log as a status: too much shared memory is a limit, and not an error in the code.
VariantFailure compile_failure(const std::string& log);

std::size_t shared_bytes_per_multiprocessor(std::string_view arch);

// The most threads that a block of this kernel can have.
unsigned largest_block(const CompiledKernel& kernel);

// What the static model's cost is multiplied by, because a multiprocessor has too few warps to hide latency. At
// least 1.
double occupancy_charge(const Resources& resources, const LaunchShape& shape, std::string_view arch,
                        bool knows_grid = false);

const CompiledKernel* find_kernel(const std::vector<CompiledKernel>& kernels, std::string_view signature);

// Throws VariantFailure unless the symbol has the kernel's name and template arguments. Its parameters may differ, as
// a variant's do. A compiler picks the kernel of a slice by a printed name, which must not be trusted.
void require_instance(const std::string& mangled, const rewriter::KernelInfo& info);

// In a patched file: the kernel that the patch adds or, if `tuned_kernel` is empty, the one that it edits.
const CompiledKernel* find_patched_kernel(const std::vector<CompiledKernel>& kernels, std::string_view signature,
                                          const std::string& tuned_kernel);

// Why an in-place edit, which turned `before` into `after`, could break a launch that works now.
std::optional<std::string> in_place_hazard(const std::vector<CompiledKernel>& before,
                                           const std::vector<CompiledKernel>& after, const rewriter::KernelInfo& info);

// All blocks of a cooperative launch must fit the GPU at once, and the program may have counted on how many do.
std::optional<std::string> cooperative_hazard(const std::vector<CompiledKernel>& before,
                                              const std::vector<CompiledKernel>& after);

}  // namespace autotune::tuner

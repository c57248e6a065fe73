#include "tuner/measure/resources.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "tuner/launch/symbols.h"

namespace autotune::tuner {
namespace {

// The number in "... 2048 bytes smem", or 0 where the line lacks the label.
std::size_t number_before(const std::string& line, std::string_view label) {
  const std::size_t end = line.find(label);
  if (end == std::string::npos || end == 0) return 0;
  return std::strtoull(&line[line.find_last_not_of("0123456789", end - 1) + 1], nullptr, 10);
}

// The text after `label`, up to a quote or the end of the line.
std::optional<std::string> name_after(const std::string& line, std::string_view label) {
  const std::size_t at = line.find(label);
  if (at == std::string::npos) return std::nullopt;
  const std::size_t start = at + label.size();
  return line.substr(start, line.find('\'', start) - start);
}

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

// Where the brackets that end the text open.
std::size_t opening_of_last(std::string_view text, char opening) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += (text[at] == text.back()) - (text[at] == opening);
    if (depth == 0) return at;
  }
  return 0;
}

struct Instance {
  std::string name;       // without scopes
  std::string arguments;  // `<int, 512>`, or nothing
};

Instance instance_in(std::string_view signature) {
  if (signature.ends_with(')')) signature = signature.substr(0, opening_of_last(signature, '('));
  const std::size_t arguments = signature.ends_with('>') ? opening_of_last(signature, '<') : signature.size();
  const std::string_view name = signature.substr(0, std::min(arguments, signature.find("[abi:")));
  return {std::string(name.substr(name.find_last_of(" :") + 1)), std::string(signature.substr(arguments))};
}

// Whether it has this name, and the template arguments of the signature.
bool is_instance(const std::string& mangled, const std::string& name, std::string_view signature) {
  const Instance found = instance_in(demangle(mangled));
  return found.name == name && has_name(found.arguments, instance_in(signature).arguments);
}

constexpr unsigned kWarp = 32;
constexpr std::size_t kReservedPerBlock = 1024;  // bytes of shared memory

// On every GPU since Volta, a multiprocessor has four files of 16K registers. A warp lives in one of them,
// and takes registers in steps of eight a thread.
unsigned warps_by_registers(const Resources& resources) {
  constexpr unsigned kFiles = 4;
  constexpr unsigned kRegistersPerFile = 16384;
  const unsigned per_thread = (std::max(resources.registers, 1U) + 7) / 8 * 8;
  return kFiles * (kRegistersPerFile / (per_thread * kWarp));
}

}  // namespace

std::size_t shared_bytes_per_multiprocessor(std::string_view arch) {
  constexpr std::size_t kKibibyte = 1024;
  const int version = std::stoi(std::string(arch.substr(arch.find('_') + 1)));
  if (version < 80) return 64 * kKibibyte;
  if (version == 80 || version == 87) return 164 * kKibibyte;
  return (version >= 90 && version < 120 ? 228 : 100) * kKibibyte;
}

std::vector<CompiledKernel> parse_ptxas_log(const std::string& log) {
  std::vector<CompiledKernel> kernels;
  std::string described;  // functions that a kernel calls have stack frames too
  // For this architecture alone, nvlink counts the shared memory that the driver reserves.
  const std::size_t reserved = has(log, "' for 'sm_90") ? kReservedPerBlock : 0;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("nvlink info")) {
      described = name_after(line, "Function properties for '").value_or(described);
      const auto linked = std::ranges::find(kernels, described, &CompiledKernel::mangled);
      if (linked == kernels.end() || !has(line, ": used ")) continue;
      linked->resources.registers = number_before(line, " registers");
      linked->resources.shared_bytes = std::max(number_before(line, " bytes smem"), reserved) - reserved;
      continue;
    }
    if (const auto entry = name_after(line, "Compiling entry function '")) kernels.push_back({*entry});
    if (const auto function = name_after(line, "Function properties for ")) described = *function;
    if (kernels.empty()) continue;
    Resources& resources = kernels.back().resources;
    if (has(line, " bytes stack frame") && described == kernels.back().mangled) {
      resources.stack_bytes = number_before(line, " bytes stack frame");
      resources.spill_bytes = number_before(line, " bytes spill stores");
    } else if (has(line, ": Used ")) {
      resources.registers = number_before(line, " registers");
      resources.shared_bytes = number_before(line, " bytes smem");
    }
  }
  return kernels;
}

void add_launch_bounds(std::vector<CompiledKernel>& kernels, std::string_view ptx) {
  constexpr std::string_view kDirective = ".maxntid";
  for (CompiledKernel& kernel : kernels) {
    const std::size_t entry = ptx.find(".entry " + kernel.mangled + "(");
    if (entry == std::string_view::npos) continue;
    const std::string_view heading = ptx.substr(entry, ptx.find('{', entry) - entry);
    if (const std::size_t at = heading.find(kDirective); at != std::string_view::npos) {
      // __launch_bounds__(n) becomes ".maxntid n, 1, 1".
      kernel.launch_bound = std::stoul(std::string(heading.substr(at + kDirective.size())));
    }
  }
}

std::string diagnostics_in(const std::string& log) {
  std::string kept;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("ptxas info") && !line.starts_with("nvlink info") && !has(line, " bytes stack frame"))
      kept += line + '\n';
  }
  return kept.substr(0, kept.find_last_not_of('\n') + 1);
}

VariantFailure compile_failure(const std::string& log) {
  if (has(log, "uses too much shared data")) return {Status::kOverLimit, "uses too much static shared memory"};
  return {Status::kCompileError, diagnostics_in(log)};
}

unsigned largest_block(const CompiledKernel& kernel) {
  return std::min(kernel.launch_bound, warps_by_registers(kernel.resources) * kWarp);
}

double occupancy_charge(const Resources& resources, const LaunchShape& shape, std::string_view arch, bool knows_grid) {
  constexpr double kEnoughWarps = 32;
  constexpr double kMultiprocessors = 128;
  const std::size_t block_warps = (shape.block.volume() + kWarp - 1) / kWarp;
  const std::size_t block_bytes = resources.shared_bytes + shape.shared_bytes + kReservedPerBlock;
  const std::size_t blocks =
      std::min(warps_by_registers(resources) / block_warps, shared_bytes_per_multiprocessor(arch) / block_bytes);
  auto warps = static_cast<double>(std::max<std::size_t>(1, blocks * block_warps));
  if (knows_grid) warps = std::min(warps, static_cast<double>(shape.grid.volume() * block_warps) / kMultiprocessors);
  // The root, because a thread with more registers also keeps more loads in flight.
  return std::sqrt(std::max(1.0, kEnoughWarps / warps));
}

const CompiledKernel* find_kernel(const std::vector<CompiledKernel>& kernels, std::string_view signature) {
  const auto found =
      std::ranges::find_if(kernels, [&](const CompiledKernel& kernel) { return has_name(kernel.mangled, signature); });
  return found == kernels.end() ? nullptr : &*found;
}

void require_instance(const std::string& mangled, const rewriter::KernelInfo& info) {
  if (info.takes_lambda || is_instance(mangled, info.base_name, info.signature)) return;
  throw VariantFailure(Status::kCompileError,
                       fmt::format("the name {} gives the kernel {}, and not {}. An alias or a wrapper struct for its "
                                   "template arguments may name it better.",
                                   info.name, demangle(mangled), info.signature));
}

const CompiledKernel* find_patched_kernel(const std::vector<CompiledKernel>& kernels, std::string_view signature,
                                          const std::string& tuned_kernel) {
  if (tuned_kernel.empty()) return find_kernel(kernels, signature);
  std::vector<const CompiledKernel*> named;
  for (const CompiledKernel& kernel : kernels) {
    if (is_instance(kernel.mangled, tuned_kernel, signature)) return &kernel;
    if (instance_in(demangle(kernel.mangled)).name == tuned_kernel) named.push_back(&kernel);
  }
  // The copy need not have the original's template arguments: that of a plain kernel may be a template, and that of
  // an explicit specialisation is none.
  return named.size() == 1 ? named.front() : nullptr;
}

std::optional<std::string> in_place_hazard(const std::vector<CompiledKernel>& before,
                                           const std::vector<CompiledKernel>& after, const rewriter::KernelInfo& info) {
  // By the unqualified name too, so that an instantiation whose signature two demanglers spell apart is not missed.
  const auto is_edited = [&](const CompiledKernel& kernel) {
    return has_unqualified_name(kernel.mangled, info.base_name) ||
           std::ranges::any_of(info.instantiations, [&](const auto& name) { return has_name(kernel.mangled, name); });
  };
  for (const CompiledKernel& old : before) {
    if (!is_edited(old)) continue;
    const std::string signature = demangle(old.mangled);
    const CompiledKernel* edited = find_kernel(after, signature);
    if (edited == nullptr) return fmt::format("{} is gone from the patched file", signature);
    if (largest_block(*edited) < largest_block(old)) {
      return fmt::format("with {} registers, the largest block of {} falls from {} threads to {}",
                         edited->resources.registers, signature, largest_block(old), largest_block(*edited));
    }
    if (info.uses_dynamic_shared && edited->resources.shared_bytes > old.resources.shared_bytes) {
      return fmt::format("the static shared memory of {} grows from {} bytes to {}, which leaves less for dynamic",
                         signature, old.resources.shared_bytes, edited->resources.shared_bytes);
    }
  }
  return std::nullopt;
}

std::optional<std::string> cooperative_hazard(const std::vector<CompiledKernel>& before,
                                              const std::vector<CompiledKernel>& after) {
  // Any block fits as often as it can with 32 registers, and they are given out in eights.
  const auto registers = [](const CompiledKernel& kernel) {
    return std::max(32U, (kernel.resources.registers + 7) / 8 * 8);
  };
  for (const CompiledKernel& old : before) {
    const CompiledKernel* edited = find_kernel(after, demangle(old.mangled));
    if (edited != nullptr &&
        (registers(*edited) > registers(old) || edited->resources.shared_bytes > old.resources.shared_bytes))
      return "it needs more registers or shared memory, so fewer blocks of a cooperative launch may fit the GPU";
  }
  return std::nullopt;
}

}  // namespace autotune::tuner

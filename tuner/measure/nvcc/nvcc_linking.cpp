// The part of Nvcc that links relocatable device code, so that it can run.
#include <algorithm>
#include <set>
#include <sstream>

#include "tuner/measure/nvcc/nvcc_products.h"
#include "tuner/system/files.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// PTX that defines the variables which `ptx` takes from other units; empty if there are none. A capture or a spec gives
// them their values.
std::string extern_variables_defined(const std::string& ptx) {
  std::string head;
  std::string definitions;
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(".version") || line.starts_with(".target") || line.starts_with(".address_size"))
      head += line + '\n';
    if ((line.starts_with(".extern .const") || line.starts_with(".extern .global")) && !line.ends_with("[];"))
      definitions += ".visible" + line.substr(line.find(' ')) + '\n';
  }
  return definitions.empty() ? "" : head + definitions;
}

}  // namespace

bool Nvcc::is_relocatable() const {
  return std::ranges::any_of(extra_.nvcc_only,
                             [](const std::string& flag) { return flag == "-rdc=true" || flag == "-Xptxas=-c"; });
}

Nvcc::Products Nvcc::compile_to_run(std::vector<std::string> words, const char* phase, const fs::path& folder,
                                    Seconds limit) const {
  Products products = compile(std::move(words), phase, folder, limit);
  if (!is_relocatable()) return products;
  words = flags_for_nvcc(options_, extra_);
  if (const std::string definitions = extern_variables_defined(products.ptx); !definitions.empty()) {
    write_file(folder / "variables.ptx", definitions);
    std::vector<std::string> assemble = words;
    assemble.insert(assemble.end(), {"-cubin", folder / "variables.ptx", "-o", folder / "variables.cubin"});
    run(std::move(assemble), limit);
    words.push_back(folder / "variables.cubin");
  }
  return linked(std::move(products), std::move(words), limit);
}

// `words` are the flags, and any further cubins.
Nvcc::Products Nvcc::linked(Products products, std::vector<std::string> words, Seconds limit) const {
  const fs::path folder = workspace_.fresh_path("link");
  write_file(folder / "relocatable.cubin", products.cubin);
  // Of a template's instances, the first is kept.
  words.insert(words.begin(),
               {"-dlink", "-cubin", "-Xnvlink=-v", folder / "relocatable.cubin", "-o", folder / "linked"});
  try {
    products.log += run(std::move(words), limit);
    products.cubin = read_file(folder / "linked");
    products.link_error.clear();
  } catch (const VariantFailure& failure) {
    products.link_error = failure.what();
    if (products.link_error.find("Undefined reference") == std::string::npos) throw;
  }
  return products;
}

// This is never cached, since no digest covers those units.
Nvcc::Products Nvcc::with_other_units(Products products) const {
  if (products.link_error.empty() || !options_.project) return products;
  std::call_once(other_units_->once, [&] { other_units_->cubins = compile_other_units(); });
  std::vector<std::string> words = flags_for_nvcc(options_, extra_);
  words.insert(words.end(), other_units_->cubins.begin(), other_units_->cubins.end());
  // The other units' kernels may need what a slice lacks.
  for (const CompiledKernel& kernel : parse_ptxas_log(products.log))
    words.push_back("-Xnvlink=--kernels-used=" + kernel.mangled);
  try {
    return linked(products, std::move(words), kLimit);
  } catch (const VariantFailure& failure) {
    // As where the build has several programs, which define one function each in their own way.
    products.link_error = failure.what();
    return products;
  }
}

std::vector<std::string> Nvcc::compile_other_units() const {
  const fs::path own = fs::weakly_canonical(fs::absolute(options_.file));
  std::set<fs::path> seen{own};
  std::vector<rewriter::ProjectUnit> units;
  for (const rewriter::ProjectUnit& unit : options_.project->units)
    if (unit.is_relocatable && unit.error.empty() && seen.insert(unit.source.file).second) units.push_back(unit);
  std::vector<std::string> cubins(units.size());
  in_parallel(units.size(), usable_cores(), [&](std::size_t index) {
    rewriter::ProjectUnit& unit = units[index];
    unit.source.arch = options_.arch;
    const fs::path cubin = workspace_.fresh_path("unit") += ".cubin";
    try {
      std::vector<std::string> words = command_for(unit, {});
      words.insert(words.end(), {"-cubin", "-o", cubin});
      run(std::move(words));
      cubins[index] = cubin;
    } catch (const VariantFailure&) {
      return;  // the linker says what is missing, if anything
    }
  });
  std::erase(cubins, "");
  return cubins;
}

}  // namespace autotune::tuner

#include "runtime/compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <utility>

#include "runtime/error.h"
#include "runtime/shared_library.h"

namespace autotune::runtime {

struct Compiler::Nvrtc {
  SharedLibrary library;

  AUTOTUNE_IMPORT(library, nvrtcVersion);
  AUTOTUNE_IMPORT(library, nvrtcGetErrorString);
  AUTOTUNE_IMPORT(library, nvrtcCreateProgram);
  AUTOTUNE_IMPORT(library, nvrtcDestroyProgram);
  AUTOTUNE_IMPORT(library, nvrtcAddNameExpression);
  AUTOTUNE_IMPORT(library, nvrtcCompileProgram);
  AUTOTUNE_IMPORT(library, nvrtcGetLoweredName);
  AUTOTUNE_IMPORT(library, nvrtcGetProgramLogSize);
  AUTOTUNE_IMPORT(library, nvrtcGetProgramLog);
  AUTOTUNE_IMPORT(library, nvrtcGetCUBINSize);
  AUTOTUNE_IMPORT(library, nvrtcGetCUBIN);
  AUTOTUNE_IMPORT(library, nvrtcGetPTXSize);
  AUTOTUNE_IMPORT(library, nvrtcGetPTX);
  AUTOTUNE_IMPORT(library, nvrtcGetNumSupportedArchs);
  AUTOTUNE_IMPORT(library, nvrtcGetSupportedArchs);

  explicit Nvrtc(const Toolkit& toolkit) : library(toolkit.library("nvrtc")) {}

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) throw Error(std::string("NVRTC: ") + nvrtcGetErrorString(result));
  }

  std::string read(nvrtcProgram program, decltype(nvrtcGetCUBINSize) get_size, decltype(nvrtcGetCUBIN) get) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  }
};

Compiler::Compiler(const Toolkit& toolkit) : nvrtc_(std::make_unique<Nvrtc>(toolkit)) {}

Compiler::~Compiler() = default;

int Compiler::version() const {
  int major = 0;
  int minor = 0;
  nvrtc_->check(nvrtc_->nvrtcVersion(&major, &minor));
  return 1000 * major + 10 * minor;
}

Compilation Compiler::compile(const std::string& source, const std::string& kernel,
                              const std::vector<std::string>& options) const {
  Program program = compile_program(source, {kernel}, options);
  return {std::move(program.image), program.names.empty() ? "" : program.names.front(), std::move(program.log)};
}

Program Compiler::compile_program(const std::string& source, const std::vector<std::string>& names,
                                  const std::vector<std::string>& options) const {
  const Nvrtc& nvrtc = *nvrtc_;
  nvrtcProgram program = nullptr;
  nvrtc.check(nvrtc.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.nvrtcDestroyProgram)> owner(&program, nvrtc.nvrtcDestroyProgram);
  for (const std::string& name : names) nvrtc.check(nvrtc.nvrtcAddNameExpression(program, name.c_str()));

  // With its cache on, NVRTC starts the driver, and a hit leaves ptxas's log empty. The seed makes names in anonymous
  // namespaces, and so whole cubins, the same each time.
  constexpr int kFirstWithBoth = 12090;
  std::vector<const char*> words;
  if (version() >= kFirstWithBoth) words = {"--no-cache", "--frandom-seed=1"};
  for (const std::string& option : options) words.push_back(option.c_str());
  const nvrtcResult result = nvrtc.nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data());

  Program compilation;
  compilation.log = nvrtc.read(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
  if (compilation.log.ends_with('\0')) compilation.log.pop_back();
  if (result != NVRTC_SUCCESS) {
    if (compilation.log.empty()) compilation.log = nvrtc.nvrtcGetErrorString(result);
    return compilation;
  }
  for (const std::string& name : names) {
    const char* lowered = nullptr;
    nvrtc.check(nvrtc.nvrtcGetLoweredName(program, name.c_str(), &lowered));
    compilation.names.emplace_back(lowered);
  }
  compilation.image = nvrtc.read(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
  if (compilation.image.empty()) compilation.image = nvrtc.read(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
  return compilation;
}

std::string Compiler::target_for(const std::string& arch) const {
  int count = 0;
  nvrtc_->check(nvrtc_->nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);  // in rising order
  nvrtc_->check(nvrtc_->nvrtcGetSupportedArchs(known.data()));
  const int wanted = std::stoi(arch.substr(arch.find('_') + 1));
  const auto later = std::ranges::upper_bound(known, wanted);
  return later == known.begin() || later[-1] == wanted ? arch : "compute_" + std::to_string(later[-1]);
}

}  // namespace autotune::runtime

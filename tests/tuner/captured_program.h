// A fixture that builds a small program with nvcc and captures a launch from it, without the rewriter.
#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "tests/runtime/needs_gpu.h"
#include "tuner/launch/program.h"
#include "tuner/measure/compile_pool.h"
#include "tuner/measure/gpu.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/system/files.h"

namespace autotune::tuner {

class CapturedProgram : public testing::NeedsGpu {
 protected:
  static rewriter::Parameter pointer(const std::string& name, rewriter::Contents contents = {}) {
    return {name, 8, {{0, name, contents}}};
  }

  void build(const std::string& source) {
    options = {.file = workspace.fresh_path("source") / "main.cu", .arch = device.arch, .cuda_root = toolkit.root};
    write_file(options.file, source);
    const Nvcc nvcc(workspace, options);
    built = nvcc.build_original();
    program = nvcc.link(built);
  }

  // Its pointers are to elements that hold no pointers.
  std::filesystem::path capture(rewriter::KernelInfo kernel, const std::string& argument = "",
                                Seconds limit = Seconds(60)) {
    kernel.elements.resize(1);
    return capture_launches(workspace, {{program, argument}, limit}, kernel.name,
                            request_for(kernel, built.cubin, toolkit), workspace.fresh_path("captures"))
        .folders.front();
  }

  Binary from_program(const std::string& signature) const {
    return {built.cubin, find_kernel(built.kernels, signature)->mangled};
  }

  Binary from_nvrtc(const std::string& source, const std::string& kernel, Contraction fusing = Contraction::kFused) {
    if (!pool) pool.emplace(workspace, options);
    const runtime::Compilation compilation = pool->compile(source, kernel, fusing, Seconds(60));
    return {compilation.cubin, compilation.kernel};
  }

  Workspace workspace{::testing::TempDir()};
  runtime::Toolkit toolkit = runtime::Toolkit::find();
  rewriter::SourceOptions options;
  FileBuild built;
  std::filesystem::path program;
  std::optional<CompilePool> pool;
};

// For variants that must not need the second build.
inline std::pair<Binary, Binary> never_unfused() { throw std::logic_error("asked for a build with --fmad=false"); }

}  // namespace autotune::tuner

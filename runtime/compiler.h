#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/toolkit.h"

namespace autotune::runtime {

struct Compilation {
  std::string cubin;   // empty if the source did not compile
  std::string kernel;  // mangled
  std::string log;

  bool succeeded() const { return !cubin.empty(); }
};

// Source with several kernels and variables.
struct Program {
  std::string image;               // a cubin, or PTX for a virtual architecture; empty if the source did not compile
  std::vector<std::string> names;  // mangled
  std::string log;
};

// NVRTC, which needs no GPU. Its threads mostly wait for one another, so compile in several processes for speed.
class Compiler {
 public:
  explicit Compiler(const Toolkit& toolkit);
  ~Compiler();

  // As CUDA_VERSION counts.
  int version() const;

  // `kernel` is a C++ name such as `ns::Scan<int, 512>`. The options must name a real architecture (-arch=sm_90).
  Compilation compile(const std::string& source, const std::string& kernel,
                      const std::vector<std::string>& options) const;

  // A variable's name starts with `&`.
  Program compile_program(const std::string& source, const std::vector<std::string>& names,
                          const std::vector<std::string>& options) const;

  // What to compile for, to run on `arch`: itself or, for a GPU that is newer than NVRTC, a virtual architecture.
  std::string target_for(const std::string& arch) const;

 private:
  struct Nvrtc;
  std::unique_ptr<const Nvrtc> nvrtc_;
};

}  // namespace autotune::runtime

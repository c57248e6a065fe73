// What a caller must know about a kernel to capture, launch and check it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/diagnostics.h"
#include "runtime/launch_rule.h"

namespace autotune::rewriter {

// What is known about the memory behind a pointer or a symbol.
struct Contents {
  int float_bytes = 0;              // 2, 4 or 8 if it holds only IEEE floats of that width, else 0
  bool only_float_atomics = false;  // the kernel writes it, and only with floating-point atomics
};

struct PointerField {
  std::size_t offset = 0;  // within the parameter
  std::string name;        // such as `x` or `A.elements`
  Contents contents;
};

struct Parameter {
  std::string name;
  std::size_t bytes = 0;
  std::vector<PointerField> pointers;
};

// A __constant__ or __device__ variable that the kernel reaches.
struct Symbol {
  std::string name;  // qualified, as a demangler writes it
  bool constant = false;
  Contents contents;
};

struct KernelInfo {
  std::string name;       // as --entry takes it: `ns::Scan<int, 512>`
  std::string base_name;  // `Scan`
  std::string signature;  // the demangled symbol, or the plain name of an extern "C" kernel
  Place place;
  std::vector<Parameter> parameters;
  std::vector<Symbol> symbols;

  // The signatures of every kernel that an in-place diff changes: this one and its template's other instantiations.
  std::vector<std::string> instantiations;

  // The kernel declares dynamic shared memory, or a launch site asks for some.
  bool uses_dynamic_shared = false;

  // From the first launch site whose block is a constant.
  std::optional<Dim3> block;

  // Why a captured launch could not be replayed, such as a texture argument. Empty if it can.
  std::string replay_obstacle;
};

// The launch that the static model assumes.
struct ModelLaunch {
  LaunchShape shape;
  std::vector<std::vector<std::byte>> arguments;  // per parameter; may be empty, and sizes are then taken as large
};

}  // namespace autotune::rewriter

// What a caller must know about a kernel to capture, launch and check it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/diagnostics.h"
#include "runtime/launch_rule.h"

namespace autotune::rewriter {

struct Scalar {
  enum class Kind { kOther, kBool, kSigned, kUnsigned, kFloat, kBfloat16 };

  Kind kind = Kind::kOther;
  std::size_t bytes = 0;

  bool operator==(const Scalar&) const = default;
};

// A texture or surface object, in an argument or an element.
struct Handle {
  std::size_t offset = 0;
  bool is_surface = false;
};

// One element of a buffer or a symbol, without array dimensions. Types may refer to themselves, so elements refer to
// each other by their position in KernelInfo::elements.
struct Element {
  struct Pointer {
    std::size_t offset = 0;
    std::size_t element = 0;
  };

  std::size_t bytes = 1;
  Scalar scalar;  // what it consists of: a float for a float4, and kOther for a mixture or for void
  std::vector<Pointer> pointers;
  std::vector<Handle> handles;
};

// What is known about the memory behind a pointer or a symbol.
struct Contents {
  int float_bytes = 0;              // 2, 4 or 8 if it holds only IEEE floats of that width, else 0
  bool only_float_atomics = false;  // the kernel writes it, and only with floating-point atomics
  std::size_t element = 0;          // in KernelInfo::elements
  bool is_bfloat16 = false;         // it holds only those

  static Contents of(const std::vector<Element>& elements, std::size_t element) {
    const Scalar scalar = elements[element].scalar;
    return {.float_bytes = scalar.kind == Scalar::Kind::kFloat ? static_cast<int>(scalar.bytes) : 0,
            .element = element,
            .is_bfloat16 = scalar.kind == Scalar::Kind::kBfloat16};
  }
  bool has_floats() const { return float_bytes != 0 || is_bfloat16; }
};

struct PointerField {
  std::size_t offset = 0;  // within the parameter
  std::string name;        // such as `x` or `A.elements`
  Contents contents;
};

// A number among a kernel's arguments.
struct ScalarField {
  std::size_t offset = 0;  // within the parameter
  std::string name;        // such as `n`, `A.width` or `weights.values[2]`
  Scalar type;

  // Whether a step can name it.
  bool is_nameable_integer() const {
    return (type.kind == Scalar::Kind::kSigned || type.kind == Scalar::Kind::kUnsigned) && type.bytes <= 8 &&
           name.find('[') == std::string::npos;
  }
};

struct Parameter {
  std::string name;
  std::size_t bytes = 0;
  std::vector<PointerField> pointers;
  std::vector<ScalarField> scalars;
  std::vector<Handle> handles;
};

// A __constant__ or __device__ variable that the kernel reaches.
struct Symbol {
  std::string name;  // qualified, as a demangler writes it
  bool constant = false;
  Contents contents;
  std::size_t bytes = 0;
};

struct KernelInfo {
  std::string name;       // as --entry takes it: `ns::Scan<int, 512>`
  std::string base_name;  // `Scan`
  std::string signature;  // the demangled symbol, or the plain name of an extern "C" kernel
  Place place;
  std::vector<Parameter> parameters;
  std::vector<Symbol> symbols;
  std::vector<Element> elements;

  // The signatures of every kernel that an in-place diff changes: this one and its template's other instantiations.
  std::vector<std::string> instantiations;

  // A template argument is a lambda's type. A slice has a struct in its place, and so another symbol.
  bool takes_lambda = false;

  // The kernel declares dynamic shared memory, or a launch site asks for some.
  bool uses_dynamic_shared = false;

  // From the first launch site whose block is a constant.
  std::optional<Dim3> block;

  // It turns an integer into a pointer, or reads a pointer from memory of another type.
  bool makes_addresses = false;

  // Why a captured launch could not be replayed, such as a pointer to a function. Empty if it can.
  std::string replay_obstacle;
  // Of a texture or a surface that it reaches, which only a capture can give. Empty if there is none.
  std::string handle_name;
};

// Buffers that a kernel fills side by side, at places that atomics hand out. The order of their rows is the threads'.
struct AppendedList {
  struct Column {
    std::string symbol;  // or empty, for the pointer at that offset of that parameter
    std::size_t parameter = 0;
    std::size_t offset = 0;
    std::size_t row_bytes = 0;
  };
  std::vector<Column> columns;
};

// The launch that the static model assumes.
struct ModelLaunch {
  LaunchShape shape;
  Arguments arguments;                  // may be empty, and sizes are then taken as large
  std::vector<ModelLaunch> others;      // that the program makes, as far as they are known
  std::vector<Allocation> allocations;  // that the arguments point into

  // Arguments that are not known count as ones that the rule takes.
  bool is_taken_by(const LaunchRule& rule) const {
    return rule.apply(shape) &&
           (arguments.empty() || (rule.takes(arguments) && rule.finds_apart(arguments, allocations)));
  }
};

}  // namespace autotune::rewriter

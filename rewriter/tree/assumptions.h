// What one parse of a kernel takes for granted, and another build need not share.
//
// The tree is the kernel as one build compiles it: with that build's #if branches, macros, types and template
// arguments. The frontend lists here all of those that the kernel reaches, and emit/diff/build_guard.h turns the list
// into conditions under which any other build runs the original. So a rewrite may rely on every type and constant in
// the tree, and on skipped text staying skipped. For
//
//   #ifndef TILE                          kText       TILE is 16        from the build
//   #define TILE 16                       kCondition  !defined(WIDE)    from the build
//   #endif                                kType       real is float     from the source
//   #ifdef WIDE                           kNumber     STEPS is 4        from the instantiation
//   typedef double real;
//   #else
//   typedef float real;
//   #endif
//   template <int STEPS> __global__ void Kernel(real* x) { __shared__ real tile[TILE]; ... }
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewriter/diagnostics.h"
#include "rewriter/tree/source.h"

namespace autotune::rewriter {

struct Assumption {
  enum class Kind {
    kCondition,  // `subject` holds in an #if
    kCompiled,   // `place` is compiled. No condition can tell, so a diff defines a macro there
    kSkipped,    // the same for text that is not
    kNumber,     // the constant `subject` is `value`
    kType,       // the type `subject` is `value`
    kTypeMacro,  // the same for a macro, whose other values would not even let the tuned code compile
    kText,       // the macro `subject` expands to what `value` does
  };
  // What can make it false.
  enum class Origin {
    kSource,  // only an edit
    kBuild,   // also a flag, or another file that includes the kernel's
    kInstantiation,
  };

  Kind kind = Kind::kCondition;
  Origin origin = Origin::kBuild;
  std::string subject;
  std::string value;
  Span place;

  bool is_for_device = false;      // it depends on the architecture, so host code cannot test it
  bool is_local = false;           // the kernel's body declares it, so a copy of the kernel has its own
  bool is_number = false;          // a kText whose value is an integer
  bool is_constant = false;        // and which sizes an array or chooses code, and so is a constant in every build
  bool is_about_includer = false;  // a kCompiled for a declaration that the kernel's header does not bring itself
  bool is_for_header = false;      // it holds beside the kernel, but perhaps not further down

  bool operator==(const Assumption&) const = default;
};

// A template argument that code beside the kernel cannot name: a lambda, or a struct that is declared after it. A diff
// marks it where it is written, and tests there what only that place can see.
struct LateArgument {
  std::string parameter;
  std::vector<Assumption> assumptions;
  Span lead;         // before the declaration at namespace scope that holds it
  Span text;         // of the lambda, or of the struct's closing brace
  std::string name;  // of the struct; empty for a lambda
  bool ends_private = false;
};

struct Assumptions {
  std::vector<Assumption> all;
  std::optional<LateArgument> late;
  // Why some of them cannot be written as conditions.
  std::optional<Refusal> obstacle;
  // The kernel's symbols, by name, that another build may not declare.
  std::set<std::string> conditional_symbols;
};

}  // namespace autotune::rewriter

// What a diff must know beyond the kernel's own text: its neighbours in the file, and the other units of the build.
// It holds no Clang type.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/project.h"
#include "rewriter/tree/source.h"

namespace autotune::rewriter {

// A declaration or an explicit instantiation of the kernel. A host function that other units link to gets the same.
struct Redeclaration {
  Span end;               // of its semicolon; in a macro, of its parameters
  Span start;             // whose margin it has
  std::string head;       // `template <class T>`, `template`, `extern "C"` or nothing
  std::string qualifier;  // `ns::`
  std::string arguments;  // `<float, 256>`
  std::vector<std::string> parameters;
  bool is_in_macro = false;
  bool is_read_by_host_compiler = false;  // which may not know CUDA's types
};

// A host function with external linkage, which is like the kernel's in every way.
struct Linkage {
  std::vector<Redeclaration> redeclarations;
  std::size_t inherited_defaults = 0;  // the last parameters, whose default arguments an earlier declaration gives
  bool is_c = false;
  std::string visibility;  // if the compiler's own choice would differ
};

// From one #if, #elif or #else to the next directive of its group.
struct IfBranch {
  Span text;
  bool is_for_cuda = false;  // no host compiler takes it
};

// A declaration at namespace scope, or a directive that gives a name a meaning.
struct Neighbour {
  std::string name;  // empty if it may be any
  Span place;
  bool shares_scope = false;  // with the kernel
};

struct Surroundings {
  // Of the kernel's file.
  std::vector<IfBranch> branches;
  std::vector<Neighbour> neighbours;

  std::optional<Linkage> linkage;  // none if the host function is static
  std::deque<SourceFile> files;    // of other units, where a site or a redeclaration lies

  // The units that share a file with this one, or that have the kernel's name in theirs.
  struct Relative {
    Dependent dependent;
    bool has_name = false;    // of the kernel, in any of its files
    bool may_use_it = false;  // and not only in a declaration
  };
  std::vector<Relative> relatives;

  std::string unit_with_other_code;  // one that compiles the kernel's text into something else
  std::vector<std::string> notes;    // on launches that are left alone
};

}  // namespace autotune::rewriter

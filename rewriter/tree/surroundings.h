// What a diff must know beyond the kernel's own text: its neighbours in the file, and the other units of the build.
// It holds no Clang type.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/project.h"
#include "rewriter/tree/parsed_kernel.h"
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
  std::string space;  // its namespace, if that is named and lies right in the kernel's
};

// Of a kernel that is an explicit specialisation. Its tuned copy is a plain kernel. The host function is a template
// like the kernel's, which only hands the launch on, with a specialisation like the kernel. So C++ chooses in each
// build.
struct Specialization {
  Definition primary;         // the template's head, in the same file. A mere declaration's `whole` has its semicolon
  Span keywords;              // `template <>`, up to the next token
  Span arguments;             // `<float>`, from the end of the name. Empty if all are deduced
  bool needs_static = false;  // its linkage is internal, and only the template says so
  bool is_declared_earlier = false;  // or may be in another build, so that a launch may come before it
};

// A use of a macro that takes the kernel as an argument, and launches it. Other uses may give it other kernels, so this
// one goes to a copy of the macro.
struct MacroLaunch {
  Span macro;     // its name in the use
  Span argument;  // `ns::Kernel<float>`
  Span kernel;    // the name in that
  Span definition;
  Span defined_name;
  std::size_t mentions = 0;          // of the parameter, in the macro's body
  std::vector<LaunchSite> launches;  // in the body. The name of each is the parameter
};

// The lambda that host code hands to the kernel (LateArgument in assumptions.h). A step that changes it changes a
// struct that does the same, and that stands before the lambda's function.
struct GivenLambda {
  Span body;
  std::string obstacle;  // why there can be no such struct. The rest is set if there is none

  std::vector<std::string> members;         // declarations, in nvcc's layout
  std::vector<std::string> captures;        // what initialises each, where the lambda is written
  std::string signature;                    // of its operator()
  std::vector<std::string> outer_names;     // declarations of the function's types and constants that the body uses
  std::set<std::string> kernel_parameters;  // that take it
};

struct Surroundings {
  // Of the kernel's file.
  std::vector<IfBranch> branches;
  std::vector<Neighbour> neighbours;

  std::optional<GivenLambda> lambda;
  std::optional<Specialization> specialization;
  std::vector<MacroLaunch> macro_launches;  // each is also among the definition's sites, by the kernel's name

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

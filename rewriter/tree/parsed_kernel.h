// All that the frontend learns from Clang. Nothing after it needs Clang's AST.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewriter/architecture.h"
#include "rewriter/kernel_info.h"
#include "rewriter/tree/node.h"
#include "rewriter/tree/source.h"

namespace autotune::rewriter {

// `Kernel<T><<<grid, block>>>(arguments)`
struct LaunchSite {
  Span name;
  Span opening;  // <<<
  Span closing;  // from >>> to the parenthesis after it
  int settings = 2;
  bool has_arguments = true;
  bool precedes_definition = false;
};

// The text around the kernel's body, from which a second kernel and a host function are written.
struct Definition {
  Span whole;       // from `template`, or the first specifier, to the closing brace; none if a macro writes it
  Span lead;        // where a declaration may go before the kernel and its comment
  Span file_scope;  // where an #include may go before it
  Span name;
  Span parameters;  // between the parentheses
  Span prototype;   // the end of a declaration that comes before it, if there is one
  bool has_c_linkage_block = false;
  std::optional<Span> c_linkage;  // an `extern "C"` before it, with no span if a macro writes that

  struct Namespace {
    std::string name;  // empty if it is anonymous
    bool is_inline = false;
  };
  std::vector<Namespace> namespaces;  // that the kernel is a member of, from the outermost

  std::string template_header;                                    // `template <class T, int N>`
  std::string template_arguments;                                 // `<T, N>`
  std::set<std::pair<std::string, std::string>> template_values;  // as declared: `int` and `N`

  struct HostParameter {
    std::string declaration;
    std::string default_value;
    std::string name;
  };
  std::vector<HostParameter> host_parameters;

  std::vector<LaunchSite> sites;
  bool is_named_elsewhere = false;      // by a launch of any form, or to take its address
  bool attributes_are_set = false;      // by cudaFuncSetAttribute or cudaFuncSetCacheConfig
  bool may_be_sought_in_graphs = true;  // by code that reads or edits a graph's nodes

  // Why the kernel cannot be given a tuned twin.
  std::optional<Refusal> copy_obstacle;
};

// What the kernel reaches, as one text. A variant's kernel goes between the halves.
struct Slice {
  std::string before;
  std::string after;
  std::string kernel;  // its name, with namespaces and template arguments
};

// What a diff records of the source that it came from.
struct Provenance {
  std::vector<std::string> code;     // the user's declarations and macros that the kernel reaches, without their layout
  std::string digest;                // of those
  std::vector<std::string> defines;  // of the command line, that those name
  std::string arch;
};

// A __constant__ variable that the kernel reaches.
struct ConstantTable {
  VariablePtr variable;
  std::string name;  // by which the start of the kernel can refer to it; empty if there is none

  std::string obstacle;  // why it cannot become a __device__ variable. The rest is set if there is none
  Span declaration;
  Span keyword;  // __constant__
  bool is_declared_device = false;
};

struct Assumptions;
struct Surroundings;

struct ParsedKernel {
  // Spans point into these, so copies share them.
  struct Texts {
    std::deque<SourceFile> files;
    std::deque<SourceFile> expansions;
  };
  std::shared_ptr<Texts> texts = std::make_shared<Texts>();
  std::deque<SourceFile>& files = texts->files;

  // The same kernel with trees of the functions' expanded text (source.h). Null if that is the written text.
  std::shared_ptr<const ParsedKernel> expanded;
  bool is_expanded = false;

  std::shared_ptr<const Function> function;
  KernelInfo info;
  std::vector<VariablePtr> symbols;     // in the order of info.symbols
  std::set<std::string> static_locals;  // the names of those that only their own function can name
  std::vector<ConstantTable> constant_tables;
  Definition definition;
  std::shared_ptr<const Surroundings> surroundings;
  std::shared_ptr<const Assumptions> assumptions;
  Architecture architecture;
  Slice slice;
  Provenance provenance;
  bool has_main = false;
  bool has_launch_bounds = false;
  unsigned most_threads = 1024;  // in a block, by __launch_bounds__

  // A new local name must differ from the first, and a new name at file scope from the second.
  std::set<std::string> names_in_kernel;
  std::set<std::string> names_in_file;

  bool is_template() const { return !definition.template_header.empty(); }
};

}  // namespace autotune::rewriter

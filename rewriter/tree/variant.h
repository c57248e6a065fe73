// A kernel after some steps: its tree, and what must go with it.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "rewriter/tree/apart.h"
#include "rewriter/tree/node.h"
#include "rewriter/tree/parsed_kernel.h"
#include "runtime/launch_rule.h"

namespace autotune::rewriter {

// How many of the kernel's assumptions (assumptions.h) an edit in place rests on. A tuned copy rests on them all.
enum class Reliance {
  kNone,     // a hint to the compiler
  kExtents,  // as kCode, and the edit is undone by giving arrays their old extents
  kCode,     // it holds for any numbers, as long as the same code is compiled for the same types
  kAll,
};

struct Analysis;

class Variant {
 public:
  explicit Variant(const ParsedKernel& parsed) : kernel(&parsed), body(parsed.function->body) {}

  // A name for a new local variable: the wish, with a number if the wish is taken.
  std::string local_name(const std::string& wish);
  // The same for a name that differs from all in the file.
  std::string global_name(const std::string& wish);
  // The same for a declaration at file scope, where other files' diffs may put theirs.
  std::string file_scope_name(const std::string& wish);

  // Keeps new names away from those of code that is brought into the kernel. False if one has been given out already.
  bool keep_clear_of(const std::set<std::string>& names);

  // The name of a device function that goes before the kernel. `write` gets that name and gives the definition, with
  // two spaces a level, and an `@` where it declares a name, so that no macro takes that. It is called once for each
  // wish.
  std::string helper(const std::string& wish, const std::function<std::string(const std::string& name)>& write);

  // A named constant, which is declared at the top of the kernel if the tree uses it. One wish and value give one name.
  NodePtr constant(const std::string& wish, std::int64_t value, const TypePtr& type);

  // The block of the kernel as it is so far, if the rule fixes it.
  std::optional<Dim3> tuned_block() const;
  // Its size along an axis: a named constant if it is fixed, and else blockDim.
  NodePtr block_size(int axis);

  struct Helper {
    std::string name;
    std::string definition;
    bool reads_position = false;  // threadIdx or its like, which no tree shows
  };

  // A device function's copy, which later steps may change or copy again.
  struct FunctionCopy {
    std::shared_ptr<const Function> original;
    std::string template_parameters;  // that were added
    std::string definition;           // as `functions` has it
  };

  const ParsedKernel* kernel;
  NodePtr body;
  LaunchRule rule;
  std::string grid_parameter;                   // the name of the parameter that LaunchRule::passes_grid() adds
  std::vector<std::string> inverse_parameters;  // and those for LaunchRule::divisors
  std::map<std::pair<std::string, std::int64_t>, NodePtr> constants;
  std::map<std::string, Helper> helpers;
  std::vector<std::string> functions;       // that go after the helpers, in order, and in the file's own style already
  bool has_arrays_at_file_scope = false;    // among `functions`
  ApartPointers apart_pointers;             // the parameters in LaunchRule::apart
  std::set<const Variable*> mapped_arrays;  // whose every access goes through an index function
  std::map<std::string, FunctionCopy> function_copies;  // by name
  std::set<const Variable*> global_tables;              // __constant__ variables that are declared __device__ instead
  int least_blocks = 0;  // the second argument of the tuned kernel's __launch_bounds__, if it is to have one
  std::size_t freed_stack_bytes = 0;
  bool reorders = false;     // a step has changed the order of a sum or a product of floats
  bool is_hampered = false;  // a step did less than it would have, had it seen inside a macro

  // The most that any step has. Each starts at kAll, and may lower that.
  Reliance reliance = Reliance::kNone;
  std::vector<const Variable*> padded_arrays;  // whose last extent is the old one plus a number

  mutable std::map<NodePtr, std::shared_ptr<const Analysis>> facts;  // by body; see analysis/facts.h

 private:
  std::string unused_name(const std::string& wish, const std::set<std::string>& users);

  std::set<std::string> names_;
  std::set<std::string> brought_in_;
};

}  // namespace autotune::rewriter

// The index analysis: every memory access of a tree as an Index, with the branches and loops around it. It follows
// values through variables, struct fields, pointers and the user's device functions.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/analysis/index.h"
#include "rewriter/kernel_info.h"
#include "rewriter/tree/apart.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

enum class Space { kGlobal, kShared, kConstant, kLocal, kUnknown };

// One condition for running an access. In the middle of a very long context, one opaque condition of no loop and no
// branch stands for each series of branches.
struct Control {
  Index condition = 1;
  int loop = -1;    // the loop that it keeps going, or none
  int branch = -1;  // the two sides of one branch share this number
  bool is_else = false;

  bool operator==(const Control&) const = default;
};

// An if, a switch, or one of the operators ?:, && and ||.
struct Branch {
  const Node* node = nullptr;  // its first child is the test
  Index value;                 // of the test
};

// Code that runs straight through.
struct Stretch {
  std::vector<Control> context;
  int operations = 0;  // a rough count of its instructions
};

struct Loop {
  NodePtr node;  // kFor, kDo or kCopies
  const Atom* counter;
  Index condition;
  std::vector<Control> context;  // outside it
};

struct Access {
  NodePtr object;  // null where a library function or unmodelled code makes the access
  Line line;
  Index address;  // in bytes
  Space space = Space::kUnknown;
  TypePtr type;  // null if the extent is unknown
  bool reads = false;
  bool writes = false;
  bool is_atomic = false;
  Apart apart = Apart::kUnchecked;
  bool is_direct = false;  // a load, assignment or increment in the kernel's own body
  std::vector<Control> context;

  // The subscripts of array dimensions, with their extents.
  std::vector<std::pair<Index, std::int64_t>> subscripts;

  // The array or parameter that the address is in, or null.
  const Variable* variable = nullptr;
  // Of the library function that is given the address.
  const Node* call = nullptr;

  bool is_in_loop(int loop) const;
};

struct Analysis {
  Atoms atoms;
  std::vector<Access> accesses;  // in the order of evaluation
  std::map<int, Loop> loops;
  std::map<int, Branch> branches;
  std::vector<Stretch> stretches;
  std::map<const Node*, Index> conditions;          // of kIf and kFor statements, and the operands of && and ||
  std::vector<const Node*> calls_without_accesses;  // in the kernel's own body

  // The first call that touches memory and was too large to follow. It counts as code that may do anything.
  std::optional<Line> unfollowed_call;
  bool wraps_at_24_bits = false;  // some index may, which has come through __mul24

  // -1 for a loop that the analysis did not reach.
  int loop_number(const Node& loop) const;
};

// `body` is the kernel's, or a variant of it.
Analysis analyse(const Function& kernel, const NodePtr& body, const ApartPointers& apart = {});

// False only if the two cannot touch the same byte.
bool may_alias(const Access& left, const Access& right);
// The same if one of them writes, so that their order may matter.
bool may_conflict(const Access& left, const Access& right);

// Whether one of the original's threads may make `later` after `first`. Both are among the analysis's accesses.
bool may_follow(const Analysis& analysis, const Access& first, const Access& later);

// For messages: the array's or pointer's name.
std::string name_of(const Access& access);
// The same as a part of a variable's name.
std::string stem_of(const Access& access);

// The integer argument whose value is the number of elements between the accesses of neighbouring positions, as `step`
// is in `x[i * step]`. Null if there is none.
const Atom* argument_stride(const Access& access, const std::function<bool(const Atom&)>& is_position);

// The field that a kParameter atom stands for. Empty if it is none of KernelInfo's.
std::string field_name(const KernelInfo& info, const Atom& parameter);

}  // namespace autotune::rewriter

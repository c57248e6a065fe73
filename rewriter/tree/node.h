// The kernel tree: a function's statements and expressions, each of which remembers its source text.
//
// Nodes are immutable, and variants share them. There are three sorts:
//   parsed   made by the frontend. It prints as its own bytes.
//   derived  a parsed node with other children. It prints as the bytes of its `original`, edited where they differ.
//   new      made by a rewrite. It prints by its kind.
// So replacing `x` in `sum += x  /* scaled */ * y` changes one byte, and a node moved into a new loop keeps its
// comments and macros. A parsed node inside a macro's body has no span: it can be neither moved nor replaced.
//
// What C++ leaves unsaid is spelled out in `implicit` nodes, which print as their child. Every read is a kLoad, an
// array that decays is under a kAddress, and a reference is a pointer under a kDereference. So `y[i] = a` is
//   kAssign(kSubscript(kLoad(y), kLoad(i)), kLoad(a))
// and the parent of an object says all that can happen to it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/tree/source.h"
#include "rewriter/tree/type.h"

namespace autotune::rewriter {

enum class Storage { kPrivate, kShared, kConstant, kGlobal };

struct Variable {
  std::string name;
  TypePtr type;
  Line line;
  Storage storage = Storage::kPrivate;
  std::string alignment;     // the argument of alignas, if it is declared with one
  int block_dimensions = 0;  // of a shared array: how many of its first dimensions count merged blocks
  bool is_reference = false;
  bool is_deduced = false;  // its type is written with `auto`
  bool borrowed = false;    // a reference parameter that is only read or assigned, and so counts as the object itself
  // A reference or pointer parameter, for which an argument that is not a const object may choose another function.
  bool minds_const = false;
  bool escaped = false;             // something other than its name may reach it
  bool is_read_by_address = false;  // a kernel's parameter that never changes, and so does not count as escaped
  bool is_named_in_type =
      false;  // a constant that a type or a template's argument mentions, where the tree does not show it
  std::optional<Line> hidden_use;  // a mention that is not in the tree: a capture, a decltype, a discarded statement
  std::string plain_name;          // of a new variable: printed in place of `name` where that hides nothing
};
using VariablePtr = std::shared_ptr<const Variable>;

enum class Builtin { kThreadIdx, kBlockIdx, kBlockDim, kGridDim, kOriginalGrid };

// What a node does beyond computing, reading and writing.
enum Trait : unsigned {
  kBarrier = 1U << 0,
  kWarpExchange = 1U << 1,
  kFence = 1U << 2,
  kAtomic = 1U << 3,
  kVolatile = 1U << 4,
  kOutput = 1U << 5,
  kClock = 1U << 6,
  kWritesArguments = 1U << 7,  // a library function that may write through the pointers it is given
  kUnknown = 1U << 8,          // may do anything, even return
  // A library function that reads threadIdx or blockDim, so a block must keep its threads. With kWarpExchange, all of
  // them may have to take part.
  kOwnBlock = 1U << 9,
};

// Children are listed after each kind.
enum class Kind {
  kConstant,     // `value` is set for integers; `text` is empty where no file spells it, as for FLT_MAX
  kVariable,     // a merged thread's copy indices, along the axes whose bits `axis` has, or none
  kBuiltin,      // threadIdx.x and the like
  kLoad,         // object
  kModify,       // object, lent to a function that may read and assign it
  kAddress,      // object
  kDereference,  // pointer; `text` is "&" if it stands for a reference, whose text names the object
  kSubscript,    // array or pointer, index
  kMember,       // object; `value` is the offset in bytes
  kUnary,        // operand
  kBinary,       // left, right
  kAssign,       // object, value; also += and the like
  kIncrement,    // object
  kConditional,  // condition, value, value
  kCast,         // operand
  kParen,        // operand. An implicit one is around a field of a kList, and `value` is its offset
  kCall,         // arguments, the object first. `value` is the threads of CUB's block-wide sum of one integer each
  kList,         // the elements of a braced list
  kUnevaluated,  // the operand of sizeof
  kOpaque,       // operands; all else that it does is in `traits`
  kAllCopies,    // condition, tested for each of `value` copies, counted by `variable`; `text` says all or any

  kBlock,        // statements
  kSequence,     // statements with no braces around them
  kDeclaration,  // declarators
  kDeclarator,   // initial value or kEmpty, then the array's dimensions; `value` copies, if set
  kExpression,   // expression
  kIf,           // condition, statement, statement or kEmpty
  kFor,          // statement or kEmpty, condition or kEmpty, expression or kEmpty, body; also a while loop
  kDo,           // body, condition
  kSwitch,       // value, body
  kCase,         // statement
  kPragma,       // loop
  kCopies,       // statement, run for each of `value` merged threads in no particular order, counted by `variable`
  kLambda,       // block, run at once, so that a return in it ends only the block
  kReturn,       // value or none
  kBreak,
  kContinue,
  kComment,  // or a blank line
  kText,     // a declaration with no effect at run time
  kEmpty,
};

// The part that a statement plays in a variant.
enum class Role {
  kNone,
  kGuard,     // a kIf or kFor whose condition may be made stricter, because a fallback then does the work
  kFallback,  // the kCopies or kFor that does
  kByLeader,  // a kIf that keeps a statement to the first of the threads that stand for one of the original's
  kMeeting,   // a barrier that only orders those threads' accesses
};

// Of a call that names its function plainly: not through a macro, a namespace or an object.
struct CallText {
  std::string angled;                                          // what follows the name, such as `<float, 32>`
  std::optional<std::vector<std::string>> template_arguments;  // as written there, if each has text
};

struct Node;
struct Function;
using NodePtr = std::shared_ptr<const Node>;
using Nodes = std::vector<NodePtr>;

// The text of the constant for an element that a braced list leaves out.
inline constexpr const char* kLeftOut = "{}";

struct Node {
  Kind kind = Kind::kEmpty;
  Nodes children;
  std::string text;  // the operator, the name, or the words of a comment or pragma
  TypePtr type;      // of an expression or a declarator
  VariablePtr variable;
  std::shared_ptr<const Function> callee;  // null for a library function
  std::int64_t library_function = 0;       // of a parsed call: tells apart those of one name, such as get<0> and get<1>
  std::shared_ptr<const CallText> call_text;
  std::optional<std::int64_t> value;
  Builtin builtin = Builtin::kThreadIdx;
  int axis = 0;  // of a built-in variable. For what counts copies or has them, a bit for each of their axes
  unsigned traits = 0;
  Role role = Role::kNone;
  bool implicit = false;
  // A call that touches no memory but parameters of the kernel that never change, such as an accessor's `a[i]`.
  bool only_computes = false;
  // `i++`; a call written `object.method()`; a comment that ends the line of the statement before it.
  bool postfix = false;

  Line line;
  bool parsed = false;  // or derived
  Span span;
  NodePtr original;  // of a derived node

  const NodePtr& operator[](std::size_t index) const { return children[index]; }
  bool is(Kind other) const { return kind == other; }
  bool is(Kind other, std::string_view word) const { return kind == other && text == word; }
  bool is_statement() const { return kind >= Kind::kBlock; }
  bool has_statement_list() const { return kind == Kind::kBlock || kind == Kind::kSequence; }
  bool is_loop() const { return kind == Kind::kFor || kind == Kind::kDo; }

  // Of a kIf, a kConditional, a kSwitch or a loop.
  const NodePtr& condition() const { return children[is_loop() ? 1 : 0]; }
  // Of a kIf or a kConditional.
  const NodePtr& then_side() const { return children[1]; }
  const NodePtr& else_side() const { return children[2]; }
  // Of a kFor.
  const NodePtr& start() const { return children[0]; }
  const NodePtr& step() const { return children[2]; }
  // Of a loop, or of any other statement that has one statement under it.
  const NodePtr& body() const { return children[body_position()]; }
  std::size_t body_position() const { return is(Kind::kDo) ? 0 : children.size() - 1; }
  // Of a kDeclarator.
  const NodePtr& initial_value() const { return children[0]; }
  // The object of an access, and the right side of a kAssign.
  const NodePtr& target() const { return children[0]; }
  const NodePtr& assigned() const { return children[1]; }

  // What it does to the object that is its first child.
  bool is_write() const { return is(Kind::kAssign) || is(Kind::kIncrement) || is(Kind::kModify); }
  bool is_access() const { return is(Kind::kLoad) || is_write(); }
  // Whether it is that object, or a member or element inside it.
  bool selects_part() const {
    return is(Kind::kParen) || is(Kind::kMember) || (is(Kind::kSubscript) && children[0]->type->is_array());
  }

  bool may_skip_operand() const { return is(Kind::kConditional) || is(Kind::kBinary, "&&") || is(Kind::kBinary, "||"); }
  // Whether a call takes this argument by a reference that counts as the object itself.
  bool borrows(std::size_t position) const;
  // Also a remainder, and `/=` and `%=`.
  bool is_division() const { return (is(Kind::kBinary) || is(Kind::kAssign)) && text.find_first_of("/%") == 0; }

  bool declares(const Variable& other) const { return is(Kind::kDeclarator) && variable.get() == &other; }
  // A static or shared variable, of which a copy of the code would have its own.
  bool declares_static() const { return is(Kind::kDeclarator) && variable->storage != Storage::kPrivate; }
  bool names_shared() const { return variable && variable->storage == Storage::kShared; }
};

struct Function {
  std::string name;
  std::vector<VariablePtr> parameters;  // `this` first
  NodePtr body;

  // Directives and `if constexpr`, around which lies text that is not in the tree and so cannot be moved with it.
  struct Hidden {
    Span span;
    Line line;
    std::string keyword;  // of a directive
    std::string macro;    // the word after it
  };
  std::vector<Hidden> hidden;

  // Set if a copy of the definition would mean the same just before the kernel: a plain function in its namespace.
  // A method has one if its body would, with its object spelled out.
  struct Text {
    Span whole;
    Span name;
    Span parameters;                 // between the parentheses
    bool has_changed_macro = false;  // between it and the kernel, after all
    bool has_linkage = false;        // it starts with `extern`

    struct TemplateParameter {
      std::string name;
      std::string declared;  // `class`, `typename` or a type. Empty if `declared name` would not declare it
    };
    bool is_template = false;
    std::vector<TemplateParameter> template_parameters;
    Span template_end;  // where one more may go, if one may
    // Empty if the result's type is the same for all arguments, and else the parameter that it is. Nothing for others.
    std::optional<std::string> result_parameter;
  };
  std::optional<Text> text;
  // Set for a plain function with internal linkage, of which nvcc warns if nothing calls it.
  Span internal_start;
  bool is_statement_expression = false;  // its text lies in its one call, around the arguments
  // It uses the kernel's own variables, and is written out before the first step. The kernel has a kText for it.
  bool is_local_lambda = false;
  std::vector<VariablePtr> copied;  // those that it captures by copy

  // In the user's file, also if the tree is of the expanded text.
  Span written_body() const;
  bool can_be_copied() const { return text && !text->has_changed_macro; }
  // It may be written out at a call, but not copied.
  bool is_method() const { return !parameters.empty() && parameters[0]->name == "this"; }
  bool has_parameter(const Variable* variable) const;
};

// The `text` of the kText that declares a local lambda, and of the kOpaque that makes any other from its captures.
inline constexpr const char* kLocalLambda = "a local lambda";
inline constexpr const char* kClosure = "a lambda";

// The node with other children. Its text stays, and a subscript's type follows its array's.
NodePtr with_children(const NodePtr& node, Nodes children);
NodePtr with_child(const NodePtr& node, std::size_t index, NodePtr child);
NodePtr with_body(const NodePtr& node, NodePtr body);
NodePtr with_type(const NodePtr& node, TypePtr type);
NodePtr with_role(const NodePtr& node, Role role);
// A mention of another variable of the same name, and of its type.
NodePtr with_variable(const NodePtr& node, const VariablePtr& variable);

// An equal tree that shares no node with this one. Analyses tell nodes apart by address.
NodePtr duplicate(const NodePtr& node);

// Parents before children. Does not enter called functions.
void visit(const NodePtr& node, const std::function<void(const NodePtr&)>& visitor);
NodePtr find_node(const NodePtr& node, const std::function<bool(const Node&)>& matches);
int count_nodes(const NodePtr& node, const std::function<bool(const Node&)>& matches);
bool contains(const NodePtr& tree, const NodePtr& part);
// These two give null if the tree itself has none.
NodePtr declarator_of(const NodePtr& tree, const Variable& variable);
NodePtr mention_of(const NodePtr& tree, const Variable& variable);

// These enter each called function once, at its first call.
void visit_with_callees(const NodePtr& node, const std::function<void(const Node&)>& visitor);
NodePtr find_node_or_in_callees(const NodePtr& node, const std::function<bool(const Node&)>& matches);
// In those functions only.
NodePtr mention_in_callees(const NodePtr& tree, const Variable& variable);

// Rebuilds a tree from the leaves up. `change` gets each node as it was and as it is with its changed children, and
// returns what takes its place.
NodePtr transform(const NodePtr& node, const std::function<NodePtr(const Node& was, const NodePtr& now)>& change);
NodePtr with_replaced(const NodePtr& tree, const NodePtr& part, const NodePtr& replacement);

// The same operations on the same variables, whatever the spacing and parentheses.
bool same_expression(const NodePtr& left, const NodePtr& right);
void add_once(Nodes& expressions, const NodePtr& expression);

const NodePtr& without_parens(const NodePtr& node);
// Also without implicit conversions.
const NodePtr& without_conversions(const NodePtr& node);

// The variable of which an object is a part: `a` for `a[i].x`. Null for an object reached through a pointer.
const Variable* root_variable(const NodePtr& object);
// The variable whose value an expression is, apart from implicit conversions, or null.
const Variable* loaded_variable(const NodePtr& expression);

// A block's statements, or the statement alone.
Nodes statements_of(const NodePtr& statement);
Nodes without_comments(Nodes statements);

// The value of an integer constant, whether it is written in digits, named or computed.
std::optional<std::int64_t> constant_value(const NodePtr& expression);
// The same if it is written in digits, which mean the same wherever they are copied to.
std::optional<std::int64_t> literal_value(const NodePtr& expression);

// `{}` or `{0}`, however nested.
bool is_all_zeros(const NodePtr& value);

// Whether the node has text of its own, which a rewrite may move or replace.
bool has_text(const NodePtr& node);
// Whether that holds for each of its children.
bool can_take_apart(const NodePtr& node);

}  // namespace autotune::rewriter

// Makers of new nodes. The printer adds the parentheses and braces that they need.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "rewriter/tree/node.h"

namespace autotune::rewriter::build {

VariablePtr variable(std::string name, TypePtr type, std::string alignment = {});

NodePtr constant(std::int64_t value);
NodePtr constant(std::int64_t value, std::string text, TypePtr type);
NodePtr builtin(Builtin which, int axis, const std::string& name = {});
NodePtr name(const VariablePtr& variable);
NodePtr load(NodePtr object);
NodePtr value_of(const VariablePtr& variable);
NodePtr modify(NodePtr object);
NodePtr address(const NodePtr& object);
NodePtr decay(NodePtr array);
NodePtr dereference(NodePtr pointer);
// The same, but `x` for `&x`.
NodePtr object_at(const NodePtr& pointer);
NodePtr subscript(NodePtr array, NodePtr index);
NodePtr binary(NodePtr left, std::string op, NodePtr right);
NodePtr conditional(NodePtr condition, NodePtr then, NodePtr otherwise);
NodePtr assign(NodePtr object, std::string op, NodePtr value);
NodePtr increment(std::string op, NodePtr object);
NodePtr cast(TypePtr type, NodePtr operand);
NodePtr call(std::string function, Nodes arguments, TypePtr type, unsigned traits = 0);
// For a function that a rewrite writes as text. Its tree is what the analysis sees of it.
std::shared_ptr<const Function> returning(std::string name, std::vector<VariablePtr> parameters, NodePtr value);
NodePtr call_of(const std::shared_ptr<const Function>& function, Nodes arguments, TypePtr type);
NodePtr empty_list();
NodePtr parenthesized(const NodePtr& expression);
// In parentheses if it is an operation, where precedence would not need them but a reader does.
NodePtr grouped(const NodePtr& expression);

// `value + offset`, `value - offset` or the value alone.
NodePtr plus(NodePtr value, std::int64_t offset);
// The opposite of a condition, without a `!` where it can be said more plainly.
NodePtr negation(const NodePtr& condition);
NodePtr conjunction(const Nodes& conditions);
// Of a chain of `&&` or `||`.
Nodes operands_of(const NodePtr& condition, const std::string& op);
// `conditions ? value : 0`
NodePtr or_zero(Nodes conditions, const NodePtr& value);
// An initial or assigned value, with its implicit conversion written out so that it can stand anywhere.
NodePtr converted(const NodePtr& value, const TypePtr& type);

NodePtr empty();
NodePtr jump(Kind kind);
NodePtr comment(const std::string& words);
NodePtr statement(NodePtr expression);
NodePtr declaration(const VariablePtr& variable, NodePtr value = empty());
// Of a variable in shared memory. An array gets its dimensions as children, so that its layout can change.
NodePtr shared_declaration(const VariablePtr& variable);
// The block with statements before its own.
NodePtr with_prelude(const NodePtr& block, Nodes statements);
NodePtr block(Nodes statements);
NodePtr sequence(Nodes statements);
// As statements_of(), with the sequences that steps made taken apart.
Nodes flat_statements(const NodePtr& statement);
// A block, or the statement itself if there is only one.
NodePtr body(Nodes statements);
NodePtr if_else(NodePtr condition, NodePtr then, NodePtr otherwise = empty());
NodePtr loop(NodePtr start, NodePtr condition, NodePtr step, NodePtr body);
// `for (int counter = 0; counter < end; ++counter)`
NodePtr counting_loop(const VariablePtr& counter, NodePtr end, NodePtr body);

// The general maker, for kinds that only one rewrite needs.
NodePtr make(Node node);
// A new node, placed on another's line for messages and step names.
NodePtr at(const Line& line, const NodePtr& node);

// The tree with other objects in place of some that are in memory.
NodePtr with_elements(const NodePtr& tree, const std::map<const Node*, NodePtr>& elements);

}  // namespace autotune::rewriter::build

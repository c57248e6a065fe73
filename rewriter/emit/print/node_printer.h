// Prints nodes: parsed and derived ones from their source (print_derived.cpp), new ones by kind (print_new.cpp).
#pragma once

#include <string>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

class NodePrinter {
 public:
  explicit NodePrinter(const Style& style) : style_(style) {}

  // What gives the function that body, in the user's file.
  std::vector<Edit> body_edits(const Function& function, const NodePtr& body) const;

 private:
  struct Changes {
    std::vector<Edit> edits;
    std::vector<Span> kept;
  };

  // print_derived.cpp
  // What turns the text of the parsed node `old` into that of `now`.
  std::vector<Edit> edits_between(const NodePtr& old, const NodePtr& now) const;
  // At the left margin, in parentheses if it binds less tightly than `precedence`.
  std::string print(const NodePtr& node, int precedence = 0) const;
  void compare(const NodePtr& old, const NodePtr& now, int precedence, Changes& changes) const;
  void replace(const NodePtr& old, const NodePtr& now, int precedence, Changes& changes) const;

  // print_new.cpp
  std::string by_kind(const Node& node) const;
  std::string operand(const Node& parent, std::size_t index) const;
  std::string operands(const Node& parent) const;
  std::string statement_by_kind(const Node& node) const;
  std::string lines(const Nodes& statements) const;
  std::string braced(const Nodes& statements) const;
  std::string headed(const std::string& head, const NodePtr& body, bool is_over_copies = false) const;
  std::string condition(const NodePtr& expression) const;
  std::string branch(const Node& node) const;
  std::string loop(const Node& node) const;
  std::string declaration(const Node& declarator) const;

  const Style& style_;
};

}  // namespace autotune::rewriter

// Turns a function of Clang's AST, and the user's functions that it calls, into kernel trees. The work is divided
// among tree_builder.cpp (functions and variables), statements.cpp, expressions.cpp, calls.cpp and lambdas.cpp.
//
// Whatever it does not model becomes a kOpaque leaf with the trait kUnknown, and each variable mentioned in there is
// marked as escaped. So a new or rare construct costs a refusal, never a wrong tree.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "rewriter/frontend/declarations/closures.h"
#include "rewriter/frontend/parse/unit.h"
#include "rewriter/frontend/trees/function_body.h"
#include "rewriter/frontend/trees/hidden_text.h"
#include "rewriter/frontend/trees/rival_parameters.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

class TreeBuilder {
 public:
  // With a store, the trees are of the functions' expanded texts, which it keeps.
  TreeBuilder(const Unit& unit, const Conditionals& conditionals, std::deque<SourceFile>* expansions = nullptr)
      : unit_(unit), conditionals_(conditionals), expansions_(expansions) {}

  // Null for a function without a body, and for one that calls itself.
  std::shared_ptr<const Function> build(const clang::FunctionDecl& declaration);

  std::shared_ptr<Variable> variable(const clang::VarDecl& declaration);

  // Every identifier of the function built first, of the macros that it uses, and the name of every macro.
  const std::set<std::string>& names_in_use() const { return names_; }

  // Whether the first function has lambdas that must be written out (normalize/lambdas.h). Only with a store.
  bool has_local_lambdas() const { return !local_lambdas_.empty(); }

 private:
  // The function being built.
  struct Scope {
    const clang::FunctionDecl& definition;
    Function function;
    FunctionBody text;
    std::shared_ptr<Variable> self;        // `this`
    std::optional<ClosureLayout> closure;  // of a lambda's call operator
    bool has_goto = false;
    bool is_elsewhere = false;  // inside a default argument or member initialiser, whose text is not the function's
  };

  // tree_builder.cpp
  NodePtr finish(Node node, clang::SourceRange range) const;
  NodePtr implicit(Kind kind, NodePtr child, TypePtr type) const;
  NodePtr referent(const NodePtr& reference, TypePtr type) const;
  NodePtr absent() const;
  TypePtr written_type(clang::QualType type, const clang::TypeSourceInfo* written) const;
  NodePtr unknown(const clang::Stmt& construct, std::string description = {}) const;
  NodePtr function_body(const clang::FunctionDecl& definition);
  void mark_escapes(const clang::FunctionDecl& definition, const NodePtr& body);
  void mark_hidden_uses(const clang::FunctionDecl& definition, bool is_entry);

  // statements.cpp
  NodePtr statement(const clang::Stmt* from);
  Node statement_node(const clang::Stmt& from);
  Node block(const clang::CompoundStmt& from);
  Node declaration(const clang::DeclStmt& from);
  NodePtr declarator(const clang::VarDecl& from);
  Node branch(const clang::IfStmt& from);
  Node range_loop(const clang::CXXForRangeStmt& from);
  Nodes header_declarations(std::initializer_list<const clang::Stmt*> statements);
  Node in_own_scope(Nodes declarations, Node statement) const;
  Node attributed(const clang::AttributedStmt& from);
  Node unknown_statement(const clang::Stmt& from, std::string description = {}) const;
  Span with_semicolon(const clang::Stmt& from, Span span, bool required) const;
  void add_comments(const Span& gap, Nodes& statements) const;

  // expressions.cpp
  NodePtr value(const clang::Expr* from);
  NodePtr value_elsewhere(const clang::Expr* from);
  NodePtr object(const clang::Expr* from);
  NodePtr load(const NodePtr& object) const;
  NodePtr address(const clang::Expr* from);
  NodePtr constant(const clang::Expr& from);
  NodePtr builtin(const clang::PseudoObjectExpr& from);
  NodePtr cast(const clang::CastExpr& from);
  NodePtr unary(const clang::UnaryOperator& from);
  NodePtr binary(const clang::BinaryOperator& from);
  NodePtr update(Kind kind, std::string op, Nodes operands, const clang::Expr& from, bool postfix = false) const;
  NodePtr member(const clang::MemberExpr& from);
  NodePtr list(const clang::InitListExpr& from);
  NodePtr expression(Kind kind, Nodes children, const clang::Expr& from, std::string text = {}) const;

  // calls.cpp
  NodePtr call(const clang::CallExpr& from, bool only_value_is_used);
  NodePtr tied_assignment(const clang::CXXOperatorCallExpr& from);
  NodePtr library_operator(const clang::CXXOperatorCallExpr& from);
  NodePtr statement_expression(const clang::StmtExpr& from);
  NodePtr construction(const clang::CXXConstructExpr& from);
  bool runs_only_known_code(const clang::FunctionDecl& collective);
  bool is_pure_functor(const clang::CXXRecordDecl& record);
  Node call_node(const clang::FunctionDecl& function, llvm::ArrayRef<const clang::Expr*> arguments,
                 bool keeps_arguments);

  // lambdas.cpp
  NodePtr closure(const clang::LambdaExpr& from);
  NodePtr captured(const clang::ValueDecl* variable, const clang::Expr& from);
  bool declare_local_lambda(const clang::DeclStmt& from);
  NodePtr call_of_local_lambda(const clang::CallExpr& from);

  const Unit& unit_;
  const Conditionals& conditionals_;
  std::deque<SourceFile>* expansions_;
  Scope* scope_ = nullptr;
  const clang::FunctionDecl* entry_ = nullptr;
  RivalParameters rivals_;
  std::map<const clang::FunctionDecl*, std::shared_ptr<const Function>> functions_;
  std::map<const clang::VarDecl*, std::shared_ptr<Variable>> variables_;
  std::set<const clang::DeclRefExpr*> converted_;
  std::map<const clang::DeclRefExpr*, std::shared_ptr<Variable>> passed_;  // into a statement expression
  std::map<const clang::ValueDecl*, std::shared_ptr<const Function>> local_lambdas_;
  // Names in the text of any function so far that Clang did not see.
  std::map<std::string, Span> unseen_names_;
  std::set<std::string> names_;
};

}  // namespace autotune::rewriter

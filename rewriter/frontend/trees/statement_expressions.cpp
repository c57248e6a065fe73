// `({ int twice = 2 * x; twice + y; })` counts as the call of a function. Each mention of an outer variable is one
// argument, which keeps its place in the text, so that steps read and replace it like any other.
#include "rewriter/frontend/declarations/mentions.h"
#include "rewriter/frontend/declarations/types.h"
#include "rewriter/frontend/trees/tree_builder.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Another expression in a variable's place keeps its type, but may be a constant or an element.
class TypesOfExpressions : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  bool VisitDecltypeTypeLoc(clang::DecltypeTypeLoc /*type*/) override { return may_be_reference = true; }
  bool VisitTypeOfExprTypeLoc(clang::TypeOfExprTypeLoc /*type*/) override { return may_be_const = true; }

  bool may_be_reference = false;
  bool may_be_const = false;
};

}  // namespace

NodePtr TreeBuilder::statement_expression(const clang::StmtExpr& from) {
  Mentions mentions;
  mentions.TraverseStmt(from.getSubStmt());
  const auto earlier_converted = converted_;
  const auto earlier_passed = passed_;

  Function function{.name = "a statement expression", .is_statement_expression = true};
  Nodes arguments;
  bool only_reads = true;
  for (const clang::DeclRefExpr* reference : mentions.references) {
    const auto* named = llvm::dyn_cast<clang::VarDecl>(reference->getDecl());
    if (!named || !named->hasLocalStorage() || llvm::is_contained(mentions.declarations, named)) continue;
    only_reads &= named->getType()->isScalarType() && !named->getType().isVolatileQualified();
    // In a type, an instance may name its template's variable, which no step would replace.
    only_reads &= !named->isTemplated() || named->isUsableInConstantExpressions(unit_.context());
    arguments.push_back(value(reference));
    function.parameters.push_back(passed_[reference] = std::make_shared<Variable>(*variable(*named)));
  }

  Nodes statements;
  for (const clang::Stmt* each : from.getSubStmt()->body()) statements.push_back(statement(each));
  const Effects effects = effects_of(finish({.kind = Kind::kBlock, .children = statements}, {}));
  if (!from.getType()->isVoidType() && statements.back()->is(Kind::kExpression))
    statements.back() = finish({.kind = Kind::kReturn, .children = statements.back()->children}, {});
  function.body = finish({.kind = Kind::kBlock, .children = statements}, {});

  const auto needs_more_than_values = [](const Node& node) {
    return node.is(Kind::kAddress) || node.is(Kind::kVariable, "this") || node.declares_static();
  };
  const bool changes_outer =
      std::ranges::any_of(effects.writes, [&](const Variable* each) { return function.has_parameter(each); });
  TypesOfExpressions types;
  types.TraverseStmt(from.getSubStmt());
  only_reads &= !types.may_be_reference && !(types.may_be_const && find_node(function.body, &Node::is_write));
  // A variable that has escaped may change while the statements run.
  if (!only_reads || changes_outer || effects.jumps() || effects.writes_memory || (effects.traits & kUnknown) ||
      find_node(function.body, needs_more_than_values)) {
    converted_ = earlier_converted;
    passed_ = earlier_passed;
    return unknown(from, "a statement expression that does more than compute a value");
  }
  return finish({.kind = Kind::kCall,
                 .children = std::move(arguments),
                 .text = function.name,
                 .type = convert_type(unit_, from.getType()),
                 .callee = std::make_shared<Function>(std::move(function))},
                from.getSourceRange());
}

}  // namespace autotune::rewriter

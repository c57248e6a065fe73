#include "rewriter/rewrites/threads/lanes/own_filling.h"

#include <map>

#include "rewriter/emit/code/positions.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {

OwnFilling with_own_filling(Variant& variant, const NodePtr& body, const Filling& filling, const VariablePtr& filler) {
  std::map<const Variable*, VariablePtr> twins;
  visit(body, [&](const NodePtr& node) {
    const Variable* variable = node->variable.get();
    if (!node->is(Kind::kDeclarator) || !filling.variables.contains(variable) || twins.contains(variable)) return;
    const TypePtr type = filling.passed_on.contains(variable) ? variable->type : assignable(variable->type);
    twins[variable] = build::variable(variant.local_name(variable->name + "_filling"), type);
  });
  const auto for_filler = [&](const NodePtr& node) {
    const NodePtr renamed = transform(duplicate(node), [&](const Node& was, const NodePtr& now) {
      return was.is(Kind::kVariable) && twins.contains(was.variable.get()) ? build::name(twins.at(was.variable.get()))
                                                                           : now;
    });
    return replace_positions(renamed, {Position{.thread = build::value_of(filler)}}, variant.tuned_block());
  };

  OwnFilling result;
  result.body = transform(body, [&](const Node& was, const NodePtr& now) {
    if (filling.fills.contains(now)) {
      NodePtr fill = for_filler(now);
      result.fills.insert(fill.get());
      return fill;
    }
    if (!filling.sources.contains(now)) return now;
    if (!was.is(Kind::kDeclaration)) return build::sequence({now, for_filler(now)});
    Nodes statements{now};
    for (const NodePtr& declarator : now->children) {
      const Variable* variable = declarator->variable.get();
      if (!twins.contains(variable)) continue;
      const NodePtr value =
          filling.passed_on.contains(variable) ? for_filler(declarator->initial_value()) : build::empty();
      statements.push_back(build::declaration(twins.at(variable), value));
    }
    return build::sequence(statements);
  });
  return result;
}

}  // namespace autotune::rewriter

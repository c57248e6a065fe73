#include "rewriter/rewrites/threads/lanes/terms.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/loops/carried.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/analysis/names.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

NodePtr mention_among(const NodePtr& tree, const Variables& variables) {
  return find_node(tree, [&](const Node& node) { return variables.contains(node.variable.get()); });
}

// Such as an operator on float4, which does to each member what a built-in one does to a number.
bool works_on_structs(const Node& node) {
  const auto is_struct = [](const NodePtr& each) { return each->type->kind == Type::Kind::kRecord; };
  return node.callee && (node.type->kind == Type::Kind::kRecord || std::ranges::any_of(node.children, is_struct));
}

bool can_be_passed(const Type& type) {
  constexpr int kLargestStruct = 32;
  if (type.is_arithmetic()) return !type.is_enum && type.bytes <= 8;
  return type.is_plain && (type.is_vector() || !type.members.empty()) && type.bytes % 4 == 0 &&
         type.bytes <= kLargestStruct;
}

bool adds_floats(const Node& node) {
  if (works_on_structs(node)) return find_node(node.callee->body, adds_floats) != nullptr;
  return (node.is(Kind::kBinary) || node.is(Kind::kAssign)) && node.type->kind == Type::Kind::kFloat &&
         node.text.find_first_of("+-") == 0;
}

const NodePtr& without_signs(const NodePtr& value) {
  const NodePtr& bare = without_parens(value);
  return bare->is(Kind::kUnary) ? without_signs((*bare)[0]) : bare;
}

// As `make_float2(a, b)` or `{a, b}` do, so that a sum of the whole is a sum of each part.
bool gathers_members(const Node& node) {
  const bool is_made = node.is(Kind::kList) || node.is(Kind::kCast) || (node.is(Kind::kCall) && !node.callee);
  return is_made && node.type->kind == Type::Kind::kRecord;
}

// A division by a power of two, or under --use_fast_math any, becomes one too.
bool is_product(const NodePtr& value) {
  const Node& node = *without_signs(value);
  if (gathers_members(node)) return std::ranges::any_of(node.children, is_product);
  if (node.callee && node.type->kind == Type::Kind::kRecord) {
    const auto multiplies = [](const Node& each) {
      return each.is(Kind::kAssign, "*=") || (!each.is_statement() && is_product(std::make_shared<Node>(each)));
    };
    return find_node(node.callee->body, multiplies) != nullptr;
  }
  const bool by_constant = node.is(Kind::kBinary, "/") && without_conversions(node[1])->is(Kind::kConstant);
  return (node.is(Kind::kBinary, "*") || by_constant) && node.type->kind == Type::Kind::kFloat;
}

// `if (c) continue; rest` as `if (!c) { rest }`.
Nodes without_continues(const Nodes& statements) {
  for (auto each = statements.begin(); each != statements.end(); ++each) {
    const Node& node = **each;
    const Nodes then =
        node.is(Kind::kIf) && can_take_apart(*each) ? without_comments(statements_of(node.then_side())) : Nodes{};
    if (then.size() != 1 || !then[0]->is(Kind::kContinue) || !node.else_side()->is(Kind::kEmpty)) continue;
    Nodes result(statements.begin(), each);
    result.push_back(build::if_else(build::negation(node.condition()),
                                    build::block(without_continues({each + 1, statements.end()}))));
    return result;
  }
  return statements;
}

class Splitter {
 public:
  Splitter(Variant& variant, const NumberedLoop& loop, const std::function<NodePtr(const VariablePtr&)>& passed)
      : variant_(variant),
        loop_(loop),
        passed_(passed),
        body_(build::block(without_continues(loop.body()->children))),
        pinned_(pinned_objects(body_)) {}

  SplitIteration split() {
    const NodePtr& node = loop_.facts().node;
    if (effects_of(body_).continues) refuse(node->line, "the loop has a `continue` that is not a plain condition's");
    ordered_ = carried_variables(variant_.body, node, body_, loop_.accesses());
    const Effects effects = effects_of(body_);
    Variables used_outside;
    visit(with_replaced(variant_.body, node, build::empty()), [&](const NodePtr& each) {
      if (each->is(Kind::kVariable)) used_outside.insert(each->variable.get());
    });
    visit(body_, [&](const NodePtr& each) {
      const Variable* variable = each->variable.get();
      if (!variable || variable->storage != Storage::kPrivate ||
          !(effects.writes.contains(variable) || variable->escaped))
        return;
      free_.insert(variable);
      if (used_outside.contains(variable)) ordered_.insert(variable);
    });
    result_.reductions = reductions_in(body_, *node).integers;
    for (const Reduction& reduction : result_.reductions) ordered_.erase(reduction.variable.get());
    for (std::size_t known = 0; std::exchange(known, ordered_.size()) != ordered_.size();) spread_order(body_);
    std::erase_if(result_.reductions, [&](const Reduction& each) { return ordered_.contains(each.variable.get()); });
    for (const Variable* variable : ordered_) {
      if (variable->escaped || variable->hidden_use)
        refuse(node->line, fmt::format("one iteration may hand '{}' to the next through its address", variable->name));
      free_.erase(variable);
    }
    split(body_->children, result_.free, result_.ordered);
    refuse_lost_names();
    return result_;
  }

 private:
  // The tree does not show a mention in a type or a template argument, which would be left without its declaration.
  void refuse_lost_names() const {
    const Names used = names_used(build::sequence(result_.ordered));
    Variables varying = free_;
    visit(build::sequence(result_.free), [&](const NodePtr& node) {
      if (!node->is(Kind::kDeclarator)) return;
      const Variable& variable = *node->variable;
      const Effects effects = effects_of(node->initial_value());
      const auto is_const = [](const Variable* each) { return innermost(*each->type).is_const; };
      const bool may_be_constant = is_const(&variable) && !effects.reads_memory && !overlap(effects.reads, varying) &&
                                   std::ranges::all_of(effects.reads, is_const);
      if (may_be_constant) varying.erase(&variable);
      if (used.contains(variable.name) && (may_be_constant || variable.hidden_use))
        refuse(node->line, fmt::format("'{}' may be needed in order, in a type or as a constant", variable.name));
    });
  }

  // A block, or a branch that each iteration can take by itself.
  bool can_enter(const NodePtr& statement) const {
    const bool is_free_branch = statement->is(Kind::kIf) && !mention_among(statement->condition(), ordered_);
    return can_take_apart(statement) && (statement->has_statement_list() || is_free_branch);
  }

  void spread_order(const NodePtr& statement) {
    if (!statement->is_statement() || !mention_among(statement, ordered_)) return;
    if (can_enter(statement)) {
      for (const NodePtr& part : statement->children) spread_order(part);
      return;
    }
    ordered_.merge(effects_of(statement).writes);
    visit(statement, [&](const NodePtr& node) {
      // A copy on the way to a sum.
      if (node->is(Kind::kDeclarator) && !node->initial_value()->is(Kind::kEmpty))
        keep_products_in_order(node->initial_value());
      if (node->is(Kind::kAssign, "=")) keep_products_in_order(node->assigned());
      if (!adds_floats(*node)) return;
      for (const NodePtr& operand : node->children) keep_products_in_order(operand);
    });
  }

  // Of the variables whose value, or a member of it, is added.
  void keep_products_in_order(const NodePtr& added) {
    const Node& value = *without_conversions(without_signs(added));
    if (value.is(Kind::kLoad) && holds_product(root_variable(value.target())))
      ordered_.insert(root_variable(value.target()));
    for (const NodePtr& part : gathers_members(value) ? value.children : Nodes{}) keep_products_in_order(part);
  }

  // Also as a copy of one that does.
  bool holds_product(const Variable* variable, Variables seen = {}) const {
    if (!variable || !seen.insert(variable).second) return false;
    const auto gives_product = [&](const NodePtr& value) {
      const Node& bare = *without_signs(value);
      return is_product(value) || (bare.is(Kind::kLoad) && holds_product(root_variable(bare.target()), seen));
    };
    return nullptr != find_node(body_, [&](const Node& node) {
             if (node.declares(*variable))
               return !node.initial_value()->is(Kind::kEmpty) && gives_product(node.initial_value());
             return writes(node, variable) && node.is(Kind::kAssign) &&
                    (node.text == "*=" || (node.text == "=" && gives_product(node.assigned())));
           });
  }

  void split(const Nodes& statements, Nodes& free, Nodes& ordered) {
    const NodePtr flat = build::sequence(statements);
    for (const NodePtr& statement : flat->children) {
      if (!mention_among(statement, ordered_)) {
        if (statement->is(Kind::kText) && statement->text != ";")
          refuse(statement->line, "the loop declares a type or a constant");
        free.push_back(statement);
      } else if (can_enter(statement)) {
        split_inside(*statement, free, ordered);
      } else {
        ordered.push_back(with_terms(statement, free));
      }
    }
  }

  void split_inside(const Node& statement, Nodes& free, Nodes& ordered) {
    if (statement.is(Kind::kSequence)) return split(statement.children, free, ordered);
    const auto side = [&](const Nodes& statements) {
      std::pair<Nodes, Nodes> parts;
      split(statements, parts.first, parts.second);
      const auto whole = [](const Nodes& part) { return part.empty() ? build::empty() : build::block(part); };
      return std::pair(whole(parts.first), whole(parts.second));
    };
    if (statement.is(Kind::kBlock)) {
      const auto [its_free, its_ordered] = side(statement.children);
      free.push_back(its_free);
      return ordered.push_back(its_ordered);
    }
    const VariablePtr takes = new_term("takes", bool_type(), statement.condition(), free);
    const auto then = side(statements_of(statement.then_side()));
    const auto otherwise = side(statements_of(statement.else_side()));
    const auto branch = [](const NodePtr& condition, const NodePtr& one, const NodePtr& other) {
      if (!one->is(Kind::kEmpty)) return build::if_else(condition, one, other);
      return other->is(Kind::kEmpty) ? other : build::if_else(build::negation(condition), other);
    };
    free.push_back(branch(build::value_of(takes), then.first, otherwise.first));
    ordered.push_back(branch(passed_(takes), then.second, otherwise.second));
  }

  // A function's result or a member may have the name of a typedef that the kernel hides.
  TypePtr declarable(const TypePtr& type) const {
    Names hiding = names_declared(variant_.body);
    add_words(variant_.kernel->definition.template_header, hiding);
    Names words;
    add_words(type->name, words);
    if (type->has_standard_name || !share_a_name(words, hiding)) return assignable(type);
    if (!type->is_arithmetic())
      refuse(loop_.facts().node->line, fmt::format("the kernel hides the type {}", type->name));
    return plain_number(*type);
  }

  VariablePtr new_term(const char* wish, const TypePtr& type, const NodePtr& value, Nodes& free) {
    VariablePtr term = build::variable(variant_.local_name(wish), declarable(type));
    result_.terms.push_back(build::declaration(term, type->is_arithmetic() ? build::constant(0) : build::empty_list()));
    free.push_back(build::statement(build::assign(build::name(term), "=", value)));
    return term;
  }

  NodePtr with_terms(const NodePtr& statement, Nodes& free) {
    known_.clear();
    NodePtr result = lifted(statement, true, false, free);
    if (const NodePtr left = mention_among(result, free_))
      refuse(left->line, fmt::format("'{}' is needed in order, and cannot be passed between lanes", left->text));
    const Effects effects = effects_of(result);
    const auto is_store = [](const Access* access) { return access->writes && access->space != Space::kLocal; };
    if (effects.writes_memory || (effects.reads_memory && std::ranges::any_of(loop_.accesses(), is_store)))
      refuse(statement->line, "an access to memory here depends on earlier iterations");
    return result;
  }

  bool is_term(const NodePtr& node, bool is_sure) const {
    if (!can_be_passed(*node->type) || !has_text(node) || node->is(Kind::kModify) || mention_among(node, ordered_) ||
        node->is(Kind::kVariable) || node->is(Kind::kSubscript) || node->is(Kind::kMember) ||
        node->is(Kind::kDereference) || node->is(Kind::kParen) || node->is(Kind::kList))
      return false;
    const Effects effects = effects_of(node);
    if (!effects.is_pure() || (node->is(Kind::kLoad) && pinned_.contains(node->target().get()))) return false;
    const auto is_computed = [](const Node& each) {
      return !each.is(Kind::kLoad) && !each.is(Kind::kMember) && !each.is(Kind::kVariable);
    };
    if (!is_sure) return node->is(Kind::kLoad) && mention_among(node, free_) && !find_node(node, is_computed);
    return mention_among(node, free_) || effects.reads_memory ||
           (!node->type->is_integral() && effects.reads.contains(loop_.trip().get()));
  }

  // `is_sure` says that the node is evaluated once whenever its statement starts.
  NodePtr lifted(const NodePtr& node, bool is_sure, bool is_added, Nodes& free) {
    if (node->is(Kind::kUnevaluated)) return node;
    if (!node->is_statement() && !(is_added && is_product(node))) {
      for (const auto& [value, term] : known_)
        if (same_expression(value, node)) return passed_(term);
      if (is_term(node, is_sure))
        return passed_(known_.emplace_back(node, new_term("term", node->type, node, free)).second);
    }
    const bool is_straight = node->is_statement() ? node->is(Kind::kExpression) || node->is(Kind::kDeclaration) ||
                                                        node->is(Kind::kDeclarator)
                                                  : !node->may_skip_operand();
    // What is kept in order because it holds a product must compute that itself.
    const bool keeps_product = (node->is(Kind::kDeclarator) && holds_product(node->variable.get())) ||
                               (node->is(Kind::kAssign, "=") && holds_product(root_variable(node->target())));
    const bool adds = keeps_product || adds_floats(*node) ||
                      (is_added && (node->is(Kind::kParen) || node->is(Kind::kUnary) || gathers_members(*node)));
    Nodes children;
    for (const NodePtr& child : node->children) {
      const bool is_test = children.empty() && (node->is(Kind::kIf) || node->may_skip_operand());
      children.push_back(lifted(child, is_sure && (is_straight || is_test), adds, free));
    }
    return with_children(node, children);
  }

  Variant& variant_;
  const NumberedLoop& loop_;
  const std::function<NodePtr(const VariablePtr&)>& passed_;
  NodePtr body_;
  std::set<const Node*> pinned_;
  Variables ordered_;                                   // that depend on earlier iterations, or outlive the loop
  Variables free_;                                      // that differ between iterations, and are not those
  std::vector<std::pair<NodePtr, VariablePtr>> known_;  // the terms of one statement
  SplitIteration result_;
};

}  // namespace

SplitIteration split_iteration(Variant& variant, const NumberedLoop& loop,
                               const std::function<NodePtr(const VariablePtr& term)>& passed) {
  return Splitter(variant, loop, passed).split();
}

}  // namespace autotune::rewriter

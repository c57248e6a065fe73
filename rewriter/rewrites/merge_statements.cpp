#include "rewriter/rewrites/merge_statements.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "rewriter/analysis/accesses.h"
#include "rewriter/rewrites/loops.h"
#include "rewriter/rewrites/per_copy.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using Statements = std::span<const NodePtr>;

bool is_comment(const NodePtr& statement) { return statement->is(Kind::kComment); }

bool ends_in_return(const NodePtr& statement) {
  Nodes statements = statements_of(statement);
  std::erase_if(statements, is_comment);
  return !statements.empty() && statements.back()->is(Kind::kReturn);
}

// `threadIdx.x == 0` never holds for all copies.
bool demands_equality(const NodePtr& condition) {
  const Node& test = *without_conversions(condition);
  return test.is(Kind::kBinary, "==") ||
         (test.is(Kind::kBinary, "&&") && std::ranges::any_of(test.children, demands_equality));
}

// Each function gives null for a statement that would have to run copy by copy but jumps out of itself. The loop
// around it, or the rest of the kernel, then runs copy by copy instead. `is_tail` says that the kernel ends after it.
class Merger {
 public:
  Merger(Variant& variant, const Copies& copies)
      : variant_(variant),
        copies_(copies),
        per_copy_(variant, copies),
        analysis_(analyse(*variant.kernel->function, variant.body)) {}

  NodePtr merge_kernel(const NodePtr& body) {
    visit(body, [&](const NodePtr& node) {
      if (node->variable && node->variable->escaped) per_copy_.add(*node->variable);
    });
    for (;;) {
      const std::size_t known = per_copy_.size();
      const NodePtr merged = merge_list(body->children, true);
      if (per_copy_.size() == known) return build::sequence({per_copy_.copy_parameters(), merged});
    }
  }

 private:
  NodePtr merge_list(Statements statements, bool is_tail) {
    Nodes merged;
    for (std::size_t index = 0; index < statements.size(); ++index) {
      if (!per_copy_.can_declare(statements[index])) {
        // The rest of its scope runs copy by copy, so that one variable serves each in turn.
        const Nodes scope(statements.begin() + static_cast<std::ptrdiff_t>(index), statements.end());
        if (!is_tail && effects_of(build::sequence(scope)).jumps()) return nullptr;
        merged.push_back(per_copy_.in_turn(scope));
        break;
      }
      const Statements rest = statements.subspan(index + 1);
      const NodePtr result = merge(statements[index], is_tail && std::ranges::all_of(rest, is_comment));
      if (!result && !is_tail) return nullptr;
      merged.push_back(result ? result : merge_rest_of_kernel(statements.subspan(index)));
      if (!result) break;
    }
    return build::sequence(merged);
  }

  // The first statement returns for some copies only.
  NodePtr merge_rest_of_kernel(Statements statements) {
    const Node& first = *statements[0];
    NodePtr each_alone = per_copy_.in_turn({statements.begin(), statements.end()});
    const bool is_early_return =
        first.is(Kind::kIf) && first[2]->is(Kind::kEmpty) && ends_in_return(first[1]) && can_take_apart(statements[0]);
    if (!is_early_return || !can_guard(first, build::negation(first[0]))) return each_alone;
    return two_paths(build::negation(first[0]), merge_list(statements.subspan(1), true), each_alone);
  }

  NodePtr merge(const NodePtr& statement, bool is_tail) {
    if (!per_copy_.differs(statement)) return statement;
    if (statement->is(Kind::kDeclaration)) return per_copy_.declare(statement);
    NodePtr merged;
    if (can_take_apart(statement)) {
      if (statement->is(Kind::kBlock)) merged = merge_body(statement, is_tail);
      if (statement->is(Kind::kIf)) merged = merge_branch(statement, is_tail);
      if (statement->is_loop()) merged = merge_loop(statement, "");
      if (statement->is(Kind::kPragma) && (*statement)[0]->is_loop() && can_take_apart((*statement)[0]))
        merged = merge_loop((*statement)[0], statement->text);
    }
    if (merged) return merged;
    return effects_of(statement).jumps() ? nullptr : per_copy_.in_turn({statement});
  }

  NodePtr merge_body(const NodePtr& body, bool is_tail) {
    if (!per_copy_.differs(body)) return body;
    const NodePtr merged = merge_list(statements_of(body), is_tail);
    return merged ? build::block({merged}) : nullptr;
  }

  NodePtr merge_branch(const NodePtr& branch, bool is_tail) {
    const Node& node = *branch;
    if (!per_copy_.differs(node[0])) {
      const NodePtr then = merge_body(node[1], is_tail);
      const NodePtr otherwise = merge_body(node[2], is_tail);
      return then && otherwise ? build::if_else(node[0], then, otherwise) : nullptr;
    }
    const bool then_works = effects_of(node[1]).touches_memory();
    const NodePtr condition = then_works ? node[0] : build::negation(node[0]);
    const NodePtr& usual = node[then_works ? 1 : 2];
    if ((effects_of(branch).jumps() && !is_tail) || !effects_of(usual).touches_memory() || !can_guard(node, condition))
      return nullptr;
    return two_paths(condition, merge_list(statements_of(usual), is_tail), per_copy_.in_turn({branch}));
  }

  NodePtr merge_loop(const NodePtr& loop, const std::string& pragma) {
    const Node& node = *loop;
    if (node.is(Kind::kDo)) {
      const NodePtr body = per_copy_.differs(node[1]) ? nullptr : merge_body(node[0], false);
      return body ? with_pragma(pragma, with_child(loop, 0, body)) : nullptr;
    }

    if (!per_copy_.can_declare(node[0])) return nullptr;
    const bool is_uniform = !per_copy_.differs(node[1]);
    const bool step_differs = per_copy_.differs(node[2]);
    const Effects inside = effects_of(node[3]);
    if ((step_differs && inside.continues) || (!is_uniform && (inside.jumps() || !can_guard(node, node[1]))))
      return nullptr;
    NodePtr body = merge_body(node[3], false);
    if (!body) return nullptr;
    if (step_differs) body = followed_by(body, per_copy_.in_turn({build::statement(node[2])}));

    const bool starts_outside = !is_uniform || per_copy_.differs(node[0]);
    const NodePtr side_by_side = build::at(
        node.line, build::loop(starts_outside ? build::empty() : node[0], is_uniform ? node[1] : all_copies(node[1]),
                               step_differs ? build::empty() : node[2], body));
    Nodes statements{starts_outside ? merge(node[0], false) : build::empty(),
                     with_pragma(pragma, is_uniform ? side_by_side : with_role(side_by_side, Role::kGuard))};
    if (!is_uniform) {
      const NodePtr remainder = build::at(node.line, build::loop(build::empty(), node[1], node[2], node[3]));
      statements.push_back(with_role(per_copy_.in_turn({remainder}), Role::kFallback));
    }
    return starts_outside && node[0]->is(Kind::kDeclaration) ? build::block(statements) : build::sequence(statements);
  }

  // The step goes inside the body's braces, unless the body declares a name that would capture it.
  static NodePtr followed_by(const NodePtr& body, const NodePtr& step) {
    const Variables declared = effects_of(body).declares;
    const bool captures =
        nullptr != find_node(step, [&](const Node& node) {
          return std::ranges::any_of(declared, [&](const Variable* variable) { return variable->name == node.text; });
        });
    return build::block({captures ? body : build::sequence(statements_of(body)), step});
  }

  // The condition is evaluated twice, and is worth a second path only if it follows from the thread's position.
  bool can_guard(const Node& statement, const NodePtr& condition) const {
    const auto known = analysis_.conditions.find(statement.original ? statement.original.get() : &statement);
    const Effects effects = effects_of(condition);
    return known != analysis_.conditions.end() && !(known->second.dependence().axes & Dependence::kIrregular) &&
           effects.is_pure() && !demands_equality(condition);
  }

  NodePtr all_copies(const NodePtr& condition) {
    const std::string helper = variant_.helper("all_copies", [](const std::string& name) {
      return fmt::format(
          "// Whether a condition holds for each of the threads that one thread stands for.\n"
          "template <int Copies, class Condition>\n"
          "__device__ __forceinline__ bool {}(Condition holds) {{\n"
          "  bool all = true;\n"
          "#pragma unroll\n"
          "  for (int copy = 0; copy < Copies; ++copy) all = all && holds(copy);\n"
          "  return all;\n"
          "}}",
          name);
    });
    return build::make({.kind = Kind::kAllCopies,
                        .children = {per_copy_.indexed(condition)},
                        .text = helper,
                        .type = bool_type(),
                        .variable = copies_.counter,
                        .value = copies_.count});
  }

  NodePtr two_paths(const NodePtr& condition, const NodePtr& side_by_side, const NodePtr& each_alone) {
    const NodePtr fallback = build::block({with_role(each_alone, Role::kFallback)});
    return with_role(build::if_else(all_copies(condition), build::block({side_by_side}), fallback), Role::kGuard);
  }

  Variant& variant_;
  const Copies& copies_;
  PerCopy per_copy_;
  Analysis analysis_;
};

}  // namespace

NodePtr merge_statements(Variant& variant, const NodePtr& body, const Copies& copies) {
  return Merger(variant, copies).merge_kernel(body);
}

}  // namespace autotune::rewriter

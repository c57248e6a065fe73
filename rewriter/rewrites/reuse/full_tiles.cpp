// full-tiles(t@12)
//
//   for (int t = 0; t < n; ++t) {                    for (int t = 0; t < n; ++t) {
//     for (c...)                                       if (all_copies<8>([&](int c) { return row[c] < m; })) {
//       a[c][y][x] = row[c] < m ? A[...] : 0;   ->       for (c...) a[c][y][x] = A[...];
//                                                      } else { ...as before... }
//
// Checked loads take more predicate registers than a GPU has, and keep the compiler from sharing address arithmetic. A
// check moves out only together with all that stand before it, which may protect it.
#include "rewriter/rewrites/reuse/full_tiles.h"

#include <algorithm>
#include <ranges>

#include "rewriter/analysis/definitions.h"
#include "rewriter/emit/code/quantifiers.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

class Unmasker {
 public:
  explicit Unmasker(Variant& variant) : variant_(variant) {}

  // The statements, with two paths for each run of them that has masked loads.
  Nodes split(const Nodes& statements) {
    for (const NodePtr& statement : statements) {
      const Effects effects = effects_of(statement);
      const bool may_be_doubled = effects.traits == 0 && !effects.jumps() && !statement->is(Kind::kSequence) &&
                                  std::ranges::count(effects.declares, Storage::kShared, &Variable::storage) == 0;
      run_ = effects_of(build::sequence({build::sequence(masked_), statement}));
      const NodePtr plain = may_be_doubled ? unmasked(statement, {}) : statement;
      if (plain != statement) {
        plain_.push_back(duplicate(plain));
        masked_.push_back(statement);
        continue;
      }
      if (!can_precede_run(*statement)) end_run();
      result_.push_back(statement);
    }
    end_run();
    return result_;
  }

 private:
  // A declaration that a rewrite made, with no value, and whose name hides nothing that the run uses.
  bool can_precede_run(const Node& statement) const {
    if (!statement.is(Kind::kDeclaration) || statement.parsed || !(*statement[0])[0]->is(Kind::kEmpty)) return false;
    return !find_node(build::sequence(masked_),
                      [&](const Node& node) { return node.text == statement[0]->variable->name; });
  }

  void end_run() {
    if (masked_.empty()) return;
    result_.push_back(build::comment("Away from the edges, the loads need no checks."));
    result_.push_back(build::if_else(duplicate(build::conjunction(std::exchange(conditions_, {}))),
                                     build::block(std::exchange(plain_, {})),
                                     with_role(build::block(std::exchange(masked_, {})), Role::kFallback)));
  }

  // `around` is the loops over copies that the node is in.
  NodePtr unmasked(const NodePtr& node, Nodes around) {
    if (!has_text(node) || !can_take_apart(node) || node->role == Role::kFallback) return node;
    if (node->is(Kind::kCopies)) around.push_back(node);
    switch (node->kind) {
      case Kind::kAssign: return with_child(node, 1, unmasked((*node)[1], around));
      case Kind::kFor: return with_body(node, unmasked(node->body(), around));
      case Kind::kConditional: return around.empty() ? node : unmasked_load(node, around);
      case Kind::kBlock:
      case Kind::kPragma:
      case Kind::kCopies:
      case Kind::kParen:
      case Kind::kExpression: {
        Nodes parts;
        for (const NodePtr& part : node->children) parts.push_back(unmasked(part, around));
        return with_children(node, parts);
      }
      default: return node;
    }
  }

  NodePtr unmasked_load(const NodePtr& choice, const Nodes& around) {
    const Node& node = *choice;
    Nodes checks = build::operands_of(node.condition(), "&&");
    const auto first_kept = std::ranges::find_if(checks, [&](const NodePtr& check) {
      const Effects effects = effects_of(check);
      return !effects.is_pure() || effects.reads_memory || effects.is_changed_by(run_) || !is_harmless(check);
    });
    if (first_kept == checks.begin() || !effects_of(node.then_side()).reads_memory) return choice;

    NodePtr condition = build::conjunction({checks.begin(), first_kept});
    for (const NodePtr& copies : std::views::reverse(around))
      if (effects_of(condition).reads.contains(copies->variable.get()))
        condition = quantified(variant_, Quantifier::kAll, *copies, condition);
    add_once(conditions_, condition);
    if (first_kept == checks.end() && build::converted(node.then_side(), node.type) == node.then_side())
      return unmasked(node.then_side(), around);
    // The other side decides the type.
    if (first_kept == checks.end())
      return build::conditional(build::constant(1, "true", bool_type()), node.then_side(), node.else_side());
    return build::conditional(build::conjunction({first_kept, checks.end()}), node.then_side(), node.else_side());
  }

  Variant& variant_;

  Nodes result_;

  // Of the run of statements at hand.
  Effects run_;
  Nodes conditions_;
  Nodes plain_;
  Nodes masked_;
};

// Null if the loop has no load to unmask.
NodePtr unmasked_body(Variant& variant, const Node& loop) {
  const Nodes statements = build::flat_statements(loop.body());
  const Nodes split = Unmasker(variant).split(statements);
  return split == statements ? nullptr : build::block(split);
}

void apply(const Step& step, Variant& variant) {
  const NodePtr before = variant.body;
  variant.body =
      transform_loops(before, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) -> NodePtr {
        if (!was->is(Kind::kFor) || name_of_loop(was) != step.arguments[0]) return nullptr;
        const NodePtr body = unmasked_body(variant, *now);
        return body ? with_pragma(pragma, with_body(now, body)) : nullptr;
      });
  if (variant.body == before) throw MissingLoop(step.arguments[0], "in which merged threads check their loads");
}

}  // namespace

std::optional<Step> full_tiles_step(const Variant& variant) {
  // Unmasking adds helpers, which must not stay.
  Variant scratch = variant;
  const NodePtr loop = find_node(variant.body, [&](const Node& node) {
    return node.is(Kind::kFor) && find_trait(node.body(), kBarrier) && unmasked_body(scratch, node);
  });
  return loop ? std::optional(Step{"full-tiles", {name_of_loop(loop)}}) : std::nullopt;
}

const Rewrite kFullTiles{"full-tiles", "full-tiles(COUNTER@LINE)", 1, 1, apply};

}  // namespace autotune::rewriter

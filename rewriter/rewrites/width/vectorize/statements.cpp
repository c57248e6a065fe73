//   y[4 * i] = x[4 * i];           ->   if (the packs' conditions) {
//   ...                                   loads; y_pack[0] = x_pack[0]; ... y_pack[3] = x_pack[3]; stores
//   y[4 * i + 3] = x[4 * i + 3];        } else { the statements as they were }
//
// If the statements declare something, both paths go on to the end of the block, where its scope ends.
#include <algorithm>
#include <map>
#include <optional>

#include "rewriter/analysis/facts.h"
#include "rewriter/rewrites/width/vectorize/pack_groups.h"
#include "rewriter/rewrites/width/vectorize/pack_runs.h"
#include "rewriter/rewrites/width/vectorize/vectorize.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Position = Nodes::const_iterator;

// From the first to the last of the statements that have part of a run outside any branch or loop of their own.
std::pair<Position, Position> statements_with_runs(const Analysis& analysis, const Nodes& statements) {
  std::map<const Node*, Position> owners;
  for (auto statement = statements.begin(); statement != statements.end(); ++statement) {
    if ((*statement)->is(Kind::kExpression) || (*statement)->is(Kind::kDeclaration))
      visit(*statement, [&](const NodePtr& node) { owners[node.get()] = statement; });
  }
  std::vector<const Access*> accesses;
  for (const Access& access : analysis.accesses)
    if (is_packable(access) && owners.contains(access.object.get())) accesses.push_back(&access);
  std::vector<Position> found;
  for (const std::vector<std::size_t>& run : find_runs(accesses))
    for (const std::size_t element : run) found.push_back(owners.at(accesses[element]->object.get()));
  if (found.empty()) return {statements.end(), statements.end()};
  return {std::ranges::min(found), std::ranges::max(found) + 1};
}

bool declares(const NodePtr& statement) {
  return statement->is(Kind::kDeclaration) || statement->is(Kind::kText) || statement->is(Kind::kSequence);
}

// A branch or a loop's body without braces is a list of one statement.
bool holds_statements(const Node& parent, const NodePtr& child) {
  const bool is_body = parent.is(Kind::kIf) || (parent.is(Kind::kFor) && child == parent[3]);
  return child->is(Kind::kBlock) || (is_body && child->is(Kind::kExpression));
}

class Vectorizer {
 public:
  explicit Vectorizer(Variant& variant) : variant_(variant), analysis_(facts_of(variant)) {}

  void run() {
    const NodePtr body = vectorize(variant_.body, true);
    if (body == variant_.body && obstacle_) throw Refused(*obstacle_);
    if (body == variant_.body) refuse({}, "no statements access neighbouring elements of global memory");
    variant_.body = body;
  }

 private:
  NodePtr vectorize(const NodePtr& node, bool is_list) {
    if (!node->is_statement() || node->role == Role::kFallback || !has_text(node)) return node;
    try {
      if (const NodePtr packed = is_list ? with_packs(node) : nullptr) return packed;
    } catch (const Refused& refused) {
      obstacle_ = refused.refusal();
    }
    Nodes children;
    for (const NodePtr& child : node->children) children.push_back(vectorize(child, holds_statements(*node, child)));
    return with_children(node, children);
  }

  NodePtr with_packs(const NodePtr& list) {
    const Nodes statements = statements_of(list);
    const auto [first, last] = statements_with_runs(analysis_, statements);
    if (first == last) return nullptr;
    const auto end = std::any_of(first, last, declares) ? statements.end() : last;
    const NodePtr core = build::sequence({first, last});
    const NodePtr repeated = build::sequence({first, end});
    refuse_to_repeat(repeated, list);
    if (effects_of(core).jumps()) refuse(core->line, "a jump between these accesses may skip some of them");

    const NodePtr once = build::make(
        {.kind = Kind::kCopies, .children = {core}, .variable = build::variable("", int_type()), .value = 1});
    const NodePtr probe =
        build::block({build::sequence({statements.begin(), first}), once, build::sequence({last, statements.end()})});
    const Analysis& analysis = facts_of(variant_, with_replaced(variant_.body, list, probe));
    if (analysis.loop_number(*once) < 0) return nullptr;
    const Packing packing = pack_runs(variant_, analysis, analysis.loop_number(*once), core);

    const NodePtr packed = build::block(
        {build::sequence(packing.loads), packing.body, build::sequence(packing.stores), build::sequence({last, end})});
    const NodePtr fallback = with_role(build::block({duplicate(repeated)}), Role::kFallback);
    Nodes result;
    for (auto each = statements.begin(); each != statements.end(); ++each) {
      if (each == first) result.push_back(build::if_else(build::conjunction(packing.conditions), packed, fallback));
      if (each < first || each >= end) result.push_back(vectorize(*each, (*each)->is(Kind::kBlock)));
    }
    return build::block(result);
  }

  void refuse_to_repeat(const NodePtr& statements, const NodePtr& list) const {
    refuse_traits(statements, ~(kAtomic | kWritesArguments), "cannot be on two paths, or have accesses move across it");
    refuse_hidden_code(*variant_.kernel->function, list);
    const NodePtr single =
        find_node(statements, [](const Node& node) { return node.is(Kind::kCase) || node.declares_static(); });
    if (single) refuse(single->line, "this label or static variable would be written twice");
  }

  Variant& variant_;
  const Analysis& analysis_;
  std::optional<Refusal> obstacle_;
};

}  // namespace

const Access* first_access_in_run(const Analysis& analysis) {
  std::vector<const Access*> accesses;
  for (const Access& access : analysis.accesses)
    if (is_packable(access)) accesses.push_back(&access);
  const std::vector<std::vector<std::size_t>> runs = find_runs(accesses);
  return runs.empty() ? nullptr : accesses[runs[0][0]];
}

void vectorize_statements(Variant& variant) { Vectorizer(variant).run(); }

}  // namespace autotune::rewriter

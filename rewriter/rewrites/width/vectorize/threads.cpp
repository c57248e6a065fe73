// Each loop over the copies gets its packs. Their conditions join the nearest guard that merging made, where they can
// be computed there, so that the usual path has one check and no more branches. Otherwise the statement gets its own.
#include <algorithm>
#include <bit>
#include <optional>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/facts.h"
#include "rewriter/rewrites/width/vectorize/packs.h"
#include "rewriter/rewrites/width/vectorize/vectorize.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

class Vectorizer {
 public:
  Vectorizer(Variant& variant, Strides strides) : variant_(variant), analysis_(facts_of(variant)), strides_(strides) {}

  void run() {
    const NodePtr body = vectorize(variant_.body, nullptr);
    if (body == variant_.body && obstacle_) throw Refused(*obstacle_);
    if (body == variant_.body) refuse({}, "neighbouring threads do not access neighbouring elements of global memory");
    variant_.body = body;
  }

 private:
  // A guard whose usual path has been followed, statement by statement, up to the one at hand.
  struct Guard {
    Definitions definitions;
    Nodes conditions;
    bool is_reached = true;  // no jump or failed assertion may have left the path
  };

  NodePtr vectorize(const NodePtr& statement, Guard* guard) {
    if (!statement->is_statement()) return statement;
    const bool is_list = statement->has_statement_list();
    NodePtr result;
    if (statement->role == Role::kFallback) {
      result = statement;
    } else if (statement->role == Role::kGuard) {
      result = vectorize_guarded(statement);
    } else if (statement->is(Kind::kCopies) && !(*statement)[0]->is(Kind::kCopies)) {
      result = vectorize_copies(statement, guard);
    } else {
      Nodes children;
      for (const NodePtr& child : statement->children) children.push_back(vectorize(child, is_list ? guard : nullptr));
      result = with_children(statement, children);
    }
    if (guard && !is_list) {
      guard->definitions.pass(statement);
      const Effects effects = effects_of(statement);
      guard->is_reached &= !effects.jumps() && !(effects.traits & kOutput);
    }
    return result;
  }

  NodePtr vectorize_guarded(const NodePtr& statement) {
    const std::size_t condition = statement->is(Kind::kIf) ? 0 : 1;
    const std::size_t path = statement->is(Kind::kIf) ? 1 : 3;
    Guard guard{Definitions(), {(*statement)[condition]}};
    const NodePtr result = with_child(statement, path, vectorize((*statement)[path], &guard));
    return with_child(result, condition, build::conjunction(guard.conditions));
  }

  NodePtr vectorize_copies(const NodePtr& copies, Guard* guard) {
    const int number = analysis_.loop_number(*copies);
    if (!std::has_single_bit(static_cast<std::uint64_t>(*copies->value))) return copies;
    if (number < 0 || unit_stride_accesses(analysis_, number, strides_).empty()) return copies;
    const std::optional<Packing> packing = try_packing(copies, number);
    if (!packing) return copies;
    NodePtr packed = build::sequence(
        {build::sequence(packing->loads), with_child(copies, 0, packing->body), build::sequence(packing->stores)});
    if (guard && join(*guard, packing->conditions)) return packed;
    const NodePtr fallback = build::block({with_role(duplicate(copies), Role::kFallback)});
    return build::if_else(build::conjunction(packing->conditions), build::block({packed}), fallback);
  }

  std::optional<Packing> try_packing(const NodePtr& copies, int number) {
    const auto at_copy = [&](std::int64_t copy) {
      return [&copies, copy](const NodePtr& expression) {
        return substitute(expression, copies->variable.get(), build::constant(copy));
      };
    };
    const int lanes = static_cast<int>(*copies->value);
    try {
      return pack_accesses(variant_, analysis_,
                           {number, (*copies)[0], lanes, false, at_copy(0), at_copy(lanes - 1), nullptr, strides_},
                           build::value_of(copies->variable));
    } catch (const Refused& refused) {
      obstacle_ = refused.refusal();
      return std::nullopt;
    }
  }

  static bool join(Guard& guard, const Nodes& conditions) {
    Nodes joined = guard.conditions;
    for (const NodePtr& condition : conditions) {
      const NodePtr earlier = guard.is_reached ? guard.definitions.at_start(condition) : nullptr;
      if (!earlier) return false;
      add_once(joined, earlier);
    }
    guard.conditions = joined;
    return true;
  }

  Variant& variant_;
  const Analysis& analysis_;
  Strides strides_;
  std::optional<Refusal> obstacle_;
};

}  // namespace

void vectorize_threads(Variant& variant, Strides strides) { Vectorizer(variant, strides).run(); }

}  // namespace autotune::rewriter

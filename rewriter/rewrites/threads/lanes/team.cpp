#include "rewriter/rewrites/threads/lanes/team.h"

#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

using build::binary;

Team::Team(Variant& variant, int count, const std::string& members, const std::string& member)
    : variant_(variant),
      count_(variant.constant(members, count, int_type())),
      member_(position_variable(variant, member, int_type())) {}

NodePtr Team::member() const { return build::value_of(member_); }

NodePtr Team::is_leader() const { return binary(member(), "==", build::constant(0)); }

NodePtr Team::by_leader(const NodePtr& store) const {
  return build::block({meeting(), with_role(build::if_else(is_leader(), store), Role::kByLeader), meeting()});
}

NodePtr Team::butterfly(const Combinations& combinations, const NodePtr& mask, const NodePtr& width) const {
  const VariablePtr offset = build::variable(variant_.local_name("offset"), int_type());
  Nodes exchanges;
  for (const auto& [objects, merge] : combinations) {
    Nodes others;
    for (const NodePtr& object : objects) {
      others.push_back(shuffled("__shfl_xor_sync", {duplicate(mask), build::load(duplicate(object)),
                                                    build::value_of(offset), duplicate(width)}));
    }
    exchanges.push_back(merge(others));
  }
  const std::optional<std::int64_t> number = literal_value(width);
  const NodePtr half = number ? build::constant(*number / 2) : binary(duplicate(width), "/", build::constant(2));
  return build::loop(build::declaration(offset, half), binary(build::value_of(offset), ">", build::constant(0)),
                     build::assign(build::name(offset), "/=", build::constant(2)), build::body(exchanges));
}

void prepare_for_teams(Variant& variant) {
  if (variant.rule.spread.volume() > 1) refuse({}, "a loop is spread over blocks already");
  variant.body = inline_calls(variant, body_with_positions(variant),
                              [](const Function& function) { return effects_of(function.body).writes_memory; });
  refuse_traits(variant.body, kOwnBlock, "ties the threads together");
  refuse_waiting(variant.body);
  refuse_counting_barriers(variant.body);
  refuse_traits(variant.body, kClock, "would differ between lanes");
}

NodePtr shuffled(const std::string& function, Nodes arguments) {
  const TypePtr type = plain_number(*arguments[1]->type);
  if (type->bytes >= int_type()->bytes) return build::call(function, std::move(arguments), type, kWarpExchange);
  arguments[1] = build::cast(int_type(), arguments[1]);
  return build::cast(type, build::call(function, std::move(arguments), int_type(), kWarpExchange));
}

}  // namespace autotune::rewriter

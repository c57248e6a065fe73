// restrict(pointers)
//
//   Kernel_tuned<<<...>>>(out, in, order);   ->   if (in_own_allocations(1, out, in, order))
//                                                   Kernel_tuned<<<...>>>(out, in, order);
//
// The host function checks that each buffer which the kernel writes is an allocation that no other argument leads into.
// Later steps then need no check of their own, and so work where none could be made, as with addresses that depend on
// data. No device code changes, and the compiler is told nothing: `__restrict__` would let it ignore what other threads
// and earlier kernels write.
#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "pointers") reject_form(step, kRestrict.usage);
  const NodePtr made = find_node_or_in_callees(variant.body, [](const Node& node) {
    return node.is(Kind::kCast) && node.type->is_pointer() && node[0]->type->is_integral() && !constant_value(node[0]);
  });
  if (made) refuse(made->line, "a pointer that is made from an integer may lead into any allocation");
  // One access for each pointer, which writes if any does.
  std::map<std::size_t, const Access*> uses;
  for (const Access& access : facts_of(variant).accesses) {
    const Atom* base = access.address.base();
    if (access.space != Space::kGlobal || base->op != Op::kParameter || !access.variable->type->is_pointer() ||
        access.variable->is_reference)
      continue;
    const Access*& known = uses[base->first];
    if (!known || access.writes) known = &access;
  }
  for (const bool is_written : {true, false}) {
    for (const auto& [position, use] : uses) {
      const auto conflicts = [&](const auto& other) {
        return other.second != use && may_conflict(*use, *other.second);
      };
      if (use->writes != is_written || std::ranges::none_of(uses, conflicts)) continue;
      variant.rule.apart.push_back({.parameter = position, .bytes = sizeof(std::uint64_t)});
      variant.rule.written += is_written ? 1 : 0;
      variant.apart_pointers[use->variable] = is_written ? Apart::kFromAll : Apart::kFromSome;
    }
  }
  if (variant.rule.apart.empty()) refuse({}, "no pointer that the kernel writes through may overlap another parameter");
  variant.facts.clear();
}

}  // namespace

const Rewrite kRestrict{"restrict", "restrict(pointers)", 1, 1, apply, false};

}  // namespace autotune::rewriter

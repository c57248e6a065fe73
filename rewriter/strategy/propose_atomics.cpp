// Proposals for atomics that contend. The static model knows nothing of contention, so only a timed launch gets them.
#include <algorithm>
#include <map>

#include "rewriter/analysis/atomics.h"
#include "rewriter/strategy/proposers.h"

namespace autotune::rewriter {
namespace {

std::vector<const Access*> integer_updates(const Survey& survey) {
  const IntegerUpdates updates(survey.analysis(), survey.variant().body);
  std::vector<const Access*> found;
  for (const Access& access : survey.analysis().accesses)
    if (survey.knows_launch() && updates.has(access) && access.call->parsed) found.push_back(&access);
  return found;
}

}  // namespace

void propose_native_atomics(Survey& survey) {
  const auto is_swap = [](const Node& node) { return node.is(Kind::kCall, "atomicCAS"); };
  if (survey.knows_launch() && find_node_or_in_callees(survey.variant().body, is_swap))
    survey.propose({{"native", {"atomics"}}}, "a loop of compare-and-swap repeats for every thread that comes between");
}

void propose_private_tables(Survey& survey) {
  // Each table's name, and whether its elements are chosen as the kernel runs.
  std::map<std::string, bool> tables;
  bool repeats = false;
  for (const Access* update : integer_updates(survey)) {
    const Variable* table = update->variable;
    if (!survey.variant().kernel->function->has_parameter(table) || !table->type->is_pointer()) continue;
    tables[table->name] |= !update->address.dependence().is_same_in_launch();
    repeats |= std::ranges::any_of(update->context, [](const Control& control) { return control.loop >= 0; });
  }
  if (tables.empty()) return;
  const char* reason = "many threads update few integers in global memory";
  for (const int elements : {256, 1024, 8192}) {
    Recipe steps;
    for (const auto& [name, is_indexed] : tables)
      steps.push_back({"privatize", {name, std::to_string(is_indexed ? elements / std::ssize(tables) : 8)}});
    survey.propose(steps, reason);
    if (repeats) continue;
    // Otherwise a block has hardly more updates than elements to hand over.
    steps.push_back({"merge", {"block.x", elements > 1024 ? "32" : "16"}});
    survey.refine(steps, reason);
  }
}

void propose_aggregates(Survey& survey) {
  // The compiler combines the lanes itself where it sees that they have one address.
  const auto may_differ = [](const Access* update) { return !update->address.dependence().is_same_in_block(); };
  if (std::ranges::any_of(integer_updates(survey), may_differ))
    survey.propose({{"aggregate", {"atomics"}}}, "a warp's lanes may all update one integer");
}

}  // namespace autotune::rewriter

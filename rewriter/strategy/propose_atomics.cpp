// Proposals for atomics that contend. The static model knows nothing of contention, so only a timed launch gets them.
#include <algorithm>
#include <map>

#include "rewriter/analysis/memory/atomics.h"
#include "rewriter/strategy/proposers.h"

namespace autotune::rewriter {
namespace {

std::vector<const Access*> updates_of(const Survey& survey, Numbers numbers) {
  const AtomicUpdates updates(survey.analysis(), survey.variant().body, numbers);
  std::vector<const Access*> found;
  for (const Access& access : survey.analysis().accesses)
    if (survey.knows_launch() && updates.has(access) && access.call->parsed) found.push_back(&access);
  return found;
}

void propose_tables(Survey& survey, Numbers numbers, const std::string& rewrite) {
  // Each table's name, and whether its elements are chosen as the kernel runs.
  std::map<std::string, bool> tables;
  bool repeats = false;
  for (const Access* update : updates_of(survey, numbers)) {
    const Variable* table = update->variable;
    if (!survey.variant().kernel->function->has_parameter(table) || !table->type->is_pointer()) continue;
    if (numbers == Numbers::kFloats && !table->type->element->is_arithmetic()) continue;
    tables[table->name] |= !update->address.dependence().is_same_in_launch();
    repeats |= std::ranges::any_of(update->context, [](const Control& control) { return control.loop >= 0; });
  }
  if (tables.empty()) return;
  const char* reason = "many threads update few numbers in global memory";
  for (const int elements : {256, 1024, 8192}) {
    Recipe steps;
    for (const auto& [name, is_indexed] : tables)
      steps.push_back({rewrite, {name, std::to_string(is_indexed ? elements / std::ssize(tables) : 8)}});
    survey.propose(steps, reason);
    if (repeats) continue;
    // Otherwise a block has hardly more updates than elements to hand over.
    steps.push_back({"merge", {"block.x", elements > 1024 ? "32" : "16"}});
    survey.refine(steps, reason);
  }
}

}  // namespace

void propose_native_atomics(Survey& survey) {
  const auto is_swap = [](const Node& node) { return node.is(Kind::kCall, "atomicCAS"); };
  if (survey.knows_launch() && find_node_or_in_callees(survey.variant().body, is_swap))
    survey.propose({{"native", {"atomics"}}}, "a loop of compare-and-swap repeats for every thread that comes between");
}

void propose_private_tables(Survey& survey) { propose_tables(survey, Numbers::kIntegers, "privatize"); }

void propose_private_sums(Survey& survey) { propose_tables(survey, Numbers::kFloats, "privatize-sums"); }

void propose_aggregates(Survey& survey) {
  // The compiler combines the lanes itself where it sees that they have one address.
  const auto may_differ = [](const Access* update) { return !update->address.dependence().is_same_in_block(); };
  if (std::ranges::any_of(updates_of(survey, Numbers::kIntegers), may_differ))
    survey.propose({{"aggregate", {"atomics"}}}, "a warp's lanes may all update one integer");
}

void propose_aggregate_sums(Survey& survey) {
  // Where neighbouring lanes surely have other elements, there is nothing to add up.
  const auto may_agree = [](const Access* update) { return thread_stride(update->address, 0) == 0; };
  if (std::ranges::any_of(updates_of(survey, Numbers::kFloats), may_agree))
    survey.propose_enabled({{"aggregate-sums", {"atomics"}}}, "a warp's lanes may all add to one float");
}

}  // namespace autotune::rewriter

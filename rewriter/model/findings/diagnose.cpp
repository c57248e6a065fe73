#include "rewriter/model/findings/diagnose.h"

#include <fmt/format.h>

#include <set>

#include "rewriter/model/findings/excerpt.h"
#include "rewriter/model/findings/findings.h"

namespace autotune::rewriter {
namespace {

// As `0.5 * x` does, for a float `x`.
bool widens_for_constant(const Node& node) {
  const auto is_double = [](const Node& each) {
    return each.type->kind == Type::Kind::kFloat && each.type->bytes == 8;
  };
  const auto is_widened = [](const NodePtr& operand) {
    return operand->is(Kind::kCast) && operand->implicit && (*operand)[0]->type->kind == Type::Kind::kFloat;
  };
  const auto is_constant = [](const NodePtr& operand) { return without_parens(operand)->is(Kind::kConstant); };
  return node.is(Kind::kBinary) && is_double(node) && std::ranges::any_of(node.children, is_widened) &&
         std::ranges::any_of(node.children, is_constant);
}

std::vector<Remark> remarks_on(const Workload& workload) {
  std::vector<Remark> remarks;
  if (const NodePtr widened = find_node_or_in_callees(workload.kernel.function->body, widens_for_constant)) {
    remarks.push_back(
        {excerpt_of(widened, widened->line),
         "a constant without an f makes this arithmetic on floats a double's, which is slower. Adding the "
         "f may change the last bits, so the tool leaves that to you"});
  }
  std::set<std::string> tables;
  for (const AccessLoad& load : workload.accesses) {
    const AccessFigures& figures = load.figures;
    if (figures.memory != Memory::kConstant || load.worst_ratio > 1 || !tables.insert(figures.name).second) continue;
    remarks.push_back(
        {figures.where, fmt::format("all lanes read the same address of the constant '{}' here, which costs "
                                    "nothing extra",
                                    figures.name)});
  }
  std::set<Place> places;
  for (const Access* access : workload.unfollowed) {
    if (!access->line.file || !places.insert(access->line.place()).second) continue;
    remarks.push_back({excerpt_of(access->object, access->line),
                       access->object ? "the model cannot tell where this pointer leads, so it leaves the access out"
                                      : "the model cannot see into this code, so it leaves out any access made there"});
  }
  return remarks;
}

}  // namespace

Diagnosis diagnose(const Variant& variant, const ModelLaunch& launch) {
  Workload workload(variant, launch);
  Diagnosis diagnosis{.kernel = kernel_name(workload.kernel),
                      .listings = listings_of(workload.kernel),
                      .remarks = remarks_on(workload),
                      .unfollowed = workload.unfollowed.size(),
                      .work = workload.work,
                      .has_exact_counts = workload.has_exact_counts};
  Findings findings(workload);
  const GlobalPattern pattern(workload);
  for (const AccessLoad& load : workload.accesses) {
    diagnosis.accesses.push_back(load.figures);
    if (load.figures.memory == Memory::kShared) judge_shared(load, findings);
    if (load.figures.memory == Memory::kGlobal) judge_global(workload, pattern, load, findings);
    if (load.figures.memory == Memory::kConstant) judge_constant(load, findings);
  }
  judge_local_arrays(workload, findings);
  judge_branches(workload, findings);
  diagnosis.findings = findings.take();
  return diagnosis;
}

}  // namespace autotune::rewriter

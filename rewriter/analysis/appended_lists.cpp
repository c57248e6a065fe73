#include "rewriter/analysis/appended_lists.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "rewriter/analysis/accesses.h"
#include "rewriter/analysis/float_flow.h"

namespace autotune::rewriter {
namespace {

// How far the store moves when a value that only the run decides grows by one. Zero if it has none.
std::int64_t row_bytes_of(const Access& store) {
  const auto is_decided_by_run = [](const Atom& atom) {
    return atom.op == Op::kOpaque && !atom.is_pointer && (atom.dependence.axes & Dependence::kData) != 0;
  };
  std::int64_t bytes = 0;
  for (const auto& [atoms, coefficient] : store.address.terms()) {
    if (std::ranges::any_of(atoms, [&](const Atom* atom) { return has_atom(Index(atom), is_decided_by_run); }))
      bytes = std::gcd(bytes, coefficient);
  }
  return bytes;
}

std::optional<AppendedList::Column> column_at(const ParsedKernel& kernel, const Atom& base) {
  if (base.op == Op::kParameter)
    return AppendedList::Column{"", static_cast<std::size_t>(base.first), static_cast<std::size_t>(base.second)};
  for (std::size_t position = 0; position < kernel.symbols.size(); ++position) {
    if (base.op == Op::kAddressOf && base.variable == kernel.symbols[position].get())
      return AppendedList::Column{kernel.info.symbols[position].name};
  }
  return std::nullopt;
}

}  // namespace

std::vector<AppendedList> appended_lists(const ParsedKernel& kernel) {
  const Function& function = *kernel.function;
  std::map<const Variable*, std::set<int>> counters;  // by the order of their atomics in the text
  int atomics = 0;
  visit_with_callees(function.body, [&](const Node& node) {
    if (!(node.traits & kAtomic) || node.callee || !node.type || !node.type->is_integral()) return;
    for (const Variable* variable : memory_placed_by(function, node)) counters[variable].insert(atomics);
    ++atomics;
  });
  if (counters.empty()) return {};

  const Analysis analysis = analyse(function, function.body);
  std::vector<const Access*> firsts;
  std::map<const Atom*, std::int64_t> row_bytes;
  for (const Access& access : analysis.accesses) {
    const Atom* base = access.address.base();
    if (!access.writes || access.is_atomic || !base || !counters.contains(access.variable)) continue;
    if (!row_bytes.contains(base)) firsts.push_back(&access);
    row_bytes[base] = std::gcd(row_bytes[base], row_bytes_of(access));
  }
  std::map<std::set<int>, AppendedList> by_counters;
  for (const Access* access : firsts) {
    std::optional<AppendedList::Column> column = column_at(kernel, *access->address.base());
    if (!column || row_bytes[access->address.base()] == 0) continue;
    column->row_bytes = row_bytes[access->address.base()];
    by_counters[counters[access->variable]].columns.push_back(*column);
  }
  std::vector<AppendedList> lists;
  lists.reserve(by_counters.size());
  for (auto& [numbers, list] : by_counters) lists.push_back(std::move(list));
  return lists;
}

}  // namespace autotune::rewriter

#include "rewriter/analysis/memory/appended_lists.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "rewriter/analysis/float_flow.h"
#include "rewriter/analysis/memory/accesses.h"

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

// What all threads of a launch add to the store's address, in bytes.
Index common_part_of(const Access& store) {
  Index part = 0;
  for (const auto& [atoms, coefficient] : store.address.terms()) {
    Index term = coefficient;
    for (const Atom* atom : atoms) term = term * Index(atom);
    if (term.dependence().is_same_in_launch()) part = part + term;
  }
  return part;
}

// Or else one place has several rows, as in `out[at] = a; out[at + 1] = b;`, which must stay together.
bool lie_in_one_row(const std::vector<const Access*>& stores, std::int64_t row_bytes) {
  return std::ranges::all_of(stores, [&](const Access* store) {
    const std::optional<std::int64_t> distance = (common_part_of(*store) - common_part_of(*stores.front())).constant();
    return distance && std::abs(*distance) < row_bytes;
  });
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
  std::map<const Variable*, std::set<std::size_t>> counters;  // by their places among `atomics`
  std::vector<const Node*> atomics;
  visit_with_callees(function.body, [&](const Node& node) {
    if (!(node.traits & kAtomic) || node.callee || !node.type || !node.type->is_integral()) return;
    for (const Variable* variable : memory_placed_by(function, node)) counters[variable].insert(atomics.size());
    atomics.push_back(&node);
  });
  if (counters.empty()) return {};

  const Analysis analysis = analyse(function, function.body);
  // With a counter for each bucket, a row that moves to another bucket is wrong.
  const auto is_one_counter = [&](std::size_t atomic) {
    return std::ranges::all_of(analysis.accesses, [&](const Access& access) {
      return access.call != atomics[atomic] || access.address.dependence().is_same_in_launch();
    });
  };
  std::vector<const Atom*> bases;
  std::map<const Atom*, std::vector<const Access*>> stores;
  for (const Access& access : analysis.accesses) {
    const Atom* base = access.address.base();
    if (!access.writes || access.is_atomic || !base || !counters.contains(access.variable)) continue;
    if (!stores.contains(base)) bases.push_back(base);
    stores[base].push_back(&access);
  }
  std::map<std::set<std::size_t>, AppendedList> by_counters;
  for (const Atom* base : bases) {
    const std::set<std::size_t>& own = counters[stores[base].front()->variable];
    std::int64_t row_bytes = 0;
    for (const Access* store : stores[base]) row_bytes = std::gcd(row_bytes, row_bytes_of(*store));
    std::optional<AppendedList::Column> column = column_at(kernel, *base);
    if (!column || !lie_in_one_row(stores[base], row_bytes) || !std::ranges::all_of(own, is_one_counter)) continue;
    column->row_bytes = row_bytes;
    by_counters[own].columns.push_back(*column);
  }
  std::vector<AppendedList> lists;
  lists.reserve(by_counters.size());
  for (auto& [numbers, list] : by_counters) lists.push_back(std::move(list));
  return lists;
}

}  // namespace autotune::rewriter

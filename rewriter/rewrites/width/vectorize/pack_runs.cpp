#include "rewriter/rewrites/width/vectorize/pack_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "rewriter/analysis/definitions.h"
#include "rewriter/emit/code/overlap_checks.h"
#include "rewriter/rewrites/width/vectorize/pack_groups.h"
#include "rewriter/rewrites/width/vectorize/pack_text.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/checks.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Groups = std::vector<const AccessGroup*>;

// A pack's load moves before the statements and its store after them, which is right for a read before a write.
bool order_matters(const AccessGroup& one, const AccessGroup& other) {
  for (const Access* mine : one.accesses) {
    for (const Access* theirs : other.accesses) {
      if (!may_conflict(*mine, *theirs)) continue;
      if (one.is_repeated || other.is_repeated || std::min(mine, theirs)->writes) return true;
    }
  }
  return false;
}

bool order_matters(const Groups& run, const AccessGroup& other) {
  return std::ranges::count(run, &other) == 0 &&
         std::ranges::any_of(run, [&](const AccessGroup* group) { return order_matters(*group, other); });
}

// Each address is checked, since an index may wrap around.
NodePtr is_run(Variant& variant, const Groups& run) {
  const std::string helper = variant.helper("is_run", [](const std::string& name) {
    return fmt::format(
        "// Whether the elements follow each other, and the first is aligned for a wide access to them all.\n"
        "template <class @T, class... @Rest>\n"
        "__device__ __forceinline__ bool {}(const T* @first, const Rest*... @rest) {{\n"
        "  const size_t @addresses[] = {{size_t(first), size_t(rest)...}};\n"
        "  bool @holds = size_t(first) % ((1 + sizeof...(Rest)) * sizeof(T)) == 0;\n"
        "#pragma unroll\n"
        "  for (size_t @at = 1; at <= sizeof...(Rest); ++at) holds = holds && addresses[at] == size_t(first) + at * "
        "sizeof(T);\n"
        "  return holds;\n"
        "}}",
        name);
  });
  Nodes addresses;
  for (const AccessGroup* group : run) addresses.push_back(group->address);
  return build::call(helper, addresses, bool_type());
}

std::vector<Groups> packable_runs(const std::vector<AccessGroup>& groups, Line line) {
  Groups candidates;
  std::vector<const Access*> accesses;
  std::string obstacle = "no statements access neighbouring elements of global memory";
  const auto reject = [&](const AccessGroup& group, const std::string& reason) {
    line = group.first().line;
    obstacle = fmt::format("the access to '{}' {}", name_of(group.first()), reason);
  };
  for (const AccessGroup& group : groups) {
    if (!is_packable(group.first())) continue;
    if (!group.obstacle.empty()) {
      reject(group, group.obstacle);
      continue;
    }
    candidates.push_back(&group);
    accesses.push_back(group.last_write() ? group.last_write() : &group.first());
  }

  std::vector<Groups> runs;
  for (const std::vector<std::size_t>& positions : find_runs(accesses)) {
    Groups run;
    for (const std::size_t position : positions) run.push_back(candidates[position]);
    const auto unknown = std::ranges::find_if(groups, [&](const AccessGroup& other) {
      return order_matters(run, other) && !(other.address && (other.obstacle.empty() || is_harmless(other.address)));
    });
    if (unknown == groups.end()) {
      runs.push_back(run);
    } else {
      reject(*run[0], fmt::format("may overlap the one to '{}' on line {}", name_of(unknown->first()),
                                  unknown->first().line.number));
    }
  }
  if (runs.empty()) refuse(line, obstacle);
  return runs;
}

Nodes overlap_checks(Variant& variant, const std::vector<AccessGroup>& groups, std::vector<Groups> parts) {
  const std::size_t runs = parts.size();
  for (const AccessGroup& group : groups) {
    if (std::ranges::none_of(parts, [&](const Groups& part) { return std::ranges::count(part, &group) > 0; }))
      parts.push_back({&group});
  }
  const auto range = [](const Groups& part) { return AddressRange{part.front()->address, part.back()->address}; };
  Nodes checks;
  for (std::size_t run = 0; run < runs; ++run) {
    for (std::size_t other = run + 1; other < parts.size(); ++other) {
      if (std::ranges::any_of(parts[other], [&](const AccessGroup* each) { return order_matters(parts[run], *each); }))
        checks.push_back(are_apart(variant, range(parts[run]), range(parts[other])));
    }
    refuse_many_checks(checks.size());
  }
  return checks;
}

}  // namespace

std::vector<std::vector<std::size_t>> find_runs(const std::vector<const Access*>& accesses) {
  std::vector<std::vector<std::size_t>> runs;
  std::set<std::size_t> taken;
  std::multimap<Index, std::size_t> by_address;
  for (std::size_t position = 0; position < accesses.size(); ++position)
    by_address.emplace(accesses[position]->address, position);
  const auto run_from = [&](const Access& first, std::int64_t bytes) {
    std::vector<std::size_t> run;
    for (std::int64_t offset = 0; offset < bytes; offset += first.type->bytes) {
      const auto [begin, end] = by_address.equal_range(first.address + offset);
      const auto next = std::find_if(begin, end, [&](const auto& entry) {
        const Access& access = *accesses[entry.second];
        return !taken.contains(entry.second) && access.writes == first.writes && access.type->name == first.type->name;
      });
      if (next == end) return std::vector<std::size_t>{};
      run.push_back(next->second);
    }
    return run;
  };
  for (const std::int64_t bytes : {kWidestAccess, kWidestAccess / 2}) {
    for (const Access* first : accesses) {
      // In a stencil, `x[i]` and `x[i + 1]` are a run for every other thread only, and the warp would take both paths.
      const bool stays_aligned = std::ranges::all_of(first->address.terms(), [&](const auto& term) {
        const bool is_position =
            term.first.size() == 1 && term.first[0]->op != Op::kParameter && !term.first[0]->is_pointer;
        return !(term.first.empty() || is_position) || term.second % bytes == 0;
      });
      const std::vector<std::size_t> run = stays_aligned ? run_from(*first, bytes) : std::vector<std::size_t>{};
      if (run.size() < 2) continue;
      taken.insert(run.begin(), run.end());
      runs.push_back(run);
    }
  }
  return runs;
}

Packing pack_runs(Variant& variant, const Analysis& analysis, int once, const NodePtr& body) {
  const std::vector<AccessGroup> groups = group_accesses(analysis, once, body);
  const std::vector<Groups> runs = packable_runs(groups, body->line);
  Packing packing;
  std::map<const Node*, NodePtr> elements;
  for (const Groups& run : runs) {
    const Pack pack(variant, run[0]->first(), static_cast<int>(run.size()), run[0]->address);
    packing.conditions.push_back(is_run(variant, run));
    packing.loads.push_back(pack.declaration());
    if (std::ranges::any_of(run, &AccessGroup::reads)) packing.loads.push_back(pack.load());
    if (run[0]->last_write()) packing.stores.push_back(pack.store());
    for (std::int64_t lane = 0; const AccessGroup* group : run) {
      for (const Access* access : group->accesses) elements[access->object.get()] = pack.element(build::constant(lane));
      ++lane;
    }
  }
  for (const NodePtr& check : overlap_checks(variant, groups, runs)) packing.conditions.push_back(check);
  packing.body = build::with_elements(body, elements);
  return packing;
}

}  // namespace autotune::rewriter

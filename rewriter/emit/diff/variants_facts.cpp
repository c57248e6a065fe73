#include "rewriter/emit/diff/variants_facts.h"

#include <fmt/format.h>

#include <set>
#include <string_view>
#include <utility>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/assumptions.h"

namespace autotune::rewriter {
namespace {

// By parameter and offset.
std::set<std::pair<std::size_t, std::size_t>> loop_bounds(const ParsedKernel& kernel) {
  const Analysis analysis = analyse(*kernel.function, kernel.function->body);
  std::vector<const Index*> open;
  open.reserve(analysis.loops.size());
  for (const auto& [number, loop] : analysis.loops) open.push_back(&loop.condition);

  std::set<std::pair<std::size_t, std::size_t>> fields;
  for (std::set<const Atom*> seen; !open.empty();) {
    const Index& index = *open.back();
    open.pop_back();
    for (const auto& [product, coefficient] : index.terms()) {
      for (const Atom* atom : product) {
        if (!seen.insert(atom).second) continue;
        if (atom->op == Op::kParameter) fields.emplace(atom->first, atom->second);
        for (const Index& operand : atom->operands) open.push_back(&operand);
      }
    }
  }
  return fields;
}

std::string without_anonymous_namespaces(std::string name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) name.erase(at, kAnonymous.size());
  return name;
}

}  // namespace

VariantsFacts variants_facts(const ParsedKernel& kernel) {
  const KernelInfo& info = kernel.info;
  VariantsFacts facts{.scratch_obstacle = info.replay_obstacle};
  if (!info.handle_name.empty())
    facts.scratch_obstacle = fmt::format("'{}' is a texture or a surface", info.handle_name);
  const auto check = [&](const Contents& contents, const std::string& name) {
    if (!info.elements[contents.element].pointers.empty())
      facts.scratch_obstacle = fmt::format("the memory of '{}' holds pointers", name);
  };

  const auto bounds = loop_bounds(kernel);
  for (std::size_t position = 0; position < info.parameters.size(); ++position) {
    for (const PointerField& pointer : info.parameters[position].pointers) {
      facts.pointers.push_back({position, pointer.offset, sizeof(void*), pointer.name});
      check(pointer.contents, pointer.name);
    }
    for (const auto& [offset, name, type] : info.parameters[position].scalars) {
      const bool is_integer = type.kind == Scalar::Kind::kSigned || type.kind == Scalar::Kind::kUnsigned;
      if (is_integer && type.bytes <= sizeof(std::uint64_t) && bounds.contains({position, offset}))
        facts.sizes.push_back({position, offset, type.bytes, name});
    }
  }
  for (Symbol symbol : info.symbols) {
    const bool is_in_function = kernel.static_locals.contains(symbol.name);
    const bool is_conditional = kernel.assumptions->conditional_symbols.contains(symbol.name);
    symbol.name = without_anonymous_namespaces(symbol.name);
    check(symbol.contents, symbol.name);
    if (is_in_function) facts.scratch_obstacle = fmt::format("the static variable '{}' cannot be saved", symbol.name);
    if (!is_in_function) facts.symbols.push_back(symbol);
    if (!is_in_function && !is_conditional) facts.symbols_of_every_build.push_back(symbol);
  }
  return facts;
}

}  // namespace autotune::rewriter

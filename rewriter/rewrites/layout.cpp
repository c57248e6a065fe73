#include "rewriter/rewrites/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "rewriter/analysis/array_flow.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Takes subscripts from the back.
NodePtr with_subscripts(const NodePtr& element, const TypePtr& array_type, Nodes& subscripts) {
  if (element->is(Kind::kVariable)) return with_type(element, array_type);
  if (element->is(Kind::kParen)) return with_child(element, 0, with_subscripts((*element)[0], array_type, subscripts));
  const NodePtr subscript = subscripts.back();
  subscripts.pop_back();
  return with_children(element, {with_subscripts((*element)[0], array_type, subscripts), subscript});
}

// A lambda or a local class can name a shared array of the kernel, since it needs no capture.
std::vector<ElementUse> all_element_uses(const NodePtr& body, const Variable& array, WideUses wide_uses) {
  if (const NodePtr use = mention_in_callees(body, array))
    refuse(use->line,
           fmt::format("'{}' is mentioned where it cannot be followed: in a lambda or a local class", array.name));
  return element_uses(body, array, wide_uses);
}

// An earlier layout's assertion measures parts of the array by subscripts, which are about to mean other parts.
NodePtr with_measures_by_type(const NodePtr& assertion, const Variable& array, const Type& whole) {
  Node changed = *assertion;
  int subscripts = 0;
  for (const Type* part = &whole; subscripts <= rank(whole); part = part->element.get()) {
    const std::string measure = fmt::format("sizeof({})", first_part(array, subscripts++));
    for (std::size_t at = 0; (at = changed.text.find(measure)) != std::string::npos;)
      changed.text.replace(at, measure.size(), fmt::format("sizeof({})", declare(*part)));
  }
  return changed.text == assertion->text ? assertion : build::make(changed);
}

// The steps that indices take, and the width of the banks, which suits strides that change in a loop.
std::vector<std::int64_t> likely_rows(const Survey& survey, const Variable& array) {
  constexpr std::size_t kMostRows = 5;
  constexpr std::int64_t kShortestRowBytes = 16;
  const std::int64_t element_bytes = innermost(*array.type).bytes;
  std::vector<std::int64_t> rows{std::max<std::int64_t>(2, kBytesAcrossBanks / element_bytes)};
  for (const Traffic& traffic : survey.traffic()) {
    if (traffic.access->variable != &array) continue;
    for (const auto& [product, bytes] : traffic.access->address.terms()) {
      const std::int64_t row = bytes / element_bytes;
      const bool is_row =
          !product.empty() && bytes >= kShortestRowBytes && row > 1 && row <= kLongestRow && bytes % element_bytes == 0;
      if (is_row && rows.size() < kMostRows && std::ranges::count(rows, row) == 0) rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace

std::vector<Dimension> dimensions_of(const Variant& variant, const Variable& array) {
  const NodePtr declarator = declarator_of(variant.body, array);
  if (!declarator) refuse(array.line, fmt::format("'{}' is declared outside the kernel", array.name));
  if (array.type->extent == 0)
    refuse(array.line, fmt::format("'{}' is dynamic shared memory, which keeps its size", array.name));
  if (std::cmp_not_equal(declarator->children.size() - 1, rank(*declarator->type)))
    refuse(array.line, fmt::format("the dimensions of '{}' are in a typedef", array.name));
  std::vector<Dimension> dimensions;
  for (const Type* type = declarator->type.get(); type->is_array(); type = type->element.get())
    dimensions.push_back({(*declarator)[dimensions.size() + 1], type->extent});
  return dimensions;
}

bool has_plain_uses(const Variant& variant, const Variable& array) try {
  if (rank(*array.type) < 2 || innermost(*array.type).bytes < kBankBytes ||
      !has_text(dimensions_of(variant, array).back().size))
    return false;
  return std::ranges::all_of(all_element_uses(variant.body, array, WideUses::kRefused), [](const ElementUse& use) {
    const Nodes subscripts = subscripts_of(use.element);
    return std::ranges::all_of(subscripts,
                               [](const NodePtr& each) { return has_text(each) && effects_of(each).is_pure(); });
  });
} catch (const Refused&) {
  return false;
}

void apply_layout(Variant& variant, const Variable& array, const std::vector<Dimension>& dimensions,
                  const std::function<Nodes(Nodes)>& mapping, WideUses wide_uses) {
  if (variant.mapped_arrays.contains(&array))
    refuse(array.line, fmt::format("'{}' has a new layout already", array.name));
  std::set<const Node*> elements;
  for (const ElementUse& use : all_element_uses(variant.body, array, wide_uses)) elements.insert(use.element.get());

  TypePtr type = std::make_shared<Type>(innermost(*array.type));
  const NodePtr declarator = declarator_of(variant.body, array);
  Nodes parts{(*declarator)[0]};
  for (const Dimension& dimension : std::views::reverse(dimensions)) type = array_of(type, dimension.extent);
  for (const Dimension& dimension : dimensions) parts.push_back(dimension.size);

  variant.body = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    if (was.declares(array)) return with_type(with_children(now, parts), type);
    if (is_layout_assertion(was)) return with_measures_by_type(now, array, *declarator->type);
    if (!elements.contains(&was)) return now;
    Nodes subscripts = mapping(subscripts_of(now));
    if (subscripts.size() == subscripts_of(now).size()) return with_subscripts(now, type, subscripts);
    const NodePtr added = subscripts.back();
    subscripts.pop_back();
    return build::subscript(with_subscripts(now, type, subscripts), added);
  });
}

std::string first_part(const Variable& array, int subscripts) {
  std::string text = array.name;
  for (int each = 0; each < subscripts; ++each) text += "[0]";
  return text;
}

NodePtr layout_assertion(const std::string& condition, const std::string& array_name) {
  const std::string text = fmt::format("static_assert({}, \"the layout of {} relies on this\")", condition, array_name);
  return build::statement(build::constant(0, text, int_type()));
}

bool is_layout_assertion(const Node& node) {
  return node.is(Kind::kConstant) && !node.parsed && node.text.starts_with("static_assert");
}

NodePtr with_assertion(const NodePtr& body, const Variable& array, const NodePtr& assertion) {
  if (declarator_of(body, array)) {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      return was.is(Kind::kDeclaration) && declarator_of(now, array) ? build::sequence({now, assertion}) : now;
    });
  }
  const auto first =
      std::ranges::find_if(body->children, [](const NodePtr& each) { return !each->is(Kind::kComment); });
  return with_child(body, first - body->children.begin(), build::sequence({assertion, *first}));
}

std::vector<ConflictedArray> conflicted_arrays(Survey& survey) {
  constexpr double kWorthTrying = 1.1;
  const Variant& variant = survey.variant();
  // With a guessed block, a subscript out of range may only show that the guess is wrong.
  const bool knows_block = !survey.launch().arguments.empty() || variant.kernel->info.block;
  std::vector<ConflictedArray> arrays;
  for (const VariablePtr& array : shared_arrays(variant.body)) {
    double degree = 1;
    for (const Traffic& traffic : survey.traffic()) {
      // No layout helps where the data choose the address.
      const bool is_regular = !(traffic.access->address.dependence().axes & Dependence::kIrregular);
      if (traffic.access->variable == array.get() && is_regular) degree = std::max(degree, traffic.excess());
    }
    // The layout of a flat array is chosen with the merge that copies it.
    const bool is_flat_and_copied = array->block_dimensions > 0 && rank(*array->type) == array->block_dimensions + 1;
    if (degree < kWorthTrying || variant.mapped_arrays.contains(array.get()) || is_flat_and_copied) continue;
    const bool is_flat = rank(*array->type) == 1;
    arrays.push_back(
        {array, array_name(variant, *array), fmt::format("'{}' has a {:.3g}-way bank conflict", array->name, degree),
         is_flat ? likely_rows(survey, *array) : std::vector<std::int64_t>{},
         knows_block && !is_flat ? find_stray_subscript(survey.analysis(), survey.launch(), *array, variant.rule)
                                 : nullptr});
  }
  return arrays;
}

void propose_best(Survey& survey, const std::vector<Step>& steps, const std::string& reason) {
  constexpr double kLeastGain = 0.99;
  const auto cost = [&](const Step& step) { return survey.relative_cost({step}).value_or(1); };
  const auto best = std::ranges::min_element(steps, {}, cost);
  if (best != steps.end() && cost(*best) < kLeastGain) survey.propose({*best}, reason);
}

bool keeps_to_dimensions(Survey& survey, const ConflictedArray& conflicted) {
  if (conflicted.stray) {
    survey.report_refusal(
        conflicted.stray->line,
        fmt::format("a subscript of '{}' runs past its dimension, and relies on the layout", conflicted.array->name));
  }
  return !conflicted.stray;
}

}  // namespace autotune::rewriter

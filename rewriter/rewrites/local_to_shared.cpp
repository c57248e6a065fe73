// local-to-shared(stack)
//
//   int stack[16];         ->   __shared__ int stack[16][column_count];
//   stack[top++] = node;        stack[top++][threadIdx.x] = node;
//
// An array whose subscripts are not known at compile time is in local memory, where lanes that use different elements
// are served one by one. In shared memory each thread gets a column, which lies in one bank whatever the subscript.
//
// Where pointers, casts or called functions reach the array, or its elements are narrower than a bank, the rows are
// words. The array's name then refers to the column's first word, and each access goes through a function that finds
// the word's row.
//
// There must be a column for each thread: as many as the fixed block has, or else 1024.
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "rewriter/analysis/warp.h"
#include "rewriter/print/style.h"
#include "rewriter/rewrites/columns.h"
#include "rewriter/rewrites/constant.h"
#include "rewriter/rewrites/extent.h"
#include "rewriter/rewrites/function_changes.h"
#include "rewriter/rewrites/loops.h"
#include "rewriter/rewrites/shared_storage.h"
#include "rewriter/rewrites/specialize.h"
#include "rewriter/rewrites/unroll.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Gives an array its initial value by assignments, which the later change of its accesses then takes along.
class Initialisation {
 public:
  Initialisation(Variant& variant, const Node& declarator) : variant_(variant), declarator_(declarator) {}

  NodePtr zeros() { return loops(*whole_type(variant_, declarator_), {}, nullptr); }

  NodePtr statements() {
    const Variable& array = *declarator_.variable;
    const NodePtr& value = declarator_[0];
    if (value->is(Kind::kEmpty)) return value;
    if (!declarator_.type->is_array() || effects_of(value).reads.contains(&array))
      refuse(array.line, fmt::format("the initial value of '{}' cannot be given element by element", array.name));
    const TypePtr type = whole_type(variant_, declarator_);
    if (value->is(Kind::kList) && is_all_zeros(value) && innermost(*type).is_arithmetic()) return zeros();
    const VariablePtr initial = build::variable(variant_.global_name(array.name + "_initial"), type);
    return build::sequence({build::declaration(initial, value), loops(*type, {}, build::name(initial))});
  }

 private:
  NodePtr loops(const Type& type, Nodes subscripts, const NodePtr& source) {
    if (!type.is_array())
      return build::statement(
          build::assign(element(subscripts), "=", source ? build::load(source) : build::constant(0)));
    const VariablePtr counter = build::variable(variant_.global_name("element"), int_type());
    subscripts.push_back(build::value_of(counter));
    const NodePtr extent = build::constant(type.extent, type.extent_text, int_type());
    const bool is_word = std::ranges::all_of(type.extent_text, is_word_letter);
    const NodePtr body =
        loops(*type.element, subscripts, source ? build::subscript(source, build::value_of(counter)) : nullptr);
    return with_pragma(kUnroll, build::counting_loop(counter, is_word ? extent : build::parenthesized(extent), body));
  }

  NodePtr element(const Nodes& subscripts) const {
    const auto own = subscripts.end() - rank(*declarator_.type);
    Node name = *build::name(declarator_.variable);
    name.children.assign(subscripts.begin(), own);
    name.axis = declarator_.axis;
    NodePtr result = build::make(name);
    for (auto subscript = own; subscript != subscripts.end(); ++subscript)
      result = build::subscript(result, *subscript);
    return result;
  }

  Variant& variant_;
  const Node& declarator_;
};

// `memset(a, 0, sizeof(a));`
bool clears(const Node& statement, const Variable& array) {
  if (!statement.is(Kind::kExpression) || !statement[0]->is(Kind::kCall, "memset") || statement[0]->callee)
    return false;
  const auto is_array = [&](const NodePtr& argument, Kind kind) {
    const Node& bare = *without_conversions(argument);
    return bare.is(kind) && without_parens(bare[0])->variable.get() == &array &&
           without_parens(bare[0])->children.empty();
  };
  const Node& call = *statement[0];
  return innermost(*array.type).is_arithmetic() && array.type->is_array() && is_array(call[0], Kind::kAddress) &&
         constant_value(call[1]) == 0 && is_array(call[2], Kind::kUnevaluated) &&
         without_conversions(call[2])->value == array.type->bytes;
}

const Node& original_declarator(const ParsedKernel& kernel, const Variable& array) {
  return *find_node_or_in_callees(kernel.function->body, [&](const Node& node) { return node.declares(array); });
}

// The loops that take the place of a memset write the array's dimensions again.
void refuse_hidden_extents(const Variant& variant, const Function& function, const NodePtr& body, const Variable& array,
                           const Line& line) {
  for (const NodePtr& extent : std::span(original_declarator(*variant.kernel, array).children).subspan(1)) {
    if (is_extent_hidden(body, array, extent) || is_extent_redefined(function, array, extent, line))
      refuse(line, fmt::format("the size of '{}' may mean something else where it is cleared", array.name));
  }
}

// The array gets a declaration of its own, with no initial value.
NodePtr with_bare_declaration(Variant& variant, const Function& function, const NodePtr& body, const Variable& array) {
  const auto is_array = [&](const NodePtr& declarator) { return declarator->declares(array); };
  return transform(body, [&](const Node& was, const NodePtr& now) {
    if (was.is(Kind::kFor) && declarator_of(was[0], array))
      refuse(array.line, fmt::format("'{}' is declared in the header of a loop", array.name));
    if (clears(was, array)) {
      refuse_hidden_extents(variant, function, body, array, was.line);
      return Initialisation(variant, *declarator_of(body, array)).zeros();
    }
    if (!was.is(Kind::kDeclaration) || std::ranges::none_of(was.children, is_array)) return now;
    Nodes statements;
    for (const NodePtr& declarator : now->children) {
      if (!was.text.empty() || declarator->variable->is_reference || declarator->variable->storage != Storage::kPrivate)
        refuse(array.line, fmt::format("the declaration of '{}' cannot be taken apart", array.name));
      const bool is_moved = is_array(declarator);
      const NodePtr alone = build::make({.kind = Kind::kDeclarator,
                                         .children = {is_moved ? build::empty() : (*declarator)[0]},
                                         .text = declarator->text,
                                         .type = declarator->type,
                                         .variable = declarator->variable,
                                         .value = declarator->value,
                                         .axis = declarator->axis,
                                         .line = declarator->line});
      statements.push_back(build::make({.kind = Kind::kDeclaration, .children = {alone}}));
      if (is_moved) statements.push_back(Initialisation(variant, *declarator).statements());
    }
    return build::sequence(statements);
  });
}

// The local arrays, and structs that may hold one, of the kernel and its functions.
std::vector<VariablePtr> local_aggregates(const ParsedKernel& kernel) {
  std::vector<VariablePtr> found;
  visit_with_callees(kernel.function->body, [&](const Node& node) {
    const bool is_local = node.is(Kind::kDeclarator) && node.variable->storage == Storage::kPrivate;
    if (is_local && (node.type->is_array() || (node.type->kind == Type::Kind::kRecord && !node.type->is_vector())))
      found.push_back(node.variable);
  });
  return found;
}

std::string step_name(const std::vector<VariablePtr>& all, const Variable& array) {
  const auto is_namesake = [&](const VariablePtr& other) {
    return other->name == array.name && other->line.number != array.line.number;
  };
  return std::ranges::any_of(all, is_namesake) ? fmt::format("{}@{}", array.name, array.line.number) : array.name;
}

// The new declaration repeats the dimensions.
void refuse_unwritten_size(const ParsedKernel& kernel, const Variable& array) {
  const Node& declarator = original_declarator(kernel, array);
  const bool is_counted =
      declarator[0]->is(Kind::kList) && std::cmp_equal(declarator[0]->children.size(), array.type->extent);
  if (!is_counted && (std::cmp_not_equal(declarator.children.size() - 1, rank(*array.type)) ||
                      !std::all_of(declarator.children.begin() + 1, declarator.children.end(), has_text)))
    refuse(array.line, fmt::format("the size of '{}' is in a typedef or a macro", array.name));
}

void move_array(Variant& variant, const VariablePtr& array) {
  refuse_unwritten_size(*variant.kernel, *array);
  const Type& element = innermost(*array->type);
  if (!element.is_plain || element.is_volatile)
    refuse(array->line, fmt::format("'{}' is volatile, or has a constructor", array->name));
  refuse_hidden_use(*array);
  std::set<std::int64_t> copies;
  visit(variant.body, [&](const NodePtr& node) {
    if (node->declares(*array)) copies.insert(node->value.value_or(1));
  });
  if (copies.size() > 1)
    refuse(array->line, fmt::format("the two paths of a merged thread each declare '{}'", array->name));

  change_functions(variant, "column", [&](const Function& function, const NodePtr& body) {
    if (!declarator_of(body, *array)) return body;
    return in_columns(variant, function, with_bare_declaration(variant, function, body, *array), array);
  });
  refuse_excess_shared_memory(variant, *array);
}

void apply(const Step& step, Variant& variant) {
  const std::vector<VariablePtr> all = local_aggregates(*variant.kernel);
  const NodePtr before = variant.body;
  // The instantiations of a function template each have the array.
  for (const VariablePtr& array : all)
    if (step_name(all, *array) == step.arguments[0]) move_array(variant, array);
  if (variant.body == before)
    throw InputError(fmt::format("in '{}', the kernel has no local array '{}'", to_string({step}), step.arguments[0]));
}

// Once the array is in shared memory, unrolling these lets the compiler keep what it has read in registers.
Recipe loops_to_unroll(const Survey& survey, const Variable& array) {
  constexpr std::int64_t kSurelyUnrolled = 16;
  Dependence used;
  for (const Access& access : survey.analysis().accesses) {
    if (access.variable == &array && is_fixed_by_unrolling(access.address, survey.analysis()))
      used |= access.address.dependence();
  }
  Recipe steps;
  for (const int number : used.loops) {
    const Loop& loop = survey.analysis().loops.at(number);
    const Step step = full_unroll_step(loop.node);
    if (constant_trips(loop).value_or(0) > kSurelyUnrolled && !has_step_like(steps, step) &&
        can_unroll(survey.variant(), *loop.node))
      steps.push_back(step);
  }
  return steps;
}

void propose(Survey& survey) {
  // With more than this in a block for any launch, few blocks would fit on a multiprocessor.
  constexpr std::int64_t kMostBytesInPlace = std::int64_t{32} * 1024;
  const Variant& variant = survey.variant();
  const std::vector<VariablePtr> all = local_aggregates(*variant.kernel);
  const std::int64_t columns = columns_for(variant.tuned_block().value_or(survey.launch().shape.block));
  std::int64_t spare = spare_shared_bytes(variant);

  Recipe together;
  for (const VariablePtr& array : all) {
    const bool is_dynamic = std::ranges::any_of(survey.traffic(), [&](const Traffic& traffic) {
      return traffic.access->variable == array.get() &&
             !is_fixed_by_unrolling(traffic.access->address, survey.analysis());
    });
    const Step step{"local-to-shared", {step_name(all, *array)}};
    if (!is_dynamic || has_step_like(together, step) || !survey.with(with_fixed_block(survey, {step}))) continue;
    const std::string reason = fmt::format("'{}' is in local memory", array->name);
    survey.propose(with_fixed_block(survey, {step}), reason);
    if (!variant.tuned_block() && array->type->bytes * columns_for({}) <= std::min(spare, kMostBytesInPlace))
      survey.propose({step}, reason);
    if (array->type->bytes * columns > spare) continue;
    spare -= array->type->bytes * columns;
    together.push_back(step);
    for (const Step& unroll : loops_to_unroll(survey, *array))
      if (!has_step_like(together, unroll)) together.push_back(unroll);
  }
  if (together.empty()) return;

  // Local and constant memory replay a warp's requests in the same pipeline, so either fault may hide the other.
  survey.propose(with_fixed_block(survey, together), "arrays are in local memory");
  for (std::size_t choice = 0; choice < 2; ++choice) {
    Recipe steps = together;
    for (const std::vector<Step>& choices : constant_steps(survey)) {
      const Step& step = choices[std::min(choice, choices.size() - 1)];
      if (survey.with({step})) steps.push_back(step);
    }
    survey.propose(with_fixed_block(survey, steps), "arrays are in local memory, and lanes read different constants");
  }
}

}  // namespace

const Rewrite kLocalToShared{"local-to-shared", "local-to-shared(ARRAY)", 1, 1, propose, apply};

}  // namespace autotune::rewriter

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
#include "rewriter/rewrites/storage/local_to_shared/local_to_shared.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "rewriter/analysis/extent_scope.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/function_changes.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/storage/local_to_shared/columns.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/new_names.h"

namespace autotune::rewriter {
namespace {

// Gives an array its initial value by assignments, which the later change of its accesses then takes along.
class Initialisation {
 public:
  Initialisation(Variant& variant, const Node& declarator) : variant_(variant), declarator_(declarator) {}

  NodePtr zeros() { return loops(*whole_type(variant_, declarator_), {}, nullptr); }

  NodePtr statements() {
    const Variable& array = *declarator_.variable;
    const NodePtr& value = declarator_.initial_value();
    if (value->is(Kind::kEmpty)) return value;
    if (!declarator_.type->is_array() || effects_of(value).reads.contains(&array))
      refuse(array.line, fmt::format("the initial value of '{}' cannot be given element by element", array.name));
    const TypePtr type = whole_type(variant_, declarator_);
    if (value->is(Kind::kList) && is_all_zeros(value) && innermost(*type).is_arithmetic() && !innermost(*type).is_enum)
      return zeros();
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
  return innermost(*array.type).is_arithmetic() && !innermost(*array.type).is_enum && array.type->is_array() &&
         is_array(call[0], Kind::kAddress) && constant_value(call[1]) == 0 && is_array(call[2], Kind::kUnevaluated) &&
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
    if (was.is(Kind::kCase) && std::ranges::any_of(was.body()->children, is_array))
      refuse(array.line, fmt::format("'{}' is declared directly after a label", array.name));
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
                                         .children = {is_moved ? build::empty() : declarator->initial_value()},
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

// The new declaration repeats the dimensions.
void refuse_unwritten_size(const ParsedKernel& kernel, const Variable& array) {
  const Node& declarator = original_declarator(kernel, array);
  const bool is_counted = declarator.initial_value()->is(Kind::kList) &&
                          std::cmp_equal(declarator.initial_value()->children.size(), array.type->extent);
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
    if (aggregate_name(all, *array) == step.arguments[0]) move_array(variant, array);
  if (variant.body == before)
    throw InputError(fmt::format("in '{}', the kernel has no local array '{}'", to_string({step}), step.arguments[0]));
}

}  // namespace

std::vector<VariablePtr> local_aggregates(const ParsedKernel& kernel) {
  std::vector<VariablePtr> found;
  visit_with_callees(kernel.function->body, [&](const Node& node) {
    const bool is_local = node.is(Kind::kDeclarator) && node.variable->storage == Storage::kPrivate;
    if (is_local && (node.type->is_array() || (node.type->kind == Type::Kind::kRecord && !node.type->is_vector())))
      found.push_back(node.variable);
  });
  return found;
}

std::string aggregate_name(const std::vector<VariablePtr>& all, const Variable& array) {
  const auto is_namesake = [&](const VariablePtr& other) {
    return other->name == array.name && other->line.number != array.line.number;
  };
  return std::ranges::any_of(all, is_namesake) ? fmt::format("{}@{}", array.name, array.line.number) : array.name;
}

const Rewrite kLocalToShared{"local-to-shared", "local-to-shared(ARRAY)", 1, 1, apply};

}  // namespace autotune::rewriter

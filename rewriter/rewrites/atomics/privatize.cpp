// privatize(counts,256), or privatize-sums(totals,256) for floats
//
//   atomicAdd(&counts[key], 1);   ->   __shared__ unsigned counts_copy[256];        ...cleared, and a barrier...
//                                      atomicAdd_in_copy(counts_copy, counts_start, &counts[key], 1);
//                                      ...a barrier, and each element that has changed is added to `counts`...
//
// The block gathers its atomics on a table's first elements in shared memory. Those on others go to the table,
// so any size is right. A later access of the thread that might be to the table first hands the element's updates over.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/atomics.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/float_parts.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/atomics/warp_sum.h"
#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {
namespace {

using build::binary;

constexpr int kMostElements = 12288;

struct Table {
  VariablePtr parameter;
  VariablePtr start;  // its value, under a name that nothing hides
  VariablePtr copy;
  std::string operation;
  std::set<const Node*> updates;  // calls
  std::set<const Node*> readers;  // objects and calls that must find the table up to date

  const TypePtr& element() const { return copy->type->element; }
};

// What leaves any number as it is.
NodePtr neutral_value(const Table& table) {
  const Type& type = *table.element();
  if (type.kind == Type::Kind::kFloat)
    return build::cast(table.element(), neutral_float(Reduction::Operation::kSum, type));
  const std::string largest = type.bytes == 4 ? "0x7fffffff" : "0x7fffffffffffffff";
  std::string text = "0";
  if (table.operation == "And" || table.operation == "Min") text = "-1";
  if (type.is_signed && table.operation == "Min") text = largest;
  if (type.is_signed && table.operation == "Max") text = "-" + largest + " - 1";
  if (text == "0") return build::constant(0);
  return build::cast(table.element(), build::make({.kind = Kind::kConstant, .text = text, .type = table.element()}));
}

// For floats, the function that tells whether an element of the copy has changed. Their neutral value is -0, which
// equals +0.
std::string change_test(Variant& variant, const Table& table) {
  if (table.element()->kind != Type::Kind::kFloat) return {};
  // Helpers are declared in the order of their wishes, and this one comes before its callers.
  return variant.helper("adds_something", [](const std::string& name) {
    return fmt::format(
        "template <class @Number>\n"
        "__device__ __forceinline__ bool {}(Number @sum) {{\n"
        "  return sum != 0 || ::copysign(1.0, double(sum)) > 0;\n"
        "}}",
        name);
  });
}

// The tree is the path on which the copy has the element, for the static model.
NodePtr update_in_copy(Variant& variant, const Table& table, const Node& call) {
  // The hardware has no instruction that adds floats in shared memory, and a loop of swaps is slow where lanes collide.
  const bool is_float = table.element()->kind == Type::Kind::kFloat;
  const std::string update = is_float ? warp_sum_helper(variant) + "(__activemask(), " : "::" + call.text + "(";
  const std::string helper =
      variant.helper(call.text + (is_float ? "_in_float_copy" : "_in_copy"), [&](const std::string& name) {
        return fmt::format(
            "template <class @Number, size_t @kSize, class @Operand>\n"
            "__device__ __forceinline__ void {0}(Number (&@copy)[kSize], const Number* @table, Number* @element,\n"
            "    Operand @operand) {{\n"
            "  const size_t @offset = size_t(element) - size_t(table);\n"
            "  if (offset < sizeof(copy)) {{\n"
            "    {2}&copy[offset / sizeof(Number)], Number(operand));\n"
            "  }} else {{\n"
            "    ::{1}(element, Number(operand));\n"
            "  }}\n"
            "}}",
            name, call.text, update);
      });
  const TypePtr pointer = pointer_to(table.element());
  const std::vector parameters{build::variable("copy", pointer), build::variable("table", pointer),
                               build::variable("element", pointer), build::variable("operand", table.element())};
  const NodePtr place = build::make({.kind = Kind::kBinary,
                                     .children = {build::value_of(parameters[2]), build::value_of(parameters[1])},
                                     .text = "-",
                                     .type = size_type()});
  const NodePtr in_copy = build::call(
      call.text,
      {build::address(build::subscript(build::value_of(parameters[0]), place)), build::value_of(parameters[3])},
      table.element(), kAtomic);
  const NodePtr element = without_conversions(call[0])->type->is_pointer() ? call[0] : build::cast(pointer, call[0]);
  return build::call_of(
      std::make_shared<Function>(Function{helper, parameters, build::statement(in_copy)}),
      {build::decay(build::name(table.copy)), build::value_of(table.start), element,
       without_conversions(call[1])->type->is_arithmetic() ? call[1] : build::cast(table.element(), call[1])},
      std::make_shared<Type>());
}

// Empties an element of the copy in one step, or an update that another thread makes meanwhile would be lost.
std::string taking_text(const Type& element) {
  if (element.bytes == 4) return "::atomicExch(&copy[index], neutral)";
  const bool is_float = element.kind == Type::Kind::kFloat;
  return fmt::format("{}(::atomicExch((unsigned long long*)&copy[index], (unsigned long long){}))",
                     is_float ? "::__longlong_as_double" : "Number",
                     is_float ? "::__double_as_longlong(neutral)" : "neutral");
}

NodePtr up_to_date(Variant& variant, const Table& table, const NodePtr& address) {
  const std::string test = change_test(variant, table);
  const std::string helper = variant.helper(
      (test.empty() ? "after_atomic" : "after_float_atomic") + table.operation +
          (table.element()->bytes == 4 ? "" : "64"),
      [&](const std::string& name) {
        return fmt::format(
            "// The pointer, once the table has those of the block's updates that it reaches.\n"
            "template <class @Number, size_t @kSize, class @Object>\n"
            "__device__ __forceinline__ Object* {0}(Number (&@copy)[kSize], Number* @table, Number @neutral, Object* "
            "@object) "
            "{{\n"
            "  const size_t @end = size_t(object + 1) - size_t(table);\n"
            "  if (end >= sizeof(copy) + sizeof(Object)) return object;\n"
            "  size_t @index = end > sizeof(Object) ? (end - sizeof(Object)) / sizeof(Number) : 0;\n"
            "  for (; index < kSize && index * sizeof(Number) < end; ++index) {{\n"
            "    if ({2}) ::atomic{1}(&table[index], {3});\n"
            "  }}\n"
            "  return object;\n"
            "}}",
            name, table.operation, test.empty() ? "copy[index] != neutral" : test + "(copy[index])",
            taking_text(*table.element()));
      });
  const TypePtr pointer = pointer_to(table.element());
  const VariablePtr object = build::variable("object", address->type);
  const auto function = build::returning(helper,
                                         {build::variable("copy", pointer), build::variable("table", pointer),
                                          build::variable("neutral", table.element()), object},
                                         build::value_of(object));
  const NodePtr neutral = neutral_value(table);
  return build::call_of(function,
                        {build::decay(build::name(table.copy)), build::value_of(table.start),
                         neutral->is(Kind::kCast) ? neutral : build::cast(table.element(), neutral), address},
                        address->type);
}

// Whether the object can be reached through a pointer to just itself. One to more, such as its row or its struct, would
// hand over elements that other threads are still updating.
bool has_own_address(const NodePtr& object, const std::set<const Node*>& pinned) {
  if (pinned.contains(object.get()) || is_packed(*object)) return false;
  if (object->selects_part()) return has_own_address((*object)[0], pinned);
  return !object->is(Kind::kVariable) && !object->is(Kind::kDereference, "&");
}

VariablePtr table_parameter(const Step& step, const Variant& variant, Numbers numbers) {
  const std::vector<VariablePtr>& parameters = variant.kernel->function->parameters;
  const auto found = std::ranges::find(parameters, step.arguments[0], &Variable::name);
  if (found == parameters.end() || !(*found)->type->is_pointer())
    throw InputError(fmt::format("in '{}', the kernel has no such pointer among its parameters", to_string({step})));
  const Type& element = *(*found)->type->element;
  const bool wants_floats = numbers == Numbers::kFloats;
  if (element.kind != (wants_floats ? Type::Kind::kFloat : Type::Kind::kInteger) || element.is_enum ||
      element.is_const || element.is_volatile)
    refuse((*found)->line, fmt::format("'{}' is no table of {} that the kernel may change", (*found)->name,
                                       wants_floats ? "floats" : "integers"));
  return *found;
}

// Whether the access may need what an update has left in the copy.
bool may_observe(const Analysis& analysis, const Access& update, const Access& other) {
  return !other.is_atomic && may_alias(update, other) && may_follow(analysis, update, other);
}

void add_reader(const Variant& variant, const std::set<const Node*>& in_kernel, const std::set<const Node*>& pinned,
                const Access& other, Table& table) {
  const std::string doubt = fmt::format("'{}' may overlap '{}'", name_of(other), table.parameter->name);
  if (find_trait(variant.body, kBarrier | kOwnBlock) || find_warp_barrier(variant.body))
    refuse(other.line, doubt + ", whose updates other threads could see after a barrier");
  const Node* node = other.object ? other.object.get() : other.call;
  if (!other.type || !in_kernel.contains(node) || (other.object && !has_own_address(other.object, pinned)))
    refuse(other.line, doubt + ", and that cannot be checked");
  table.readers.insert(node);
}

// That of the table's updates. No atomic takes a `size_t` or an `int64_t`, so those are updated through a cast.
TypePtr element_type(const Variant& variant, const Variable& parameter) {
  const TypePtr& declared = parameter.type->element;
  if (!declared->is_integral()) return declared;
  for (const Access& access : facts_of(variant).accesses) {
    if (access.variable != &parameter || !access.call || atomic_operation(*access.call).empty()) continue;
    const Type& type = *access.call->type;
    if (type.bytes != declared->bytes || (type.bytes == 4 && type.is_signed == declared->is_signed)) break;
    const std::string name = type.bytes == 4 ? "int" : "long long";
    return integer_type(type.is_signed ? name : "unsigned " + name, static_cast<int>(type.bytes), type.is_signed);
  }
  return declared;
}

NodePtr start_of(const Table& table) {
  const NodePtr start = build::value_of(table.parameter);
  return table.element() == table.parameter->type->element ? start : build::cast(table.start->type, start);
}

Table plan_table(const Step& step, Variant& variant, Numbers numbers) {
  Table table{.parameter = table_parameter(step, variant, numbers)};
  const TypePtr element = element_type(variant, *table.parameter);
  table.start = build::variable(variant.local_name(table.parameter->name + "_start"), pointer_to(element));
  table.copy =
      std::make_shared<Variable>(Variable{.name = variant.local_name(table.parameter->name + "_copy"),
                                          .type = array_of(element, number_argument(step, 1, 1, kMostElements)),
                                          .line = table.parameter->line,
                                          .storage = Storage::kShared});
  std::set<const Node*> in_kernel;
  std::set<const Node*> cached;  // what __ldg reads is not written while the kernel runs
  visit(variant.body, [&](const NodePtr& node) {
    in_kernel.insert(node.get());
    if (node->is(Kind::kLoad) && !node->implicit) cached.insert(node->target().get());
  });
  const Analysis& analysis = facts_of(variant);
  const AtomicUpdates updates(analysis, variant.body, numbers);
  const std::set<const Node*> pinned = pinned_objects(variant.body);
  for (const Access& update : analysis.accesses) {
    if (update.variable != table.parameter.get() || !updates.has(update) || !in_kernel.contains(update.call) ||
        update.type->bytes != element->bytes || update.type->is_signed != element->is_signed)
      continue;
    updates.refuse_observers(update);
    table.operation = atomic_operation(*update.call, numbers);
    table.updates.insert(update.call);
    for (const Access& other : analysis.accesses) {
      if (may_observe(analysis, update, other) && !cached.contains(other.object.get()))
        add_reader(variant, in_kernel, pinned, other, table);
    }
  }
  if (table.updates.empty())
    refuse({}, fmt::format("no atomic on '{}' commutes and leaves its result unused", table.parameter->name));
  return table;
}

NodePtr with_copy(Variant& variant, const Table& table, const Node& was, const NodePtr& now) {
  if (table.updates.contains(&was)) return build::at(was.line, update_in_copy(variant, table, *now));
  if (!table.readers.contains(&was)) return now;
  if (!was.is(Kind::kCall)) return build::dereference(up_to_date(variant, table, build::address(now)));
  Nodes arguments = now->children;
  for (NodePtr& argument : arguments)
    if (argument->type->is_pointer()) argument = up_to_date(variant, table, argument);
  return with_children(now, arguments);
}

// The block's threads share the elements.
NodePtr for_each_element(Variant& variant, const Table& table,
                         const std::function<NodePtr(const NodePtr&)>& statement) {
  const VariablePtr index = build::variable(variant.local_name("element"), unsigned_type());
  const std::optional<Dim3> block = variant.tuned_block();
  const auto size = [](int axis) { return build::builtin(Builtin::kBlockDim, axis); };
  const NodePtr threads = block ? build::constant(static_cast<std::int64_t>(block->volume()))
                                : binary(binary(size(0), "*", size(1)), "*", size(2));
  const NodePtr first =
      block && block->volume() == block->x ? build::builtin(Builtin::kThreadIdx, 0) : flat_thread_index();
  return build::loop(build::declaration(index, first),
                     binary(build::value_of(index), "<", build::constant(table.copy->type->extent)),
                     build::assign(build::name(index), "+=", threads), statement(build::value_of(index)));
}

NodePtr clearing(Variant& variant, const Table& table) {
  return for_each_element(variant, table, [&](const NodePtr& index) {
    return build::statement(build::assign(build::subscript(build::name(table.copy), index), "=", neutral_value(table)));
  });
}

NodePtr handing_over(Variant& variant, const Table& table) {
  return for_each_element(variant, table, [&](const NodePtr& index) {
    const auto gathered = [&] { return build::load(build::subscript(build::name(table.copy), duplicate(index))); };
    const NodePtr element = build::address(build::subscript(build::value_of(table.start), index));
    const std::string test = change_test(variant, table);
    return build::if_else(
        test.empty() ? binary(gathered(), "!=", neutral_value(table)) : build::call(test, {gathered()}, bool_type()),
        build::statement(build::call("::atomic" + table.operation, {element, gathered()}, table.element(), kAtomic)));
  });
}

// A thread that has ended is not waited for, but one at the new last barrier is.
void refuse_absent_threads(const Variant& variant) {
  constexpr unsigned kMeetings = kBarrier | kWarpExchange | kOwnBlock;
  if (!find_trait(variant.body, kMeetings)) return;
  if (effects_of(variant.body).returns)
    refuse_traits(variant.body, kMeetings, "would wait for threads that have returned");
  Variant written_out = variant;
  written_out.body = inline_calls(written_out, variant.body, [](const Function& function) {
    return function.body->parsed && find_trait(function.body, kMeetings);
  });
  if (const NodePtr meeting = find_skipped_meeting(written_out))
    refuse(meeting->line, describe_trait(*meeting) + " would wait for threads that pass it by");
}

template <Numbers numbers>
void apply(const Recipe& steps, Variant& variant) {
  variant.reorders |= numbers == Numbers::kFloats;
  variant.body = inline_calls(variant, variant.body, [](const Function& function) {
    return function.body->parsed && find_trait(function.body, kAtomic);
  });
  refuse_absent_threads(variant);
  const bool returns = effects_of(variant.body).returns;
  std::vector<Table> tables;
  for (const Step& step : steps) tables.push_back(plan_table(step, variant, numbers));

  const NodePtr changed = transform(variant.body, [&](const Node& was, NodePtr now) {
    for (const Table& table : tables) now = with_copy(variant, table, was, now);
    return now;
  });
  Nodes before{build::comment("The block gathers its atomics in shared memory, and hands them over at the end.")};
  Nodes after{barrier()};
  for (const Table& table : tables) {
    before.insert(before.end(), {build::shared_declaration(table.copy),
                                 build::declaration(table.start, start_of(table)), clearing(variant, table)});
    after.push_back(handing_over(variant, table));
  }
  before.push_back(barrier());
  refuse_hidden_code(*variant.kernel->function, variant.body);
  const Nodes statements = statements_of(changed);
  before.push_back(returns ? build::make({.kind = Kind::kLambda, .children = {build::block(statements)}})
                           : build::sequence(statements));
  before.insert(before.end(), after.begin(), after.end());
  variant.body = build::block(before);
  refuse_excess_shared_memory(variant, *tables.back().copy);
}

}  // namespace

const Rewrite kPrivatize{.name = "privatize",
                         .usage = "privatize(POINTER,ELEMENTS)",
                         .fewest_arguments = 2,
                         .most_arguments = 2,
                         .apply_together = apply<Numbers::kIntegers>};

const Rewrite kPrivatizeSums{.name = "privatize-sums",
                             .usage = "privatize-sums(POINTER,ELEMENTS)",
                             .fewest_arguments = 2,
                             .most_arguments = 2,
                             .apply_together = apply<Numbers::kFloats>,
                             .may_reorder = true};

}  // namespace autotune::rewriter

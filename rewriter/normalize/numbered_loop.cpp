#include "rewriter/normalize/numbered_loop.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/launch_values.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using build::binary;

// As trip_count has them.
constexpr std::int64_t kLargestStep = (1 << 29) - 1;
constexpr std::int64_t kLargestEnd = 1 << 30;

TypePtr wide_type() { return integer_type("long long", 8, true); }

std::shared_ptr<const Function> trip_count_function(Variant& variant) {
  const std::string helper = variant.helper("trip_count", [](const std::string& name) {
    return fmt::format(
        "// The iterations of a loop from `first` to before `end`, or zero if its arithmetic might overflow an int.\n"
        "__device__ __forceinline__ int {}(long long @first, long long @end, long long @stride) {{\n"
        "  const bool @fits = -(1 << 29) < first && first < end && end <= 1 << 30 && 0 < stride && stride < 1 << 29;\n"
        "  return fits ? int(end - first - 1) / int(stride) + 1 : 0;\n"
        "}}",
        name);
  });
  const std::vector parameters{build::variable("first", wide_type()), build::variable("end", wide_type()),
                               build::variable("stride", wide_type())};
  const auto value = [&](int index) { return build::value_of(parameters[index]); };
  const NodePtr after_first = binary(build::plus(binary(value(1), "-", value(0)), -1), "/", value(2));
  return build::returning(
      helper, parameters,
      build::conditional(binary(value(0), "<", value(1)), build::plus(after_first, 1), build::constant(0)));
}

bool is_int(const Type& type) {
  return type.kind == Type::Kind::kInteger && type.bytes == 4 && type.is_signed && !type.is_enum;
}

NodePtr as_int(const NodePtr& value) {
  const NodePtr bare = duplicate(without_conversions(value));
  return is_int(*bare->type) ? bare : build::cast(int_type(), bare);
}

// Without `+ 0 * step` and `1 *`, as the first iterations have them. A zero of 64 bits still widens its sum.
NodePtr without_idle_terms(const NodePtr& address) {
  const auto is = [](const NodePtr& node, int number) { return !node->parsed && literal_value(node) == number; };
  return transform(address, [&](const Node& was, const NodePtr& now) {
    if (was.parsed || !was.is(Kind::kBinary)) return now;
    const NodePtr& left = (*now)[0];
    const NodePtr& right = (*now)[1];
    if (was.text == "*" && is(left, 0)) return left;
    if (was.text == "*" && is(left, 1) && left->type->bytes == 4) return right;
    if ((was.text != "+" && was.text != "-") || !is(right, 0)) return now;
    return right->type->bytes <= left->type->bytes ? left : build::cast(integer_type("ptrdiff_t", 8, true), left);
  });
}

std::optional<std::int64_t> small_start(const CountedLoop& counted) {
  const std::optional<std::int64_t> first = counted.start ? literal_value(counted.start) : std::nullopt;
  return first && *first >= 0 && *first <= kLargestStep ? first : std::nullopt;
}

// `for (int i = 0; ...; ++i)`
bool counts_trips(const NodePtr& loop, const CountedLoop& counted) {
  return loop->start()->is(Kind::kDeclaration) && small_start(counted) == 0 && counted.step > 0 && !counted.stride &&
         is_int(*counted.counter->type);
}

VariablePtr trip_variable(std::string name, const NodePtr& loop, const CountedLoop& counted) {
  return std::make_shared<Variable>(
      Variable{.name = std::move(name),
               .type = int_type(),
               .plain_name = counts_trips(loop, counted) ? counted.counter->variable->name : ""});
}

// Has the host function check that the bound is from 1 to kLargestEnd. False if it cannot.
bool require_small_bound(Variant& variant, const NodePtr& bound) {
  const SteadyVariables steady(*variant.kernel->function, variant.body);
  std::optional<LaunchRule::Product> twice = as_product(*variant.kernel, steady, bound);
  if (!twice || twice->number > LaunchRule::Product::kLargest / 2) return false;
  twice->number *= 2;
  require_in_range(variant.rule, *twice);
  return true;
}

CountedLoop counted_or_refused(const Variant& variant, const NodePtr& loop) {
  const std::optional<CountedLoop> counted = as_numbered_loop(loop);
  if (!counted) refuse(loop->line, "the loop does not count evenly towards a fixed bound");
  const Effects effects = effects_of(counted->body);
  if (effects.breaks || effects.returns) refuse(loop->line, "the loop may end early");
  refuse_traits(loop, kUnknown, "may do anything");
  refuse_hidden_code(*variant.kernel->function, loop);
  refuse_hidden_use(*counted->counter->variable);
  refuse_statics(counted->body);
  return *counted;
}

}  // namespace

std::optional<CountedLoop> as_numbered_loop(const NodePtr& loop) {
  std::optional<CountedLoop> counted =
      as_counted_loop(with_one_step(loop, Stepping::kByAnyStride), Stepping::kByAnyStride);
  if (!counted || counted->test_type->bytes > wide_type()->bytes || counted->counter->type->is_enum)
    return std::nullopt;
  const bool is_signed = counted->test_type->is_signed && counted->counter->type->is_signed;
  return counted->step > 0 || is_signed ? counted : std::nullopt;
}

Nodes find_loops(Variant& variant, const std::string& name) {
  const auto is_named = [&](const Node& node) {
    return node.is_loop() && name_of_loop(std::make_shared<Node>(node)) == name;
  };
  variant.body = inline_calls(variant, variant.body, [&](const Function& function) {
    return find_node_or_in_callees(function.body, is_named) != nullptr;
  });
  const std::set<const Node*> unused = fallback_nodes(variant.body);
  Nodes loops;
  visit(variant.body, [&](const NodePtr& node) {
    if (is_named(*node) && !unused.contains(node.get()) && facts_of(variant).loop_number(*node) >= 0)
      loops.push_back(node);
  });
  if (loops.empty()) throw MissingLoop(name, "in the kernel, or in a function that can be written out");
  return loops;
}

NumberedLoop::NumberedLoop(Variant& variant, const NodePtr& loop, const std::string& wish)
    : analysis_(facts_of(variant)),
      loop_(loop),
      number_(analysis_.loop_number(*loop)),
      counted_(counted_or_refused(variant, loop)),
      trip_(trip_variable(variant.local_name(wish), loop, counted_)),
      inductions_(counted_, trip_),
      body_(build::block(inductions_.body())) {
  for (const Access& access : analysis_.accesses)
    if (access.is_in_loop(number_)) accesses_.push_back(&access);
  const NodePtr zero = build::constant(0);
  sites_ = sites_of(build::counting_loop(trip_, zero, body_), Level{trip_.get(), zero, zero});
}

bool NumberedLoop::only_declares_counter() const { return start()->is(Kind::kDeclaration) && small_start(counted_); }

std::optional<NumberedLoop::ExactCount> NumberedLoop::exact_count(Variant& variant, Bounds bounds) const {
  const std::optional<std::int64_t> first = small_start(counted_);
  const std::int64_t stride = counted_.stride ? constant_value(counted_.stride).value_or(0) : 1;
  if (!first || counted_.step < 0 || stride < 1 || stride > kLargestStep) return std::nullopt;
  const std::int64_t skipped = *first - (counted_.test == "<=" ? 1 : 0);
  const std::optional<std::int64_t> end = constant_value(counted_.bound);
  if (end ? *end <= skipped || *end < 0 || *end >= kLargestEnd
          : bounds == Bounds::kConstant || !require_small_bound(variant, counted_.bound))
    return std::nullopt;

  const bool is_positive = end || skipped < 1;
  const auto beyond = [&](std::int64_t passed) {
    return literal_value(counted_.bound) ? build::constant(*end - passed)
                                         : build::plus(as_int(counted_.bound), -passed);
  };
  NodePtr count =
      stride == 1 ? beyond(skipped) : build::plus(binary(beyond(skipped + 1), "/", as_int(counted_.stride)), 1);
  if (!is_positive && (skipped > 1 || stride > 1))
    count = build::or_zero({binary(as_int(counted_.bound), ">", build::constant(skipped))}, count);
  return ExactCount{count, is_positive};
}

NodePtr NumberedLoop::with_start_folded(const NodePtr& tree) const {
  if (!counts_trips(loop_, counted_)) return tree;
  const auto is_counter = [&](const Node& node) {
    return node.is(Kind::kLoad) && !node.parsed && node.target()->variable == counted_.counter->variable;
  };
  return transform(tree, [&](const Node& was, const NodePtr& now) {
    if (is_counter(was)) return build::constant(0);
    return !was.parsed && was.is(Kind::kBinary, "+") && is_counter(*was[0]) ? (*now)[1] : now;
  });
}

NodePtr NumberedLoop::trip_count(Variant& variant, Bounds bounds) const {
  if (const std::optional<ExactCount> exact = exact_count(variant, bounds)) return exact->value;
  const auto wide = [](const NodePtr& value) { return build::cast(wide_type(), value); };
  const auto wide_constant = [](int number) {
    return build::constant(number, fmt::format("{}LL", number), wide_type());
  };
  const std::optional<std::int64_t> start = small_start(counted_);
  const bool includes_end = counted_.test.ends_with('=');
  NodePtr first = start ? build::constant(*start) : build::load(duplicate(counted_.counter));
  NodePtr end = duplicate(without_conversions(counted_.bound));
  if (counted_.step < 0) {
    first = start ? build::constant(-*start) : binary(wide_constant(0), "-", first);
    end = binary(wide_constant(includes_end ? 1 : 0), "-", end);
  } else if (includes_end) {
    end = binary(end, "+", wide_constant(1));
  }
  const NodePtr stride = counted_.stride ? duplicate(counted_.stride) : build::constant(1);
  const auto argument = [&](const NodePtr& value) {
    return value->type->is_enum || (value->type->bytes == 8 && !value->type->is_signed) ? wide(value) : value;
  };
  const NodePtr count =
      build::call_of(trip_count_function(variant), {argument(first), argument(end), argument(stride)}, int_type());
  // An unsigned comparison takes a negative number for a large one.
  const Type& counter = *counted_.counter->type;
  const bool may_seem_negative = !counted_.test_type->is_signed && (counter.is_signed || counter.bytes == 8);
  return may_seem_negative ? build::conditional(duplicate(loop_->condition()), count, build::constant(0)) : count;
}

NodePtr NumberedLoop::advance(const NodePtr& iterations) const {
  Nodes statements;
  for (const Inductions::Advance& each : inductions_.advance(iterations)) statements.push_back(each.statement());
  return build::sequence(statements);
}

NodePtr NumberedLoop::rest() const {
  const NodePtr rest = build::loop(build::empty(), loop_->condition(), loop_->step(), loop_->body());
  return with_role(duplicate(build::at(loop_->line, rest)), Role::kFallback);
}

const LoopSite* NumberedLoop::site_of(const Access& access) const {
  const NodePtr object = object_of(access);
  const auto found = sites_.find(object.get());
  if (found == sites_.end() || !found->second.address) return nullptr;
  // A bit-field has no address.
  const Node& bare = *without_parens(object);
  return bare.is(Kind::kMember) && !bare.value ? nullptr : &found->second;
}

std::optional<Index> NumberedLoop::stride_of(const Access& access) const {
  const Atom* counter = facts().counter;
  const Index stride = access.address.coefficient([&](const Atom& atom) { return &atom == counter; });
  const auto varies_with_it = [&](const Index& index) { return index.dependence().loops.contains(number_); };
  const std::set<int> loops = stride.dependence().loops;
  // Inner loops have higher numbers.
  const bool is_even =
      loops.lower_bound(number_) == loops.end() && !varies_with_it(access.address - stride * Index(counter));
  return is_even ? std::optional(stride) : std::nullopt;
}

bool NumberedLoop::is_in_inner_loop(const Access& access) const {
  return std::ranges::any_of(access.context, [&](const Control& control) { return control.loop > number_; });
}

std::optional<Corners> NumberedLoop::corners_of(const Access& access, const NodePtr& first, const NodePtr& last) const {
  const LoopSite* known = site_of(access);
  if (!known) return std::nullopt;
  LoopSite site = *known;
  site.levels.front() = {trip_.get(), first, last};
  std::optional<Corners> corners = rewriter::corners_of(site, access, number_);
  if (!corners) return std::nullopt;
  Corners distinct{.conditions = is_harmless(site.address) ? Nodes{} : site.entries};
  for (const NodePtr& condition : corners->conditions) add_once(distinct.conditions, without_idle_terms(condition));
  for (const NodePtr& address : corners->addresses) add_once(distinct.addresses, without_idle_terms(address));
  return distinct;
}

}  // namespace autotune::rewriter

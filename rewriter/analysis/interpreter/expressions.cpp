#include <algorithm>
#include <utility>

#include "rewriter/analysis/interpreter/interpreter.h"
#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

// Calls multiply the work: a helper that is called twice at each of 20 levels runs a million times. In nodes, and in
// expressions evaluated.
constexpr std::size_t kLargestFollowedCall = 100'000;
constexpr std::size_t kMostStepsInCalls = 200'000;

int operations_in(const Node& node) {
  constexpr int kLibraryCall = 4;
  switch (node.kind) {
    case Kind::kUnary:
    case Kind::kBinary:
    case Kind::kAssign:
    case Kind::kIncrement:
    case Kind::kConditional: return 1;
    case Kind::kCall: return node.callee ? 0 : kLibraryCall;
    default: return 0;
  }
}

// The type in which two integers meet.
const Type& common_type(const Type& left, const Type& right) {
  const Type& wider = left.bytes > right.bytes || (left.bytes == right.bytes && !left.is_signed) ? left : right;
  return wider.bytes < int_type()->bytes ? *int_type() : wider;
}

// A constant as its type has it, once it has wrapped around. Nothing for one of 64 bits that an Index cannot hold.
std::optional<Index> wrapped(const Index& number, const Type& type) {
  if (!type.is_integral()) return number;
  if (type.bytes == 4) return truncated(*number.constant(), type.bytes, type.is_signed);
  return type.is_signed || *number.constant() >= 0 ? std::optional(number) : std::nullopt;
}

const Type& passed_type(const Variable& parameter) {
  return parameter.borrowed ? *parameter.type->element : *parameter.type;
}

}  // namespace

Index Interpreter::value(const NodePtr& expression) {
  Deadline::step();
  ++steps_;
  steps_in_calls_ += call_depth_ > 0;
  const Node& node = *expression;
  count(operations_in(node));
  switch (node.kind) {
    case Kind::kConstant:
    case Kind::kUnevaluated: return node.value ? *node.value : unmodelled({}, *node.type);
    case Kind::kBuiltin: return builtin(node);
    case Kind::kParen: return value(node[0]);
    case Kind::kAddress: return locate(node[0]).address;
    case Kind::kCast: return convert(value(node[0]), *node[0]->type, *node.type);
    case Kind::kBinary: return binary(node);
    case Kind::kAssign:
    case Kind::kIncrement: return update(node);
    case Kind::kCall: return call(node);
    case Kind::kLoad: return load(node, locate(node[0]));
    case Kind::kUnary: {
      const Index operand = value(node[0]);
      if (!is_number(*node[0]->type)) return unmodelled({operand}, *node.type);
      return node.text == "!"   ? atoms_.negation(operand)
             : node.text == "-" ? 0 - operand
             : node.text == "~" ? -1 - operand
                                : operand;
    }
    case Kind::kConditional: {
      const Index condition = value(node[0]);
      Index then;
      Index otherwise;
      branch(node, condition, [&] { then = value(node[1]); }, [&] { otherwise = value(node[2]); });
      return atoms_.apply(Op::kSelect, {condition, then, otherwise});
    }
    case Kind::kAllCopies:
      copy_counter(node);
      // One copy stands for all. Only the model reads this value.
      return atoms_.at_copy(value(node[0]), node.axis, node.text.starts_with("any") ? 0 : *node.value - 1);
    default: {
      std::vector<Index> operands;
      operands.reserve(node.children.size());
      for (const NodePtr& child : node.children) operands.push_back(value(child));
      if (node.traits) return call_library(node, operands);
      Index whole = unmodelled(operands, *node.type);
      for (std::size_t index = 0; node.is(Kind::kList) && index < operands.size(); ++index) {
        const Node& element = *node[index];
        if (element.is(Kind::kParen) && element.value)
          whole = with_field(whole, *element.value, *element.type, operands[index]);
      }
      return whole;
    }
  }
}

Index Interpreter::builtin(const Node& expression) {
  const unsigned axes = expression.builtin == Builtin::kThreadIdx  ? Dependence::thread(expression.axis)
                        : expression.builtin == Builtin::kBlockIdx ? Dependence::block(expression.axis)
                                                                   : unsigned{Dependence::kLaunch};
  return atoms_.make({.op = Op::kBuiltin,
                      .first = static_cast<std::int64_t>(expression.builtin),
                      .second = expression.axis,
                      .dependence = {axes}});
}

Index Interpreter::unmodelled(const std::vector<Index>& operands, const Type& type) {
  Dependence dependence;
  for (const Index& operand : operands) dependence |= operand.dependence();
  return atoms_.opaque(dependence, type.is_pointer());
}

Index Interpreter::anything(const Type& type) {
  return atoms_.opaque({Dependence::kEverything, enclosing_loops().loops}, type.is_pointer());
}

Index Interpreter::binary(const Node& expression) {
  const std::string& op = expression.text;
  const Index left = value(expression[0]);
  if (op == ",") return value(expression[1]);
  if (op != "&&" && op != "||") {
    const Index right = value(expression[1]);
    return arithmetic(op, left, right, *expression[0]->type, *expression[1]->type);
  }
  Index right;
  branch(expression, op == "&&" ? left : atoms_.negation(left), [&] { right = value(expression[1]); }, [] {});
  if (trials_ == 0) {
    result_.conditions[expression[0].get()] = left;
    result_.conditions[expression[1].get()] = right;
  }
  return op == "&&" ? atoms_.apply(Op::kSelect, {left, right, 0}) : atoms_.apply(Op::kSelect, {left, 1, right});
}

Index Interpreter::arithmetic(const std::string& op, const Index& left, const Index& right, const Type& left_type,
                              const Type& right_type) {
  static const std::map<std::string, Op> kOperations{{"/", Op::kDivide}, {"%", Op::kRemainder}, {">>", Op::kShiftRight},
                                                     {"&", Op::kAnd},    {"|", Op::kOr},        {"^", Op::kXor},
                                                     {"==", Op::kEqual}};
  if (!is_number(left_type) || !is_number(right_type)) return unmodelled({left, right}, Type{});
  // Unlike a sum or a product, the other operations can tell a constant from what it has wrapped around to.
  const bool is_polynomial = op == "+" || op == "-" || op == "*" || op == "<<";
  if (left.constant() && right.constant() && !is_polynomial) {
    const Type& type = common_type(left_type, op == ">>" ? left_type : right_type);
    const std::optional<Index> first = wrapped(left, type);
    const std::optional<Index> second = wrapped(right, type);
    if (!first || !second) return unmodelled({}, type);
    if (*first != left || *second != right) return arithmetic(op, *first, *second, type, type);
  }
  if (const auto known = kOperations.find(op); known != kOperations.end())
    return atoms_.apply(known->second, {left, right});
  const auto less = [&](const Index& low, const Index& high) {
    if (left_type.is_signed || !left_type.is_integral() || (low.constant() && high.constant()))
      return atoms_.apply(Op::kLess, {low, high});
    return atoms_.make(
        {.op = Op::kLess, .operands = {low, high}, .first = op.ends_with('='), .bytes = left_type.bytes});
  };
  if (op == "<" || op == "<=") return less(left, op == "<" ? right : right + 1);
  if (op == ">" || op == ">=") return less(right, op == ">" ? left : left + 1);
  if (op == "!=") return atoms_.negation(atoms_.apply(Op::kEqual, {left, right}));
  if (op == "*") return atoms_.bounded(left * right);
  if (op == "<<") return atoms_.bounded(left * atoms_.apply(Op::kPower, {2, right}));
  if (op != "+" && op != "-") return unmodelled({left, right}, Type{});

  if (left_type.is_pointer() && right_type.is_pointer())
    return atoms_.apply(Op::kDivide, {left - right, left_type.element->bytes});
  const auto scale = [](const Type& other) { return other.is_pointer() ? other.element->bytes : 1; };
  return atoms_.bounded(left * scale(right_type) + right * (op == "-" ? -scale(left_type) : scale(left_type)));
}

Index Interpreter::convert(const Index& operand, const Type& from, const Type& to) {
  if (!is_number(from) || !is_number(to)) return unmodelled({operand}, to);
  if (from.kind == Type::Kind::kBool) return operand;
  if (operand.constant() && from.is_integral() && from.bytes == 4 && to.bytes != 4 &&
      *wrapped(operand, from) != operand)
    return convert(*wrapped(operand, from), from, to);
  if (to.kind == Type::Kind::kBool) return atoms_.negation(atoms_.negation(operand));
  if (to.bytes >= 4 || (to.bytes == from.bytes && to.is_signed == from.is_signed)) return operand;
  if (const auto number = operand.constant()) return truncated(*number, to.bytes, to.is_signed);
  return atoms_.make({.op = Op::kTruncate, .operands = {operand}, .bytes = to.bytes, .is_signed = to.is_signed});
}

Index Interpreter::update(const Node& expression) {
  const bool is_increment = expression.is(Kind::kIncrement);
  const bool reads = expression.text != "=";
  const Type& type = *expression[0]->type;
  Index stored = is_increment ? 1 : value(expression[1]);
  const Location location = locate(expression[0]);
  const Index old = reads ? read(location) : 0;
  if (reads) {
    const std::string op = expression.text.substr(0, expression.text.size() - 1);
    const TypePtr operand_type = is_increment ? int_type() : expression[1]->type;
    stored = arithmetic(op, old, stored, type, *operand_type);
    if (type.is_integral()) stored = convert(stored, type.bytes > 4 ? type : *int_type(), type);
  }
  record(location, reads, true, true);
  write(location, stored);
  return expression.postfix ? old : stored;
}

Index Interpreter::call(const Node& expression) {
  std::vector<Index> arguments;
  std::vector<Reference> references;
  for (const NodePtr& argument : expression.children) {
    const std::size_t position = arguments.size();
    const bool is_lent = argument->is(Kind::kModify);
    if (!is_lent && !(argument->is(Kind::kLoad) && expression.borrows(position))) {
      arguments.push_back(value(argument));
      continue;
    }
    const Location& location = references.emplace_back(position, locate((*argument)[0]), is_lent).location;
    arguments.push_back(is_lent ? read(location) : load(*argument, location));
  }
  Index result;
  if (!expression.callee) {
    result = call_library(expression, arguments);
  } else if (steps_in_calls_ < kMostStepsInCalls && inlined_size(*expression.callee) <= kLargestFollowedCall) {
    const std::size_t earlier = result_.accesses.size();
    const Variables outer = aliased_;
    aliased_.merge(aliased_parameters(*expression.callee, references));
    result = call_users(*expression.callee, arguments);
    aliased_ = outer;
    if (call_depth_ == 0 && trials_ == 0 && result_.accesses.size() == earlier)
      result_.calls_without_accesses.push_back(&expression);
  } else {
    result = skip_call(expression, arguments);
  }
  std::erase_if(references, [](const Reference& each) { return !each.is_lent; });
  if (references.empty()) return result;

  for (const Reference& lent : references) {
    record(lent.location, true, true, false);
    write(lent.location, anything(*lent.location.object->type));
  }
  return anything(*expression.type);
}

// Counts no further than to just past the largest that is followed.
std::size_t Interpreter::inlined_size(const Function& function) {
  const auto [known, is_new] = inlined_sizes_.try_emplace(&function);
  std::size_t& size = known->second;
  if (!is_new) return size;
  visit(function.body, [&](const NodePtr& node) { size += 1 + (node->callee ? inlined_size(*node->callee) : 0); });
  return size = std::min(size, kLargestFollowedCall + 1);
}

Index Interpreter::call_users(const Function& callee, const std::vector<Index>& arguments) {
  for (std::size_t index = 0; index < callee.parameters.size(); ++index)
    state_.values[callee.parameters[index].get()] = arguments.at(index);
  const std::size_t depth = context_.size();
  const bool had_jumped = std::exchange(state_.has_jumped, false);
  Returns callers_returns = std::exchange(returns_, {});
  ++call_depth_;
  run(callee.body);
  --call_depth_;
  context_.resize(depth);
  state_.has_jumped = had_jumped;

  const Returns returns = std::exchange(returns_, std::move(callers_returns));
  if (returns.count == 1 && returns.depth == depth && !(effects(callee.body).traits & kUnknown)) return returns.first;
  return result_of(callee, arguments, returns.first.base() != nullptr);
}

Index Interpreter::skip_call(const Node& expression, const std::vector<Index>& arguments) {
  const Function& callee = *expression.callee;
  count(static_cast<int>(inlined_size(callee) / 4));
  if (!effects(callee.body).touches_memory() && !effects(callee.body).traits)
    return result_of(callee, arguments, expression.type->is_pointer());
  if (!result_.unfollowed_call) result_.unfollowed_call = expression.line;
  return call_library(expression, arguments);
}

// An opaque value that varies with all that the function reads.
Index Interpreter::result_of(const Function& callee, const std::vector<Index>& arguments, bool is_pointer) {
  const Effects& inside = effects(callee.body);
  Dependence dependence = inputs_of(inside);
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Type& type = index < callee.parameters.size() ? passed_type(*callee.parameters[index]) : *int_type();
    dependence |= input_from(arguments[index], type, inside);
  }
  return atoms_.opaque(dependence, is_pointer);
}

Index Interpreter::call_library(const Node& expression, const std::vector<Index>& arguments) {
  const unsigned traits = expression.callee ? unsigned{kUnknown} : expression.traits;
  if (traits & kUnknown) record({.line = expression.line, .reads = true, .writes = true});
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Type& type = *expression[index]->type;
    if (!type.is_pointer() || !traits) continue;
    const bool is_atomic = (traits & kAtomic) != 0;
    // memcpy and printf take a pointer to many elements; sincosf and __ldcs to one.
    const bool is_of_one_element =
        (is_atomic || !(traits & (kUnknown | kOutput | kOwnBlock))) && type.element->bytes > 0;
    record({.line = expression.line,
            .address = arguments[index],
            .type = is_of_one_element ? type.element : nullptr,
            .reads = true,
            .writes = !type.element->is_const,
            .is_atomic = is_atomic,
            .call = &expression});
  }
  if (traits) return anything(*expression.type);

  const auto is_integer = [](const NodePtr& argument) { return argument->type->is_integral(); };
  if (arguments.size() == 2 && std::ranges::all_of(expression.children, is_integer)) {
    const auto has_wrapped = [&](const Index& each) {
      return each.constant() && wrapped(each, *expression.type) != each;
    };
    if (std::ranges::any_of(arguments, has_wrapped)) return unmodelled(arguments, *expression.type);
    if (expression.text == "min") return atoms_.apply(Op::kMin, arguments);
    if (expression.text == "max") return atoms_.apply(Op::kMax, arguments);
    if (expression.text == "__mul24" || expression.text == "__umul24") {
      result_.wraps_at_24_bits = true;
      return atoms_.bounded(arguments[0] * arguments[1]);
    }
  }
  Index result = unmodelled(arguments, *expression.type);
  // Positions are often kept in an int2 or a dim3.
  const bool makes_vector =
      expression.text == "dim3" || expression.text.starts_with("make_int") || expression.text.starts_with("make_uint");
  for (std::int64_t lane = 0;
       makes_vector && std::ranges::all_of(expression.children, is_integer) && std::cmp_less(lane, arguments.size());
       ++lane)
    result = atoms_.make({.op = Op::kWithField,
                          .operands = {result, arguments[lane]},
                          .first = 4 * lane,
                          .bytes = 4,
                          .is_signed = true});
  return result;
}

void Interpreter::count(int operations) {
  if (trials_ > 0 || operations == 0) return;
  std::vector<Stretch>& stretches = result_.stretches;
  if (stretches.empty() || stretches.back().context != recorded_context()) stretches.push_back({recorded_context()});
  constexpr int kMostOperations = 1 << 30;
  stretches.back().operations = std::min(stretches.back().operations + operations, kMostOperations);
}

}  // namespace autotune::rewriter

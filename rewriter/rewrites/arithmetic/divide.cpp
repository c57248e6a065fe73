// divide(arguments)
//
//   int row = i / width, column = i % width;   ->   int row = quotient_of(i, width, by_width),
//                                                       column = remainder_of(i, width, by_width);
//
// A division by an integer argument, or by a product of some, becomes a multiplication and a shift. The host function
// computes those once and passes them, after it has checked that the divisor is from 1 to 0x7fffffff. The result is
// exact for every dividend. A 64-bit difference that is seen to be a remainder is computed in 32 bits.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/launch_values.h"
#include "rewriter/analysis/small_values.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

// Each takes eight of the bytes that a kernel's parameters may have.
constexpr std::size_t kMostDivisors = 16;
constexpr std::size_t kMostParameterBytes = 4096 - 16 - 8 * kMostDivisors;
constexpr std::size_t kLargestPadding = 7;

std::string quotient_helper(Variant& variant) {
  return variant.helper("quotient_of", [](const std::string& name) {
    return fmt::format(
        "// dividend / divisor, by the multiplier and the shift that the host has computed for that divisor.\n"
        "template <class @Dividend, class @Divisor>\n"
        "__device__ __forceinline__ auto {}(Dividend @dividend, Divisor @divisor, uint2 @inverse)\n"
        "    -> decltype(dividend / divisor) {{\n"
        "  typedef decltype(dividend / divisor) @Result;\n"
        "  const Result @value = Result(dividend);\n"
        "  if (sizeof(Result) > 4 && static_cast<unsigned long long>(value) >> 32 != 0) return dividend / divisor;\n"
        "  const bool @is_negative = value < Result(1) && value != Result(0);\n"
        "  const unsigned @size = is_negative ? 0u - unsigned(value) : unsigned(value);\n"
        "  const unsigned @result = unsigned((__umulhi(size, inverse.x) + static_cast<unsigned long long>(size)) >> "
        "inverse.y);\n"
        "  return Result(is_negative ? 0u - result : result);\n"
        "}}",
        name);
  });
}

std::string remainder_helper(Variant& variant) {
  const std::string quotient = quotient_helper(variant);
  return variant.helper("remainder_of", [&](const std::string& name) {
    return fmt::format(
        "template <class @Dividend, class @Divisor>\n"
        "__device__ __forceinline__ auto {}(Dividend @dividend, Divisor @divisor, uint2 @inverse)\n"
        "    -> decltype(dividend % divisor) {{\n"
        "  return dividend - {}(dividend, divisor, inverse) * divisor;\n"
        "}}",
        name, quotient);
  });
}

bool divides_integers(const Node& node) {
  const auto is_plain = [](const NodePtr& operand) {
    const Type& type = *without_conversions(operand)->type;
    return type.kind == Type::Kind::kInteger && !type.is_enum && type.bytes <= 8;
  };
  return node.is_division() && node.type->kind == Type::Kind::kInteger &&
         std::ranges::all_of(node.children, is_plain) && !constant_value(node[1]);
}

class Divider {
 public:
  Divider(Variant& variant, const NodePtr& body)
      : variant_(variant), steady_(*variant.kernel->function, body), small_(*variant.kernel, steady_) {}

  // `was` is a dividend or an initial value. The compiler then drops the upper halves of all that leads to it.
  NodePtr narrowed(const NodePtr& was, const NodePtr& now) {
    if (!without_parens(was)->is(Kind::kBinary, "-") || !has_text(now) || !small_.has(was)) return now;
    for (const LaunchRule::Product& divisor : small_.divisors()) require_in_range(variant_.rule, divisor);
    return build::cast(unsigned_type(), without_parens(now));
  }

  NodePtr changed(const Node& was, const NodePtr& now) {
    const bool assigns = was.is(Kind::kAssign);
    if (!divides_integers(was) || (assigns && !was.target()->is(Kind::kVariable))) return now;
    const std::optional<LaunchRule::Product> product = as_product(*variant_.kernel, steady_, was[1]);
    const NodePtr inverse = product ? inverse_of(*product, now) : nullptr;
    if (!inverse) return now;

    NodePtr dividend = assigns ? build::load(duplicate(now->target())) : narrowed(was[0], (*now)[0]);
    if (!assigns) dividend = dividend == (*now)[0] ? promoted(dividend, was.type) : as_wide(dividend, *was.type);
    const NodePtr call = build::call_of(function(was), {dividend, bare((*now)[1]), inverse}, was.type);
    return build::at(was.line, assigns ? build::assign(now->target(), "=", call) : call);
  }

  NodePtr declared(const Node& was, const NodePtr& now) {
    const NodePtr value = narrowed(was.initial_value(), now->initial_value());
    return value == now->initial_value() ? now : with_child(now, 0, as_wide(value, *was.initial_value()->type));
  }

 private:
  // `auto` and templates see the type.
  static NodePtr as_wide(const NodePtr& value, const Type& type) {
    return build::cast(assignable(std::make_shared<Type>(type)), value);
  }

  static NodePtr bare(const NodePtr& operand) {
    const NodePtr& inner = without_conversions(operand);
    return has_text(inner) && !inner->is(Kind::kBinary, ",") ? inner : operand;
  }

  // A narrow bit-field is promoted to int, where a template would deduce the type that it is declared with.
  static NodePtr promoted(const NodePtr& operand, const TypePtr& result) {
    const Type& own = *without_conversions(operand)->type;
    const bool loses_range =
        own.bytes > result->bytes || (own.bytes == result->bytes && !own.is_signed && result->is_signed);
    return loses_range ? build::cast(result, bare(operand)) : bare(operand);
  }

  NodePtr inverse_of(const LaunchRule::Product& product, const NodePtr& division) {
    std::vector<LaunchRule::Product>& divisors = variant_.rule.divisors;
    const auto index = static_cast<std::size_t>(std::ranges::find(divisors, product) - divisors.begin());
    const bool has_words = has_text(division) && can_take_apart(division);
    variant_.is_hampered |= !has_words;
    if (!has_words || index == kMostDivisors) return nullptr;
    if (index == divisors.size()) {
      std::string wish = "by";
      for (const LaunchRule::Value& factor : product.factors) {
        const std::string& name = field_of(*variant_.kernel, factor).name;
        wish += "_" + name.substr(name.rfind('.') + 1);
      }
      divisors.push_back(product);
      require_in_range(variant_.rule, product);
      variant_.inverse_parameters.push_back(
          variant_.local_name(product.number > 1 ? fmt::format("{}_{}", wish, product.number) : wish));
    }
    return build::make(
        {.kind = Kind::kConstant, .text = variant_.inverse_parameters[index], .type = std::make_shared<Type>()});
  }

  std::shared_ptr<const Function> function(const Node& division) {
    const std::string op = division.text.substr(0, 1);
    const std::vector parameters{build::variable("dividend", division.type), build::variable("divisor", division.type),
                                 build::variable("inverse", std::make_shared<Type>())};
    return build::returning(op == "/" ? quotient_helper(variant_) : remainder_helper(variant_), parameters,
                            build::binary(build::value_of(parameters[0]), op, build::value_of(parameters[1])));
  }

  Variant& variant_;
  SteadyVariables steady_;
  SmallValues small_;
};

bool is_in_unevaluated(const NodePtr& body, const Node& division) {
  return nullptr != find_node(body, [&](const Node& node) {
           return node.is(Kind::kUnevaluated) &&
                  find_node(node[0], [&](const Node& each) { return &each == &division; });
         });
}

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "arguments") reject_form(step, kDivide.usage);
  std::size_t bytes = 0;
  for (const Parameter& parameter : variant.kernel->info.parameters) bytes += parameter.bytes + kLargestPadding;
  if (bytes > kMostParameterBytes) refuse({}, "the kernel has no room for more parameters");

  // A function is written out only if that shows one more divisor.
  const auto divided = [](Variant trial, bool writes_out) {
    if (writes_out) {
      trial.body = inline_calls(trial, trial.body, [](const Function& function) {
        return function.body->parsed && find_node_or_in_callees(function.body, divides_integers);
      });
    }
    const NodePtr body = trial.body;
    Divider divider(trial, body);
    trial.body = transform(body, [&](const Node& was, const NodePtr& now) {
      if (was.is(Kind::kDeclarator) && is_own(was.variable.get())) return divider.declared(was, now);
      return was.is_division() && !is_in_unevaluated(body, was) ? divider.changed(was, now) : now;
    });
    return trial;
  };
  Variant plain = divided(variant, false);
  Variant written_out = divided(variant, true);
  variant = std::move(written_out.rule.divisors.size() > plain.rule.divisors.size() ? written_out : plain);
  if (variant.rule.divisors.empty())
    refuse({}, "the kernel divides by no integer argument of 32 bits or more, or product of those");
}

}  // namespace

const Rewrite kDivide{"divide", "divide(arguments)", 1, 1, apply, false};

}  // namespace autotune::rewriter

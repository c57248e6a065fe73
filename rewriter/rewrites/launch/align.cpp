// align(x,16) or align(width,4)
//
//   re = x[row * width + 2 * i];       ->   assume_aligned<16>(x);
//   im = x[row * width + 2 * i + 1];        assume_multiple<4>(width);
//                                           ...the same code, whose loads the compiler can now join...
//
// The host function checks that a pointer or an integer is a multiple of a power of two, and the tuned kernel tells the
// compiler so. That needs no second path, so it also serves kernels with barriers.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/analysis/hardware.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/launch/align.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// A template, since in another build the parameter may have a type that the hint cannot take.
std::string hint_function(Variant& variant, bool is_pointer) {
  return variant.helper(is_pointer ? "assume_aligned" : "assume_multiple", [&](const std::string& name) {
    return fmt::format(
        "// The host function has checked this, which allows wider accesses.\n"
        "template <int @kMultiple, class @Checked>\n"
        "__device__ __forceinline__ void {}(Checked @checked) {{\n  {};\n}}",
        name,
        is_pointer ? "static_cast<void>(__builtin_assume_aligned(checked, kMultiple))"
                   : "__builtin_assume((checked & (kMultiple - 1)) == 0)");
  });
}

NodePtr hint_for(const Step& step, Variant& variant) {
  const int multiple = number_argument(step, 1, 2, kWidestAccess);
  if (!std::has_single_bit(static_cast<unsigned>(multiple)))
    throw InputError(fmt::format("in '{}', the number must be a power of two", to_string({step})));
  const std::vector<VariablePtr>& parameters = variant.kernel->function->parameters;
  const auto found = std::ranges::find(parameters, step.arguments[0], &Variable::name);
  if (found == parameters.end() || !can_align(**found))
    throw InputError(fmt::format("in '{}', the kernel has no pointer or integer parameter '{}'", to_string({step}),
                                 step.arguments[0]));
  const Variable& parameter = **found;
  const bool is_pointer = parameter.type->is_pointer();
  (is_pointer ? variant.rule.aligned : variant.rule.multiples)
      .push_back({static_cast<std::size_t>(found - parameters.begin()), 0,
                  static_cast<std::size_t>(parameter.type->bytes), multiple});
  return build::make(
      {.kind = Kind::kText,
       .text = fmt::format("{}<{}>({});", hint_function(variant, is_pointer), multiple, parameter.name)});
}

void apply(const Recipe& steps, Variant& variant) {
  if (!variant.body->is(Kind::kBlock) || (variant.body->parsed && !has_text(variant.body)))
    refuse({}, "a macro writes the kernel's body");
  Nodes hints;
  for (const Step& step : steps) hints.push_back(hint_for(step, variant));
  variant.body = build::with_prelude(variant.body, hints);
}

}  // namespace

bool can_align(const Variable& parameter) {
  const Type& type = *parameter.type;
  if (parameter.is_reference || type.is_volatile) return false;
  if (!type.is_pointer()) return type.kind == Type::Kind::kInteger && !type.is_enum && type.bytes <= 8;
  return !innermost(*type.element).is_volatile;
}

const Rewrite kAlign{.name = "align",
                     .usage = "align(PARAMETER,MULTIPLE)",
                     .fewest_arguments = 2,
                     .most_arguments = 2,
                     .apply_together = apply};

}  // namespace autotune::rewriter

//   x = a[k]     ->   x = get_at(a, k)
//   a[k] = x     ->   set_at(a, k, x)
//   a[k] *= x    ->   set_at(a, k, get_at(a, k) * x)     the same expression, so a fused multiply-add stays fused
//   a[k] += n    ->   add_at(a, k, n)                    for integers only, where adding zero changes nothing
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "rewriter/analysis/array_uses.h"
#include "rewriter/analysis/traffic.h"
#include "rewriter/rewrites/registers.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// The parts of a helper's text that grow with the array's rank.
struct HelperParts {
  std::string extents;     // , int N0, int N1
  std::string brackets;    // [N0][N1]
  std::string parameters;  // , int i0, int i1
  std::string loops;       // the nest, up to its statement
  std::string element;     // array[k0][k1]
  std::string is_chosen;   // k0 == i0 && k1 == i1
};

HelperParts helper_parts(int dimensions) {
  HelperParts parts{.element = "array"};
  for (int each = 0; each < dimensions; ++each) {
    const std::string n = dimensions == 1 ? "" : std::to_string(each);
    parts.extents += ", int N" + n;
    parts.brackets += "[N" + n + "]";
    parts.parameters += ", int index" + n;
    parts.loops += fmt::format("{1}#pragma unroll\n{2}for (int k{0} = 0; k{0} < N{0}; ++k{0})", n, each ? "\n" : "",
                               std::string(2 * each + 2, ' '));
    parts.element += "[k" + n + "]";
    parts.is_chosen += fmt::format("{1}k{0} == index{0}", n, each ? " && " : "");
  }
  return parts;
}

// Each is a select and not an `if`, which the compiler would fold back into array[index].
constexpr const char* kGet = R"(// array[index], with constant subscripts only, so that the array can stay in registers.
template <class T{extents}>
__device__ __forceinline__ T {name}(const T (&array){brackets}{parameters}) {{
  T value = T();
{loops} value = {is_chosen} ? T({element}) : value;
  return value;
}})";

constexpr const char* kSet =
    R"(// array[index] = value, with constant subscripts only, so that the array can stay in registers.
template <class T{extents}, class Value>
__device__ __forceinline__ T {name}(T (&array){brackets}{parameters}, Value value) {{
{loops} {element} = {is_chosen} ? T(value) : T({element});
  return T(value);
}})";

constexpr const char* kUpdate =
    R"(// array[index] {op} value, with constant subscripts only, so that the array can stay in registers.
template <class T{extents}, class Value>
__device__ __forceinline__ void {name}(T (&array){brackets}{parameters}, Value value) {{
{loops} {element} {op} {is_chosen} ? value : Value(0);
}})";

class Selector {
 public:
  Selector(Variant& variant, const Variable& array) : variant_(variant), array_(array) {}

  // `now` is the use's user, with any uses inside it replaced already.
  NodePtr replace(const ElementUse& use, const NodePtr& now) {
    const Node& user = *now;
    if (user.is(Kind::kLoad)) return with_element(user[0], get(element_in(user[0])));
    if (user.is(Kind::kModify) || without_parens(use.object) != use.element)
      refuse(use.element->line,
             fmt::format("a part of an element of '{}' is written, or one is passed by reference", array_.name));

    const NodePtr& element = user[0];
    const NodePtr value = user.is(Kind::kIncrement) ? build::constant(1) : user[1];
    const std::string op = user.is(Kind::kIncrement) ? user.text.substr(1) + "=" : user.text;
    refuse_unordered(element, value);
    if (op == "=") return call("set_at", kSet, element, {value});

    // Where zero changes nothing, the operation can be done on every element.
    static const std::map<std::string, std::string> kUpdates{
        {"+=", "add_at"}, {"-=", "subtract_at"}, {"|=", "or_at"}, {"^=", "xor_at"}};
    const bool is_discarded = use.parent->is(Kind::kExpression);
    if (is_discarded && element->type->kind == Type::Kind::kInteger && value->type->is_integral() &&
        kUpdates.contains(op))
      return call(kUpdates.at(op), kUpdate, element, {value}, op);
    if (!effects_of(element).is_pure() || !element->type->is_arithmetic() || (user.postfix && !is_discarded))
      refuse(use.element->line,
             fmt::format("this update of '{}' cannot be split into a read and a write", array_.name));
    return call("set_at", kSet, element, {build::binary(get(element), op.substr(0, op.size() - 1), value)});
  }

 private:
  // The element under an object's members, and the object with a value in its place.
  static NodePtr element_in(const NodePtr& object) { return is_element(object) ? object : element_in((*object)[0]); }
  static NodePtr with_element(const NodePtr& object, const NodePtr& value) {
    return is_element(object) ? value : with_child(object, 0, with_element((*object)[0], value));
  }
  static bool is_element(const NodePtr& object) { return array_of_element(object)->is(Kind::kVariable); }

  // An assignment evaluates its value and then its subscripts in turn. A call's arguments have no order.
  void refuse_unordered(const NodePtr& element, const NodePtr& value) const {
    Nodes operands = subscripts_of(element);
    operands.push_back(value);
    for (const NodePtr& one : operands) {
      const Effects effects = effects_of(one);
      const bool interferes =
          effects.writes.contains(&array_) || std::ranges::any_of(operands, [&](const NodePtr& other) {
            return one != other && !effects.is_pure() &&
                   (!effects_of(other).is_pure() || effects_of(other).is_changed_by(effects));
          });
      if (interferes || one->is(Kind::kList))
        refuse(element->line,
               fmt::format("the order of evaluation matters in this access to '{}', or its value is a braced list",
                           array_.name));
    }
  }

  NodePtr get(const NodePtr& element) {
    if (rank(*array_.type) > 1) refuse_unordered(element, build::constant(0));
    return call("get_at", kGet, element, {});
  }

  NodePtr call(const std::string& wish, const char* text, const NodePtr& element, const Nodes& values,
               const std::string& op = {}) {
    const int dimensions = rank(*array_.type);
    const std::string helper =
        variant_.helper(dimensions == 1 ? wish : fmt::format("{}_{}d", wish, dimensions), [&](const std::string& name) {
          const HelperParts parts = helper_parts(dimensions);
          return fmt::format(fmt::runtime(text), fmt::arg("name", name), fmt::arg("op", op),
                             fmt::arg("extents", parts.extents), fmt::arg("brackets", parts.brackets),
                             fmt::arg("parameters", parts.parameters), fmt::arg("loops", parts.loops),
                             fmt::arg("element", parts.element), fmt::arg("is_chosen", parts.is_chosen));
        });
    const NodePtr array = array_of_element(element);
    Nodes arguments{values.empty() ? build::load(array) : build::modify(array)};
    for (const NodePtr& subscript : subscripts_of(element)) arguments.push_back(subscript);
    arguments.insert(arguments.end(), values.begin(), values.end());
    return build::at(element->line, build::call(helper, arguments, element->type));
  }

  Variant& variant_;
  const Variable& array_;
};

}  // namespace

void select_elements(Variant& variant, const Variable& array) {
  const Analysis analysis = analyse(*variant.kernel->function, variant.body);
  std::set<const Node*> dynamic;
  for (const Access& access : analysis.accesses)
    if (access.variable == &array && !is_fixed_by_unrolling(access.address, analysis))
      dynamic.insert(access.object.get());

  std::map<const Node*, ElementUse> uses;
  for (const ElementUse& use : element_uses(variant.body, array))
    if (dynamic.contains(use.object.get())) uses[use.user.get()] = use;
  const Type& element = innermost(*array.type);
  if (!uses.empty() && (!element.is_plain || element.is_volatile))
    refuse(array.line, fmt::format("the elements of '{}' are volatile or cannot be copied freely", array.name));

  Selector selector(variant, array);
  variant.body = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    return uses.contains(&was) ? selector.replace(uses.at(&was), now) : now;
  });
}

}  // namespace autotune::rewriter

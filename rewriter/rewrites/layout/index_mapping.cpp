#include "rewriter/rewrites/layout/index_mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/array_layout.h"
#include "rewriter/emit/code/function_copy.h"
#include "rewriter/emit/code/moved_accesses.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/rewrites/layout/own_array.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

NodePtr dynamic_shared_bytes(Variant& variant) {
  const std::string helper = variant.helper("dynamic_shared_bytes", [](const std::string& name) {
    return fmt::format(
        "// What the launch asked for.\n"
        "__device__ __forceinline__ unsigned {}() {{\n"
        "  unsigned @bytes;\n"
        "  asm(\"mov.u32 %0, %%dynamic_smem_size;\" : \"=r\"(bytes));\n"
        "  return bytes;\n"
        "}}",
        name);
  });
  return build::call(helper, {}, unsigned_type());
}

bool passes_pointer(const ArrayFlow::Call& call) { return std::ranges::count(call.passes_pointer, true) > 0; }

// A pointer may outlive the block that declares the array, whose name each access needs.
void refuse_out_of_scope(const Node& node, const ArrayFlow& flow, const Variable& array, bool& is_visible) {
  is_visible |= node.declares(array);
  const bool needs_name = flow.objects.contains(&node) || flow.atomic_pointers.contains(&node) ||
                          (flow.calls.contains(&node) && passes_pointer(flow.calls.at(&node)));
  if (needs_name && !is_visible)
    refuse(node.line, fmt::format("'{}' is accessed outside the scope of its name", array.name));
  bool is_visible_inside = is_visible;
  for (const NodePtr& child : node.children) refuse_out_of_scope(*child, flow, array, is_visible_inside);
  if (node.is(Kind::kDeclaration) || node.is(Kind::kSequence)) is_visible = is_visible_inside;
}

class Mapper {
 public:
  Mapper(Variant& variant, const VariablePtr& array, const IndexMapping& mapping, bool is_direct)
      : variant_(variant),
        array_(array),
        mapping_(mapping),
        element_bytes_(innermost(*array->type).bytes),
        is_direct_(is_direct) {
    define_index();
    if (!is_direct) define_place();
    if (mapping.period == 0 && is_at_file_scope(variant, *array)) define_own_array();
  }

  // The array's own name, which nothing in the function may hide.
  NodePtr start_in(const Function& function) const {
    const auto hides = [&](const VariablePtr& other) {
      return other && other != array_ && other->name == array_->name;
    };
    if (!is_direct_ && (std::ranges::any_of(function.parameters, hides) ||
                        find_node(function.body, [&](const Node& node) { return hides(node.variable); })))
      refuse(array_->line, fmt::format("{} has another variable named '{}'", function.name, array_->name));
    return build::decay(build::name(own_ ? own_ : array_));
  }

  NodePtr map(const NodePtr& body, const ArrayFlow& flow, const NodePtr& start) {
    bool is_visible = loaded_variable(start) || !declarator_of(body, *array_);
    refuse_out_of_scope(*body, flow, *array_, is_visible);
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (flow.objects.contains(&was))
        return is_direct_ ? with_mapped_subscript(now) : placed_object(place_, start, now);
      if (flow.atomic_pointers.contains(&was)) return is_direct_ ? with_mapped_subscript(now) : place(start, now);
      if (own_ && was.variable == array_) return build::at(was.line, build::name(own_));
      if (flow.calls.contains(&was)) return call_copy(now, flow.calls.at(&was), start);
      if (was.declares(*array_) && mapping_.period == 0) return lengthened(now);
      return now;
    });
  }

 private:
  void define_index() {
    const VariablePtr index = build::variable("index", unsigned_type());
    const Formula plain(build::value_of(index), index->name);
    Formula mapped = mapping_.formula(plain);
    const bool is_dynamic = array_->type->extent == 0;
    if (is_dynamic) {
      const NodePtr bytes = dynamic_shared_bytes(variant_);
      mapped = if_less(plain, Formula(bytes, bytes->text + "()") / (element_bytes_ * mapping_.period) * mapping_.period,
                       mapped, plain);
    }
    const std::string name = variant_.file_scope_name(array_->name + "_" + mapping_.adjective);
    variant_.functions.push_back(
        fmt::format("// Where an element of `{}` is kept: {}.{}\n{} unsigned {}(unsigned index) {{\n{}return {};\n}}",
                    array_->name, mapping_.purpose, is_dynamic ? "\n// An incomplete last row stays as it is." : "",
                    is_dynamic ? "__device__ __forceinline__" : "__host__ __device__ constexpr", name,
                    Style(*variant_.kernel).indent(), mapped.text));
    index_ = build::returning(name, {index}, mapped.node);
  }

  void define_own_array() {
    const std::int64_t extent = array_->type->extent;
    own_ = declare_own_array(
        variant_, *array_, mapping_.formula(extent).value() - extent,
        fmt::format("{0}(sizeof({1}) / sizeof({1}[0])) - sizeof({1}) / sizeof({1}[0])", index_->name, array_->name));
  }

  void define_place() {
    const PlaceFunction function;
    const Formula offset = function.offset();
    const Formula element = offset / element_bytes_;
    Formula moved = Formula(index_of(element.node), fmt::format("{}({})", index_->name, element.text)) * element_bytes_;
    if (element_bytes_ > 1) moved = moved + offset % element_bytes_;

    const std::string name = variant_.file_scope_name(array_->name + "_place");
    variant_.functions.push_back(fmt::format(
        "// Pointers into `{0}` are computed as if it had its plain layout. This gives the address to access.\n"
        "template <class Accessed>\n"
        "__device__ __forceinline__ Accessed* {1}(const volatile void* start, Accessed* logical) {{\n"
        "{2}const unsigned offset = (const volatile char*)logical - (const volatile char*)start;\n"
        "{2}return (Accessed*)((const volatile char*)start + ({3}));\n"
        "}}",
        array_->name, name, Style(*variant_.kernel).indent(), moved.text));
    place_ = function.named(name, moved);
  }

  NodePtr index_of(const NodePtr& index) const { return build::call_of(index_, {index}, unsigned_type()); }
  NodePtr place(const NodePtr& start, const NodePtr& pointer) const {
    return build::call_of(place_, {start, pointer}, pointer->type);
  }

  NodePtr with_mapped_subscript(const NodePtr& object) const {
    const bool is_element = object->is(Kind::kSubscript) && without_parens((*object)[0])->is(Kind::kVariable);
    return is_element ? with_child(object, 1, index_of((*object)[1]))
                      : with_child(object, 0, with_mapped_subscript((*object)[0]));
  }

  NodePtr lengthened(const NodePtr& declarator) const {
    if (declarator->children.size() < 2)
      refuse(array_->line, fmt::format("the size of '{}' is in a typedef", array_->name));
    const std::int64_t extent = mapping_.formula(declarator->type->extent).value();
    return with_type(with_child(declarator, 1, index_of((*declarator)[1])),
                     array_of(declarator->type->element, extent));
  }

  NodePtr call_copy(const NodePtr& call, const ArrayFlow::Call& traced, const NodePtr& start) {
    const bool needs_start = passes_pointer(traced);
    std::shared_ptr<const Function>& copy = copies_[traced.inside.get()];
    if (!copy) {
      refuse_own_statics(*call->callee, *array_);
      const VariablePtr parameter = needs_start ? start_parameter(variant_, *array_) : nullptr;
      const NodePtr body =
          map(call->callee->body, *traced.inside, parameter ? build::value_of(parameter) : start_in(*call->callee));
      copy = copy_function(variant_, *call, mapping_.adjective, body, parameter);
    }
    return redirected(call, copy, needs_start ? start : nullptr);
  }

  Variant& variant_;
  const VariablePtr& array_;
  VariablePtr own_;  // takes the place of an array at file scope, which cannot grow
  const IndexMapping& mapping_;
  std::int64_t element_bytes_;
  bool is_direct_;
  std::shared_ptr<const Function> index_;
  std::shared_ptr<const Function> place_;
  std::map<const ArrayFlow*, std::shared_ptr<const Function>> copies_;
};

}  // namespace

MappedArray::MappedArray(const Variant& variant, VariablePtr array)
    : array_(std::move(array)), flow_(trace_array(*variant.kernel->function, variant.body, *array_)) {
  if (array_->type->extent == 0 || !declarator_of(variant.body, *array_)) refuse_unseen_users(variant, *array_);
  flow_.is_direct &= rank(*array_->type) == 1;
  if (!flow_.is_direct && (flow_.uneven || !std::has_single_bit(static_cast<std::uint64_t>(element_bytes()))))
    refuse(flow_.uneven.value_or(array_->line),
           fmt::format("'{}' is accessed in pieces that are not aligned to their size", array_->name));
}

std::int64_t MappedArray::unit() const {
  if (!std::has_single_bit(static_cast<std::uint64_t>(element_bytes()))) return 1;
  return std::max<std::int64_t>(1, std::max<std::int64_t>(kBankBytes, flow_.widest_access) / element_bytes());
}

void MappedArray::apply(Variant& variant, const IndexMapping& mapping) const {
  const std::string& name = array_->name;
  const std::int64_t period_bytes = mapping.period * element_bytes();
  refuse_second_layout(variant, *array_);
  if (mapping.period == 0) {
    if (array_->type->extent == 0)
      refuse(array_->line, fmt::format("'{}' is dynamic shared memory, which cannot grow", name));
    if (flow_.measured)
      refuse(*flow_.measured, fmt::format("sizeof is applied to '{}', or a reference sees its size", name));
  } else if (array_->type->bytes % period_bytes != 0) {
    refuse(array_->line, fmt::format("the size of '{}' is not a multiple of {} elements", name, mapping.period));
  }

  Mapper mapper(variant, array_, mapping, flow_.is_direct);
  variant.body = mapper.map(variant.body, flow_, mapper.start_in(*variant.kernel->function));
  variant.mapped_arrays.insert(array_.get());
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/storage/local_to_shared/columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/formula.h"
#include "rewriter/emit/code/function_copy.h"
#include "rewriter/emit/code/moved_accesses.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/model/traffic.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

TypePtr with_columns(const TypePtr& type, const Node& columns) {
  if (!type->is_array()) return array_of(type, *columns.value, columns.text);
  return array_of(with_columns(type->element, columns), type->extent, type->extent_text);
}

class Mover {
 public:
  Mover(Variant& variant, const VariablePtr& array)
      : variant_(variant), array_(array), columns_(column_count()), column_(own_column()) {}

  NodePtr moved(const Function& function, const NodePtr& body) {
    if (const std::optional<std::vector<ElementUse>> uses = plain_uses(body)) return by_elements(body, *uses);
    return by_words(function, body);
  }

 private:
  NodePtr column_count() {
    const std::int64_t count = columns_for(variant_.tuned_block());
    const std::string constant = variant_.helper("column_count", [&](const std::string& name) {
      return fmt::format(
          "// Of the arrays in shared memory in which each thread of a block has a column.\n"
          "constexpr int {} = {};",
          name, count);
    });
    return build::constant(count, constant, int_type());
  }

  NodePtr own_column() {
    const std::optional<Dim3> block = variant_.tuned_block();
    if (block && block->volume() == block->x) return build::builtin(Builtin::kThreadIdx, 0);
    const std::string helper = variant_.helper("own_column", [](const std::string& name) {
      return fmt::format(
          "__device__ __forceinline__ unsigned {}() {{\n"
          "  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;\n"
          "}}",
          name);
    });
    return build::call_of(build::returning(helper, {}, flat_thread_index()), {}, unsigned_type());
  }

  std::optional<std::vector<ElementUse>> plain_uses(const NodePtr& body) const try {
    if (!array_->type->is_array() || innermost(*array_->type).bytes < kBankBytes) return std::nullopt;
    return element_uses(body, *array_);
  } catch (const Refused&) {
    return std::nullopt;
  }

  VariablePtr shared_variable(const std::string& name, TypePtr type) const {
    const auto variable = std::make_shared<const Variable>(
        Variable{.name = name, .type = std::move(type), .line = array_->line, .storage = Storage::kShared});
    variant_.mapped_arrays.insert(variable.get());
    return variable;
  }

  NodePtr explanation() const {
    return build::comment(
        fmt::format("Each thread keeps `{}` in a column of shared memory, and not in local memory.", array_->name));
  }

  NodePtr by_elements(const NodePtr& body, const std::vector<ElementUse>& uses) const {
    const NodePtr declarator = declarator_of(body, *array_);
    const VariablePtr shared =
        shared_variable(array_->name, with_columns(assignable(whole_type(variant_, *declarator)), *columns_));
    std::set<const Node*> elements;
    for (const ElementUse& use : uses) elements.insert(use.element.get());
    // Of a macro such as `(a[i])`, only the parentheses have text.
    visit(body, [&](const NodePtr& node) {
      if (node->is(Kind::kParen) && has_text(node) && !has_text((*node)[0]) &&
          elements.erase(without_parens(node).get()) > 0)
        elements.insert(node.get());
    });
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (was.is(Kind::kDeclaration) && was[0]->declares(*array_))
        return build::sequence({explanation(), build::shared_declaration(shared)});
      if (was.is(Kind::kVariable) && was.variable == array_) {
        NodePtr own = was.children.empty() ? with_variable(now, shared) : build::name(shared);
        for (const NodePtr& copy : now->children) own = build::subscript(own, copy);
        return own;
      }
      return elements.contains(&was) ? build::subscript(now, duplicate(column_)) : now;
    });
  }

  NodePtr by_words(const Function& function, const NodePtr& body) {
    const ArrayFlow flow = trace_array(function, body, *array_);
    const Type& element = innermost(*array_->type);
    const std::int64_t word_bytes = std::max<std::int64_t>({kBankBytes, flow.widest_access, element.alignment});
    if (flow.uneven || word_bytes > kWidestAccess)
      refuse(flow.uneven.value_or(array_->line),
             fmt::format("'{}' is accessed in pieces that are not aligned to their size", array_->name));
    if (element.is_const) refuse(array_->line, fmt::format("'{}' is const, and is reached by pointers", array_->name));
    const NodePtr declarator = declarator_of(body, *array_);
    const TypePtr type = whole_type(variant_, *declarator);
    const TypePtr word =
        std::make_shared<Type>(Type{.kind = Type::Kind::kRecord,
                                    .name = word_bytes == 4 ? "unsigned" : fmt::format("uint{}", word_bytes / 4),
                                    .bytes = word_bytes,
                                    .alignment = word_bytes,
                                    .is_plain = true});
    const std::string rows = fmt::format("(sizeof({}) + {}) / {}", declare(*type), word_bytes - 1, word_bytes);
    const VariablePtr shared =
        shared_variable(variant_.global_name(array_->name + "_columns"),
                        array_of(with_columns(word, *columns_), (type->bytes + word_bytes - 1) / word_bytes, rows));
    const auto reference = std::make_shared<const Variable>(Variable{
        .name = array_->name, .type = pointer_to(declarator->type), .line = array_->line, .is_reference = true});

    place_ = define_place(word_bytes);
    const NodePtr placed = with_placed_accesses(body, flow, start_in(body, shared));
    return transform(placed, [&](const Node& was, const NodePtr& now) {
      if (was.is(Kind::kDeclaration) && was[0]->declares(*array_))
        return build::sequence({explanation(), build::shared_declaration(shared), binding(reference, *type, shared)});
      if (!was.is(Kind::kVariable) || was.variable != array_) return now;
      return build::make({.kind = Kind::kDereference,
                          .children = {build::load(with_variable(now, reference))},
                          .text = "&",
                          .type = was.type,
                          .implicit = true});
    });
  }

  NodePtr first_word(const VariablePtr& shared) const {
    return build::subscript(build::subscript(build::name(shared), build::constant(0)), duplicate(column_));
  }

  // The array's own name says it best, unless another variable may hide that.
  NodePtr start_in(const NodePtr& body, const VariablePtr& shared) const {
    const auto is_namesake = [&](const Node& node) {
      return node.variable && node.variable != array_ && node.text == array_->name;
    };
    if (find_node(body, is_namesake)) return build::address(first_word(shared));
    return array_->type->is_array() ? build::decay(build::name(array_)) : build::address(build::name(array_));
  }

  NodePtr with_placed_accesses(const NodePtr& body, const ArrayFlow& flow, const NodePtr& start) {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (flow.objects.contains(&was)) return placed_object(place_, start, now);
      if (flow.atomic_pointers.contains(&was)) return build::call_of(place_, {start, now}, now->type);
      if (!flow.calls.contains(&was)) return now;
      const ArrayFlow& inside = *flow.calls.at(&was).inside;
      std::shared_ptr<const Function>& copy = copies_[&inside];
      if (!copy) {
        refuse_own_statics(*was.callee, *array_);
        const VariablePtr parameter = start_parameter(variant_, *array_);
        copy = copy_function(variant_, was, "column",
                             with_placed_accesses(was.callee->body, inside, build::value_of(parameter)), parameter);
      }
      return redirected(now, copy, start);
    });
  }

  NodePtr binding(const VariablePtr& reference, const Type& type, const VariablePtr& shared) const {
    const NodePtr first = first_word(shared);
    const NodePtr address =
        build::make({.kind = Kind::kAddress, .children = {first}, .type = pointer_to(first->type), .implicit = true});
    const std::string target = type.is_array() ? declare(type, "(&)") : declare(type) + "&";
    const NodePtr declaration = build::declaration(reference, build::make({.kind = Kind::kCast,
                                                                           .children = {address},
                                                                           .text = "reinterpret_cast<" + target + ">",
                                                                           .type = reference->type}));
    return with_child(declaration, 0, with_type((*declaration)[0], std::make_shared<Type>(Type{.name = "auto&"})));
  }

  std::shared_ptr<const Function> define_place(std::int64_t word_bytes) {
    const std::string wish = word_bytes == kBankBytes ? "in_column" : fmt::format("in_column_of_{}", word_bytes);
    const std::string helper = variant_.helper(wish, [&](const std::string& name) {
      return fmt::format(
          "// Pointers are computed as if a column's words were neighbours. This gives the address to access.\n"
          "template <class @Accessed>\n"
          "__device__ __forceinline__ Accessed* {0}(const volatile void* @start, Accessed* @logical) {{\n"
          "  const unsigned @offset = (const volatile char*)logical - (const volatile char*)start;\n"
          "  return (Accessed*)((const volatile char*)start + (offset / {1} * {1} * {2} + offset % {1}));\n"
          "}}",
          name, word_bytes, columns_->text);
    });
    const PlaceFunction place;
    const Formula offset = place.offset();
    return place.named(helper, offset / word_bytes * (word_bytes * *columns_->value) + offset % word_bytes);
  }

  Variant& variant_;
  const VariablePtr& array_;
  NodePtr columns_;
  NodePtr column_;
  std::shared_ptr<const Function> place_;
  std::map<const ArrayFlow*, std::shared_ptr<const Function>> copies_;
};

}  // namespace

// Whole warps, so that a column keeps its bank from row to row.
std::int64_t columns_for(const std::optional<Dim3>& block) {
  return std::int64_t{kWarpSize} * warps_in(block.value_or(Dim3{LaunchRule::kLargestBlock.x}));
}

// The declarator's text gives them by the names of their factors, as in `sums[blocks_x][threads_y]`.
TypePtr whole_type(const Variant& variant, const Node& declarator) {
  TypePtr type = declarator.type;
  for (std::string_view text = declarator.text; text.ends_with(']'); text = text.substr(0, text.rfind('['))) {
    const std::string factor(text.substr(text.rfind('[') + 1, text.size() - text.rfind('[') - 2));
    const auto named =
        std::ranges::find(variant.constants, factor, [](const auto& entry) { return entry.second->text; });
    type = array_of(type, named == variant.constants.end() ? std::stoll(factor) : named->first.second, factor);
  }
  return type;
}

NodePtr in_columns(Variant& variant, const Function& function, const NodePtr& body, const VariablePtr& array) {
  return Mover(variant, array).moved(function, body);
}

}  // namespace autotune::rewriter

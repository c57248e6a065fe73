#include "rewriter/rewrites/storage/constant/copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/function_changes.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/model/traffic.h"
#include "rewriter/rewrites/storage/constant/mentions.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

NodePtr with_root(const NodePtr& object, const NodePtr& root) {
  return object->is(Kind::kVariable) ? root : with_child(object, 0, with_root((*object)[0], root));
}

// Overloads must still see a const table.
NodePtr read_only(Variant& variant, const VariablePtr& copy) {
  const std::string helper = variant.helper("read_only", [](const std::string& name) {
    return fmt::format(
        "template <class @Table>\n"
        "__device__ __forceinline__ const Table& {}(const Table& @table) {{\n"
        "  return table;\n"
        "}}",
        name);
  });
  Node name = *build::name(copy);
  name.text = fmt::format("{}({})", helper, copy->name);
  return build::make(name);
}

// A macro's text cannot change, so in its function the table's own name is made to mean the copy.
NodePtr alias_of(const Variable& table, const Variable& copy) {
  const char* qualifier = innermost(*table.type).is_const ? "const " : "";
  return build::make({.kind = Kind::kText, .text = fmt::format("{}auto& {} = {};", qualifier, table.name, copy.name)});
}

NodePtr through_alias(const NodePtr& body, const Variable& table, const VariablePtr& copy) {
  return transform(body, [&](const Node& was, const NodePtr& now) {
    return was.is(Kind::kVariable) && was.variable.get() == &table ? with_variable(now, copy) : now;
  });
}

// In the table's own words, which need no name for its type or its size.
TypePtr type_of_copy(const ConstantTable& table) {
  const TypePtr& type = table.variable->type;
  if (!innermost(*type).is_const) return std::make_shared<Type>(Type{.name = "decltype(" + table.name + ")"});
  if (innermost(*type).name.empty())
    refuse(table.variable->line, fmt::format("the type of '{}' has no name", table.name));
  std::string extents;
  for (std::string part = table.name; std::cmp_less(std::ranges::count(part, '['), rank(*type)); part += "[0]")
    extents += fmt::format("{0}sizeof({1}) / sizeof({1}[0])", extents.empty() ? "" : "][", part);
  const TypePtr element = assignable(std::make_shared<Type>(innermost(*type)));
  return extents.empty() ? element : array_of(element, 0, extents);
}

// The tree is the function's loop over words, for the static model.
std::shared_ptr<const Function> copying_function(Variant& variant, std::int64_t bytes) {
  const std::string helper = variant.helper("copy_to_shared", [](const std::string& name) {
    return fmt::format(
        "// The block's threads copy a table together, a word at a time where it is aligned.\n"
        "template <class @Table>\n"
        "__device__ __forceinline__ void {}(Table& @copy, const Table& @table) {{\n"
        "  const unsigned @first = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;\n"
        "  const unsigned @threads = blockDim.x * blockDim.y * blockDim.z;\n"
        "  const unsigned @words = alignof(Table) >= 4 || size_t(&table) % 4 == 0 ? sizeof(Table) / 4 : 0;\n"
        "  for (unsigned @i = first; i < words; i += threads) ((unsigned*)&copy)[i] = ((const unsigned*)&table)[i];\n"
        "  for (unsigned i = 4 * words + first; i < sizeof(Table); i += threads)\n"
        "    ((char*)&copy)[i] = ((const char*)&table)[i];\n"
        "}}",
        name);
  });
  using build::binary;
  const VariablePtr copy = build::variable("copy", pointer_to(unsigned_type()));
  const VariablePtr table = build::variable("table", pointer_to(unsigned_type()));
  const VariablePtr word = build::variable("i", unsigned_type());
  const auto size = [](int axis) { return build::builtin(Builtin::kBlockDim, axis); };
  const auto element = [&](const VariablePtr& of) {
    return build::subscript(build::value_of(of), build::value_of(word));
  };
  const NodePtr loop =
      build::loop(build::declaration(word, flat_thread_index()),
                  binary(build::value_of(word), "<", build::constant(bytes / kBankBytes)),
                  build::assign(build::name(word), "+=", binary(binary(size(0), "*", size(1)), "*", size(2))),
                  build::statement(build::assign(element(copy), "=", build::load(element(table)))));
  return std::make_shared<Function>(Function{helper, {copy, table}, loop});
}

NodePtr copying(Variant& variant, const ConstantTable& table, const VariablePtr& copy) {
  const auto function = copying_function(variant, copy->type->bytes);
  const auto reference = [](const VariablePtr& variable, const std::string& text) {
    Node name = *build::name(variable);
    name.text = text;
    return build::make(
        {.kind = Kind::kAddress, .children = {build::make(name)}, .type = pointer_to(name.type), .implicit = true});
  };
  return build::statement(build::call_of(function, {reference(copy, copy->name), reference(table.variable, table.name)},
                                         std::make_shared<Type>()));
}

// Tables share one barrier. An alias comes after it, since it hides the table.
NodePtr with_prologue(const NodePtr& body, const NodePtr& declaration, const NodePtr& copying, const NodePtr& alias) {
  const auto copies = [&](const Node& node) {
    return node.is(Kind::kExpression) && !node.parsed && node[0]->is(Kind::kCall, (*copying)[0]->text);
  };
  if (!find_node(body, copies)) {
    return build::with_prelude(
        body, {build::comment("Constant memory serves one address at a time, so lanes that differ read a copy."),
               declaration, copying, barrier(), alias});
  }
  return transform(body, [&](const Node& was, const NodePtr& now) {
    Nodes statements = now->children;
    const auto last =
        std::find_if(statements.rbegin(), statements.rend(), [&](const NodePtr& each) { return copies(*each); });
    if (last == statements.rend()) return now;
    *last.base() = build::sequence({declaration, copying, *last.base(), alias});
    return was.is(Kind::kBlock) ? build::block(statements) : build::sequence(statements);
  });
}

}  // namespace

void move_to_shared(Variant& variant, const ConstantTable& table) {
  const Variable& original = *table.variable;
  const Type& element = innermost(*original.type);
  if (table.name.empty())
    refuse(original.line, fmt::format("'{}' cannot be named where the kernel starts", original.name));
  if (!element.is_plain || element.is_volatile || original.type->bytes == 0)
    refuse(original.line, fmt::format("'{}' is volatile, has a constructor, or has no known size", original.name));
  const TableMentions moved = mentions_to_move(variant, original);

  Variable described = original;
  described.name = variant.file_scope_name(original.name + "_shared");
  described.storage = Storage::kShared;
  described.hidden_use.reset();
  // A pointer may be cast to a wider type, and the copy is written in words.
  if (!moved.addresses.empty() || element.alignment < kBankBytes || !original.alignment.empty())
    described.alignment = std::to_string(std::max<std::int64_t>(
        {kWidestAccess, element.alignment, original.alignment.empty() ? 0 : std::stoll(original.alignment)}));
  const auto copy = std::make_shared<const Variable>(described);

  NodePtr kernel_alias = build::empty();
  change_functions(variant, "shared", [&](const Function& function, const NodePtr& body) {
    if (find_node(body, [&](const Node& node) { return is_in_macro(node, original); })) {
      if (&function != variant.kernel->function.get())
        return build::with_prelude(through_alias(body, original, copy), {alias_of(original, *copy)});
      kernel_alias = alias_of(original, *copy);
      return through_alias(body, original, copy);
    }
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (moved.objects.contains(&was)) return with_root(now, build::name(copy));
      if (!moved.addresses.contains(&was)) return now;
      return with_root(now, element.is_const ? read_only(variant, copy) : build::name(copy));
    });
  });
  const bool is_used_in_functions = mention_in_callees(variant.body, *copy) != nullptr;

  const TypePtr written = type_of_copy(table);
  NodePtr declaration = build::declaration(copy);
  declaration = with_child(declaration, 0, with_type((*declaration)[0], written));
  if (is_used_in_functions) {
    const std::string alignment = copy->alignment.empty() ? "" : fmt::format("__align__({}) ", copy->alignment);
    variant.functions.insert(variant.functions.begin(),
                             fmt::format("__shared__ {}{};", alignment, declare(*written, copy->name)));
    variant.has_arrays_at_file_scope = true;
    declaration = build::empty();
  }
  variant.body = with_prologue(variant.body, declaration, copying(variant, table, copy), kernel_alias);
  variant.mapped_arrays.insert(copy.get());
  refuse_excess_shared_memory(variant, original);
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/storage/constant/mentions.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// `object` is the part of the table that `variable` stands for, or null for the table itself.
void add_loans(const Node& call, const Variable& variable, const Node* object, TableMentions& mentions) {
  for (std::size_t index = 0; index < std::min(call.children.size(), call.callee->parameters.size()); ++index) {
    const Node& argument = *without_parens(call[index]);
    const Variable& parameter = *call.callee->parameters[index];
    if (!parameter.borrowed || !argument.is(Kind::kLoad) || root_variable(argument[0]) != &variable) continue;
    const Node* part = object ? object : argument[0].get();
    const auto [first, last] = mentions.lent.equal_range(&parameter);
    if (std::any_of(first, last, [&](const auto& loan) { return loan.second == part; })) continue;
    mentions.lent.emplace(&parameter, part);
    visit(call.callee->body, [&](const NodePtr& inner) {
      if (inner->callee) add_loans(*inner, parameter, part, mentions);
    });
  }
}

// Whether an address could leave the thread, become a number, or meet one that came from outside.
bool may_expose_address(const Node& node) {
  if (node.traits & (kUnknown | kOutput)) return true;
  if (node.is(Kind::kCall) && !node.callee)
    return std::ranges::any_of(node.children, [](const NodePtr& each) { return each->type->is_pointer(); });
  if (node.is(Kind::kCast)) return node[0]->type->is_pointer() && node.type->kind == Type::Kind::kInteger;
  if (!node.is(Kind::kLoad) && !node.is(Kind::kAssign)) return false;
  const Variable* root = root_variable(node[0]);
  const bool may_hold_pointer = node.type->is_pointer() || (node.is(Kind::kAssign) && !node.type->is_vector() &&
                                                            node.type->kind == Type::Kind::kRecord);
  return may_hold_pointer && !(root && root->storage == Storage::kPrivate);
}

// Either each pointer into the table can be followed, or the kernel does nothing that could show an address.
void refuse_exposed_addresses(const Variant& variant, const Variable& table) {
  refuse_hidden_use(table);
  if (find_node_or_in_callees(variant.body, may_expose_address))
    trace_array(*variant.kernel->function, variant.body, table);
}

// __ldg takes global memory only.
void refuse_cached_loads(const Variant& variant, const Analysis& analysis, const Variable& table) {
  const NodePtr load = find_node_or_in_callees(variant.body, [&](const Node& node) {
    return node.is(Kind::kLoad) && !node.implicit && std::ranges::any_of(analysis.accesses, [&](const Access& access) {
             return access.object == node[0] && (access.variable == &table || access.space == Space::kUnknown);
           });
  });
  if (load) refuse(load->line, fmt::format("__ldg may read '{}', and cannot read shared memory", table.name));
}

void refuse_unless_pointers_can_move(const Variant& variant, const Analysis& analysis, const Variable& table) {
  refuse_exposed_addresses(variant, table);
  refuse_cached_loads(variant, analysis, table);
}

}  // namespace

bool is_in_macro(const Node& node, const Variable& table) {
  return node.is(Kind::kVariable) && node.variable.get() == &table && node.parsed && !node.span;
}

TableMentions mentions_of(const NodePtr& body, const Variable& table) {
  TableMentions mentions;
  visit_with_callees(body, [&](const Node& node) {
    if (node.is(Kind::kLoad) && root_variable(node[0]) == &table) mentions.objects.insert(node[0].get());
    if (node.is(Kind::kAddress) && root_variable(node[0]) == &table) mentions.addresses.insert(&node);
    if (node.callee) add_loans(node, table, nullptr, mentions);
  });
  return mentions;
}

bool diverges_through_pointer(const Access& access, const Variable& table, const TableMentions& mentions) {
  const bool may_be_in_table = access.variable == &table || access.space == Space::kUnknown;
  return !mentions.addresses.empty() && may_be_in_table && access.object && !access.writes &&
         !root_variable(access.object) && !access.address.dependence().is_same_in_block();
}

TableMentions mentions_to_move(const Variant& variant, const Variable& table) {
  const Analysis& analysis = facts_of(variant);
  TableMentions all = mentions_of(variant.body, table);
  TableMentions moved;
  for (const Access& access : analysis.accesses) {
    if (all.objects.contains(access.object.get()) && !access.address.dependence().is_same_in_block())
      moved.objects.insert(access.object.get());
    for (const auto& [parameter, object] : all.lent)
      if (access.variable == parameter && !access.address.dependence().is_same_in_block()) moved.objects.insert(object);
    if (diverges_through_pointer(access, table, all)) moved.addresses = all.addresses;
  }
  if (find_node_or_in_callees(variant.body, [&](const Node& node) { return is_in_macro(node, table); }) &&
      !(moved.objects.empty() && moved.addresses.empty())) {
    // An alias will take every mention along.
    for (const SourceFile& file : variant.kernel->files) {
      if (file.text.find("::" + table.name) != std::string::npos)
        refuse(table.line, fmt::format("a macro may name '{}' with its namespace", table.name));
    }
    refuse_unless_pointers_can_move(variant, analysis, table);
    return all;
  }
  try {
    if (!moved.addresses.empty()) refuse_unless_pointers_can_move(variant, analysis, table);
  } catch (const Refused&) {
    if (moved.objects.empty()) throw;
    moved.addresses.clear();
  }
  if (moved.objects.empty() && moved.addresses.empty())
    refuse(table.line, fmt::format("all lanes read '{}' at one address, which constant memory does best", table.name));
  return moved;
}

}  // namespace autotune::rewriter

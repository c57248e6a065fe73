// constant(cosines,shared) or constant(cosines,global)
//
//   __constant__ float cosines[N];        shared:  __shared__ decltype(cosines) cosines_shared;
//   ... cosines[phase] ...           ->            copy_to_shared(cosines_shared, cosines);
//                                                  __syncthreads();
//                                                  ... cosines_shared[phase] ...
//                                         global:  __device__ float cosines[N];
//
// Constant memory serves a warp one address at a time. A table does not change while a kernel runs, so a read may go
// to the table or to a copy of it, and only an address can tell the two apart. The copy is made before any thread can
// return.
#include "rewriter/rewrites/constant.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/analysis/array_flow.h"
#include "rewriter/analysis/warp.h"
#include "rewriter/rewrites/function_changes.h"
#include "rewriter/rewrites/shared_storage.h"
#include "rewriter/rewrites/votes.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

bool differs_between_lanes(const Access& access) {
  return (access.address.dependence().axes & (Dependence::kThreads | Dependence::kIrregular)) != 0;
}

// A use of a table's name: to read a part of it, or to take an address in it.
struct Mentions {
  std::set<const Node*> objects;    // that are read where they are named
  std::set<const Node*> addresses;  // the kAddress nodes

  // From each reference parameter, or `this`, to the objects that are read through it.
  std::multimap<const Variable*, const Node*> lent;
};

// `object` is the part of the table that `variable` stands for, or null for the table itself.
void add_loans(const Node& call, const Variable& variable, const Node* object, Mentions& mentions) {
  for (std::size_t index = 0; index < std::min(call.children.size(), call.callee->parameters.size()); ++index) {
    const Node& argument = *without_parens(call[index]);
    const Variable& parameter = *call.callee->parameters[index];
    if (!parameter.borrowed || !argument.is(Kind::kLoad) || root_variable(argument[0]) != &variable) continue;
    const Node* part = object ? object : argument[0].get();
    mentions.lent.emplace(&parameter, part);
    visit(call.callee->body, [&](const NodePtr& inner) {
      if (inner->callee) add_loans(*inner, parameter, part, mentions);
    });
  }
}

Mentions mentions_of(const NodePtr& body, const Variable& table) {
  Mentions mentions;
  visit_with_callees(body, [&](const Node& node) {
    if (node.is(Kind::kLoad) && root_variable(node[0]) == &table) mentions.objects.insert(node[0].get());
    if (node.is(Kind::kAddress) && root_variable(node[0]) == &table) mentions.addresses.insert(&node);
    if (node.callee) add_loans(node, table, nullptr, mentions);
  });
  return mentions;
}

// Whether lanes may read the table at different addresses through a pointer.
bool diverges_through_pointer(const Access& access, const Variable& table, const Mentions& mentions) {
  const bool may_be_in_table = access.variable == &table || access.space == Space::kUnknown;
  return !mentions.addresses.empty() && may_be_in_table && access.object && !access.writes &&
         !root_variable(access.object) && differs_between_lanes(access);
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

bool is_in_macro(const Node& node, const Variable& table) {
  return node.is(Kind::kVariable) && node.variable.get() == &table && node.parsed && !node.span;
}

void refuse_unless_pointers_can_move(const Variant& variant, const Analysis& analysis, const Variable& table) {
  refuse_hidden_code(*variant.kernel->function, variant.body);
  refuse_exposed_addresses(variant, table);
  refuse_cached_loads(variant, analysis, table);
}

// The objects, and the addresses, whose table is to be the copy. Pointers may be compared, so all move or none.
Mentions mentions_to_move(const Variant& variant, const Variable& table) {
  const Analysis analysis = analyse(*variant.kernel->function, variant.body);
  Mentions all = mentions_of(variant.body, table);
  Mentions moved;
  for (const Access& access : analysis.accesses) {
    if (all.objects.contains(access.object.get()) && differs_between_lanes(access))
      moved.objects.insert(access.object.get());
    for (const auto& [parameter, object] : all.lent)
      if (access.variable == parameter && differs_between_lanes(access)) moved.objects.insert(object);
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

NodePtr with_root(const NodePtr& object, const NodePtr& root) {
  return object->is(Kind::kVariable) ? root : with_child(object, 0, with_root((*object)[0], root));
}

// Overloads must still see a const table.
NodePtr read_only(Variant& variant, const VariablePtr& copy) {
  const std::string helper = variant.helper("read_only", [](const std::string& name) {
    return fmt::format(
        "template <class Table>\n"
        "__device__ __forceinline__ const Table& {}(const Table& table) {{\n"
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

// The declaration follows the table's, whatever its size and type are in another build.
TypePtr type_of_copy(const ConstantTable& table) {
  const TypePtr& type = table.variable->type;
  if (!innermost(*type).is_const) return std::make_shared<Type>(Type{.name = "decltype(" + table.name + ")"});
  if (innermost(*type).name.find('(') != std::string::npos)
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
        "template <class Table>\n"
        "__device__ __forceinline__ void {}(Table& copy, const Table& table) {{\n"
        "  const unsigned first = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;\n"
        "  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;\n"
        "  const unsigned words = alignof(Table) >= 4 || size_t(&table) % 4 == 0 ? sizeof(Table) / 4 : 0;\n"
        "  for (unsigned i = first; i < words; i += threads) ((unsigned*)&copy)[i] = ((const unsigned*)&table)[i];\n"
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

void move_to_shared(Variant& variant, const ConstantTable& table) {
  const Variable& original = *table.variable;
  const Type& element = innermost(*original.type);
  if (table.name.empty())
    refuse(original.line, fmt::format("'{}' cannot be named where the kernel starts", original.name));
  if (!element.is_plain || element.is_volatile || original.type->bytes == 0)
    refuse(original.line, fmt::format("'{}' is volatile, has a constructor, or has no known size", original.name));
  const Mentions moved = mentions_to_move(variant, original);

  Variable described = original;
  described.name = variant.global_name(original.name + "_shared");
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
    declaration = build::empty();
  }
  variant.body = with_prologue(variant.body, declaration, copying(variant, table, copy), kernel_alias);
  variant.mapped_arrays.insert(copy.get());
  variant.is_specific |= is_used_in_functions || !moved.addresses.empty();
  refuse_excess_shared_memory(variant, original);
}

void move_to_global(Variant& variant, const ConstantTable& table) {
  const Variable& original = *table.variable;
  if (!table.obstacle.empty())
    refuse(original.line, fmt::format("'{}' must stay in constant memory: {}", original.name, table.obstacle));
  // Assembly may load from an address with ld.const.
  if (original.line.file->text.find("ld.const") != std::string::npos)
    refuse(original.line, fmt::format("assembly may rely on '{}' being in constant memory", original.name));
  variant.global_tables.insert(&original);
}

std::string table_name(const ParsedKernel& kernel, const Variable& table) {
  const auto is_namesake = [&](const ConstantTable& other) { return other.variable->name == table.name; };
  const bool is_ambiguous = std::ranges::count_if(kernel.constant_tables, is_namesake) > 1;
  return is_ambiguous ? fmt::format("{}@{}", table.name, table.line.number) : table.name;
}

void apply(const Step& step, Variant& variant) {
  const std::string& place = step.arguments[1];
  if (place != "shared" && place != "global")
    throw InputError(fmt::format("in '{}', '{}' should be shared or global", to_string({step}), place));
  for (const ConstantTable& table : variant.kernel->constant_tables) {
    if (table_name(*variant.kernel, *table.variable) == step.arguments[0])
      return place == "shared" ? move_to_shared(variant, table) : move_to_global(variant, table);
  }
  throw InputError(
      fmt::format("in '{}', the kernel reads no __constant__ variable '{}'", to_string({step}), step.arguments[0]));
}

// How many more turns a warp takes to read the table than it would if its lanes agreed.
double replays_of(const Survey& survey, const Variable& table) {
  constexpr double kWorthTrying = 1.5;
  const Mentions mentions = mentions_of(survey.variant().body, table);
  double replays = 0;
  for (const Traffic& traffic : survey.traffic()) {
    const Access& access = *traffic.access;
    // The copy into shared memory has no text.
    if (!access.object || !access.line.file) continue;
    if (access.variable == &table && traffic.excess() >= kWorthTrying) replays += traffic.units - traffic.ideal_units;
    const bool is_lent = mentions.lent.contains(access.variable) && differs_between_lanes(access);
    if (is_lent || (access.variable != &table && diverges_through_pointer(access, table, mentions)))
      replays += (kWarpSize - 1) * traffic.requests;
  }
  return replays;
}

void propose(Survey& survey) {
  for (const std::vector<Step>& steps : constant_steps(survey)) {
    for (const Step& step : steps)
      survey.propose({step}, fmt::format("lanes read '{}' at different addresses", step.arguments[0]));
  }
}

}  // namespace

std::vector<std::vector<Step>> constant_steps(const Survey& survey) {
  const Variant& variant = survey.variant();
  const double warps = warps_in(survey.tuned_shape().block);
  std::vector<std::vector<Step>> all;
  for (const ConstantTable& table : variant.kernel->constant_tables) {
    const double replays = warps * replays_of(survey, *table.variable);
    if (replays == 0 || variant.global_tables.contains(table.variable.get())) continue;
    // A block reads each word of the table once to copy it. The model guesses at trip counts, hence the margins.
    constexpr double kHopeless = 0.25;
    constexpr double kNegligible = 16;
    const double gain = replays * kBankBytes / static_cast<double>(table.variable->type->bytes);
    const std::string name = table_name(*variant.kernel, *table.variable);
    std::vector<Step> steps{{"constant", {name, "global"}}};
    if (gain > kHopeless)
      steps.insert(gain > kNegligible || !table.obstacle.empty() ? steps.begin() : steps.end(),
                   {"constant", {name, "shared"}});
    all.push_back(steps);
  }
  return all;
}

const Rewrite kConstant{"constant", "constant(TABLE,shared) or constant(TABLE,global)", 2, 2, propose, apply};

}  // namespace autotune::rewriter

#include "rewriter/analysis/loops/loop_sites.h"

#include <algorithm>
#include <limits>

#include "rewriter/analysis/definitions.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

constexpr std::size_t kMostLevels = 3;

// The value in the counter's type, in few words.
NodePtr as_type_of(const Type& counter, const NodePtr& value) {
  const NodePtr& plain = without_conversions(value);
  if (plain->type->is_integral() && plain->type->bytes == counter.bytes && plain->type->is_signed == counter.is_signed)
    return plain;
  if (counter.name != "unsigned int") return build::cast(assignable(std::make_shared<Type>(counter)), plain);
  const std::optional<std::int64_t> number = plain->type->bytes == counter.bytes ? literal_value(plain) : std::nullopt;
  return number ? build::constant(*number, std::to_string(*number) + "u", unsigned_type())
                : build::cast(unsigned_type(), plain);
}

class SiteFinder {
 public:
  // `around` has all that a site gets from the statements around it.
  void search(const NodePtr& node, Definitions definitions, LoopSite around) {
    if (!node->is_statement()) return search_expression(node, definitions.inside(node), around);
    switch (node->kind) {
      case Kind::kBlock:
      case Kind::kSequence:
        for (const NodePtr& statement : node->children) {
          search(statement, definitions, around);
          if (effects_of(statement).jumps()) around = after_jump(*statement, definitions, around);
          definitions.pass(statement);
        }
        return;
      case Kind::kIf:
        search((*node)[0], definitions, around);
        around.is_sure = false;
        definitions = definitions.inside(node->condition());
        search(node->then_side(), definitions, guarded(around, definitions, node->condition(), true));
        search(node->else_side(), definitions, guarded(around, definitions, node->condition(), false));
        return;
      case Kind::kFor: return search_loop(node, definitions, around);
      case Kind::kPragma: return search((*node)[0], definitions, around);
      case Kind::kExpression:
      case Kind::kDeclaration: return search_expression(node, definitions.inside(node), around);
      default:
        around.is_sure = false;
        around.guards.reset();
        return search_expression(node, definitions.inside(node), around);
    }
  }

  std::map<const Node*, LoopSite> sites;

 private:
  static LoopSite guarded(LoopSite site, const Definitions& definitions, const NodePtr& condition, bool holds) {
    const NodePtr known = site.guards && has_text(condition) ? definitions.at_start(condition) : nullptr;
    site.is_sure = false;
    if (!known) site.guards.reset();
    if (site.guards) site.guards->push_back(holds ? known : build::negation(known));
    return site;
  }

  static LoopSite after_jump(const Node& statement, const Definitions& definitions, LoopSite site) {
    const Nodes then = statement.is(Kind::kIf) ? without_comments(statements_of(statement.then_side())) : Nodes{};
    if (!then.empty() && then.back()->is(Kind::kContinue) && !effects_of(statement.else_side()).jumps())
      return guarded(site, definitions.inside(statement.condition()), statement.condition(), false);
    site.is_sure = false;
    site.guards.reset();
    return site;
  }

  void search_expression(const NodePtr& node, const Definitions& definitions, const LoopSite& around) {
    if (node->is(Kind::kUnevaluated)) return;
    if (node->is_access()) add(node, definitions, around);
    for (std::size_t index = 0; index < node->children.size(); ++index) {
      const bool holds = index == 1 && node->text != "||";
      search_expression(
          (*node)[index], definitions,
          index > 0 && node->may_skip_operand() ? guarded(around, definitions, (*node)[0], holds) : around);
    }
  }

  void add(const NodePtr& user, const Definitions& definitions, LoopSite site) {
    const NodePtr& object = (*user)[0];
    const Variable* root = root_variable(object);
    if (root && root->storage == Storage::kPrivate && !root->escaped) return;
    const NodePtr address = build::address(object);
    site.user = user;
    if (has_text(address->is(Kind::kAddress) ? (*address)[0] : address)) site.address = definitions.at_start(address);
    sites[object.get()] = std::move(site);
  }

  void search_loop(const NodePtr& loop, const Definitions& before, LoopSite around) {
    Definitions inside = before.inside(loop);
    search(loop->start(), before, around);
    around.guards.reset();
    LoopSite header = around;
    header.is_sure = false;
    for (const std::size_t part : {1, 2}) search((*loop)[part], inside, header);

    const std::optional<CountedLoop> counted = as_counted_loop(loop);
    const auto known = [&](const NodePtr& value) {
      const NodePtr result = value ? inside.at_start(value) : nullptr;
      if (!result || !is_harmless(result)) return NodePtr();
      const Variables reads = effects_of(result).reads;
      const auto varies = [&](const Level& level) { return reads.contains(level.counter); };
      return std::ranges::any_of(around.levels, varies) ? nullptr : result;
    };
    const NodePtr first = counted && counted->start ? known(first_value(*counted)) : nullptr;
    const NodePtr bound = first ? known(counted->bound) : nullptr;
    around.is_sure &= bound != nullptr;
    if (const NodePtr entry = bound ? entry_condition(*counted, first, bound) : nullptr)
      around.entries.push_back(entry);
    if (const std::optional<Level> level = bound ? as_level(*counted, first, bound) : std::nullopt) {
      around.levels.push_back(*level);
      inside.allow(level->counter);
    }
    search(loop->body(), inside, around);
  }
};

// Each term has each iteration at most once, and nothing else that changes in the loop.
bool is_linear(const Access& access, int loop) {
  std::set<int> loops;
  for (auto control = std::ranges::find(access.context, loop, &Control::loop); control != access.context.end();
       ++control)
    loops.insert(control->loop);
  return std::ranges::all_of(access.address.terms(), [&](const auto& term) {
    return std::ranges::all_of(term.first, [&](const Atom* atom) {
      const bool varies = std::ranges::any_of(atom->dependence.loops, [&](int each) { return loops.contains(each); });
      return !varies || (atom->op == Op::kIteration && std::ranges::count(term.first, atom) == 1);
    });
  });
}

// Whether the operation's result may be cut to 32 bits, which signed arithmetic may not do.
bool may_wrap(const Node& node) {
  if (node.is_statement() || node.type->kind != Type::Kind::kInteger || node.type->bytes > 4) return false;
  if (node.is(Kind::kCast))
    return node[0]->type->bytes > node.type->bytes || node[0]->type->is_signed != node.type->is_signed;
  if (node.is(Kind::kCall)) return !node.callee;
  const bool computes =
      node.is(Kind::kBinary) || node.is(Kind::kUnary) || node.is(Kind::kAssign) || node.is(Kind::kIncrement);
  return computes && (!node.type->is_signed || node.text == "<<");
}

// Sums of 64 bits wrap as addresses do, but these operations can tell a negative number from what it has become.
bool may_take_for_unsigned(const Node& node) {
  const bool computes = node.is(Kind::kBinary) || node.is(Kind::kAssign);
  const bool is_polynomial = node.text.find_first_of("+-*") == 0 || node.text.starts_with("<<") || node.text == "=";
  return (computes ? !is_polynomial : node.is(Kind::kCall) && !node.callee) &&
         std::ranges::any_of(node.children, [](const NodePtr& operand) {
           return operand->type->kind == Type::Kind::kInteger && operand->type->bytes > 4 && !operand->type->is_signed;
         });
}

bool mentions(const NodePtr& tree, const std::vector<Level>& levels) {
  return find_node(tree, [&](const Node& node) {
           return node.variable && std::ranges::count(levels, node.variable.get(), &Level::counter) > 0;
         }) != nullptr;
}

// Without the casts that would narrow a 64-bit counter again.
NodePtr without_narrowing(const NodePtr& address, const std::vector<Level>& levels) {
  return transform(address, [&](const Node& was, const NodePtr& now) {
    const bool narrows = was.is(Kind::kCast) && !was.implicit && was.type->is_integral() && was.type->bytes <= 4;
    return narrows && mentions(now, levels) ? (*now)[0] : now;
  });
}

Nodes at_corners(const NodePtr& address, const std::vector<Level>& levels, bool is_wide) {
  Nodes corners{is_wide ? without_narrowing(address, levels) : address};
  for (const Level& level : levels) {
    Nodes doubled;
    for (const NodePtr& corner : corners) {
      for (const NodePtr& end : {level.first, level.last}) {
        const NodePtr wide =
            literal_value(end)
                ? build::constant(*literal_value(end), std::to_string(*literal_value(end)) + "LL", size_type())
                : build::cast(integer_type("ptrdiff_t", 8, true), end);
        doubled.push_back(duplicate(substitute(corner, level.counter, is_wide ? wide : end)));
      }
    }
    corners = std::move(doubled);
  }
  return corners;
}

}  // namespace

std::map<const Node*, LoopSite> sites_of(const NodePtr& loop, const std::optional<Level>& outermost) {
  const bool is_do = loop->is(Kind::kDo);
  const NodePtr& body = loop->body();
  const Nodes header = is_do ? Nodes{loop->condition()} : Nodes{loop->condition(), loop->step()};

  Variables changing = effects_of(body).writes;
  for (const NodePtr& part : header) changing.merge(effects_of(part).writes);
  Definitions definitions(changing);

  SiteFinder finder;
  for (const NodePtr& part : header)
    finder.search(part, definitions, {.is_sure = false, .is_in_header = true, .guards = std::nullopt});
  // A condition with an effect cannot be asked beforehand whether the loop runs.
  LoopSite around{.is_sure = is_do || effects_of(header[0]).is_pure()};
  if (outermost) {
    around.levels.push_back(*outermost);
    definitions.allow(outermost->counter);
  }
  finder.search(body, definitions, around);
  return std::move(finder.sites);
}

std::map<const Node*, LoopSite> sites_in(const Nodes& statements) {
  SiteFinder finder;
  finder.search(build::sequence(statements), Definitions(), {});
  return std::move(finder.sites);
}

NodePtr LoopSite::object() const { return build::object_at(address); }

bool may_wrap_around(const NodePtr& address) {
  return find_node_or_in_callees(address, may_wrap) || find_node_or_in_callees(address, may_take_for_unsigned);
}

NodePtr first_value(const CountedLoop& counted) { return as_type_of(*counted.counter->type, counted.start); }

std::optional<Level> as_level(const CountedLoop& counted, const NodePtr& first, const NodePtr& bound) {
  if (effects_of(counted.body).breaks) return std::nullopt;

  const NodePtr& plain = without_conversions(bound);
  const int past = counted.test.ends_with('=') ? 0 : counted.step;
  const std::optional<std::int64_t> number = literal_value(plain);
  const bool is_small = number && *number < std::numeric_limits<int>::max() && *number >= past;
  const NodePtr last = is_small ? build::constant(*number - past) : build::plus(plain, -past);
  return Level{counted.counter->variable.get(), first, as_type_of(*counted.counter->type, last)};
}

NodePtr entry_condition(const CountedLoop& counted, const NodePtr& first, const NodePtr& bound) {
  const std::optional<std::int64_t> from = literal_value(first);
  const std::optional<std::int64_t> to = literal_value(bound);
  if (from && to && (*to - *from) * counted.step > 0) return nullptr;
  return build::binary(first, counted.test, bound);
}

std::optional<Corners> corners_of(const LoopSite& site, const Access& access, int loop) {
  if (!site.address || !(site.is_sure || is_harmless(site.address))) return std::nullopt;
  std::vector<Level> levels = site.levels;
  std::erase_if(levels, [&](const Level& level) { return !mentions(site.address, {level}); });
  if (levels.empty()) return Corners{{site.address}};
  if (levels.size() > kMostLevels || !is_linear(access, loop)) return std::nullopt;

  bool wraps = false;
  bool calls = false;
  bool is_in_macro = false;
  visit(site.address, [&](const NodePtr& node) {
    if (!mentions(node, levels)) return;
    wraps |= may_wrap(*node) || (node->callee && find_node_or_in_callees(node->callee->body, may_wrap));
    calls |= node->is(Kind::kCall);
    is_in_macro |= node->is(Kind::kVariable) && !has_text(node);
  });
  // At a corner that the loop never accesses, 32-bit arithmetic could overflow.
  const bool is_wide = wraps || !site.is_sure;
  if (is_in_macro || (calls && is_wide)) return std::nullopt;

  Corners corners{at_corners(site.address, levels, is_wide)};
  // An index that has not wrapped around at any corner has not between them.
  for (std::size_t index = 0; wraps && index < corners.addresses.size(); ++index) {
    corners.conditions.push_back(
        build::binary(at_corners(site.address, levels, false)[index], "==", duplicate(corners.addresses[index])));
  }
  return corners;
}

}  // namespace autotune::rewriter

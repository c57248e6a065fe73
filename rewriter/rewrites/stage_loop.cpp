#include "rewriter/rewrites/stage_loop.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/inductions.h"
#include "rewriter/analysis/traffic.h"
#include "rewriter/rewrites/loops.h"
#include "rewriter/rewrites/pack_text.h"
#include "rewriter/rewrites/stage_tile.h"
#include "rewriter/rewrites/votes.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using build::binary;

bool is_uniform(const Index& index) { return (index.dependence().axes & ~Dependence::kLaunch) == 0; }

bool reads_any(const NodePtr& node, const Variables& variables) {
  return std::ranges::any_of(effects_of(node).reads, [&](const Variable* each) { return variables.contains(each); });
}

bool writes_any(const NodePtr& node, const Variables& variables) {
  return std::ranges::any_of(effects_of(node).writes, [&](const Variable* each) { return variables.contains(each); });
}

// An index that only a staged load used would draw a warning.
Nodes without_unused_declarations(Nodes statements) {
  for (std::size_t index = statements.size(); index-- > 0;) {
    const Node& statement = *statements[index];
    if (!statement.is(Kind::kDeclaration) || !statement.text.empty()) continue;
    const NodePtr rest =
        build::sequence({statements.begin() + static_cast<std::ptrdiff_t>(index) + 1, statements.end()});
    const bool is_unused = std::ranges::all_of(statement.children, [&](const NodePtr& declarator) {
      return effects_of((*declarator)[0]).is_pure() && !declarator->variable->hidden_use &&
             !find_node(rest, [&](const Node& node) { return node.variable == declarator->variable; });
    });
    if (is_unused) statements.erase(statements.begin() + static_cast<std::ptrdiff_t>(index));
  }
  return statements;
}

class LoopTiler {
 public:
  LoopTiler(Variant& variant, const Analysis& analysis, const SteadyVariables& steady, const StagedLoop& staged,
            const CountedLoop& counted, const Activity& activity)
      : analysis_(analysis),
        loop_(*staged.loop),
        number_(analysis.loop_number(loop_)),
        counted_(counted),
        activity_(activity),
        setting_{.variant = variant,
                 .steady = steady,
                 .activity = activity,
                 .depth = variant.constant("tile_depth", staged.depth, int_type()),
                 .ahead = build::variable(variant.local_name("ahead"), int_type()),
                 .steps = build::variable(variant.local_name("steps"), int_type())},
        inductions_(counted, setting_.ahead) {
    setting_.uniform = {counted.counter->variable.get(), setting_.ahead.get()};
  }

  NodePtr tile() {
    const Nodes advance = inductions_.advance(setting_.depth);
    NodePtr step = advance[0];
    for (std::size_t index = 1; index < advance.size(); ++index) step = binary(step, ",", advance[index]);
    const NodePtr header = build::loop(loop_[0], loop_[1], step, build::empty());
    if (!is_uniform(analysis_.loops.at(number_).condition) ||
        reads_any(build::sequence({loop_[0], loop_[1]}), activity_.unset))
      refuse(loop_.line, "the loop does not run equally long in all threads");
    const Effects start = effects_of(loop_[0]);
    if (!activity_.terms.empty() && (writes_any(header, activity_.exposed) || start.touches_memory() || start.traits))
      refuse(loop_.line, "threads that skip the loop cannot run its header");

    make_tiles();
    const NodePtr barrier = build::statement(build::call("__syncthreads", {}, bool_type(), kBarrier));
    const NodePtr body = build::block({count_steps(), barrier, build::sequence(loads_), duplicate(barrier), compute()});
    NodePtr tiled = build::at(loop_.line, with_child(header, 3, body));
    if (const NodePtr active = activity_.condition())
      tiled = build::if_else(in_any_thread(active), build::block({tiled}));
    const std::string note =
        fmt::format("The block loads {} iterations' worth of operands at a time.", setting_.depth->text);
    return build::sequence({build::comment(note), build::sequence(declarations_), tiled});
  }

 private:
  void make_tiles() {
    const std::vector<const Access*> loads =
        stageable_loads(analysis_, number_, setting_.variant.tuned_block().value_or(Dim3{}));
    const Effects inside = effects_of(build::sequence(inductions_.body()));
    Definitions definitions(inside.writes);
    std::map<std::pair<Index, std::string>, NodePtr> elements;
    for (const NodePtr& statement : inductions_.body()) {
      for (const Access* access : loads) {
        const NodePtr object = inductions_.now(*access->object);
        if (!has_text(object) || !find_node(statement, [&](const Node& node) { return &node == object.get(); }))
          continue;
        NodePtr& element = elements[{access->address, access->type->name}];
        if (!element) element = make_element(*access, definitions.inside(statement).at_start(object));
        if (!element) continue;
        replaced_[object.get()] = duplicate(element);
        staged_.insert(access);
      }
      definitions.pass(statement);
    }
    if (staged_.empty()) refuse(loop_.line, "no thread can load an operand of this loop for another");
  }

  NodePtr make_element(const Access& access, const NodePtr& object) {
    if (!object || reads_any(object, activity_.unset) || !is_harmless(object)) return nullptr;
    const std::optional<Tile> tile = make_tile(setting_, access, analysis_.loops.at(number_).counter, object);
    if (!tile) return nullptr;
    declarations_.push_back(tile->declaration);
    loads_.push_back(tile->load);
    return tile->element;
  }

  // In 64 bits without a sign, where no range of a counter overflows.
  NodePtr count_steps() const {
    const auto wide = [&](const NodePtr& value) {
      return build::cast(size_type(), build::converted(duplicate(value), counted_.test_type));
    };
    const VariablePtr left = build::variable(setting_.variant.local_name("left"), size_type());
    const NodePtr distance = binary(wide(counted_.bound), "-", wide(build::load(counted_.counter)));
    const NodePtr is_short = binary(build::value_of(left), "<", setting_.depth);
    return build::sequence(
        {build::declaration(left, build::plus(distance, counted_.test == "<" ? 0 : 1)),
         build::declaration(setting_.steps, build::conditional(is_short, build::cast(int_type(), build::value_of(left)),
                                                               setting_.depth))});
  }

  // Whether the threads that the original leaves out may go through the body too, on zeros, with no trace.
  bool needs_no_mask(const NodePtr& body) const {
    const auto is_inside = [&](const std::vector<Control>& context) {
      return std::ranges::find(context, number_, &Control::loop);
    };
    for (const Access& access : analysis_.accesses) {
      if (!access.is_in_loop(number_) || staged_.contains(&access)) continue;
      const bool is_alike = std::all_of(is_inside(access.context), access.context.end(),
                                        [](const Control& control) { return is_uniform(control.condition); });
      if (!is_alike || !is_uniform(access.address)) return false;
    }
    for (const auto& [number, inner] : analysis_.loops)
      if (is_inside(inner.context) != inner.context.end() && !is_uniform(inner.condition)) return false;
    const Effects effects = effects_of(body);
    const bool divides = nullptr != find_node_or_in_callees(body, [](const Node& node) {
                           return (node.is(Kind::kBinary) || node.is(Kind::kAssign)) &&
                                  node.text.find_first_of("/%") == 0 && node[1]->type->is_integral() &&
                                  !without_conversions(node[1])->is(Kind::kConstant);
                         });
    const bool has_other_use = std::ranges::any_of(analysis_.accesses, [&](const Access& access) {
      return access.is_in_loop(number_) && !staged_.contains(&access);
    });
    return !divides && !effects.writes_memory && effects.traits == 0 && !writes_any(body, activity_.exposed) &&
           !((has_other_use || find_node(body, &Node::is_loop)) && reads_any(body, activity_.unset));
  }

  NodePtr compute() const {
    const NodePtr body = build::body(
        without_unused_declarations(with_elements(build::sequence(inductions_.body()), replaced_)->children));
    const NodePtr ahead = build::value_of(setting_.ahead);
    const NodePtr steps = build::value_of(setting_.steps);
    const auto run = [&](const NodePtr& count, const std::string& pragma) {
      const NodePtr loop = with_pragma(
          pragma, build::at(loop_.line, build::loop(build::declaration(setting_.ahead, build::constant(0)),
                                                    binary(ahead, "<", count),
                                                    build::increment("++", build::name(setting_.ahead)), body)));
      return duplicate(needs_no_mask(body) ? loop : activity_.masked({loop}));
    };
    Nodes last{run(steps, "")};
    for (const NodePtr& assignment : inductions_.advance(steps))
      if (!effects_of(loop_[0]).declares.contains(root_variable((*assignment)[0])))
        last.push_back(build::statement(assignment));
    last.push_back(build::jump(Kind::kBreak));
    return build::sequence(
        {build::if_else(binary(steps, "<", setting_.depth), build::block(last)), run(setting_.depth, kUnroll)});
  }

  const Analysis& analysis_;
  const Node& loop_;
  int number_;
  const CountedLoop& counted_;
  const Activity& activity_;
  TileSetting setting_;
  Inductions inductions_;

  Nodes declarations_;
  Nodes loads_;
  std::set<const Access*> staged_;
  std::map<const Node*, NodePtr> replaced_;
};

}  // namespace

NodePtr Activity::condition() const {
  Nodes conditions;
  for (const Term& term : terms) conditions.push_back(duplicate(term.condition));
  return build::conjunction(conditions);
}

NodePtr Activity::masked(const Nodes& statements) const {
  return terms.empty() ? build::sequence(statements) : build::if_else(condition(), build::body(statements));
}

unsigned launch_axes(const Index& index) {
  const unsigned axes = index.dependence().axes;
  return (axes | axes >> 3) & Dependence::kThreads;
}

std::vector<const Access*> stageable_loads(const Analysis& analysis, int loop, const Dim3& block) {
  std::vector<const Access*> loads;
  for (const Access& access : analysis.accesses) {
    const Dependence dependence = access.address.dependence();
    if (access.space != Space::kGlobal || access.writes || !access.is_direct || access.context.empty() ||
        access.context.back().loop != loop || !dependence.loops.contains(loop) ||
        (dependence.axes & (Dependence::kData | Dependence::kIrregular)) || !access.type->is_plain ||
        access.type->is_pointer() || access.type->bytes > kWidestAccess)
      continue;
    const bool is_changed = std::ranges::any_of(analysis.accesses, [&](const Access& other) {
      return other.writes && other.is_in_loop(loop) && may_alias(access, other);
    });
    const bool walks_own_row = access.address.stride(analysis.loops.at(loop).counter) == access.type->bytes &&
                               thread_stride(access.address, 0) != access.type->bytes;
    if (!is_changed && (sharing_axes(access, block) != 0 || walks_own_row)) loads.push_back(&access);
  }
  return loads;
}

NodePtr tiled_loop(Variant& variant, const Analysis& analysis, const SteadyVariables& steady, const StagedLoop& staged,
                   const Activity& activity) {
  const Line& line = staged.loop->line;
  const std::optional<CountedLoop> counted = as_counted_loop(staged.loop);
  if (!counted || counted->step != 1) refuse(line, "the loop does not count up by one to a bound that stays the same");
  if (effects_of(counted->body).jumps()) refuse(line, "the loop may skip or end before the loads of a later iteration");
  refuse_hidden_use(*counted->counter->variable);
  const NodePtr kept = find_node(counted->body, [](const Node& node) {
    return node.is(Kind::kDeclarator) && node.variable->storage != Storage::kPrivate;
  });
  if (kept) refuse(kept->line, fmt::format("'{}' would be declared twice", kept->text));
  return LoopTiler(variant, analysis, steady, staged, *counted, activity).tile();
}

}  // namespace autotune::rewriter

#include "rewriter/analysis/threads/filling.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/loops/carried.h"
#include "rewriter/analysis/names.h"
#include "rewriter/analysis/steady.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// A statement without a barrier, or a part of the header of one that holds a barrier.
struct Part {
  NodePtr node;
  Effects effects;
  Variables mentioned;
  bool is_header = false;
  bool is_after_barriers = false;  // all of them
  bool reads_shared = false;
  bool writes_shared = false;
};

// What may have happened to shared memory since the last barrier.
enum Pending : unsigned { kFilled = 1, kRead = 2 };

class FillingFinder {
 public:
  explicit FillingFinder(const Variant& variant) : variant_(variant) {}

  Filling find() {
    const Nodes statements = build::flat_statements(variant_.body);
    const auto has_barrier = [](const NodePtr& each) { return find_trait(each, kBarrier) != nullptr; };
    for (auto each = statements.begin(); each != statements.end(); ++each)
      collect(*each, std::none_of(each, statements.end(), has_barrier));
    for (Part& part : parts_) place_accesses(part);
    unsigned pending = 0;
    for (const NodePtr& statement : statements) pending = after(statement, pending);

    find_varying();
    for (const Part& part : parts_)
      if (part.writes_shared) add_fill(part);
    for (std::size_t known = 0; std::exchange(known, size()) != size();) {
      for (const Part& part : parts_)
        if (!part.writes_shared && !part.is_after_barriers) add_if_source(part);
    }
    for (const Variable* variable : result_.variables) refuse_without_twin(*variable);
    return result_;
  }

 private:
  std::size_t size() const { return result_.variables.size() + result_.passed_on.size(); }

  void add_part(const NodePtr& node, bool is_header, bool is_after_barriers) {
    refuse_traits(node, kBarrier, "is not a plain statement of the kernel's");
    Part& part = parts_.emplace_back(node, effects_of(node), Variables{}, is_header, is_after_barriers);
    visit(node, [&](const NodePtr& each) {
      if (each->variable && each->variable->storage == Storage::kPrivate) part.mentioned.insert(each->variable.get());
    });
    numbers_[node.get()] = parts_.size() - 1;
  }

  void collect(const NodePtr& node, bool is_after_barriers) {
    if (is_barrier(*node)) return;
    const bool is_around_barrier = find_trait(node, kBarrier) && (node->is(Kind::kBlock) || node->is(Kind::kIf) ||
                                                                  node->is(Kind::kPragma) || node->is_loop());
    if (!is_around_barrier && !node->is(Kind::kSequence)) return add_part(node, false, is_after_barriers);
    for (const NodePtr& child : node->children) {
      const bool is_header = (node->is_loop() && child != node->body()) || !child->is_statement();
      is_header ? add_part(child, true, false) : collect(child, is_after_barriers);
    }
  }

  // Blocks are not kept in step, so what they do before their last barrier must not touch what any of them writes.
  void place_accesses(Part& part) const {
    if (!part.is_after_barriers && fetches_texture(part.node))
      refuse(part.node->line, "a texture may be written, and is used before a barrier");
    std::set<const Node*> nodes;
    visit_with_callees(part.node, [&](const Node& node) { nodes.insert(&node); });
    const std::vector<Access>& accesses = facts_of(variant_).accesses;
    for (const Access& access : accesses) {
      if (access.space == Space::kUnknown) refuse(access.line, "this access may be to shared memory");
      if (access.space == Space::kLocal) continue;
      if (!access.object && !access.call) refuse(access.line, "this access cannot be followed");
      if (!nodes.contains(access.object ? access.object.get() : access.call)) continue;
      if (access.space == Space::kShared) {
        (access.writes ? part.writes_shared : part.reads_shared) = true;
      } else if (!part.is_after_barriers &&
                 std::ranges::any_of(accesses, [&](const Access& other) { return may_conflict(access, other); })) {
        refuse(access.line, fmt::format("'{}' may be written, and is used before a barrier", name_of(access)));
      }
    }
  }

  // Without a barrier, a thread reads only what it has filled itself. Another would fill that for it.
  unsigned after(const NodePtr& node, unsigned pending) {
    if (is_barrier(*node)) return 0;
    if (numbers_.contains(node.get())) {
      const Part& part = parts_[numbers_.at(node.get())];
      pending |= part.writes_shared ? kFilled : part.reads_shared ? kRead : 0U;
      if (pending == (kFilled | kRead)) refuse(node->line, "shared memory is filled and used with no barrier between");
      if (part.effects.breaks || part.effects.continues) at_jumps_ |= pending;
      return pending;
    }
    if (node->is(Kind::kIf)) {
      pending = after(node->condition(), pending);
      return after(node->then_side(), pending) | after(node->else_side(), pending);
    }
    if (node->is_loop()) return after_loop(*node, pending);
    for (const NodePtr& child : node->children) pending = after(child, pending);
    return pending;
  }

  unsigned after_loop(const Node& loop, unsigned pending) {
    const auto after_header = [&](unsigned before) {
      for (const NodePtr& child : loop.children)
        if (child != loop.body()) before = after(child, before);
      return before;
    };
    const unsigned of_outer_loop = std::exchange(at_jumps_, 0);
    pending = after_header(pending);
    for (unsigned known = ~0U; std::exchange(known, pending) != pending;) {
      const unsigned at_end = after(loop.body(), pending);
      pending |= after_header(at_end | at_jumps_);
    }
    at_jumps_ = of_outer_loop;
    return pending;
  }

  bool varies(const NodePtr& node) const {
    return (effects_of(node).thread_axes & 1) != 0 ||
           find_node(node, [&](const Node& each) { return varying_.contains(each.variable.get()); });
  }

  void find_varying() {
    for (const Part& part : parts_)
      std::ranges::copy_if(part.mentioned, std::inserter(varying_, varying_.end()),
                           [](const Variable* each) { return each->escaped || each->hidden_use; });
    for (std::size_t known = ~std::size_t{0}; std::exchange(known, varying_.size()) != varying_.size();) {
      for (const Part& part : parts_) {
        if (part.is_after_barriers) continue;
        for (const NodePtr& piece : part.node->is(Kind::kDeclaration) ? part.node->children : Nodes{part.node})
          if (part.writes_shared || varies(piece)) varying_.merge(effects_of(piece).writes);
      }
    }
    std::erase_if(varying_, [](const Variable* each) { return each->storage != Storage::kPrivate; });
    for (const Part& part : parts_) {
      if (!part.is_after_barriers && (part.is_header || part.effects.jumps()) && varies(part.node))
        refuse(part.node->line, "some threads may not reach the barriers");
    }
  }

  // Takes the variables of a fill or a source.
  void take(const NodePtr& node) {
    const Effects effects = effects_of(node);
    if (effects.traits != 0 || effects.jumps()) refuse(node->line, "this does more than fill shared memory");
    const auto is_outer = [&](const Variable* each) {
      return varying_.contains(each) && !effects.declares.contains(each);
    };
    std::ranges::copy_if(effects.writes, std::inserter(result_.variables, result_.variables.end()), is_outer);
    for (const Variable* variable : exposed_variables(node)) {
      if (!is_outer(variable)) continue;
      result_.variables.insert(variable);
      result_.passed_on.insert(variable);
    }
  }

  void add_fill(const Part& fill) {
    if (fill.is_header || fill.is_after_barriers || fill.node->is(Kind::kDeclaration))
      refuse(fill.node->line, "this does more than fill shared memory");
    for (const Part& part : parts_) {
      if (!part.writes_shared && overlap(part.mentioned, fill.effects.writes) &&
          overlap(exposed_variables(part.node), fill.effects.writes))
        refuse(fill.node->line, "this does more than fill shared memory");
    }
    take(fill.node);
    result_.fills.insert(fill.node);
  }

  void add_if_source(const Part& part) {
    const auto repeat = [&](const NodePtr& node) {
      if (may_add_floats(node)) refuse(node->line, "a sum of floats would be computed twice, and might differ");
      refuse_statics(node);
      take(node);
    };
    if (!part.node->is(Kind::kDeclaration)) {
      if (!overlap(part.effects.writes, result_.passed_on)) return;
      repeat(part.node);
      result_.sources.insert(part.node);
      return;
    }
    if (!overlap(part.effects.writes, result_.variables)) return;
    // The second declarations follow the whole statement.
    Names later = names_declared(part.node);
    for (const NodePtr& declarator : part.node->children) {
      const NodePtr& value = declarator->initial_value();
      if (!effects_of(value).is_pure() || share_a_name(names_used(value), later) ||
          (!value->is(Kind::kEmpty) && !has_text(value)))
        refuse(declarator->line, "this declaration cannot be repeated");
      later.erase(declarator->variable->name);
      if (result_.passed_on.contains(declarator->variable.get())) repeat(value);
    }
    result_.sources.insert(part.node);
  }

  void refuse_without_twin(const Variable& variable) const {
    const Type& type = *variable.type;
    const bool is_declared = std::ranges::any_of(parts_, [&](const Part& part) {
      return result_.sources.contains(part.node) && part.node->is(Kind::kDeclaration) &&
             part.effects.declares.contains(&variable);
    });
    if (!is_declared || !is_own(&variable) || variable.is_reference || variable.is_named_in_type || !type.is_plain ||
        type.is_array() || !variable.alignment.empty())
      refuse(variable.line, fmt::format("filling shared memory would need a second '{}'", variable.name));
  }

  const Variant& variant_;
  std::vector<Part> parts_;
  std::map<const Node*, std::size_t> numbers_;  // in parts_
  unsigned at_jumps_ = 0;                       // of the innermost loop
  Variables varying_;
  Filling result_;
};

}  // namespace

Filling find_filling(const Variant& variant) { return FillingFinder(variant).find(); }

}  // namespace autotune::rewriter

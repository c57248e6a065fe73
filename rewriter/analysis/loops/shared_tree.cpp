#include "rewriter/analysis/loops/shared_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/loops/carried.h"
#include "rewriter/analysis/threads/convergence.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Numbers = std::vector<std::int64_t>;  // one for each thread

bool starts_with(const std::vector<Control>& context, const std::vector<Control>& start) {
  return std::ranges::mismatch(start, context).in1 == start.end();
}

class TreeReader {
 public:
  TreeReader(const Variant& variant, const NodePtr& loop)
      : variant_(variant),
        analysis_(facts_of(variant)),
        node_(loop),
        number_(analysis_.loop_number(*loop)),
        loop_(analysis_.loops.at(number_)),
        launch_{.shape = {.block = variant.tuned_block().value()}} {
    for (const Access& access : analysis_.accesses)
      if (access.is_in_loop(number_)) accesses_.push_back(&access);
  }

  std::vector<SharedTree> read() const {
    refuse_other_effects();
    std::vector<SharedTree> trees;
    std::set<const Node*> explained;
    visit(node_->body(), [&](const NodePtr& statement) {
      const std::optional<Merger> merger = as_merger(*statement);
      if (!merger) return;
      const SharedTree tree = read_tree(*merger);
      if (std::ranges::count(trees, tree.array, &SharedTree::array) > 0) fail("it changes an array in two places");
      trees.push_back(tree);
      visit(statement, [&](const NodePtr& part) {
        if (same_expression(part, merger->target) || part == merger->source) explained.insert(part.get());
      });
    });
    if (trees.empty() ||
        !std::ranges::all_of(accesses_, [&](const Access* each) { return explained.contains(each->object.get()); }))
      fail("it does more than combine floats in shared memory");
    return trees;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    refuse(node_->line, "the loop is no tree of a block's reduction: " + cause);
  }

  void refuse_other_effects() const {
    const Nodes statements = without_comments(statements_of(node_->body()));
    const auto stands_alone = [](const NodePtr& each) { return is_barrier(*each); };
    const auto is_any_barrier = [](const Node& each) { return (each.traits & kBarrier) != 0; };
    const Effects effects = effects_of(node_);
    if (!node_->is(Kind::kFor) ||
        std::ranges::count_if(statements, stands_alone) != count_nodes(node_, is_any_barrier) ||
        effects.traits != kBarrier || effects.jumps() || effects_of(node_->body()).jumps())
      fail("it needs a barrier in each round, and nothing else with an effect");
    if (effects_of(node_->start()).touches_memory() || !results_of(variant_.body, node_, accesses_).empty())
      fail("it leaves a value in a variable");
    const auto needs_all = [&](const Node& each) { return &each == node_.get() || each.is(Kind::kReturn); };
    if (const NodePtr parting = divergence_before(variant_, Among::kBlock, needs_all))
      refuse(parting->line, "a block's threads may part here, and would not all take part in the tree");
    refuse_traits(variant_.body, kUnknown, "may use what the tree leaves in shared memory");
  }

  const Access& access_of(const NodePtr& object) const {
    const auto found = std::ranges::find(accesses_, object, &Access::object);
    if (found == accesses_.end() || (*found)->space != Space::kShared)
      fail("it does more than combine floats in shared memory");
    return **found;
  }

  SharedTree read_tree(const Merger& merger) const {
    const Access& target = access_of(merger.target);
    const Access& source = access_of(merger.source);
    const NodePtr name = target.variable ? mention_of(node_, *target.variable) : nullptr;
    if (!name || source.variable != target.variable || rank(*name->type) != 1 ||
        name->type->element->kind != Type::Kind::kFloat || name->type->element->bytes != target.type->bytes ||
        declarator_of(node_, *target.variable))
      fail("it does not name one flat array of floats");
    refuse_unseen_users(variant_, *target.variable);
    require_whole_sum(target, source);
    for (const Access& read : analysis_.accesses) {
      if (read.reads && may_alias(read, target) && may_follow(analysis_, target, read) && !is_of_result(read, target) &&
          !is_refilled(read, target))
        refuse(read.line, fmt::format("this may read what the tree leaves in the other elements of '{}'", name->text));
    }
    return {name->variable, merger.operation};
  }

  // Nothing unless it follows from the thread's place in its block, and from the round.
  std::optional<Numbers> evaluate(const Index& index, std::int64_t round) const {
    const auto is_other = [&](const Atom& atom) {
      return !atom.is_operation() && &atom != loop_.counter && !atom.is(Builtin::kThreadIdx) &&
             !atom.is(Builtin::kBlockDim);
    };
    if (has_atom(index, is_other)) return std::nullopt;
    Numbers numbers;
    for (int number = 0; number < warps_in(launch_.shape.block); ++number) {
      Warp warp(launch_, {}, number, Parameters::kUnknown);
      warp.set_iteration(loop_, round);
      const Lanes lanes = warp.evaluate(index);
      if (lanes.known != ~LaneMask{0}) return std::nullopt;
      numbers.insert(numbers.end(), lanes.values.begin(), lanes.values.end());
    }
    return numbers;
  }

  Numbers required(const Index& index, std::int64_t round) const {
    std::optional<Numbers> numbers = evaluate(index, round);
    if (!numbers) fail("its rounds depend on more than the block's shape");
    return *std::move(numbers);
  }

  static Index offset_of(const Access& access) { return access.address - Index(access.address.base()); }

  void require_whole_sum(const Access& target, const Access& source) const {
    constexpr std::int64_t kMostRounds = 32;
    const std::int64_t threads = static_cast<std::int64_t>(launch_.shape.block.volume());
    std::vector<Numbers> terms(threads);
    for (std::int64_t element = 0; element < threads; ++element) terms[element] = {element};
    for (std::int64_t round = 0;; ++round) {
      const std::ptrdiff_t ended = std::ranges::count(required(loop_.condition, round), 0);
      if (ended == threads) break;
      if (ended > 0 || round == kMostRounds) fail("its threads do not make the same few rounds");
      std::vector<bool> is_active(threads, true);
      for (const Control& control :
           std::span(target.context).subspan(std::min(loop_.context.size(), target.context.size()))) {
        if (control.loop >= 0 && control.loop != number_) fail("it has an inner loop");
        const Numbers holds = required(control.condition, round);
        for (std::int64_t thread = 0; thread < threads; ++thread)
          is_active[thread] = is_active[thread] && holds[thread] != 0;
      }
      const Numbers to = required(offset_of(target), round);
      const Numbers from = required(offset_of(source), round);
      const std::vector<Numbers> before = terms;
      for (std::int64_t thread = 0; thread < threads; ++thread) {
        const std::int64_t bytes = target.type->bytes;
        if (!is_active[thread]) continue;
        if (std::min(to[thread], from[thread]) < 0 || std::max(to[thread], from[thread]) >= threads * bytes)
          fail("it has more elements than the block has threads");
        Numbers& sum = terms[to[thread] / bytes];
        sum.insert(sum.end(), before[from[thread] / bytes].begin(), before[from[thread] / bytes].end());
        if (std::ssize(sum) > threads) fail("it takes an element twice");
      }
    }
    if (!is_each_once(terms[0], 1)) fail("the first element does not get each of the others once");
  }

  // Whether the numbers are `step` times those of the block's threads, in any order.
  bool is_each_once(Numbers numbers, std::int64_t step) const {
    std::ranges::sort(numbers);
    std::int64_t next = 0;
    return numbers.size() == launch_.shape.block.volume() &&
           std::ranges::all_of(numbers, [&](std::int64_t each) { return each == step * next++; });
  }

  bool is_of_result(const Access& read, const Access& tree) const {
    return !read.is_in_loop(number_) && read.address == Index(tree.address.base()) && read.type &&
           read.type->bytes == tree.type->bytes;
  }

  // Whether the whole block stores to all elements on each way from the tree to the read.
  bool is_refilled(const Access& read, const Access& tree) const {
    const auto is_around_both = [&](const Control& control) {
      return control.loop >= 0 && control.loop != number_ && read.is_in_loop(control.loop);
    };
    const bool is_after_tree = &read > accesses_.back();
    return std::ranges::any_of(analysis_.accesses, [&](const Access& store) {
      if (!store.writes || store.reads || !store.is_direct || store.address.base() != tree.address.base() ||
          store.type->bytes != tree.type->bytes || &store > &read || (is_after_tree && &store < accesses_.back()) ||
          !starts_with(read.context, store.context) || !starts_with(loop_.context, store.context))
        return false;
      const std::optional<Numbers> offsets = evaluate(offset_of(store), 0);
      return offsets && is_each_once(*offsets, tree.type->bytes) &&
             std::ranges::all_of(tree.context, [&](const Control& control) {
               return !is_around_both(control) || store.is_in_loop(control.loop);
             });
    });
  }

  const Variant& variant_;
  const Analysis& analysis_;
  NodePtr node_;
  int number_;
  const Loop& loop_;
  ModelLaunch launch_;
  std::vector<const Access*> accesses_;
};

}  // namespace

std::vector<SharedTree> shared_trees(const Variant& variant, const NodePtr& loop) {
  if (variant.tuned_block().value().volume() % kWarpSize != 0)
    refuse(loop->line, "the block does not consist of whole warps");
  return TreeReader(variant, loop).read();
}

bool may_be_shared_tree(const NodePtr& loop) {
  const auto merges_shared = [](const Node& statement) {
    const std::optional<Merger> merger = as_merger(statement);
    return merger && find_node(merger->target, &Node::names_shared) && find_node(merger->source, &Node::names_shared);
  };
  return loop->is(Kind::kFor) && find_trait(loop, kBarrier) && !find_node(loop->body(), &Node::is_loop) &&
         find_node(loop, merges_shared);
}

}  // namespace autotune::rewriter

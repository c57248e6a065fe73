#include "rewriter/analysis/loops/carried.h"

#include <algorithm>

#include "rewriter/analysis/launch_values.h"

namespace autotune::rewriter {
namespace {

// Finds the variables that code may read before it has surely assigned them.
class ExposedReads {
 public:
  using Bytes = std::set<std::pair<const Variable*, std::int64_t>>;

  void walk(const NodePtr& node, Bytes& assigned) {
    if (node->is(Kind::kUnevaluated)) return;
    if (node->is(Kind::kAssign)) {
      walk(node->assigned(), assigned);
      Bytes written = node->text == "=" ? bytes_of(node->target()) : Bytes{};
      return written.empty() ? walk(node->target(), assigned) : assigned.merge(written);
    }
    if (const Bytes read = bytes_of(node); !read.empty() || node->is(Kind::kVariable)) {
      if (read.empty() || !std::ranges::includes(assigned, read)) exposed.insert(root_variable(node));
      return;
    }
    if (node->is(Kind::kIf) || node->is(Kind::kConditional)) return walk_branch(*node, assigned);
    for (std::size_t index = 0; index < node->children.size(); ++index) {
      if (node->is(Kind::kSwitch) && index == 1) {
        for (const NodePtr& statement : statements_of(node->body())) walk_aside(statement, assigned);
      } else if (is_sure(*node, index)) {
        walk((*node)[index], assigned);
      } else {
        walk_aside((*node)[index], assigned);
      }
    }
  }

  Variables exposed;

 private:
  // Whether the child has run to its end when the next one, or what follows the node, starts.
  static bool is_sure(const Node& node, std::size_t index) {
    if (node.is(Kind::kFor)) return index <= 1;
    return !node.is(Kind::kDo) && !node.is(Kind::kLambda) && !node.is(Kind::kCopies) &&
           (index == 0 || !node.may_skip_operand());
  }

  // Empty unless the object is a small variable or a member of one.
  static Bytes bytes_of(const NodePtr& object) {
    constexpr std::int64_t kLargest = 64;
    const Variable* root = root_variable(object);
    const std::optional<std::int64_t> offset = root ? offset_in(*object, *root) : std::nullopt;
    Bytes bytes;
    for (std::int64_t byte = 0; offset && object->type->bytes <= kLargest && byte < object->type->bytes; ++byte)
      bytes.emplace(root, *offset + byte);
    return bytes;
  }

  void walk_aside(const NodePtr& node, Bytes assigned) { walk(node, assigned); }

  void walk_branch(const Node& branch, Bytes& assigned) {
    walk(branch.condition(), assigned);
    Bytes otherwise = assigned;
    walk(branch.then_side(), assigned);
    walk(branch.else_side(), otherwise);
    std::erase_if(assigned, [&](const auto& byte) { return !otherwise.contains(byte); });
  }
};

int addresses_taken(const NodePtr& tree, const Variable* variable) {
  return count_nodes(tree,
                     [&](const Node& node) { return node.is(Kind::kAddress) && root_variable(node[0]) == variable; });
}

// A label inside a statement lets a switch skip assignments that seem sure.
bool has_inner_label(const Node& node) {
  if (!node.is(Kind::kSwitch)) return false;
  int labels = 0;
  for (NodePtr statement : statements_of(node.body()))
    for (; statement->is(Kind::kCase); statement = statement->body()) ++labels;
  return labels != count_nodes(node.body(), [](const Node& each) { return each.is(Kind::kCase); });
}

bool has_alias(const NodePtr& kernel, const NodePtr& loop, const Variable* variable) {
  return variable->hidden_use || addresses_taken(kernel, variable) > addresses_taken(loop, variable);
}

// Apart from those that the code declares.
Variables changed_variables(const NodePtr& kernel, const NodePtr& code, const std::vector<const Access*>& accesses) {
  const Effects effects = effects_of(code);
  Variables changed = effects.writes;
  for (const Access* access : accesses) {
    if (!access->writes) continue;
    if (access->space == Space::kLocal && mention_of(kernel, *access->variable)) changed.insert(access->variable);
    if (access->space != Space::kUnknown) continue;
    visit(kernel, [&](const NodePtr& node) {
      if (node->variable && node->variable->storage == Storage::kPrivate && node->variable->escaped)
        changed.insert(node->variable.get());
    });
  }
  std::erase_if(changed, [&](const Variable* variable) { return effects.declares.contains(variable); });
  return changed;
}

// What the rest of `statement` may read once `part` has run, before assigning it.
Variables read_after(const NodePtr& statement, const NodePtr& part) {
  if (statement == part) return {};
  const Nodes& children = statement->children;
  const auto holder = std::ranges::find_if(children, [&](const NodePtr& child) { return contains(child, part); });
  Variables read = read_after(*holder, part);
  if (statement->has_statement_list()) {
    Node rest{.kind = Kind::kSequence, .children = {holder + 1, children.end()}};
    read.merge(exposed_variables(std::make_shared<Node>(std::move(rest))));
  } else if (statement->is_loop()) {
    for (const NodePtr& child : children) read.merge(exposed_variables(child));
  } else if (statement->is(Kind::kSwitch)) {
    read.merge(effects_of(statement).reads);
  }
  return read;
}

}  // namespace

Variables exposed_variables(const NodePtr& code) {
  ExposedReads reads;
  ExposedReads::Bytes assigned;
  reads.walk(code, assigned);
  if (!find_node(code, has_inner_label)) return reads.exposed;
  visit(code, [&](const NodePtr& node) {
    if (node->is(Kind::kVariable)) reads.exposed.insert(node->variable.get());
  });
  return reads.exposed;
}

Variables carried_variables(const NodePtr& kernel, const NodePtr& loop, const NodePtr& iteration,
                            const std::vector<const Access*>& accesses) {
  Variables changed = changed_variables(kernel, iteration, accesses);
  const Variables exposed = exposed_variables(iteration);
  std::erase_if(changed, [&](const Variable* variable) {
    return !has_alias(kernel, loop, variable) && !exposed.contains(variable);
  });
  return changed;
}

Variables results_of(const NodePtr& kernel, const NodePtr& loop, const std::vector<const Access*>& accesses) {
  Variables changed = changed_variables(kernel, loop, accesses);
  const Variables read = read_after(kernel, loop);
  std::erase_if(changed, [&](const Variable* variable) {
    return !has_alias(kernel, loop, variable) && !read.contains(variable);
  });
  return changed;
}

}  // namespace autotune::rewriter

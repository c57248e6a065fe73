#include "rewriter/emit/print/meetings.h"

#include <ranges>

#include "rewriter/emit/print/statement_list.h"
#include "rewriter/normalize/idle_variables.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

bool is_meeting(const NodePtr& statement) {
  return statement->is(Kind::kExpression) && statement->role == Role::kMeeting;
}

// Whether the statement makes the threads wait that the meeting does.
bool serves_for(const NodePtr& statement, const NodePtr& meeting) {
  if (!is_meeting(meeting) || !statement->is(Kind::kExpression)) return false;
  const NodePtr& call = (*statement)[0];
  return (call->is(Kind::kCall, "__syncthreads") && (call->traits & kBarrier) && !call->callee) ||
         (is_meeting(statement) && same_expression(call, (*meeting)[0]));
}

bool have_one_leader(const NodePtr& one, const NodePtr& other) {
  const auto is_by_leader = [](const NodePtr& statement) {
    return statement->is(Kind::kIf) && statement->role == Role::kByLeader && statement->else_side()->is(Kind::kEmpty);
  };
  return is_by_leader(one) && is_by_leader(other) && same_expression(one->condition(), other->condition());
}

NodePtr with_shared_meetings(const NodePtr& block) {
  Nodes statements = listed_statements(block);
  std::vector<NodePtr*> kept;
  bool follows_comment = false;
  for (NodePtr& statement : statements) {
    if (statement->is(Kind::kEmpty)) continue;
    if (statement->is(Kind::kComment)) {
      follows_comment = true;
      continue;
    }
    if (!kept.empty() && serves_for(statement, *kept.back()) && !follows_comment) {
      *kept.back() = build::empty();
      kept.pop_back();
    } else if (!kept.empty() && serves_for(*kept.back(), statement)) {
      statement = build::empty();
      continue;
    }
    // A comment stays with the statement that it is about.
    if (kept.size() >= 2 && !follows_comment && is_meeting(*kept.back()) &&
        have_one_leader(*kept[kept.size() - 2], statement)) {
      NodePtr& first = *kept[kept.size() - 2];
      first = with_child(first, 1, build::block({first->then_side(), statement->then_side()}));
      statement = *kept.back() = build::empty();
      kept.pop_back();
      continue;
    }
    kept.push_back(&statement);
    follows_comment = false;
  }
  return with_listed_statements(block, statements);
}

// For a statement after which the thread ends.
NodePtr without_last_meeting(const NodePtr& statement) {
  if (statement->is(Kind::kIf)) {
    return with_children(statement, {statement->condition(), without_last_meeting(statement->then_side()),
                                     without_last_meeting(statement->else_side())});
  }
  if (!statement->is(Kind::kBlock)) return statement;
  Nodes statements = listed_statements(statement);
  for (NodePtr& last : std::views::reverse(statements)) {
    if (last->is(Kind::kEmpty) || last->is(Kind::kComment)) continue;
    last = is_meeting(last) ? build::empty() : without_last_meeting(last);
    break;
  }
  return with_listed_statements(statement, statements);
}

}  // namespace

NodePtr with_fewer_meetings(const NodePtr& body) {
  if (!find_node(body, [](const Node& node) { return node.role == Role::kMeeting; })) return body;
  const NodePtr shared = transform(
      body, [](const Node& was, const NodePtr& now) { return was.is(Kind::kBlock) ? with_shared_meetings(now) : now; });
  // The last use of the group's mask may have gone.
  return without_idle_variables(without_last_meeting(shared), body);
}

}  // namespace autotune::rewriter

#include "rewriter/emit/code/function_changes.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/function_copy.h"
#include "rewriter/emit/code/lambda_copy.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

class Changer {
 public:
  Changer(Variant& variant, const std::string& suffix,
          const std::function<NodePtr(const Function&, const NodePtr&)>& change)
      : variant_(variant), suffix_(suffix), change_(change) {}

  NodePtr changed(const Function& function, const NodePtr& body) {
    // Calls that the change adds, or has redirected, are left as they are.
    std::set<const Function*> called;
    visit(body, [&](const NodePtr& node) { called.insert(node->callee.get()); });
    return transform(change_(function, body), [&](const Node&, const NodePtr& now) {
      const std::shared_ptr<const Function> copy =
          now->callee && called.contains(now->callee.get()) ? copy_for(*now) : nullptr;
      if (!copy) return now;
      return is_given_lambda(*variant_.kernel, *copy) ? with_lambda(now, copy) : redirected(now, copy, nullptr);
    });
  }

 private:
  // Every call that the tree shows goes to the copy, so the copy may have the function's shared variables to itself.
  void refuse_split_statics(const Function& function) const {
    visit(function.body, [&](const NodePtr& node) {
      if (!node->declares_static()) return;
      if (node->variable->storage == Storage::kShared) return refuse_unseen_users(variant_, *node->variable);
      if (!innermost(*node->type).is_const)
        refuse(node->line, fmt::format("{} would have to be copied, and it declares '{}'", function.name, node->text));
    });
  }

  // Null if the function stays as it is.
  std::shared_ptr<const Function> copy_for(const Node& call) {
    const auto [known, is_new] = copies_.try_emplace(call.callee);
    // The text of a function that a rewrite wrote does not follow its tree.
    if (!is_new || !call.callee->body->parsed) return known->second;
    const NodePtr body = changed(*call.callee, call.callee->body);
    if (body == call.callee->body) return nullptr;
    if (variant_.function_copies.contains(call.callee->name)) return known->second = revise_copy(variant_, call, body);
    refuse_split_statics(*call.callee);
    if (is_given_lambda(*variant_.kernel, *call.callee)) return known->second = copy_lambda(variant_, call, body);
    return known->second = copy_function(variant_, call, suffix_, body, nullptr);
  }

  Variant& variant_;
  const std::string& suffix_;
  const std::function<NodePtr(const Function&, const NodePtr&)>& change_;
  std::map<std::shared_ptr<const Function>, std::shared_ptr<const Function>> copies_;
};

}  // namespace

void change_functions(Variant& variant, const std::string& suffix,
                      const std::function<NodePtr(const Function&, const NodePtr&)>& change) {
  const NodePtr body = variant.body;
  variant.body = Changer(variant, suffix, change).changed(*variant.kernel->function, body);
}

}  // namespace autotune::rewriter

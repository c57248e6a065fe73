#include "rewriter/emit/code/lambda_copy.h"

#include <fmt/format.h>

#include "rewriter/emit/print/node_printer.h"
#include "rewriter/tree/new_names.h"
#include "rewriter/tree/refuse.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {
namespace {

// Null if the tree does not call it.
const Function* lambda_in(const ParsedKernel& kernel, const NodePtr& body) {
  if (!kernel.surroundings->lambda) return nullptr;
  const NodePtr call = find_node_or_in_callees(
      body, [&](const Node& node) { return node.callee && is_given_lambda(kernel, *node.callee); });
  return call ? call->callee.get() : nullptr;
}

}  // namespace

bool is_given_lambda(const ParsedKernel& kernel, const Function& function) {
  const std::optional<GivenLambda>& lambda = kernel.surroundings->lambda;
  return lambda && lambda->body && function.body->span == lambda->body;
}

std::shared_ptr<const Function> copy_lambda(const Variant& variant, const Node& call, const NodePtr& body) {
  const auto refuse_because = [&](const std::string& cause) {
    refuse(call.callee->body->line, "the lambda would have to be copied, and " + cause);
  };
  if (const std::string& obstacle = variant.kernel->surroundings->lambda->obstacle; !obstacle.empty())
    refuse_because(obstacle);
  // What a variant adds beside its kernel exists only in some builds, and maybe in another namespace.
  const auto is_added = [&](const Node& node) {
    if (node.callee) return variant.function_copies.contains(node.callee->name);
    return node.names_shared() && !mention_of(call.callee->body, *node.variable);
  };
  if (body->span != call.callee->body->span || find_node(body, is_added))
    refuse_because("its copy can neither call a changed function nor use new shared memory");
  auto copy = std::make_shared<Function>(*call.callee);
  copy->body = body;
  return copy;
}

NodePtr with_lambda(const NodePtr& call, const std::shared_ptr<const Function>& copy) {
  auto derived = std::make_shared<Node>(*call);
  if (call->parsed && !call->original) derived->original = call;
  derived->callee = copy;
  return derived;
}

bool changes_lambda(const Variant& variant) {
  const Function* lambda = lambda_in(*variant.kernel, variant.body);
  return lambda && lambda->body->original;
}

std::string changed_lambda_body(const Variant& variant) {
  const ParsedKernel& kernel = *variant.kernel;
  const NodePtr& body = lambda_in(kernel, variant.body)->body;
  const Style style(kernel);
  std::string text = apply_edits(body->span, NodePrinter(style).body_edits({.body = body->original}, body));
  if (kernel.definition.namespaces.empty()) return text;
  for (const auto& [wish, helper] : variant.helpers)
    text = with_word_replaced(text, helper.name, scope_of(kernel) + helper.name);
  return text;
}

}  // namespace autotune::rewriter

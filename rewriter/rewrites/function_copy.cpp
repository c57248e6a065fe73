#include "rewriter/rewrites/function_copy.h"

#include <fmt/format.h>

#include "rewriter/print/node_printer.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

const Span& span_of(const NodePtr& node) { return node->implicit ? span_of((*node)[0]) : node->span; }

}  // namespace

std::shared_ptr<const Function> copy_function(Variant& variant, const Node& call, const std::string& suffix,
                                              const NodePtr& body, const VariablePtr& first_parameter) {
  const Function& function = *call.callee;
  if (!function.text) {
    refuse(call.line, fmt::format("{} would have to be copied, and only a plain function that is defined before the "
                                  "kernel, in its namespace, can be",
                                  function.name));
  }
  Function copy{variant.global_name(function.name + "_" + suffix), function.parameters, body};

  const Style style(*variant.kernel);
  std::vector<Edit> edits = NodePrinter(style).edits_between(function.body, body);
  edits.push_back({function.text->name, copy.name});
  if (first_parameter) {
    copy.parameters.insert(copy.parameters.begin(), first_parameter);
    edits.push_back({function.text->parameters.start(), declare(*first_parameter->type, first_parameter->name) + ", "});
  }
  variant.functions.push_back(
      without_margin(apply_edits(function.text->whole, edits), margin_of(function.text->whole)));
  return std::make_shared<Function>(std::move(copy));
}

NodePtr redirected(const NodePtr& call, const std::shared_ptr<const Function>& copy, const NodePtr& first_argument) {
  const Node& original = call->original ? *call->original : *call;
  // What stands between the name and the arguments' parenthesis, such as `<32>`, stays.
  std::string_view head = call->span ? call->span.text() : "";
  if (!head.starts_with(call->text) || !can_take_apart(call))
    refuse(call->line,
           fmt::format("the call of {} is qualified, has a default argument, or is in a macro", call->text));
  if (!original.children.empty()) head = head.substr(0, span_of(original[0]).begin - call->span.begin);
  head = head.substr(call->text.size(), head.rfind('(') - call->text.size());

  Nodes arguments = call->children;
  if (first_argument) arguments.insert(arguments.begin(), first_argument);
  return build::make({.kind = Kind::kCall,
                      .children = arguments,
                      .text = copy->name + std::string(head),
                      .type = call->type,
                      .callee = copy,
                      .line = call->line});
}

}  // namespace autotune::rewriter

#include "rewriter/emit/code/function_copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "rewriter/emit/print/node_printer.h"
#include "rewriter/frontend/tokens.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/implicit.h"
#include "rewriter/tree/refuse.h"
#include "rewriter/tree/renamed_parameter.h"

namespace autotune::rewriter {
namespace {

// They go last, so that a call's explicit arguments still mean the same.
Edit template_edit(const Function::Text& text, const std::string& parameters, const Node& call) {
  if (text.template_end) return {text.template_end, ", " + parameters};
  if (!text.is_template && !text.has_linkage)
    return {text.whole.start(), "template <" + parameters + ">\n" + std::string(margin_of(text.whole))};
  refuse(call.line,
         fmt::format("a copy of {} would need another template parameter, and cannot take one", call.callee->name));
}

// Gives the template parameters, in a part of the written text, the names that the tree has for them.
void add_renames(const Function& function, const Span& part, std::vector<Edit>& edits) {
  for (const auto& [name, declared] : function.text->template_parameters) {
    const std::string_view written = written_parameter(name, function.name);
    if (written.empty() || !offsets_of_name(part.text(), name).empty()) continue;
    for (const std::size_t offset : offsets_of_name(part.text(), written))
      edits.push_back({{part.file, part.begin + offset, part.begin + offset + written.size()}, name});
  }
}

// The copy's new parameters are its first.
std::shared_ptr<const Function> define_copy(Variant& variant, const Node& call, Function copy,
                                            Variant::FunctionCopy record) {
  const Function& source = *record.original;
  const Style style(*variant.kernel);
  std::vector<Edit> edits = NodePrinter(style).body_edits(source, copy.body);
  const Span& whole = source.text->whole;
  const bool has_expanded_body = !edits.empty() && source.body->span.file != whole.file;
  add_renames(source, has_expanded_body ? Span{whole.file, whole.begin, source.written_body().begin} : whole, edits);
  edits.push_back({source.text->name, copy.name});
  std::string added;
  for (std::size_t index = 0; index + source.parameters.size() < copy.parameters.size(); ++index)
    added += declare(*copy.parameters[index]->type, copy.parameters[index]->name) + ", ";
  if (!added.empty()) edits.push_back({source.text->parameters.start(), added});

  if (!record.template_parameters.empty())
    edits.push_back(template_edit(*source.text, record.template_parameters, call));
  record.definition = without_margin(apply_edits(source.text->whole, edits), margin_of(source.text->whole));
  variant.functions.push_back(record.definition);
  variant.function_copies[copy.name] = std::move(record);
  return std::make_shared<Function>(std::move(copy));
}

}  // namespace

void refuse_own_statics(const Function& function, const Variable& exception) {
  const NodePtr own = find_node(function.body, [&](const Node& node) {
    return node.declares_static() && node.parsed && !node.declares(exception) && !innermost(*node.type).is_const;
  });
  if (own) refuse(own->line, fmt::format("{} would have to be copied, and it declares '{}'", function.name, own->text));
}

std::shared_ptr<const Function> copy_function(Variant& variant, const Node& call, const std::string& suffix,
                                              const NodePtr& body, const VariablePtr& first_parameter,
                                              const std::string& template_parameter) {
  const auto earlier = variant.function_copies.find(call.callee->name);
  Variant::FunctionCopy record =
      earlier == variant.function_copies.end() ? Variant::FunctionCopy{call.callee} : earlier->second;
  const Function& function = *record.original;
  if (!function.text && !call.parsed)
    refuse(call.line, fmt::format("{} is a function that another step wrote, and cannot be copied", function.name));
  if (!function.text || function.is_method()) {
    refuse(call.line, fmt::format("{} would have to be copied, and only a plain function that is defined before the "
                                  "kernel, in its namespace, can be",
                                  function.name));
  }
  if (function.text->has_changed_macro)
    refuse(call.line,
           fmt::format("{} would have to be copied, and a macro changes between it and the kernel", function.name));
  Function copy{variant.file_scope_name(function.name + "_" + suffix), call.callee->parameters, body, function.hidden};
  if (first_parameter) copy.parameters.insert(copy.parameters.begin(), first_parameter);
  if (!template_parameter.empty())
    record.template_parameters += (record.template_parameters.empty() ? "" : ", ") + template_parameter;
  return define_copy(variant, call, std::move(copy), std::move(record));
}

std::shared_ptr<const Function> revise_copy(Variant& variant, const Node& call, const NodePtr& body) {
  const Variant::FunctionCopy& record = variant.function_copies.at(call.callee->name);
  // It moves to the end, after the copies that it now calls.
  std::erase(variant.functions, record.definition);
  Function copy = *call.callee;
  copy.body = body;
  return define_copy(variant, call, std::move(copy), record);
}

void drop_unused_copies(Variant& variant) {
  std::erase_if(variant.function_copies, [&](const auto& entry) {
    const auto calls_it = [&](const Node& node) { return node.callee && node.callee->name == entry.first; };
    return !find_node_or_in_callees(variant.body, calls_it) &&
           std::erase(variant.functions, entry.second.definition) > 0;
  });
}

NodePtr redirected(const NodePtr& call, const std::shared_ptr<const Function>& copy, const NodePtr& first_argument) {
  if (call->parsed && (!call->call_text || !call->span || !can_take_apart(call)))
    refuse(call->line,
           fmt::format("the call of {} is qualified, has a default argument, or is in a macro", call->text));
  Nodes arguments = call->children;
  if (first_argument) arguments.insert(arguments.begin(), first_argument);
  return build::make({.kind = Kind::kCall,
                      .children = arguments,
                      .text = copy->name + (call->call_text ? call->call_text->angled : ""),
                      .type = call->type,
                      .callee = copy,
                      .call_text = call->call_text,
                      .line = call->line});
}

}  // namespace autotune::rewriter

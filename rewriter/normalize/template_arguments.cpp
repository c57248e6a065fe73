#include "rewriter/normalize/template_arguments.h"

#include <fmt/format.h>

#include <algorithm>

namespace autotune::rewriter {
namespace {

// The type, as it was declared, of the variable or element that an argument passes. Null for any other argument.
TypePtr declared_type(const NodePtr& argument) {
  const Node& node = *without_parens(argument);
  if (node.is(Kind::kVariable)) return node.variable->is_reference ? nullptr : node.variable->type;
  const bool passes_it = node.implicit && (node.is(Kind::kLoad) || node.is(Kind::kModify) || node.is(Kind::kAddress) ||
                                           (node.is(Kind::kCast) && node.type->is_pointer()));
  if (passes_it || (node.is(Kind::kBinary, "+") && node[0]->type->is_pointer())) return declared_type(node[0]);
  const TypePtr whole = node.is(Kind::kSubscript) ? declared_type(node[0]) : nullptr;
  return whole ? whole->element : nullptr;
}

// The words that stand in `given` where the template parameter stands in `wanted`.
std::string deduced(const std::string& name, const Type& wanted, const Type& given) {
  const auto has_elements = [](const Type& type) { return type.is_array() || type.is_pointer(); };
  if (wanted.is_array() && wanted.extent_text == name) return given.extent_text;
  if (has_elements(wanted) != has_elements(given)) return "";
  if (has_elements(wanted)) return deduced(name, *wanted.element, *given.element);
  return wanted.name == name && wanted.is_volatile == given.is_volatile ? given.name : "";
}

std::string deduced(const std::string& name, const Node& call) {
  for (std::size_t index = 0; index < call.children.size(); ++index) {
    const Variable& parameter = *call.callee->parameters[index];
    const TypePtr given = declared_type(call[index]);
    std::string words =
        given ? deduced(name, parameter.is_reference ? *parameter.type->element : *parameter.type, *given) : "";
    if (!words.empty()) return words;
  }
  return "";
}

}  // namespace

std::string TemplateArgument::definition() const {
  if (is_type()) return fmt::format("using {} = {};", name, words);
  return fmt::format("constexpr {} {} = {};", declared, name, words);
}

std::optional<std::vector<TemplateArgument>> template_arguments(const Node& call) {
  std::vector<TemplateArgument> arguments;
  const Function::Text& text = *call.callee->text;
  if (!text.is_template) return arguments;
  if (!call.call_text || !call.call_text->template_arguments) return std::nullopt;
  const std::vector<std::string>& written = *call.call_text->template_arguments;
  for (std::size_t position = 0; position < text.template_parameters.size(); ++position) {
    const auto& [name, declared] = text.template_parameters[position];
    if (declared == "template") continue;  // the expanded body has the argument in its place
    const bool is_given = position < written.size() && !written[position].empty();
    arguments.push_back({name, declared, is_given ? written[position] : deduced(name, call)});
    if (declared.empty() || arguments.back().words.empty()) return std::nullopt;
  }
  return arguments;
}

TypePtr written_result_type(const Node& call, const std::vector<TemplateArgument>& arguments) {
  const std::optional<std::string>& parameter = call.callee->text->result_parameter;
  if (!parameter) return nullptr;
  const auto argument = std::ranges::find(arguments, *parameter, &TemplateArgument::name);
  if (argument == arguments.end()) return call.type;
  Type type = *call.type;
  type.name = argument->words;
  return std::make_shared<Type>(type);
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/template_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

namespace autotune::rewriter {
namespace {

// What stands between `template <` or `name<` and the `>`. Lists with brackets of their own are not taken apart.
std::optional<std::vector<std::string>> angled_list(std::string_view text, const char* rest) {
  static const std::regex kItem(R"(\s*([^,]*[^,\s])\s*)");
  std::cmatch list;
  const std::regex whole(fmt::format(R"([\w:]+\s*(?:<([\w\s,:+*-]*)>)?\s*{})", rest));
  if (!std::regex_search(text.begin(), text.end(), list, whole, std::regex_constants::match_continuous))
    return std::nullopt;
  std::vector<std::string> items;
  for (std::cregex_iterator item(list[1].first, list[1].second, kItem), end; item != end; ++item)
    items.push_back(item->str(1));
  return items;
}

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
  const std::string_view definition = call.callee->text->whole.text();
  if (!definition.starts_with("template")) return arguments;
  const auto parameters = angled_list(definition, R"([\w\[])");
  // A macro that stands for the name may have arguments in it.
  const auto written = call.span && call.span.text().starts_with(call.callee->name)
                           ? angled_list(call.span.text(), R"(\()")
                           : std::nullopt;
  if (!parameters || parameters->empty() || !written) return std::nullopt;
  for (const std::string& parameter : *parameters) {
    static const std::regex kParameter(R"(([\w\s:]*\w)\s+(\w+))");
    std::smatch parts;
    if (!std::regex_match(parameter, parts, kParameter)) return std::nullopt;
    const std::size_t position = arguments.size();
    arguments.push_back(
        {parts[2], parts[1], position < written->size() ? (*written)[position] : deduced(parts[2], call)});
    if (arguments.back().words.empty()) return std::nullopt;
  }
  return arguments;
}

TypePtr written_result_type(const Node& call, const std::vector<TemplateArgument>& arguments) {
  const Function::Text& text = *call.callee->text;
  const std::string_view head = Span{text.whole.file, text.whole.begin, text.name.begin}.text();
  const std::string result(arguments.empty() ? "" : head.substr(head.find('>') + 1));
  if (result.find("auto") != std::string::npos) return nullptr;
  for (const TemplateArgument& argument : arguments) {
    if (!std::regex_search(result, std::regex(R"(\b)" + argument.name + R"(\b)"))) continue;
    if (!std::regex_match(result, std::regex(R"([\w\s]*\b)" + argument.name + R"(\s+)"))) return nullptr;
    Type type = *call.type;
    type.name = argument.words;
    return std::make_shared<Type>(type);
  }
  return call.type;
}

}  // namespace autotune::rewriter

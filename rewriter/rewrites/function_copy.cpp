#include "rewriter/rewrites/function_copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <sstream>
#include <vector>

#include "rewriter/print/node_printer.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/implicit.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

struct Directive {
  std::size_t position;
  std::string word;
  std::string name;  // the first after the word, apart from `defined`
};

std::vector<Directive> directives_of(const SourceFile& file) {
  static const std::regex kDirective(R"(\s*#\s*(\w+)[\s!(]*(?:defined\b[\s(]*)?(\w*))");
  std::vector<Directive> directives;
  std::istringstream lines(file.text);
  std::size_t position = 0;
  for (std::string line; std::getline(lines, line); position += line.size() + 1) {
    if (std::smatch parts; std::regex_search(line, parts, kDirective, std::regex_constants::match_continuous))
      directives.push_back({position, parts[1], parts[2]});
  }
  return directives;
}

// Whether a macro may mean something else at the kernel. One that is undefined may be used through another.
bool has_changed_macro(const Span& function, const Span& kernel) {
  const auto changes_macro = [&](const SourceFile& file) {
    return std::ranges::any_of(directives_of(file), [&](const Directive& directive) {
      if ((&file == function.file && directive.position < function.begin) ||
          (&file == kernel.file && directive.position > kernel.begin))
        return false;
      if (directive.word == "undef" || directive.name == "pop_macro") return true;
      const std::string_view text = function.text();
      return directive.word == "define" && &file == function.file &&
             std::regex_search(text.begin(), text.end(), std::regex("\\b" + directive.name + "\\b"));
    });
  };
  return changes_macro(*function.file) || (kernel.file && changes_macro(*kernel.file));
}

// It goes last, so that a call's explicit arguments still mean the same.
void add_template_parameter(std::string& definition, const std::string& parameter, const Node& call) {
  static const std::regex kHeader(R"(template\s*<[^<>()./#]+(?=>))");
  if (std::smatch header; std::regex_search(definition, header, kHeader, std::regex_constants::match_continuous)) {
    definition.insert(header.length(), ", " + parameter);
  } else if (!definition.starts_with("template") && !definition.starts_with("extern")) {
    definition.insert(0, "template <" + parameter + ">\n");
  } else {
    refuse(call.line,
           fmt::format("a copy of {} would need another template parameter, and cannot take one", call.callee->name));
  }
}

// What stands between a call's name and the arguments' parenthesis, such as `<32>`.
std::string_view template_arguments_of(const NodePtr& call) {
  if (!call->parsed) return std::string_view(call->text).substr(call->callee->name.size());
  const Node& original = call->original ? *call->original : *call;
  std::string_view head = call->span ? call->span.text() : "";
  if (!head.starts_with(call->text) || !can_take_apart(call))
    refuse(call->line,
           fmt::format("the call of {} is qualified, has a default argument, or is in a macro", call->text));
  if (!original.children.empty()) head = head.substr(0, spelled(original[0]).span.begin - call->span.begin);
  return head.substr(call->text.size(), head.rfind('(') - call->text.size());
}

// The copy's new parameters are its first.
std::shared_ptr<const Function> define_copy(Variant& variant, const Node& call, Function copy,
                                            Variant::FunctionCopy record) {
  const Function& source = *record.original;
  const Style style(*variant.kernel);
  std::vector<Edit> edits = NodePrinter(style).edits_between(source.body, copy.body);
  edits.push_back({source.text->name, copy.name});
  std::string added;
  for (std::size_t index = 0; index + source.parameters.size() < copy.parameters.size(); ++index)
    added += declare(*copy.parameters[index]->type, copy.parameters[index]->name) + ", ";
  if (!added.empty()) edits.push_back({source.text->parameters.start(), added});

  record.definition = without_margin(apply_edits(source.text->whole, edits), margin_of(source.text->whole));
  if (!record.template_parameters.empty()) add_template_parameter(record.definition, record.template_parameters, call);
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

bool can_copy_function(const Variant& variant, const Node& call) {
  const std::optional<Function::Text>& text = call.callee->text;
  const Span& kernel = variant.kernel->definition.whole;
  return text && !has_changed_macro(text->whole, kernel);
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
  if (!function.text) {
    refuse(call.line, fmt::format("{} would have to be copied, and only a plain function that is defined before the "
                                  "kernel, in its namespace, can be",
                                  function.name));
  }
  const Span& kernel = variant.kernel->definition.whole;
  if (has_changed_macro(function.text->whole, kernel))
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
  Nodes arguments = call->children;
  if (first_argument) arguments.insert(arguments.begin(), first_argument);
  return build::make({.kind = Kind::kCall,
                      .children = arguments,
                      .text = copy->name + std::string(template_arguments_of(call)),
                      .type = call->type,
                      .callee = copy,
                      .line = call->line});
}

}  // namespace autotune::rewriter

#include "rewriter/normalize/inline_calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/analysis/names.h"
#include "rewriter/normalize/methods.h"
#include "rewriter/normalize/returns.h"
#include "rewriter/normalize/template_arguments.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// Whether a call in the function could choose another overload, with an object of this type for the parameter's.
bool may_change_overload(const Function& function, const Variable& parameter, const Type& object, const Type& wanted) {
  if (innermost(object).is_const == innermost(wanted).is_const) return false;
  const auto passes_it = [&](const NodePtr& argument) {
    return !argument->type->is_arithmetic() && mention_of(argument, parameter);
  };
  return nullptr != find_node(function.body, [&](const Node& node) {
           // A variable with `auto` takes the object's constness on to the calls that it is in.
           const bool hands_on = node.is(Kind::kDeclarator) && node.variable->is_deduced && !node.type->is_arithmetic();
           return hands_on ? mention_of(node.initial_value(), parameter) != nullptr
                           : node.callee && std::ranges::any_of(node.children, passes_it);
         });
}

// The words for a type of the function's, with a template parameter's argument in its place.
std::string name_at_call(const Node& call, const Type& type) {
  const std::vector<TemplateArgument> arguments = *template_arguments(call);
  const auto argument = std::ranges::find(arguments, type.name, &TemplateArgument::name);
  return argument == arguments.end() ? type.name : argument->words;
}

// Whether the argument, in the parameter's place, would make other accesses volatile.
bool changes_volatility(const Node& call, std::size_t index) {
  const Variable& parameter = *call.callee->parameters[index];
  const Node& argument = *without_conversions(call[index]);
  const bool is_of_object = argument.is(Kind::kLoad) || argument.is(Kind::kModify) ||
                            (argument.is(Kind::kAddress) && argument.implicit && parameter.is_reference);
  const Type* given = (is_of_object ? argument[0]->type : argument.type).get();
  const Type* wanted = (parameter.is_reference ? parameter.type->element : parameter.type).get();
  for (; given && wanted; given = given->element.get(), wanted = wanted->element.get())
    if (given->is_volatile != wanted->is_volatile) return true;
  return false;
}

// The variable that an argument names, if the parameter can be that variable.
NodePtr named_object(const Node& call, std::size_t index) {
  const Variable& parameter = *call.callee->parameters[index];
  const Node& argument = *without_parens(call[index]);
  const bool is_passed = argument.is(Kind::kLoad) || argument.is(Kind::kModify) ||
                         (argument.is(Kind::kAddress) && argument.implicit && parameter.is_reference);
  if (!is_passed || !argument.implicit || !without_parens(argument[0])->is(Kind::kVariable)) return nullptr;
  const Type& wanted = parameter.is_reference ? *parameter.type->element : *parameter.type;
  if (!wanted.is_arithmetic() && !wanted.is_pointer() &&
      may_change_overload(*call.callee, parameter, *argument[0]->type, wanted))
    return nullptr;
  if (parameter.is_reference) return argument[0];
  const Variable* variable = root_variable(argument[0]);
  // A call in the function may choose its overload by the type.
  if (wanted.is_arithmetic() && variable->type->name != name_at_call(call, wanted)) return nullptr;
  const bool is_lent = std::ranges::any_of(
      call.children, [&](const NodePtr& each) { return effects_of(each).writes.contains(variable); });
  const bool may_change = variable->escaped || is_lent || effects_of(call.callee->body).writes.contains(variable);
  return variable->storage == Storage::kPrivate && !may_change ? argument[0] : nullptr;
}

// Whether a function's result is a reference to an element, of just the type that it declares.
bool is_element(const Node& result, const Type& declared) {
  return result.is(Kind::kAddress) && result.implicit && without_parens(result[0])->is(Kind::kSubscript) &&
         has_text(result[0]) && result[0]->type->is_volatile == declared.element->is_volatile &&
         (result[0]->type->is_arithmetic() || result[0]->type->is_const == declared.element->is_const);
}

// Whether an argument is a value that no other name reaches, so that a variable can stand for a reference to it.
bool is_temporary(const NodePtr& argument) {
  const Node& node = *without_parens(argument);
  if (node.is(Kind::kCast)) {
    const Type& from = *node[0]->type;
    const bool converts =
        node.type->is_arithmetic() && (from.kind != node.type->kind || from.bytes != node.type->bytes);
    return converts || (node.type->is_arithmetic() == from.is_arithmetic() && is_temporary(node[0]));
  }
  // A library's function, such as std::min, may give a reference that the tree reads at once.
  if (node.is(Kind::kCall)) return node.callee != nullptr;
  return node.is(Kind::kConstant) || node.is(Kind::kUnary) || (node.is(Kind::kBinary) && node.text != ",");
}

// A variable for a parameter that cannot be its argument. Null if none would do the same.
std::shared_ptr<Variable> own_variable(const Variable& parameter, const NodePtr& argument) {
  auto own = std::make_shared<Variable>(parameter);
  if (parameter.is_reference) {
    if (!parameter.borrowed || !parameter.type->element->is_const || !is_temporary(argument)) return nullptr;
    own->type = parameter.type->element;
    own->is_reference = own->borrowed = false;
  }
  // The tree reads an object only where a copy of its bytes is one, and does not model destructors.
  const Node& value = *without_parens(argument);
  const bool is_copied_or_made = own->type->kind == Type::Kind::kRecord && !own->type->name.empty() &&
                                 (value.is(Kind::kLoad) || is_temporary(argument));
  return !parameter.name.empty() && (own->type->is_plain || is_copied_or_made) ? own : nullptr;
}

// An object with constructors cannot wait in a variable for its value. So each return must copy one, straight to where
// the statement assigns the result. Null if that cannot be.
NodePtr destination_of(const Node& statement, const NodePtr& call) {
  const auto makes_one = [](const Node& node) {
    return node.is(Kind::kReturn) && !without_parens(node[0])->is(Kind::kLoad);
  };
  if (!statement.is(Kind::kExpression) || !statement[0]->is(Kind::kAssign, "=") || statement[0]->assigned() != call ||
      find_node(call->callee->body, makes_one))
    return nullptr;
  const NodePtr& target = statement[0]->target();
  // Its place must be the same at each return, and its words must mean the same there.
  const bool is_same_inside = without_parens(target)->is(Kind::kVariable) && has_text(target) &&
                              !share_a_name(names_used(target), names_declared(call->callee->body));
  return is_same_inside ? target : nullptr;
}

class Inliner {
 public:
  Inliner(Variant& variant, const NodePtr& body, const std::function<bool(const Function&)>& is_wanted)
      : variant_(variant), is_wanted_(is_wanted), kernel_names_(names_declared(body)) {
    for (const VariablePtr& parameter : variant.kernel->function->parameters) kernel_names_.insert(parameter->name);
    add_words(variant.kernel->definition.template_arguments, template_names_);
    kernel_names_.insert(template_names_.begin(), template_names_.end());
  }

  NodePtr inline_once(const NodePtr& body) {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      NodePtr inlined;
      if (was.is(Kind::kCall) && !was.type->is_pointer()) inlined = counted(as_expression(now));
      if (was.is(Kind::kDereference, "&") && was.type->is_plain) inlined = counted(as_expression((*now)[0]));
      // Not every statement stands where several could: a loop's header does not take them.
      if (was.has_statement_list() || was.is(Kind::kIf) || was.is(Kind::kFor)) {
        Nodes children = now->children;
        for (std::size_t index = was.is(Kind::kFor) ? 3 : 0; index < children.size(); ++index)
          if (const NodePtr statements = counted(as_statements(children[index]))) children[index] = statements;
        inlined = with_children(now, children);
      }
      return inlined ? inlined : now;
    });
  }

 private:
  // What stands for a parameter: an object for its name, or else a value for each read of it.
  struct Binding {
    NodePtr object;
    NodePtr value;
  };
  using Bindings = std::map<const Variable*, Binding>;

  // A helper that is called twice at each of 20 levels would be written out a million times.
  NodePtr counted(NodePtr written) {
    constexpr int kMostNodes = 100'000;
    if (written) nodes_written_ += count_nodes(written, [](const Node&) { return true; });
    if (nodes_written_ > kMostNodes)
      refuse({}, "the functions that the kernel calls would be too long if they were written out");
    return written;
  }

  // What gives a template's parameters their meaning in the kernel. Nothing if that cannot be written.
  std::optional<Nodes> template_definitions(const Node& call) const {
    const auto arguments = template_arguments(call);
    if (!arguments || !written_result_type(call, *arguments)) return std::nullopt;
    // C++ lets nothing hide a template parameter.
    Names taken = template_names_;
    for (const NodePtr& argument : call.children) taken.merge(names_used(argument));
    // All are evaluated before any is named, since one may mention another's name through a macro.
    Nodes values;
    Nodes definitions;
    const auto add = [](Nodes& list, const TemplateArgument& argument) {
      list.push_back(build::make({.kind = Kind::kText, .text = argument.definition()}));
    };
    for (TemplateArgument argument : *arguments) {
      if (is_defined_already(argument)) continue;
      const std::string first_name = call.callee->name + "_" + argument.name;
      if (taken.contains(argument.name) || variant_.kernel->names_in_file.contains(first_name) ||
          !variant_.keep_clear_of({argument.name, first_name}))
        return std::nullopt;
      Names mentioned;
      add_words(argument.words, mentioned);
      const bool may_be_captured = !mentioned.empty() && (!definitions.empty() || mentioned.contains(argument.name));
      if (may_be_captured) add(values, {first_name, argument.declared, std::exchange(argument.words, first_name)});
      add(definitions, argument);
    }
    values.insert(values.end(), definitions.begin(), definitions.end());
    return values;
  }

  // Whether the parameter's name means its argument in the kernel too, and with the same type.
  bool is_defined_already(const TemplateArgument& argument) const {
    if (argument.words != argument.name) return false;
    const auto has_its_type = [&](const Node& node) {
      return node.is(Kind::kConstant, argument.name) &&
             node.type->name == (argument.declared == "unsigned" ? "unsigned int" : argument.declared);
    };
    return argument.is_type() || find_node(variant_.body, has_its_type) ||
           variant_.kernel->definition.template_values.contains({argument.declared, argument.name});
  }

  bool can_inline(const NodePtr& call) const {
    if (!call->callee || !has_text(call) || call->implicit || !can_take_apart(call) || !is_wanted_(*call->callee))
      return false;
    const Function& function = *call->callee;
    if (!function.can_be_copied() || !template_definitions(*call) || !function.hidden.empty() ||
        !function.body->is(Kind::kBlock) || !can_take_apart(function.body))
      return false;
    if (function.is_method() && !(with_explicit_object(function) && bind(*call, 0))) return false;
    // Its own macros would not come along.
    const SourceFile* text = function.body->span.file;
    if (!function.is_local_lambda && text && text->expansion && !text->expansion->undefines.empty()) return false;
    const auto arguments = template_arguments(*call);
    Names free = names_used(function.body);
    for (const VariablePtr& parameter : function.parameters) add_words(declare(*parameter->type), free);
    if (arguments->empty()) add_words(declare(*call->type), free);
    for (const std::string& name : names_declared(function.body)) free.erase(name);
    for (const VariablePtr& parameter : function.parameters) free.erase(parameter->name);
    free.merge(outer_names(function));
    for (const TemplateArgument& argument : *arguments) free.erase(argument.name);
    for (const std::string& name : own_member_names(function)) free.erase(name);
    const auto is_hidden = [](const VariablePtr& parameter) { return parameter->hidden_use.has_value(); };
    // All calls share a static variable, and so would not the copies of its declaration.
    const bool has_static =
        nullptr != find_node(function.body, [&](const Node& node) {
          return node.declares_static() && (node.variable->storage != Storage::kShared || is_called_twice(function));
        });
    const auto captures = [](const Node& node) { return node.is(Kind::kOpaque, kClosure) && !node.children.empty(); };
    const auto hides_template_name = [&](const Node& node) {
      return node.is(Kind::kDeclarator) && template_names_.contains(node.variable->name);
    };
    if (find_node(function.body, hides_template_name)) return false;
    // The frontend has seen to a local lambda's names.
    if (function.is_local_lambda) free.clear();
    return !has_static && !find_node(function.body, captures) && !share_a_name(free, kernel_names_) &&
           std::ranges::none_of(function.parameters, is_hidden) && variant_.keep_clear_of(names_used(function.body));
  }

  bool is_called_twice(const Function& function) const {
    // A third call of any function adds nothing to the answer.
    std::map<const Function*, int> calls;
    const std::function<void(const NodePtr&)> count = [&](const NodePtr& node) {
      if (node->callee && ++calls[node->callee.get()] <= 2) visit(node->callee->body, count);
    };
    visit(variant_.body, count);
    return calls[&function] > 1;
  }

  static bool is_read_only(const Function& function, const Variable& parameter) {
    const bool is_measured =
        nullptr != find_node(function.body, [&](const Node& node) {
          return node.is(Kind::kUnevaluated) && !node.children.empty() && mention_of(node[0], parameter);
        });
    return !is_measured && !parameter.escaped && !effects_of(function.body).writes.contains(&parameter);
  }

  // Nothing for a parameter that needs a variable of its own.
  static std::optional<Binding> bind(const Node& call, std::size_t index) {
    const Variable& parameter = *call.callee->parameters[index];
    if (share_a_name(names_used(call[index]), names_declared(call.callee->body))) return std::nullopt;
    if (!parameter.is_reference && !is_read_only(*call.callee, parameter)) return std::nullopt;
    if (changes_volatility(call, index)) return std::nullopt;
    if (const NodePtr object = named_object(call, index)) return Binding{.object = object};
    const NodePtr& value = without_conversions(call[index]);
    const bool is_array = value->is(Kind::kAddress) && value->implicit && (*value)[0]->is(Kind::kVariable) &&
                          !parameter.is_reference && parameter.type->is_pointer() &&
                          (*value)[0]->variable->type->element->name == name_at_call(call, *parameter.type->element);
    if (is_array && !may_change_overload(*call.callee, parameter, *value->type->element, *parameter.type->element))
      return Binding{.value = value};
    // A block's handle cannot be put in an array, but it can be asked for again.
    if (value->is(Kind::kCall, "this_thread_block") && !value->callee && value->traits == 0 && !parameter.is_reference)
      return Binding{.value = value};
    return std::nullopt;
  }

  static NodePtr bound(const NodePtr& tree, const Bindings& bindings) {
    const auto binding_of = [&](const Variable* variable) {
      const auto found = bindings.find(variable);
      return found == bindings.end() ? Binding{} : found->second;
    };
    return transform(duplicate(tree), [&](const Node& was, const NodePtr& now) {
      NodePtr instead;
      if (was.is(Kind::kVariable) && !was.variable->is_reference) instead = binding_of(was.variable.get()).object;
      if (was.is(Kind::kDereference, "&")) instead = binding_of(loaded_variable(was[0])).object;
      if (was.is(Kind::kLoad)) instead = binding_of(without_parens(was[0])->variable.get()).value;
      if (instead) return duplicate(instead);
      const bool subscripts_array = was.is(Kind::kSubscript) && (*now)[0]->is(Kind::kAddress) && (*now)[0]->implicit;
      return subscripts_array ? with_child(now, 0, (*(*now)[0])[0]) : now;
    });
  }

  // For a call that gives a reference, the object.
  NodePtr as_expression(const NodePtr& call) const {
    if (!call->callee) return nullptr;
    const Nodes code = without_comments(call->callee->body->children);
    if (code.size() != 1 || !code[0]->is(Kind::kReturn) || code[0]->children.empty() || !can_take_apart(code[0]) ||
        !(call->type->is_arithmetic() || is_element(*(*code[0])[0], *call->type)) ||
        !effects_of((*code[0])[0]).is_pure() || !effects_of(call).is_pure() || !can_inline(call) ||
        !template_definitions(*call)->empty())
      return nullptr;
    Bindings bindings;
    for (std::size_t index = 0; index < call->children.size(); ++index) {
      const Variable& parameter = *call->callee->parameters[index];
      std::optional<Binding> binding = bind(*call, index);
      const bool is_number = parameter.type->is_integral() || parameter.type->is_pointer();
      if (!binding && is_number && !parameter.is_reference && !changes_volatility(*call, index) &&
          is_read_only(*call->callee, parameter))
        binding = {.value = build::converted((*call)[index], parameter.type)};
      if (!binding) return nullptr;
      bindings[&parameter] = *binding;
    }
    const NodePtr result = (*without_comments(with_explicit_object(*call->callee)->children)[0])[0];
    if (call->type->is_pointer()) return bound((*result)[0], bindings);
    return build::converted(bound(result, bindings), call->type);
  }

  // A wanted call that the statement always makes, and that may as well come before all else in it.
  NodePtr leading_call(const Node& statement) const {
    NodePtr value;
    if (statement.is(Kind::kDeclaration) && statement.children.size() == 1 && !statement[0]->declares_static())
      value = statement[0]->initial_value();
    if (statement.is(Kind::kIf) && statement.text.empty()) value = statement.condition();
    if (statement.is(Kind::kExpression)) {
      const bool stores = statement[0]->is(Kind::kAssign) && effects_of(statement[0]->target()).is_pure();
      value = stores ? statement[0]->assigned() : statement[0];
    }
    if (!value) return nullptr;
    NodePtr call = unconditional_call(value);
    if (!call || call == without_conversions(value)) return call;
    const Effects others = effects_of(with_replaced(value, call, build::constant(0)));
    return others.is_pure() && !others.is_changed_by(effects_of(call)) ? call : nullptr;
  }

  NodePtr unconditional_call(const NodePtr& expression) const {
    // A reference to a temporary would not be one to the variable that takes its place.
    if (expression->is(Kind::kUnevaluated) || expression->is(Kind::kAddress) ||
        expression->is(Kind::kDereference, "&") || !has_text(expression))
      return nullptr;
    if (expression->callee && is_wanted_(*expression->callee)) return expression;
    for (const NodePtr& operand : expression->children) {
      if (NodePtr call = unconditional_call(operand)) return call;
      if (expression->may_skip_operand() || expression->is(Kind::kBinary, ",")) break;
    }
    return nullptr;
  }

  NodePtr as_statements(const NodePtr& statement) {
    const NodePtr call = leading_call(*statement);
    if (!call || !call->is(Kind::kCall) || !has_text(statement) || !can_inline(call)) return nullptr;
    const Function& function = *call->callee;
    const bool has_result = find_node(function.body, [](const Node& node) {
                              return node.is(Kind::kReturn) && !node.children.empty();
                            }) != nullptr;
    const auto returns_list = [](const Node& node) {
      return node.is(Kind::kReturn) && !node.children.empty() && node[0]->is(Kind::kList);
    };
    const NodePtr destination = has_result && !call->type->is_plain ? destination_of(*statement, call) : nullptr;
    if ((has_result && !call->type->is_plain && !destination) || find_node(function.body, returns_list) ||
        !without_returns(function.body->children, [](const Node&) { return build::empty(); }))
      return nullptr;

    const auto hides_destination = [&](const TemplateArgument& each) {
      return names_used(destination).contains(each.name);
    };
    if (destination && std::ranges::any_of(*template_arguments(*call), hides_destination)) return nullptr;

    Bindings bindings;
    Nodes statements{build::comment(fmt::format("The body of {}.", function.name)),
                     build::sequence(*template_definitions(*call))};
    const std::vector<TemplateArgument> arguments = *template_arguments(*call);
    for (std::size_t index = 0; index < call->children.size(); ++index) {
      const VariablePtr& parameter = function.parameters[index];
      if (const std::optional<Binding> binding = bind(*call, index)) {
        bindings[parameter.get()] = *binding;
        continue;
      }
      const std::shared_ptr<Variable> own = own_variable(*parameter, (*call)[index]);
      if (!own) return nullptr;
      if (names_used(destination ? statement : call).contains(own->name) || template_names_.contains(own->name))
        own->name = variant_.local_name(function.name + "_" + own->name);
      kernel_names_.insert(own->name);
      bindings[parameter.get()] = {.object = build::name(own)};
      statements.push_back(build::declaration(own, (*call)[index]));
    }
    kernel_names_.merge(names_declared(function.body));
    for (const TemplateArgument& argument : arguments) kernel_names_.insert(argument.name);
    const VariablePtr result = has_result && !destination
                                   ? build::variable(variant_.local_name(function.name + "_result"),
                                                     assignable(written_result_type(*call, arguments)))
                                   : nullptr;
    const std::optional<Nodes> inside =
        without_returns(with_explicit_object(function)->children, [&](const Node& exit) {
          if (!has_result) return build::empty();
          return build::statement(build::assign(destination ? destination : build::name(result), "=", exit[0]));
        });
    for (const NodePtr& each : *inside) statements.push_back(bound(each, bindings));
    if (!result) return build::block(statements);

    const bool is_dropped = statement->is(Kind::kExpression) && without_conversions((*statement)[0]) == call;
    const NodePtr use = with_replaced(statement, call, build::value_of(result));
    return build::sequence({build::declaration(result), build::block(statements), is_dropped ? build::empty() : use});
  }

  Variant& variant_;
  const std::function<bool(const Function&)>& is_wanted_;
  Names kernel_names_;
  Names template_names_;  // of the kernel's template parameters, which nothing may hide
  int nodes_written_ = 0;
};

}  // namespace

NodePtr inline_calls(Variant& variant, const NodePtr& body, const std::function<bool(const Function&)>& is_wanted) {
  Inliner inliner(variant, body, is_wanted);
  NodePtr now = body;
  for (NodePtr before; now != before;) now = inliner.inline_once(before = now);
  return now;
}

}  // namespace autotune::rewriter

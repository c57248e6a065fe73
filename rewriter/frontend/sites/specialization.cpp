#include "rewriter/frontend/sites/specialization.h"

#include <algorithm>

#include "rewriter/frontend/declarations/definition.h"

namespace autotune::rewriter {
namespace {

namespace tok = clang::tok;

bool has_token(const Unit& unit, const Span& text, std::string_view word) {
  return std::ranges::any_of(unit.tokens(text), [&](const Unit::Token& token) { return token.span.text() == word; });
}

Span head_of(const Definition& definition) {
  return {definition.whole.file, definition.whole.begin, definition.name.begin};
}

// Any specialisation of that name counts, since another build may give it this one's arguments.
bool is_declared_earlier(const Unit& unit, const clang::FunctionDecl& kernel) {
  if (llvm::any_of(kernel.redecls(), [&](const auto* each) { return each->getLocation() != kernel.getLocation(); }))
    return true;
  const std::string name = kernel.getNameAsString();
  for (const Span& file : unit.user_files()) {
    const std::vector<Unit::Token> tokens = unit.tokens(file);
    bool is_specialization = false;
    bool has_name = false;
    for (std::size_t at = 2; at < tokens.size(); ++at) {
      is_specialization |= tokens[at].kind == tok::greater && tokens[at - 2].span.text() == "template";
      has_name |= is_specialization && tokens[at].span.text() == name;
      if (has_name && tokens[at].kind == tok::semi) return true;
      if (tokens[at].kind == tok::semi || tokens[at].kind == tok::l_brace) is_specialization = has_name = false;
    }
  }
  return false;
}

// Why no host function can stand beside the template, or nothing.
std::string obstacle_in_template(const Unit& unit, const Conditionals& conditionals, const clang::FunctionDecl& kernel,
                                 const Definition& own, const Definition& primary) {
  const clang::FunctionDecl& pattern = primary_of(kernel);
  if (primary.whole.file != own.whole.file || primary.whole.end > own.whole.begin ||
      !pattern.getLexicalDeclContext()->getRedeclContext()->Equals(kernel.getLexicalDeclContext()->getRedeclContext()))
    return "the template that it specialises does not come before it, in its file and namespace";
  if (!conditionals.is_compiled_with(pattern.getLocation(),
                                     pattern.hasBody() ? kernel.getLocation() : clang::SourceLocation()))
    return "an #if may give another build another template for it to specialise";
  if (llvm::any_of(*pattern.getDescribedTemplateParams(),
                   [](const clang::NamedDecl* each) { return each->isParameterPack() || !each->getIdentifier(); }))
    return "a parameter of its template is unnamed or a pack";
  // nvcc lets a specialisation inherit these.
  const bool inherits_bounds =
      pattern.hasAttr<clang::CUDALaunchBoundsAttr>() && !has_token(unit, head_of(own), "__launch_bounds__");
  if (inherits_bounds || has_token(unit, head_of(primary), "__maxnreg__"))
    return "it has its limits on threads or registers from its template";
  return {};
}

}  // namespace

std::optional<Specialization> describe_specialization(const Unit& unit, const SourceOptions& options,
                                                      const clang::FunctionDecl& kernel, Definition& definition) {
  if (kernel.getTemplateSpecializationKind() != clang::TSK_ExplicitSpecialization || definition.copy_obstacle)
    return std::nullopt;
  const auto obstructed = [&](const std::string& cause) {
    definition.copy_obstacle = {"", unit.line(kernel.getLocation()).place(), "the kernel cannot be copied: " + cause};
    return std::nullopt;
  };
  const Conditionals conditionals(unit);
  Specialization result{describe_template(unit, options, conditionals, primary_of(kernel))};
  definition.copy_obstacle = result.primary.copy_obstacle;
  if (definition.copy_obstacle) return std::nullopt;
  if (const std::string cause = obstacle_in_template(unit, conditionals, kernel, definition, result.primary);
      !cause.empty())
    return obstructed(cause);

  const SourceFile* file = definition.whole.file;
  const std::vector<Unit::Token> head = unit.tokens(head_of(definition));
  result.arguments = {file, definition.name.end, definition.parameters.begin - 1};
  const std::vector<Unit::Token> arguments = unit.tokens(result.arguments);
  result.arguments.end = arguments.empty() ? result.arguments.begin : arguments.back().span.end;
  if (head.size() < 4 || head[0].span.text() != "template" || head[2].kind != tok::greater ||
      head[3].kind == tok::l_square || (!arguments.empty() && arguments[0].kind != tok::less) ||
      has_token(unit, result.arguments, "#"))
    return obstructed("a macro, an attribute or an #if stands at its `template <>` or its template arguments");
  for (Definition::HostParameter& parameter : definition.host_parameters) {
    if (has_token(unit, result.arguments, parameter.name))
      return obstructed("a parameter hides one of its template arguments");
    parameter.default_value.clear();  // which is the template's
  }
  result.keywords = {file, definition.whole.begin, head[3].span.begin};
  result.needs_static = !kernel.isExternallyVisible() && !kernel.isInAnonymousNamespace() &&
                        !has_token(unit, head_of(definition), "static");
  result.is_declared_earlier = is_declared_earlier(unit, kernel);
  return result;
}

}  // namespace autotune::rewriter

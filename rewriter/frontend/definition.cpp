#include "rewriter/frontend/definition.h"

#include "rewriter/frontend/launch_sites.h"
#include "rewriter/frontend/types.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// For an instantiation, the template as the user wrote it.
const clang::FunctionDecl& as_written(const clang::FunctionDecl& kernel) {
  const clang::FunctionDecl* pattern = kernel.getTemplateInstantiationPattern();
  return pattern ? *pattern : kernel;
}

// Above the declaration's own comment.
Span lead_of(const Unit& unit, const clang::Decl& declaration) {
  Span lead = unit.expansion_span(full_range(declaration)).start();
  const clang::RawComment* comment = unit.context().getRawCommentForDeclNoCache(&declaration);
  if (!lead || !comment || comment->isTrailingComment()) return lead;
  const std::size_t begin = unit.sources().getFileOffset(comment->getBeginLoc());
  const std::size_t end = unit.sources().getFileOffset(comment->getEndLoc());
  const bool is_adjacent = end <= lead.begin && std::ranges::count(Span{lead.file, end, lead.begin}.text(), '\n') <= 1;
  return is_adjacent ? Span{lead.file, begin, begin} : lead;
}

class Describer {
 public:
  Describer(const Unit& unit, const clang::FunctionDecl& kernel)
      : unit_(unit), kernel_(kernel), written_(as_written(kernel)) {}

  Definition describe() {
    if (written_.getBody()->getEndLoc().isMacroID()) {
      obstruct("a macro writes the kernel");
      return result_;
    }
    result_.whole = unit_.expansion_span(full_range(written_));
    result_.name = unit_.span(written_.getLocation());
    read_scopes();
    read_template();
    read_parameters();
    read_prototype();
    if (written_.getLocation().isMacroID() || written_.getQualifier())
      obstruct("its name is qualified or comes from a macro");
    if (kernel_.getTemplateSpecializationKind() == clang::TSK_ExplicitSpecialization)
      obstruct("it is an explicit specialisation");
    if (kernel_.hasAttr<clang::CUDAClusterDimsAttr>() ||
        result_.whole.text().find("__cluster_dims__") != std::string_view::npos)
      obstruct("it runs in clusters");
    return result_;
  }

 private:
  void obstruct(const std::string& cause) {
    result_.copy_obstacle = {"", unit_.line(written_.getLocation()).place(), "the kernel cannot be copied: " + cause};
  }

  void read_scopes() {
    const clang::Decl* outermost = &written_;
    for (const clang::DeclContext* scope = written_.getLexicalDeclContext(); !scope->isTranslationUnit();
         scope = scope->getLexicalParent()) {
      const auto* linkage = dyn_cast<clang::LinkageSpecDecl>(scope);
      if (linkage && !linkage->hasBraces()) continue;
      result_.has_c_linkage_block |= linkage && linkage->getLanguage() == clang::LinkageSpecLanguageIDs::C;
      outermost = llvm::cast<clang::Decl>(scope);
    }
    result_.lead = lead_of(unit_, written_);
    result_.file_scope = lead_of(unit_, *outermost);
  }

  void read_template() {
    const clang::FunctionTemplateDecl* pattern = written_.getDescribedFunctionTemplate();
    if (!pattern) return;
    const clang::TemplateParameterList& parameters = *pattern->getTemplateParameters();
    const Span header = unit_.span(parameters.getSourceRange());
    result_.template_header = header ? header.text() : "template";
    if (!header) obstruct("a macro writes its template parameters");

    std::vector<std::string> names;
    for (unsigned index = 0; index < parameters.size(); ++index) {
      const std::string name = parameters.getParam(index)->getNameAsString();
      const clang::TemplateArgument& argument = kernel_.getTemplateSpecializationArgs()->get(index);
      names.push_back(name);
      if (!name.empty() && argument.getKind() == clang::TemplateArgument::Type) {
        result_.template_conditions.push_back(
            fmt::format("std::is_same<{}, {}>::value", name, full_name(unit_.context(), argument.getAsType())));
      } else if (!name.empty() && argument.getKind() == clang::TemplateArgument::Integral) {
        std::string value;
        llvm::raw_string_ostream stream(value);
        argument.print(printing_policy(unit_.context()), stream, false);
        result_.template_conditions.push_back(name + " == " + value);
      } else {
        obstruct("a template parameter is unnamed, a pack, or neither a type nor an integer");
      }
    }
    result_.template_arguments = fmt::format("<{}>", fmt::join(names, ", "));
  }

  void read_parameters() {
    const clang::FunctionTypeLoc type = written_.getFunctionTypeLoc();
    const Span parentheses = type ? unit_.span(type.getParensRange()) : Span{};
    if (!parentheses || type.getLParenLoc().isMacroID()) return obstruct("a macro writes its parameters");
    result_.parameters = {parentheses.file, parentheses.begin + 1, parentheses.end - 1};
    if (result_.parameters.text().find('#') != std::string_view::npos)
      return obstruct("its parameters depend on an #if");

    Span previous = result_.parameters.start();
    for (const clang::ParmVarDecl* parameter : written_.parameters()) {
      Span text = unit_.expansion_span(parameter->getSourceRange());
      if (parameter->getLocation().isMacroID() || parameter->getName().empty() || text.begin < previous.end)
        return obstruct("a parameter is unnamed or comes from a macro");
      // Clang's range leaves out a leading `const`.
      const Unit::Token next = unit_.token_after(previous);
      text.begin = next.kind == clang::tok::comma ? unit_.token_after(next.span).span.begin : next.span.begin;
      previous = text;
      result_.host_parameters.push_back(host_parameter(*parameter, text));
    }
  }

  Definition::HostParameter host_parameter(const clang::ParmVarDecl& parameter, const Span& text) const {
    Definition::HostParameter result{.name = parameter.getNameAsString()};
    if (parameter.hasDefaultArg()) {
      const Span value = unit_.expansion_span(parameter.getDefaultArgRange());
      if (value) result.default_value = value.text();
    }
    std::size_t copied = text.begin;
    const std::size_t name_end = unit_.span(parameter.getLocation()).end;
    for (const Unit::Token& token : unit_.tokens(text)) {
      if (token.kind == clang::tok::equal && token.span.begin >= name_end) break;
      const bool is_device_only = token.span.text() == "__grid_constant__" || token.span.text() == "__restrict__";
      if (!is_device_only && token.span.begin > copied && !result.declaration.empty()) result.declaration += ' ';
      if (!is_device_only) result.declaration += token.span.text();
      if (!is_device_only) copied = token.span.end;
    }
    return result;
  }

  void read_prototype() {
    const clang::FunctionDecl& first = *written_.getFirstDecl();
    const Span text = unit_.expansion_span(first.getSourceRange());
    if (&first == &written_ || text.file != result_.whole.file || written_.getDescribedFunctionTemplate()) return;
    if (!first.getLexicalDeclContext()->getRedeclContext()->Equals(written_.getDeclContext()->getRedeclContext()))
      return;
    const Unit::Token next = unit_.token_after(text);
    if (next.kind == clang::tok::semi) result_.prototype = next.span.finish();
  }

  const Unit& unit_;
  const clang::FunctionDecl& kernel_;
  const clang::FunctionDecl& written_;
  Definition result_;
};

}  // namespace

clang::SourceRange full_range(const clang::Decl& declaration) {
  clang::SourceRange range = declaration.getSourceRange();
  if (const clang::TemplateDecl* pattern = declaration.getDescribedTemplate()) range.setBegin(pattern->getBeginLoc());
  const auto* linkage = dyn_cast<clang::LinkageSpecDecl>(declaration.getLexicalDeclContext());
  if (linkage && !linkage->hasBraces()) range.setBegin(linkage->getBeginLoc());
  return range;
}

Definition describe_definition(const Unit& unit, const clang::FunctionDecl& kernel, KernelInfo& info) {
  Definition definition = Describer(unit, kernel).describe();
  find_launch_sites(unit, as_written(kernel), definition, info);
  return definition;
}

}  // namespace autotune::rewriter

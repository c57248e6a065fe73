#include "rewriter/frontend/sites/linkage.h"

#include <algorithm>

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/sites/redeclarations.h"

namespace autotune::rewriter {
namespace {

using Form = Mention::Form;

// Were the host function exported and the kernel not, one library's launches could go to another's copy of the kernel.
std::string visibility_for(const clang::FunctionDecl& kernel, const ProjectUnit* unit) {
  const clang::LinkageInfo linkage = kernel.getLinkageAndVisibility();
  if (!linkage.isVisibilityExplicit())
    return unit && unit->is_position_independent && unit->hides_kernels_only ? "hidden" : "";
  if (linkage.getVisibility() == clang::ProtectedVisibility) return "protected";
  return linkage.getVisibility() == clang::HiddenVisibility ? "hidden" : "default";
}

// Clang keeps no node for an explicit instantiation, so they are found by their tokens, and all are copied.
std::string add_instantiations(const Unit& unit, const std::vector<Mention>& mentions, Home& home) {
  if (home.uses->functions > 1) return "the template's name is overloaded";
  for (const Mention& mention : unexplained(mentions, home.uses))
    if (mention.form == Form::kMacroArgument) return "a macro may instantiate the template by an argument";
  std::set<FileOffset> written;
  for (const Mention& mention : mentions) {
    written.insert(mention.name);
    if (mention.form != Form::kInstantiation) continue;
    const std::optional<Redeclaration> instantiation = instantiation_at(unit, mention.name);
    if (!instantiation) return "an explicit instantiation cannot be copied for the host function";
    home.linkage.redeclarations.push_back(*instantiation);
  }
  for (const auto& [function, instantiation] : home.uses->defined)
    if (written.contains(instantiation)) home.linked_symbols.insert(function.symbol);
  return {};
}

}  // namespace

void describe_linkage(const Unit& unit, const clang::FunctionDecl& kernel, const std::vector<Mention>& mentions,
                      Home& home) {
  const clang::FunctionDecl& written = as_written(kernel);
  const auto declarations = declarations_before(unit, written, written.getLocation());
  if (!home.kernel.is_external || home.kernel.is_inline) {
    home.linkage_obstacle =
        home.kernel.is_external ? "the kernel is inline or weak" : "the kernel that is tuned is static";
  } else if (home.kernel.is_specialized) {
    home.linkage_obstacle = "the kernel is an explicit specialisation";
  } else if (!declarations) {
    home.linkage_obstacle = "a declaration of the kernel cannot be copied for the host function";
  } else if (std::ranges::count(unexplained(mentions, home.uses), Form::kDeclaration, &Mention::form) > 0) {
    home.linkage_obstacle = "an #if gives another build another declaration of the kernel";
  } else if (!std::ranges::all_of(*declarations, [&](const Redeclaration& each) { return home.may_edit(each.end); })) {
    home.linkage_obstacle = "that takes an edit to a file that the build writes";
  } else {
    home.linkage = {*declarations,
                    static_cast<std::size_t>(
                        std::ranges::count_if(written.parameters(), &clang::ParmVarDecl::hasInheritedDefaultArg)),
                    kernel.isExternC(), visibility_for(kernel, home.unit)};
    if (home.kernel.is_template) {
      home.linkage_obstacle = add_instantiations(unit, mentions, home);
    } else {
      home.linked_symbols.insert(home.kernel.symbol);
    }
  }
}

}  // namespace autotune::rewriter

#include "rewriter/frontend/declarations/entry.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "rewriter/frontend/declarations/types.h"

namespace autotune::rewriter {
namespace {

std::string parameter_types(const clang::FunctionDecl& function) {
  std::vector<std::string> types;
  for (const clang::ParmVarDecl* parameter : function.parameters())
    types.push_back(parameter->getType().getAsString(printing_policy(function.getASTContext())));
  return fmt::format("({})", fmt::join(types, ", "));
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

// Namespaces, template arguments and parameter types may each be left out.
bool matches(const Entry& kernel, const std::string& wanted) {
  const std::string name = qualified_name(*kernel.function);
  const std::string tail = "::" + without_spaces(wanted);
  for (const std::string& form : {name + parameter_types(*kernel.function), name, name.substr(0, name.find('<'))})
    if (("::" + without_spaces(form)).ends_with(tail)) return true;
  return false;
}

// Empty for a template.
std::string symbol_of(const clang::FunctionDecl& function) {
  if (function.isDependentContext() || function.isInvalidDecl()) return {};
  return clang::ASTNameGenerator(function.getASTContext()).getName(&function);
}

std::string listing(const std::vector<Entry>& kernels) {
  std::string text;
  for (const Entry& kernel : kernels) text += "\n  " + kernel.name;
  return text;
}

}  // namespace

std::string qualified_name(const clang::FunctionDecl& function) { return full_name(function); }

std::vector<Entry> all_kernels(const Unit& unit) {
  std::vector<const clang::FunctionDecl*> functions;
  const auto add = [&](const clang::FunctionDecl* function) {
    if (function->doesThisDeclarationHaveABody() && !llvm::is_contained(functions, function))
      functions.push_back(function);
  };
  for (const clang::Decl* declaration : unit.declarations()) {
    const clang::FunctionDecl* function = declaration->getAsFunction();
    if (!function || !function->hasAttr<clang::CUDAGlobalAttr>()) continue;
    const auto* pattern = llvm::dyn_cast<clang::FunctionTemplateDecl>(declaration);
    if (!pattern || pattern->specializations().empty()) add(function);
    if (!pattern) continue;
    for (const clang::FunctionDecl* instance : pattern->specializations())
      if (const clang::FunctionDecl* defined = instance->getDefinition()) add(defined);
  }

  std::vector<Entry> kernels;
  kernels.reserve(functions.size());
  for (const clang::FunctionDecl* function : functions) kernels.push_back({function, qualified_name(*function)});
  const auto rename_namesakes = [&](const auto& rename) {
    std::map<std::string, int> counts;
    for (const Entry& kernel : kernels) ++counts[kernel.name];
    for (Entry& kernel : kernels)
      if (counts[kernel.name] > 1) kernel.name = rename(kernel);
  };
  rename_namesakes([](const Entry& kernel) { return kernel.name + parameter_types(*kernel.function); });
  rename_namesakes([](const Entry& kernel) {
    const std::string symbol = symbol_of(*kernel.function);
    return symbol.empty() ? kernel.name : symbol;
  });
  return kernels;
}

std::string missing_instance(const Unit& unit, const std::string& wanted) {
  const std::vector<Entry> kernels = all_kernels(unit);
  const std::size_t arguments = wanted.find('<');
  if (arguments == std::string::npos ||
      std::ranges::any_of(kernels, [&](const Entry& each) { return matches(each, wanted); }))
    return {};
  std::set<std::string> instances;
  for (const Entry& kernel : kernels) {
    const bool is_template = kernel.function->getDescribedFunctionTemplate() || kernel.function->getPrimaryTemplate();
    if (!is_template || !matches(kernel, wanted.substr(0, arguments))) continue;
    const std::string name = qualified_name(*kernel.function);
    instances.insert(name.substr(0, name.find('<')) + wanted.substr(arguments));
  }
  if (instances.contains(wanted)) return wanted;
  if (instances.size() > 1) {
    throw InputError(fmt::format("'{}' names several kernels of {}. Give one of:\n  {}", wanted, unit.main_file().name,
                                 fmt::join(instances, "\n  ")));
  }
  return instances.empty() ? "" : *instances.begin();
}

Entry find_entry(const Unit& unit, const std::string& wanted) {
  if (const clang::FunctionDecl* instance = unit.instance()) return {instance, qualified_name(*instance)};
  const std::vector<Entry> kernels = all_kernels(unit);
  const std::string& file = unit.main_file().name;
  std::vector<Entry> found;
  std::ranges::copy_if(kernels, std::back_inserter(found), [&](const Entry& kernel) {
    return without_spaces(kernel.name) == without_spaces(wanted) ||
           (wanted.starts_with("_Z") && symbol_of(*kernel.function) == wanted);
  });
  if (found.empty())
    std::ranges::copy_if(kernels, std::back_inserter(found), [&](const Entry& each) { return matches(each, wanted); });

  if (found.size() > 1) {
    const std::string message =
        fmt::format("'{}' names several kernels of {}. Give one of:{}", wanted, file, listing(found));
    const auto template_of = [](const Entry& each) {
      const clang::FunctionTemplateDecl* pattern = each.function->getPrimaryTemplate();
      return pattern ? pattern->getCanonicalDecl() : nullptr;
    };
    if (!template_of(found[0]) || std::ranges::count(found, template_of(found[0]), template_of) < std::ssize(found))
      throw InputError(message);
    std::vector<std::string> names;
    std::ranges::transform(found, std::back_inserter(names), &Entry::name);
    throw SeveralInstances(message, std::move(names));
  }
  if (found.size() == 1 && !found[0].function->isDependentContext()) return found[0];

  // An error may be why the kernel is missing, unless it is plain that the user mistyped a name.
  if (kernels.empty() || unit.identifiers().contains(wanted.substr(0, wanted.find('<')))) unit.reject_errors();
  if (kernels.empty()) throw InputError(fmt::format("{} defines no __global__ function", file));
  if (found.empty())
    throw InputError(fmt::format("{} has no kernel named '{}'. Its kernels are:{}", file, wanted, listing(kernels)));
  throw InputError(fmt::format(
      "{0} never instantiates the template '{1}'. Give its arguments, as in --entry '{1}<float, 256>'", file, wanted));
}

bool defines_main(const Unit& unit) {
  return std::ranges::any_of(unit.declarations(), [](const clang::Decl* declaration) {
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    return function && function->isMain() && function->doesThisDeclarationHaveABody();
  });
}

}  // namespace autotune::rewriter

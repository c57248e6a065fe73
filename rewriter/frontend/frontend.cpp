#include "rewriter/frontend/frontend.h"

#include <algorithm>

#include "rewriter/chosen_code.h"
#include "rewriter/frontend/assumptions/find_assumptions.h"
#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/declarations/entry.h"
#include "rewriter/frontend/declarations/interface.h"
#include "rewriter/frontend/parse/unit.h"
#include "rewriter/frontend/sites/graphs.h"
#include "rewriter/frontend/sites/survey.h"
#include "rewriter/frontend/slice/provenance.h"
#include "rewriter/frontend/slice/slice.h"
#include "rewriter/frontend/trees/constant_tables.h"
#include "rewriter/frontend/trees/tree_builder.h"

namespace autotune::rewriter {
namespace {

// If so, an error may be why none was found. Otherwise it is in host code, and does not matter.
bool speaks_of_kernels(const Unit& unit) {
  return std::ranges::any_of(unit.user_files(), [&](const Span& file) {
    return std::ranges::any_of(unit.tokens(file), [](const Unit::Token& token) {
      return token.span.text() == "__global__" || token.span.text() == "<<<";
    });
  });
}

std::shared_ptr<const ParsedKernel> expanded_form(const Unit& unit, const Conditionals& conditionals,
                                                  const clang::FunctionDecl& kernel, const Reach& reach,
                                                  const ParsedKernel& written) {
  auto expanded = std::make_shared<ParsedKernel>(written);
  TreeBuilder builder(unit, conditionals, &expanded->texts->expansions);
  expanded->function = builder.build(kernel);
  if (expanded->texts->expansions.empty() && !builder.has_local_lambdas()) return nullptr;
  expanded->is_expanded = true;
  expanded->names_in_kernel.insert(builder.names_in_use().begin(), builder.names_in_use().end());
  std::ranges::transform(reach.symbols, expanded->symbols.begin(),
                         [&](const auto* symbol) { return builder.variable(*symbol); });
  const std::vector<ConstantTable> tables = describe_constant_tables(unit, kernel, reach, builder);
  for (std::size_t index = 0; index < tables.size(); ++index)
    expanded->constant_tables[index].variable = tables[index].variable;
  return expanded;
}

}  // namespace

std::shared_ptr<ParsedKernel> parse_kernel(const SourceOptions& options, const std::string& entry) {
  auto parsed = std::make_shared<ParsedKernel>();
  std::optional<Unit> parse(std::in_place, options, parsed->files);
  if (const std::string instance = missing_instance(*parse, entry); !instance.empty())
    parse.emplace(options, parsed->files, instance);
  const Unit& unit = *parse;
  const Entry kernel = find_entry(unit, entry);
  const Reach reach = find_reach(unit, *kernel.function);
  // Clang rejects some host code that nvcc accepts, so only errors in what the kernel reaches count.
  unit.reject_errors_in(reach.spans);

  const Conditionals conditionals(unit);
  TreeBuilder builder(unit, conditionals);
  parsed->function = builder.build(*kernel.function);
  parsed->names_in_kernel = builder.names_in_use();
  // Another build may compile a #define that this one skips.
  for (const Conditionals::Placed& placed : conditionals.others())
    if (placed.directive.keyword == "define") parsed->names_in_kernel.emplace(placed.directive.first_word());
  parsed->info = describe_interface(unit, kernel, reach.symbols);
  parsed->info.makes_addresses = reach.makes_addresses;
  for (const clang::VarDecl* symbol : reach.symbols) {
    if (symbol->isStaticLocal()) parsed->static_locals.insert(parsed->info.symbols[parsed->symbols.size()].name);
    parsed->symbols.push_back(builder.variable(*symbol));
  }
  parsed->constant_tables = describe_constant_tables(unit, *kernel.function, reach, builder);
  parsed->info.takes_lambda = reach.has_extended_lambda;
  parsed->info.uses_dynamic_shared = reach.has_dynamic_shared;
  parsed->definition = describe_definition(unit, options, conditionals, *kernel.function);
  parsed->definition.may_be_sought_in_graphs = may_look_into_graphs(unit);
  Assumptions assumptions = find_assumptions(unit, conditionals, *kernel.function);
  for (std::size_t index = 0; index < reach.symbols.size(); ++index) {
    if (!conditionals.is_compiled_with(reach.symbols[index]->getLocation(), kernel.function->getLocation()))
      assumptions.conditional_symbols.insert(parsed->info.symbols[index].name);
  }
  parsed->assumptions = std::make_shared<Assumptions>(std::move(assumptions));
  if (!parsed->definition.copy_obstacle) parsed->definition.copy_obstacle = parsed->assumptions->obstacle;
  parsed->architecture = Architecture::named(code_that_runs(options).source);
  parsed->slice = write_slice(
      unit, conditionals, options.slices_whole_file ? find_reach(unit, *kernel.function, Follow::kWholeFile) : reach,
      parsed->definition.whole);
  parsed->provenance = describe_provenance(unit, options, reach, parsed->definition.whole, *parsed->assumptions);
  parsed->slice.kernel = qualified_name(*kernel.function);
  if (const auto* bounds = kernel.function->getAttr<clang::CUDALaunchBoundsAttr>()) {
    parsed->has_launch_bounds = true;
    const std::optional<llvm::APSInt> most = bounds->getMaxThreads()->getIntegerConstantExpr(unit.context());
    if (most && *most > 0) parsed->most_threads = most->getLimitedValue(parsed->most_threads);
  }
  parsed->has_main = defines_main(unit);
  parsed->names_in_file = unit.identifiers();
  add_surroundings(unit, options, *kernel.function, reach, *parsed);
  parsed->expanded = expanded_form(unit, conditionals, *kernel.function, reach, *parsed);
  return parsed;
}

std::vector<std::string> parse_kernel_names(const SourceOptions& options) {
  std::deque<SourceFile> files;
  const Unit unit(options, files);
  std::vector<std::string> names;
  for (const Entry& kernel : all_kernels(unit)) names.push_back(kernel.name);
  if (names.empty() && speaks_of_kernels(unit)) unit.reject_errors();
  return names;
}

}  // namespace autotune::rewriter

#include "rewriter/rewriter.h"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "rewriter/analysis/float_flow.h"
#include "rewriter/analysis/memory/appended_lists.h"
#include "rewriter/analysis/memory/atomics.h"
#include "rewriter/analysis/variation.h"
#include "rewriter/emit/code/quantifiers.h"
#include "rewriter/emit/diff/lasting_recipe.h"
#include "rewriter/emit/diff/patch.h"
#include "rewriter/emit/diff/probe.h"
#include "rewriter/emit/diff/reordering_note.h"
#include "rewriter/emit/diff/variants_file.h"
#include "rewriter/frontend/frontend.h"
#include "rewriter/installed_package.h"
#include "rewriter/model/findings/diagnose.h"
#include "rewriter/model/inference/block.h"
#include "rewriter/model/inference/dimensions.h"
#include "rewriter/model/inference/infer.h"
#include "rewriter/model/inference/ragged.h"
#include "rewriter/normalize/narrow_counters.h"
#include "rewriter/normalize/unchanged_parameters.h"
#include "rewriter/record/header_source.h"
#include "rewriter/strategy/collector.h"
#include "rewriter/strategy/modelled_boundary.h"
#include "rewriter/strategy/order.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/inspect.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {
namespace {

// Whether the kernel writes the memory that `is_base` accepts, and only with floating-point atomics.
bool has_only_float_atomics(const Analysis& analysis, const std::function<bool(const Atom&)>& is_base) {
  bool has_atomic = false;
  for (const Access& access : analysis.accesses) {
    const Atom* base = access.address.base();
    if (!access.writes || (access.space != Space::kUnknown && !is_base(*base))) continue;
    if (!is_float_atomic(access) || access.space == Space::kUnknown) return false;
    has_atomic = true;
  }
  return has_atomic;
}

DependentMemory memory_of(const ParsedKernel& kernel, const Variables& variables) {
  DependentMemory memory;
  for (std::size_t position = 0; position < kernel.info.parameters.size(); ++position)
    if (variables.contains(kernel.function->parameters[position].get())) memory.parameters.push_back(position);
  for (std::size_t position = 0; position < kernel.info.symbols.size(); ++position)
    if (variables.contains(kernel.symbols[position].get()))
      memory.symbols.push_back(kernel.info.symbols[position].name);
  return memory;
}

}  // namespace

Kernel::Kernel(std::shared_ptr<const ParsedKernel> parsed) : parsed_(std::move(parsed)), info_(parsed_->info) {
  const Analysis analysis = analyse(*parsed_->function, parsed_->function->body);
  for (std::size_t position = 0; position < info_.parameters.size(); ++position) {
    for (PointerField& pointer : info_.parameters[position].pointers) {
      pointer.contents.only_float_atomics = has_only_float_atomics(analysis, [&](const Atom& base) {
        return base.op == Op::kParameter && std::cmp_equal(base.first, position) &&
               std::cmp_equal(base.second, pointer.offset);
      });
    }
  }
  for (std::size_t position = 0; position < info_.symbols.size(); ++position) {
    info_.symbols[position].contents.only_float_atomics = has_only_float_atomics(
        analysis, [&](const Atom& base) { return base.variable == parsed_->symbols[position].get(); });
  }
}

Kernel Kernel::parse(const SourceOptions& options, const std::string& entry) {
  const std::shared_ptr<ParsedKernel> parsed = parse_kernel(options, entry);
  mark_unchanged_parameters(*parsed->function);
  if (const NodePtr& body = parsed->function->body; parsed->expanded) {
    mark_unchanged_parameters(*parsed->expanded->function);
  } else if (with_wide_counters(body) != body) {
    auto expanded = std::make_shared<ParsedKernel>(*parsed);
    expanded->is_expanded = true;
    parsed->expanded = std::move(expanded);
  }
  return Kernel(parsed);
}

std::vector<AppendedList> Kernel::appended_lists() const { return rewriter::appended_lists(*parsed_); }

bool Kernel::is_redirected_in_graphs() const { return !parsed_->definition.may_be_sought_in_graphs; }

bool Kernel::file_has_main() const { return parsed_->has_main; }

std::vector<std::filesystem::path> Kernel::files() const {
  std::vector<std::filesystem::path> paths;
  for (const SourceFile& file : parsed_->files) paths.push_back(file.path);
  return paths;
}

std::vector<std::filesystem::path> Kernel::other_files() const {
  std::set<std::filesystem::path> paths;
  for (const Surroundings::Relative& relative : parsed_->surroundings->relatives)
    if (relative.has_name) paths.insert(relative.dependent.files.begin(), relative.dependent.files.end());
  for (const SourceFile& file : parsed_->files) paths.erase(file.path);
  return {paths.begin(), paths.end()};
}

const std::vector<std::string>& Kernel::launch_notes() const { return parsed_->surroundings->notes; }

ModelLaunch Kernel::assumed_launch() const {
  const Effects effects = effects_of(parsed_->function->body);
  // Enough blocks that merging leaves whole ones, and few enough to lie inside the sizes that the model assumes.
  constexpr unsigned kBlocks = 32;
  ModelLaunch launch{
      .shape = {.block = infer_block(*parsed_, analyse(*parsed_->function, parsed_->function->body)).block}};
  for (int axis = 0; axis < 3; ++axis)
    if (effects.block_axes >> axis & 1) launch.shape.grid[axis] = kBlocks;
  return launch;
}

InferredLaunch Kernel::infer_launch(const LaunchFacts& given, double seconds) const {
  return rewriter::infer_launch(*parsed_, given, seconds);
}

Diagnosis Kernel::diagnose(const ModelLaunch& launch, const Recipe& recipe) const {
  return rewriter::diagnose(apply_recipe(*parsed_, recipe), launch);
}

ModelLaunch Kernel::with_odd_counts(const ModelLaunch& launch) const {
  return rewriter::with_odd_counts(*parsed_, launch);
}

ModelLaunch Kernel::ragged_launch(const ModelLaunch& launch) const { return rewriter::ragged_launch(*parsed_, launch); }

std::vector<Dimension> Kernel::dimensions(const ModelLaunch& launch, const LaunchRule& rule) const {
  return dimensions_of(*parsed_, launch, rule);
}

Boundary Kernel::modelled_boundary(const Recipe& recipe, const ModelLaunch& launch) const {
  return rewriter::modelled_boundary(*parsed_, launch, recipe);
}

bool Kernel::is_launched_in_file() const {
  return std::ranges::any_of(parsed_->definition.sites, [&](const LaunchSite& site) {
    return std::ranges::count(parsed_->files, site.name.file->path, &SourceFile::path) > 0;
  });
}

std::vector<std::string> Kernel::steering_floats() const {
  const DependentMemory steering = memory_of(*parsed_, rewriter::steering_floats(*parsed_->function));
  std::vector<std::string> names;
  names.reserve(steering.parameters.size() + steering.symbols.size());
  for (const std::size_t position : steering.parameters) names.push_back(info_.parameters[position].name);
  names.insert(names.end(), steering.symbols.begin(), steering.symbols.end());
  return names;
}

std::string Kernel::why_results_vary() const { return explain_variation(*parsed_->function); }

Proposals Kernel::propose(const Recipe& base, const ModelLaunch& launch, const std::set<std::string>& silent,
                          Order order) const {
  std::set<std::string> unasked = order == Order::kKept ? reordering_rewrites() : std::set<std::string>();
  unasked.insert(silent.begin(), silent.end());
  return collect_proposals(*parsed_, base, launch, unasked);
}

Proposals Kernel::vary(const Recipe& base, const ModelLaunch& launch, const std::set<std::string>& silent) const {
  return collect_variations(*parsed_, base, launch, silent);
}

DeviceCode Kernel::device_code(const Recipe& recipe, const ModelLaunch& launch) const {
  const Variant variant = apply_recipe(*parsed_, recipe);
  return {.source = print_slice(with_quantifiers_as_loops(variant)),
          .kernel = parsed_->slice.kernel,
          .rule = variant.rule,
          .allows_in_place = in_place_obstacle(variant).empty(),
          .is_safer_guarded = is_safer_guarded(variant),
          .reorders = variant.reorders,
          .freed_stack_bytes = variant.freed_stack_bytes,
          .modelled_cost = modelled_cost(variant, launch)};
}

DeviceCode Kernel::probe_code(const Recipe& recipe) const {
  const Variant variant = apply_recipe(*parsed_, recipe);
  return {.source = print_probe(variant), .kernel = parsed_->slice.kernel, .rule = variant.rule};
}

PreciseTwin Kernel::precise_twin(const Recipe& recipe) const {
  const auto [variant, dependent, corrects_atomics] = rewriter::precise_twin(*parsed_, recipe);
  const std::string corrections =
      std::string("extern \"C\" { __device__ unsigned long long ") + kCorrectionsVariable + "[3]; }\n";
  return {{.source = (corrects_atomics ? corrections : "") + print_slice(variant),
           .kernel = parsed_->slice.kernel,
           .rule = variant.rule},
          memory_of(*variant.kernel, dependent),
          corrects_atomics};
}

Patch Kernel::patch(const Recipe& recipe, DiffKind kind, Helpers helpers, const Measured& measured) const {
  Variant variant = with_quantifiers_as_loops(apply_recipe(*parsed_, recipe));
  try {
    note_reordering(variant, measured.errors);
    Patch patch =
        (kind == DiffKind::kInPlace ? in_place_patch : guarded_patch)(variant, helpers, {*parsed_, recipe, measured});
    for (const FileChange& change : patch.files)
      if (is_of_other_package(change.path, files().front()))
        refuse({}, "it would edit " + change.path.string() + ", which belongs to an installed package");
    return patch;
  } catch (const Refused& refused) {
    const Place& place = refused.refusal().place;
    throw Refused({recipe.empty() ? "" : recipe.front().rewrite, place.line > 0 ? place : info_.place, refused.what()});
  }
}

VariantsHeader Kernel::variants_header(const VariantsRequest& request) const {
  std::vector<Variant> finalists;
  finalists.reserve(request.finalists.size());
  for (const Recipe& recipe : request.finalists)
    finalists.push_back(with_quantifiers_as_loops(apply_recipe(*parsed_, recipe)));
  return print_variants_header(*parsed_, finalists, request);
}

bool Kernel::is_tuned_by(const Tuning& tuning) const {
  const Span& place = parsed_->definition.lead;
  return place && place.file->path == tuning.file && tuning.entry == (tuning.has_record ? info_.name : info_.base_name);
}

bool Kernel::is_source_of(const Tuning& tuning) const { return tuning.source_digest == parsed_->provenance.digest; }

Recipe Kernel::recipe_of(const Tuning& tuning) const { return present_recipe(*parsed_, tuning.recipe); }

bool Kernel::is_source_of_header(std::string_view text) const {
  return header_has_code(text, parsed_->provenance.code);
}

std::string Kernel::dump(const Recipe& recipe) const {
  std::string text = "original\n" + rewriter::dump(parsed_->function->body);
  apply_recipe(*parsed_, recipe, [&](const Recipe& steps, const Variant& variant) {
    text += "\n" + to_string(steps) + "\n" + rewriter::dump(variant.body);
  });
  return text;
}

void Kernel::verify(const Recipe& recipe) const {
  const auto check = [](const Recipe& steps, const Variant& variant) {
    if (const std::string defect = find_defect(*variant.kernel->function, variant.body); !defect.empty())
      throw std::logic_error("after " + to_string(steps) + ", " + defect);
  };
  check({}, Variant(*parsed_));
  apply_recipe(*parsed_, recipe, check);
}

std::vector<std::string> list_kernels(const SourceOptions& options) { return parse_kernel_names(options); }

}  // namespace autotune::rewriter

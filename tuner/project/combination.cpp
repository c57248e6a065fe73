#include "tuner/project/combination.h"

#include <algorithm>
#include <utility>

#include "tuner/cache/digest.h"
#include "tuner/launch/symbols.h"
#include "tuner/project/moved_recipe.h"
#include "tuner/report/text.h"
#include "tuner/source/earlier_tuning.h"
#include "tuner/source/source_files.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::FileChange;

// Empty if the build has no such kernel.
std::string code_in(const FileBuild& build, const std::string& signature, const std::string& tuned_kernel = "") {
  const CompiledKernel* kernel = find_patched_kernel(build.kernels, signature, tuned_kernel);
  return kernel != nullptr ? digest(machine_code(build.cubin, kernel->mangled)) : "";
}

void naming_the_cause(const std::function<void()>& work) try { work(); } catch (const rewriter::Refused& refused) {
  throw CannotCombine(fmt::format("its recipe does not apply after the other kernels' edits: {}", refused.what()));
} catch (const rewriter::InputError& error) {
  throw CannotCombine("its recipe does not apply after the other kernels' edits: " + headline(error.what()));
} catch (const VariantFailure& failure) {
  throw CannotCombine("with its edit the project does not compile: " + headline(failure.what()));
}

}  // namespace

Combination::Combination(Workspace& workspace, Cache cache, const Plan& plan, std::string arch)
    : workspace_(workspace), cache_(std::move(cache)), plan_(plan), arch_(std::move(arch)) {
  // A unit that is new or edited since the plan may include other headers now.
  std::vector<CudaUnit> unknown;
  for (CudaUnit& unit : cuda_units(plan.common_options(), arch_)) {
    const auto known = plan.profile.sources.find(unit.file());
    if (known == plan.profile.sources.end() || first_edited(known->second)) {
      unknown.push_back(std::move(unit));
      continue;
    }
    UnitState& state = units_[unit.file()];
    state.flags = unit.flags;
    for (const auto& [file, digest] : known->second) state.files.emplace_back(file);
  }
  parse_units(unknown);
  for (const CudaUnit& unit : unknown) {
    if (!unit.inventory) continue;
    UnitState& state = units_[unit.file()];
    state.flags = unit.flags;
    for (const auto& [file, text] : unit.inventory->texts) state.files.push_back(file);
  }
  for (const auto& [name, unit] : units_) {
    for (const fs::path& file : unit.files)
      if (!originals_.contains(file))
        originals_[file] =
            unit.flags.source.overlay.contains(file) ? unit.flags.source.overlay.at(file) : read_file(file);
  }
}

void Combination::start_original(const std::string& unit) { original_of(units_.at(unit)); }

const Combination::OriginalBuild& Combination::original_of(UnitState& unit) const {
  const std::scoped_lock lock(starting_);
  if (unit.nvcc) return unit.original;
  unit.nvcc.emplace(workspace_, unit.flags.source, unit.flags.extra, cache_);
  return unit.original = std::async(std::launch::async, [&unit]() -> std::optional<FileBuild> {
           try {
             return unit.nvcc->build_original(Sides::kDevice);
           } catch (const rewriter::InputError&) {
             return std::nullopt;
           }
         });
}

void Combination::add(const ProfiledKernel& kernel, const TunedVariant& variant) {
  // An edit to a template can have given another of its instantiations just this.
  if (!variant.is_guarded && builds_.contains(kernel.unit) &&
      code_in(builds_[kernel.unit], kernel.signature) == variant.machine_code) {
    members_.push_back({&kernel, "", variant.machine_code});
    return;
  }
  naming_the_cause([&] {
    Draft start = draft();
    const rewriter::Kernel parsed = parse(kernel, start);
    const Draft shared = with_edit(start, {&kernel, &variant}, parsed, rewriter::Helpers::kShared);
    try {
      adopt(checked(shared));
    } catch (const CannotCombine&) {
      // nvcc fits a function to the arguments of all its calls before it inlines it, so a second user can change the
      // code.
      const Draft own = with_edit(start, {&kernel, &variant}, parsed, rewriter::Helpers::kOwn);
      if (own.texts == shared.texts) throw;
      adopt(checked(own));
    }
  });
}

bool Combination::add_together(const std::vector<Winner>& winners) {
  const auto attempt = [&](rewriter::Helpers helpers) -> std::optional<Checked> {
    std::optional<Checked> result;
    try {
      naming_the_cause([&] {
        Draft all = draft();
        for (const Winner& winner : winners) {
          const rewriter::Kernel parsed = parse(*winner.kernel, all);
          all = with_edit(all, winner, parsed, helpers);
        }
        result = checked(std::move(all));
      });
    } catch (const CannotCombine&) {
      return std::nullopt;
    }
    return result;
  };
  // Shared helpers often change some kernel's code, so where there are cores the other attempt does not wait.
  constexpr std::size_t kCoresForBoth = 4;
  const bool is_beside = usable_cores() >= kCoresForBoth;
  auto own = std::async(is_beside ? std::launch::async : std::launch::deferred, attempt, rewriter::Helpers::kOwn);
  std::optional<Checked> result = attempt(rewriter::Helpers::kShared);
  if (!result) result = own.get();
  if (is_beside && own.valid()) own.wait();  // it reads what adopt() changes
  if (!result) return false;
  adopt(*std::move(result));
  return true;
}

Combination::Checked Combination::checked(Draft draft) {
  const std::vector<std::string> touched = units_touched_by(draft.texts);
  std::vector<std::optional<FileBuild>> built(touched.size());
  in_parallel(touched.size(), usable_cores(),
              [&](std::size_t index) { built[index] = build(units_.at(touched[index]), draft.texts); });
  Builds builds;
  std::set<std::string> unchecked;
  for (std::size_t index = 0; index < touched.size(); ++index) {
    const std::string& unit = touched[index];
    const bool is_checked = built[index] && !built[index]->has_unchecked_host_code;
    if (built[index]) builds[unit] = *std::move(built[index]);
    if (is_checked) continue;
    if (unchecked_units_.contains(unit) || draft.edited.size() > 1) {
      // The first edit to such a unit is the one that was confirmed. Nothing vouches for a second.
      throw CannotCombine("nvcc cannot compile " + unit + " on its own, so two edits to it cannot be checked together");
    }
    unchecked.insert(unit);
  }
  check(draft, builds);
  return {std::move(draft), std::move(builds), std::move(unchecked)};
}

void Combination::adopt(Checked step) {
  auto& [draft, builds, unchecked] = step;
  edited_ = std::move(draft.texts);
  members_ = std::move(draft.members);
  notes_ = std::move(draft.notes);
  unchecked_units_.merge(unchecked);
  for (auto& [unit, build] : builds) builds_[unit] = std::move(build);
}

Combination::Texts Combination::all_texts(Texts edited) const {
  edited.insert(originals_.begin(), originals_.end());
  return edited;
}

rewriter::Kernel Combination::parse(const ProfiledKernel& kernel, Draft& draft) const {
  const Options options = parse_options(plan_.words_for(kernel));
  rewriter::SourceOptions source = ready_to_parse(options.source, arch_);
  const Texts now = all_texts(draft.texts);
  source.overlay = now;
  rewriter::Kernel parsed = rewriter::Kernel::parse(source, kernel.name);
  draft.tuned_from = originals_;
  if (tunings_of(parsed, now).empty()) return parsed;
  draft.tuned_from = without_tunings_of(parsed, originals_, options.hand_edits);
  for (FileChange& change : changes_between(now, without_tunings_of(parsed, now, options.hand_edits)))
    draft.texts[change.path] = std::move(change.after);
  source.overlay = all_texts(draft.texts);
  return rewriter::Kernel::parse(source, kernel.name);
}

Combination::Draft Combination::with_edit(Draft draft, const Winner& winner, const rewriter::Kernel& parsed,
                                          rewriter::Helpers helpers) const {
  const TunedVariant& variant = *winner.variant;
  const auto text_now = [&](const fs::path& file) {
    if (!originals_.contains(file))
      throw CannotCombine(file.string() + " is not a part of any unit that can be parsed");
    return draft.texts.contains(file) ? draft.texts.at(file) : originals_.at(file);
  };
  std::vector<FileChange> files;
  const fs::path own = fs::weakly_canonical(fs::absolute(parsed.info().place.file));
  for (const fs::path& file : parsed.files()) {
    std::string now = text_now(file);
    files.insert(file == own ? files.begin() : files.end(), {file, draft.tuned_from.at(file), std::move(now)});
  }
  const rewriter::Patch patch = parsed.patch(
      moved_recipe(rewriter::parse_recipe(variant.recipe), files),
      variant.is_guarded ? rewriter::DiffKind::kGuarded : rewriter::DiffKind::kInPlace, helpers, variant.measured);
  // The fallback in another instantiation's host function is a launch too, but not one that this takes.
  if (!variant.is_launched || !patch.launcher_to_call.empty())
    throw CannotCombine("it needs a second kernel, but has no launch to send to one");
  for (const FileChange& change : patch.files) {
    if (change.before != text_now(change.path))
      throw CannotCombine(change.path.string() + " was edited during the merge");
    draft.texts[change.path] = change.after;
  }
  draft.members.push_back({winner.kernel, patch.tuned_kernel, variant.machine_code});
  draft.edited.push_back(parsed.info());
  if (variant.is_guarded) std::ranges::copy(parsed.launch_notes(), std::back_inserter(draft.notes));
  return draft;
}

std::vector<std::string> Combination::units_touched_by(const Texts& texts) const {
  const auto is_changed = [&](const fs::path& file) {
    return texts.contains(file) && (!edited_.contains(file) || edited_.at(file) != texts.at(file));
  };
  std::vector<std::string> touched;
  for (const auto& [name, unit] : units_)
    if (std::ranges::any_of(unit.files, is_changed)) touched.push_back(name);
  return touched;
}

std::optional<FileBuild> Combination::build(UnitState& unit, const Texts& texts) const {
  if (!original_of(unit).get()) return std::nullopt;
  std::vector<FileChange> changes;
  changes.reserve(unit.files.size());
  for (const fs::path& file : unit.files)
    changes.push_back({file, originals_.at(file), texts.contains(file) ? texts.at(file) : originals_.at(file)});
  return unit.nvcc->build_patched(unit.files, changes, Contraction::kFused);
}

void Combination::check(const Draft& draft, const Builds& builds) const {
  for (const Member& member : draft.members) {
    const auto build = builds.find(member.kernel->unit);
    if (build == builds.end()) continue;
    if (code_in(build->second, member.kernel->signature, member.tuned_kernel) == member.machine_code) continue;
    throw CannotCombine(&member == &draft.members.back()
                            ? "in the combined source it compiles to other machine code than it did alone"
                            : "its edit would change the machine code of " + member.kernel->name);
  }
  // Its task saw only the instantiations in its own unit.
  for (const auto& [unit, build] : builds) {
    for (const rewriter::KernelInfo& info : draft.edited) {
      if (const auto hazard = in_place_hazard(units_.at(unit).original.get()->kernels, build.kernels, info))
        throw CannotCombine(fmt::format("in {}, {}", unit, *hazard));
    }
  }
}

std::vector<FileChange> Combination::changes() const {
  Texts texts = edited_;
  for (const auto& [name, unit] : units_)
    for (const fs::path& file : unit.nvcc ? unit.files : std::vector<fs::path>())
      texts.emplace(file, originals_.at(file));
  std::vector<FileChange> files;
  for (const auto& [file, text] : texts) files.push_back({file, originals_.at(file), text});
  return files;
}

bool Combination::alters(const ProfiledKernel& kernel) const {
  const auto build = builds_.find(kernel.unit);
  return build != builds_.end() &&
         code_in(build->second, kernel.signature) != code_in(*units_.at(kernel.unit).original.get(), kernel.signature);
}

std::string Combination::tuned_kernel_of(const ProfiledKernel& kernel) const {
  const auto member = std::ranges::find(members_, &kernel, &Member::kernel);
  return member != members_.end() ? member->tuned_kernel : "";
}

}  // namespace autotune::tuner

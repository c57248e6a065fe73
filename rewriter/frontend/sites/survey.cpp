#include "rewriter/frontend/sites/survey.h"

#include <algorithm>

#include "rewriter/frontend/sites/given_lambda.h"
#include "rewriter/frontend/sites/linkage.h"
#include "rewriter/frontend/sites/neighbours.h"
#include "rewriter/frontend/sites/redirection.h"
#include "rewriter/frontend/sites/specialization.h"

namespace autotune::rewriter {
namespace {

namespace fs = std::filesystem;

const ProjectUnit* own_unit(const SourceOptions& options) {
  const fs::path file = fs::weakly_canonical(fs::absolute(options.file));
  for (const ProjectUnit& unit : options.project->units)
    if (unit.source.file == file) return &unit;
  return nullptr;
}

class Surveyor {
 public:
  Surveyor(const Unit& unit, const SourceOptions& options, const clang::FunctionDecl& kernel, ParsedKernel& parsed)
      : unit_(unit),
        options_(options),
        kernel_(kernel),
        parsed_(parsed),
        scanner_(unit, options, parsed.info.base_name),
        home_{parsed, describe_callee(unit, kernel)} {}

  void survey(const Reach& reach) && {
    if (const Span whole = parsed_.definition.whole) {
      result_->branches = find_branches(unit_, *whole.file);
      result_->neighbours = find_neighbours(unit_, kernel_, *whole.file);
    }
    result_->lambda = describe_given_lambda(unit_, kernel_, *parsed_.assumptions);
    result_->specialization = describe_specialization(unit_, options_, kernel_, parsed_.definition);
    home_.specialization = result_->specialization;
    home_.uses = find_uses(unit_, parsed_.info.base_name, options_.project ? home_.kernel.symbol : "");
    if (options_.project) read_project();
    parsed_.definition.is_named_elsewhere =
        std::ranges::any_of(home_.uses->uses, [&](const Use& use) { return home_.defines(use.callee); });
    read_uses(*home_.uses);
    for (const OtherUnit& other_unit : other_units_)
      if (other_unit.uses) read_uses(*other_unit.uses);
    read_unparsed_attributes();
    adopt(plan_redirection(home_, other_units_));
    if (const Span whole = parsed_.definition.whole; whole && home_.unit && is_made_by_build(whole.file->path)) {
      result_->notes.push_back(
          whole.file->name +
          " is in the build folder, so the build may write it anew. Carry a diff over to what it is made from.");
    }
    reserve_names(reach);
    for (const OtherUnit& other_unit : other_units_) {
      if (home_.has_other_code_in(other_unit)) result_->unit_with_other_code = other_unit.files.front()->source.name;
      guard_tables(other_unit);
      add_relative(other_unit);
    }
    if (const std::string& other = result_->unit_with_other_code; !other.empty())
      result_->notes.push_back("The flags of " + other +
                               " make other code of the kernel, so it is not edited in place.");
    parsed_.surroundings = std::move(result_);
  }

 private:
  // The kernel, or another instance of it.
  bool may_be_ours(const Callee& callee) const {
    const bool may_link = callee.definition.file.empty() && callee.is_external && home_.kernel.is_external;
    return home_.defines(callee) ||
           (may_link && (callee.symbol == home_.kernel.symbol || (callee.is_template && home_.kernel.is_template)));
  }
  bool has_kernel(const OtherUnit& other_unit) const { return other_unit.includes(home_.kernel.definition.file); }
  static bool has_name(const OtherUnit& other_unit) {
    return std::ranges::any_of(other_unit.files, [](const ScannedFile* file) { return !file->mentions.empty(); });
  }

  void read_project() {
    home_.unit = own_unit(options_);
    Search search{options_, parsed_.info.base_name, home_.kernel.symbol, home_.uses->declared,
                  home_.kernel.definition.file};
    std::vector<Mention> mentions;
    for (const SourceFile& file : parsed_.files) {
      const ScannedFile* scanned = scanner_.file(file.path);
      if (scanned) std::ranges::copy(scanned->mentions, std::back_inserter(mentions));
    }
    // In another unit, macros may make a launch of what is something else here.
    for (const Mention& mention : mentions)
      if (mention.form == Mention::Form::kLaunch) search.declarations.erase(mention.name);
    describe_linkage(unit_, kernel_, mentions, home_);
    other_units_ = find_other_units(search, home_.unit, scanner_);
  }

  void note_attributes(const Span& cluster_attribute) {
    parsed_.definition.attributes_are_set = true;
    if (cluster_attribute) {
      parsed_.definition.copy_obstacle = {"", line_of(cluster_attribute).place(),
                                          "the kernel cannot be copied: it runs in clusters"};
    }
  }

  void read_uses(const Uses& uses) {
    for (const Use& use : uses.uses) {
      if (!may_be_ours(use.callee)) continue;
      is_address_taken_ |= !use.is_launch;
      parsed_.info.uses_dynamic_shared |= use.has_dynamic_shared;
      const bool is_tuned = use.callee.symbol.empty() || use.callee.symbol == home_.kernel.symbol;
      if (is_tuned && !parsed_.info.block) parsed_.info.block = use.block;
    }
    for (const auto& [kernel, cluster_attribute] : uses.attribute_calls) {
      if (kernel ? may_be_ours(*kernel) : &uses == &*home_.uses) note_attributes(cluster_attribute);
    }
  }

  // Given the kernel's address, any code of the build may set an attribute.
  void read_unparsed_attributes() {
    for (const OtherUnit& other_unit : other_units_) {
      if (other_unit.uses && other_unit.error.empty()) continue;
      for (const Mention& mention : unexplained(other_unit.mentions, other_unit.uses)) {
        if (!home_.kernel.is_external && !has_kernel(other_unit)) break;
        (mention.form == Mention::Form::kLaunch ? parsed_.info.uses_dynamic_shared : is_address_taken_) = true;
      }
    }
    if (!is_address_taken_) return;
    for (const OtherUnit& other_unit : other_units_) {
      for (const ScannedFile* file : other_unit.files)
        if (file->sets_attributes && !other_unit.uses) note_attributes(file->cluster_attribute);
      if (!other_unit.uses) continue;
      for (const auto& [kernel, cluster_attribute] : other_unit.uses->attribute_calls)
        if (!kernel) note_attributes(cluster_attribute);
      // The parse knows neither the driver's calls, nor an attribute in a variable or in skipped text.
      for (const ScannedFile* file : other_unit.files) {
        const auto is_seen = [&](const Uses::AttributeCall& call) { return static_cast<bool>(call.cluster_attribute); };
        if (file->cluster_attribute && std::ranges::none_of(other_unit.uses->attribute_calls, is_seen))
          note_attributes(file->cluster_attribute);
      }
    }
  }

  // The same bytes, in a file that outlives the other units.
  void keep(Span& span) {
    for (const std::deque<SourceFile>* files : {&parsed_.files, &result_->files}) {
      const auto known = std::ranges::find(*files, span.file->path, &SourceFile::path);
      if (known == files->end()) continue;
      if (known->text != span.file->text) throw InputError(known->name + " changed while it was being read");
      span.file = &*known;
      return;
    }
    span.file = &result_->files.emplace_back(*span.file);
  }

  void keep(std::vector<LaunchSite>& sites) {
    for (LaunchSite& site : sites)
      for (Span* span : {&site.name, &site.opening, &site.closing}) keep(*span);
  }

  void adopt(Redirection plan) {
    keep(plan.sites);
    for (MacroLaunch& use : plan.macro_launches) {
      for (Span* span : {&use.macro, &use.argument, &use.kernel, &use.definition, &use.defined_name}) keep(*span);
      keep(use.launches);
    }
    result_->macro_launches = std::move(plan.macro_launches);
    parsed_.definition.sites = std::move(plan.sites);
    result_->notes = std::move(plan.notes);
    result_->linkage = std::move(plan.linkage);
    if (!result_->linkage) return;
    std::set<Span> places;
    for (Redeclaration each : std::exchange(result_->linkage->redeclarations, {})) {
      keep(each.start);
      keep(each.end);
      if (!places.insert(each.end).second) continue;
      const auto reads_it = [&](const OtherUnit& other_unit) {
        return !other_unit.is_cuda() && other_unit.includes(each.end.file->path);
      };
      const auto hides_it = [&](const IfBranch& branch) {
        return branch.is_for_cuda && branch.text.contains(each.end);
      };
      each.is_read_by_host_compiler = std::ranges::any_of(other_units_, reads_it) &&
                                      std::ranges::none_of(find_branches(unit_, *each.end.file), hides_it);
      result_->linkage->redeclarations.push_back(std::move(each));
    }
  }

  // A unit that compiles the kernel's file sees every new name. The others can meet only those that the linker sees,
  // which are made from the name of a function, or with relocatable code any.
  void reserve_names(const Reach& reach) {
    std::vector<std::string> stems;
    for (const clang::Decl* each : reach.declarations)
      if (each->getAsFunction()) stems.push_back(each->getAsFunction()->getNameAsString() + '_');
    std::map<const ScannedFile*, bool> sees_all;
    for (const OtherUnit& other_unit : other_units_) {
      const bool is_close =
          has_kernel(other_unit) || (other_unit.unit.is_relocatable && home_.unit && home_.unit->is_relocatable);
      for (const ScannedFile* file : other_unit.files) sees_all[file] |= is_close;
      if (!has_name(other_unit)) continue;
      std::set<std::string> macros;
      for (const std::string& define : other_unit.unit.source.defines)
        macros.insert(define.substr(0, define.find_first_of("=(")));
      for (const ScannedFile* file : other_unit.files)
        for (const std::string_view macro : file->macros) macros.emplace(macro);
      parsed_.names_in_kernel.insert(macros.begin(), macros.end());
      parsed_.names_in_file.merge(macros);
    }
    for (const auto& [file, is_close] : sees_all) {
      for (const std::string_view word : file->words)
        if (is_close || std::ranges::any_of(stems, [&](const std::string& stem) { return word.starts_with(stem); }))
          parsed_.names_in_file.emplace(word);
    }
  }

  // With relocatable code, another unit may declare the table `extern __constant__`.
  void guard_tables(const OtherUnit& other_unit) {
    if (!other_unit.unit.is_relocatable) return;
    for (ConstantTable& table : parsed_.constant_tables) {
      const auto names_it = [&](const ScannedFile* file) {
        return file->source.path != table.declaration.file->path && file->words.contains(table.variable->name) &&
               file->words.contains("extern");
      };
      if (table.obstacle.empty() && std::ranges::any_of(other_unit.files, names_it))
        table.obstacle = fmt::format("{} may declare it extern", other_unit.files.front()->source.name);
    }
  }

  void add_relative(const OtherUnit& other_unit) {
    const auto is_included = [&](const SourceFile& file) { return other_unit.includes(file.path); };
    if (!has_name(other_unit) && std::ranges::none_of(parsed_.files, is_included)) return;
    Surroundings::Relative relative{{other_unit.unit}, has_name(other_unit), !other_unit.mentions.empty()};
    for (const ScannedFile* file : other_unit.files) relative.dependent.files.push_back(file->source.path);
    const auto is_redirected = [&](const Use& use) {
      return std::ranges::any_of(parsed_.definition.sites,
                                 [&](const LaunchSite& site) { return FileOffset(site.name) == use.name; });
    };
    relative.dependent.calls_launcher = other_unit.uses && std::ranges::any_of(other_unit.uses->uses, is_redirected);
    result_->relatives.push_back(std::move(relative));
  }

  const Unit& unit_;
  const SourceOptions& options_;
  const clang::FunctionDecl& kernel_;
  ParsedKernel& parsed_;
  Scanner scanner_;
  Home home_;
  std::deque<OtherUnit> other_units_;
  bool is_address_taken_ = false;
  std::shared_ptr<Surroundings> result_ = std::make_shared<Surroundings>();
};

}  // namespace

void add_surroundings(const Unit& unit, const SourceOptions& options, const clang::FunctionDecl& kernel,
                      const Reach& reach, ParsedKernel& parsed) {
  Surveyor(unit, options, kernel, parsed).survey(reach);
}

}  // namespace autotune::rewriter

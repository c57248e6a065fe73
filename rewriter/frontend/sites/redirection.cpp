#include "rewriter/frontend/sites/redirection.h"

#include <algorithm>
#include <map>

#include "rewriter/variants_header.h"

namespace autotune::rewriter {
namespace {

using Form = Mention::Form;

std::string name_of(const OtherUnit& other_unit) { return other_unit.files.front()->source.name; }

// What all units say of one site.
struct Ballot {
  Span name;
  std::optional<LaunchSite> site;
  std::optional<MacroLaunch> macro;
  bool is_wanted = false;
  bool is_linked = false;
  bool is_worth_a_note = false;
  std::vector<Redeclaration> declarations;
  std::string objection;
};

FileOffset definition_of(const std::optional<MacroLaunch>& macro) { return macro ? macro->definition : Span{}; }

// One use of a macro may launch its argument several times.
void add_launches(std::optional<MacroLaunch>& known, const MacroLaunch& more) {
  if (!known) known = more;
  for (const LaunchSite& launch : more.launches) {
    const auto is_it = [&](const LaunchSite& each) { return each.name.begin == launch.name.begin; };
    if (std::ranges::none_of(known->launches, is_it)) known->launches.push_back(launch);
  }
}

class Planner {
 public:
  Planner(const Home& home, const std::deque<OtherUnit>& other_units) : home_(home), other_units_(other_units) {}

  Redirection plan() {
    find_providers();
    count_votes(home_.linkage_obstacle.empty());
    const bool links =
        std::ranges::any_of(ballots_, [](const auto& each) { return each.second.is_linked && passes(each.second); });
    // A static host function serves fewer sites, but what stood in the way of linking is the more telling.
    const std::map<FileOffset, Ballot> first = ballots_;
    if (!links) count_votes(false);

    Redirection result;
    if (links) result.linkage = home_.linkage;
    for (const auto& [position, ballot] : ballots_) {
      if (passes(ballot)) {
        result.sites.push_back(*ballot.site);
        if (ballot.macro) result.macro_launches.push_back(*ballot.macro);
        if (links) std::ranges::copy(ballot.declarations, std::back_inserter(result.linkage->redeclarations));
      } else if (ballot.is_worth_a_note) {
        const std::string& cause =
            first.at(position).objection.empty() ? ballot.objection : first.at(position).objection;
        const Place place = line_of(ballot.name).place();
        result.notes.push_back(
            fmt::format("A guarded diff leaves the launch at {}:{} alone: {}.", place.file, place.line, cause));
      }
    }
    return result;
  }

 private:
  static bool passes(const Ballot& ballot) { return ballot.is_wanted && ballot.objection.empty(); }
  bool is_second_build(const OtherUnit& other_unit) const {
    return home_.unit && other_unit.unit.source.file == home_.unit->source.file;
  }

  bool may_define(const OtherUnit& other_unit, const Mention& mention) const {
    if (mention.form == Form::kDefinition) return mention.parameters == home_.parsed.info.parameters.size();
    // A parse lists the instances that a unit defines.
    if (mention.form == Form::kInstantiation) return !other_unit.uses;
    return mention.form == Form::kMacroArgument && other_unit.is_cuda() &&
           !(other_unit.uses && other_unit.error.empty());
  }

  // Who else may give the linker a kernel that has no host function, or another one.
  void find_providers() {
    provided_ = home_.linked_symbols;
    for (const OtherUnit& other_unit : other_units_) {
      for (const Mention& mention : unexplained(other_unit.mentions, other_unit.uses))
        if (may_define(other_unit, mention)) rivals_.emplace("", &other_unit);
      if (!other_unit.uses && home_.has_other_code_in(other_unit)) rivals_.emplace("", &other_unit);
      if (!other_unit.uses) continue;
      for (const auto& [function, instantiation] : other_unit.uses->defined) {
        const bool has_launcher =
            home_.defines(function) && !function.is_specialized && !home_.has_other_code_in(other_unit) &&
            (!function.is_template || (is_second_build(other_unit) && !instantiation.file.empty()));
        if (has_launcher) provided_.insert(function.symbol);
        if (!has_launcher && function.is_external) rivals_.emplace(function.symbol, &other_unit);
      }
      const auto instantiates = [&](const Use& use) { return use.callee.is_template && home_.defines(use.callee); };
      if (!is_second_build(other_unit) && std::ranges::any_of(other_unit.uses->uses, instantiates))
        rivals_.emplace("", &other_unit);
    }
  }

  bool shares_target(const OtherUnit& other_unit) const {
    return home_.unit && !home_.unit->target.empty() && other_unit.unit.target == home_.unit->target;
  }

  // A library's kernel can lose to another definition, but that of the program itself cannot.
  bool shares_program(const OtherUnit& other_unit) const {
    return shares_target(other_unit) &&
           (home_.uses->has_main || std::ranges::any_of(other_units_, [&](const OtherUnit& each) {
              return shares_target(each) && each.uses && each.uses->has_main;
            }));
  }

  std::string objection_to_link(const OtherUnit& other_unit, const Use& use, bool links) const {
    const Callee& callee = use.callee;
    if (!callee.is_external ||
        (!callee.symbol.empty() && callee.symbol != home_.kernel.symbol && !provided_.contains(callee.symbol)))
      return fmt::format("in {} it launches another kernel", name_of(other_unit));
    if (!links) return home_.linkage_obstacle.empty() ? "the host function is static" : home_.linkage_obstacle;
    if (!callee.symbol.empty() && !provided_.contains(callee.symbol))
      return "the kernel's file does not instantiate it explicitly";
    if (callee.is_template && !other_unit.error.empty()) return unparsed(other_unit);
    for (const auto& [symbol, rival] : rivals_) {
      if ((symbol.empty() || symbol == callee.symbol) && (shares_target(*rival) || !shares_program(other_unit)))
        return fmt::format("{} may be linked with the definition in {}", name_of(other_unit), name_of(*rival));
    }
    if (std::ranges::count(unexplained(other_unit.mentions, other_unit.uses), Form::kDeclaration, &Mention::form) > 0)
      return "an #if gives another build another declaration of the kernel";
    if (home_.unit && home_.unit->has_export_list && !shares_target(other_unit))
      return "a list of exported names may leave the host function out";
    return use.declarations ? "" : "a declaration of the kernel cannot be copied for the host function";
  }

  // The unit compiles the kernel's definition. `other_unit` is null for the kernel's own.
  std::string objection_beside_kernel(const OtherUnit* other_unit, const Use& use, bool links) const {
    const Callee& callee = use.callee;
    const std::optional<Specialization>& specialization = home_.specialization;
    const Definition& definition = specialization ? specialization->primary : home_.parsed.definition;
    if (callee.is_specialized && !home_.kernel.is_specialized && callee.symbol == home_.kernel.symbol)
      return "there the template is specialised";
    if (callee.is_instantiated_elsewhere && (links || callee.symbol == home_.kernel.symbol))
      return "another unit instantiates the template";
    // The linker picks one unit's copy of each kernel, and with it that unit's variables.
    if (other_unit && callee.is_external && !home_.parsed.info.symbols.empty() &&
        (callee.is_template ? other_unit->unit.shares_instances : callee.is_inline))
      return "units share the kernel, but may not share its variables";
    if (links) return use.declarations ? "" : "a declaration of the kernel cannot be copied for the host function";

    const auto required = std::ranges::count(definition.host_parameters, "", &Definition::HostParameter::default_value);
    if (std::cmp_less(use.arguments, required)) return "a later declaration gives its default arguments";
    const FileOffset prototype = definition.prototype;
    const FileOffset name = use.name;
    const bool is_declared = prototype.file == name.file && prototype.offset <= name.offset;
    // The host function must be specialised before its first use.
    const FileOffset end = home_.parsed.definition.whole.finish();
    const bool may_use_it_early =
        specialization && specialization->is_declared_earlier && (name.file != end.file || name.offset < end.offset);
    return (use.site->precedes_definition && !is_declared) || may_use_it_early
               ? "it comes before the kernel's definition"
               : "";
  }

  bool may_edit(const std::vector<Redeclaration>& declarations) const {
    return std::ranges::all_of(declarations, [&](const Redeclaration& each) { return home_.may_edit(each.end); });
  }

  static std::string unparsed(const OtherUnit& other_unit) {
    return fmt::format("Clang cannot parse {} ({})", name_of(other_unit), other_unit.error);
  }

  Ballot& ballot_for(const Span& name) { return ballots_.try_emplace(name, name).first->second; }

  void vote(const OtherUnit* other_unit, const Use& use, bool links) {
    if (!use.name) return;
    const Callee& callee = use.callee;
    const bool is_linked = other_unit && callee.definition.file.empty();
    const bool is_tuned =
        callee.symbol == home_.kernel.symbol && (home_.defines(callee) || (is_linked && callee.is_external));
    const std::string unit = other_unit ? name_of(*other_unit) : home_.parsed.files.front().name;
    Ballot& ballot = ballot_for(use.name);
    std::string objection;
    if (!is_linked && !home_.defines(callee)) {
      objection = fmt::format("in {} it launches another kernel", unit);
    } else if (!use.site) {
      objection =
          "that takes <<<>>> on the kernel's own name, in host code, with settings and arguments that may be evaluated "
          "in any order and copied, and that choose the same kernel in every build";
    } else if (other_unit && home_.has_other_code_in(*other_unit)) {
      objection = fmt::format("the flags of {} make other code of the kernel", unit);
    } else if (ballot.site && definition_of(ballot.macro) != definition_of(use.macro)) {
      objection = "the macro that launches it has several definitions";
    } else if (!home_.may_edit(use.name) || (use.macro && !home_.may_edit(use.macro->definition)) ||
               (links && use.declarations && !may_edit(*use.declarations))) {
      objection = "that takes an edit to a file that the build writes";
    } else {
      objection =
          is_linked ? objection_to_link(*other_unit, use, links) : objection_beside_kernel(other_unit, use, links);
    }

    if (ballot.objection.empty()) ballot.objection = objection;
    ballot.is_worth_a_note |= use.is_launch && is_tuned && (other_unit || objection.empty());
    if (!objection.empty()) return;
    if (!ballot.site || use.site->precedes_definition) ballot.site = use.site;
    if (use.macro) add_launches(ballot.macro, *use.macro);
    ballot.is_linked |= is_linked;
    if (use.declarations) std::ranges::copy(*use.declarations, std::back_inserter(ballot.declarations));
    ballot.is_wanted |= is_tuned || (!other_unit && callee.symbol.empty());
  }

  void count_votes(bool links) {
    ballots_.clear();
    for (const Use& use : home_.uses->uses) vote(nullptr, use, links);
    for (const OtherUnit& other_unit : other_units_) {
      if (other_unit.uses)
        for (const Use& use : other_unit.uses->uses) vote(&other_unit, use, links);
      if (!other_unit.is_cuda() || other_unit.error.empty()) continue;
      for (const Mention& mention : unexplained(other_unit.mentions, other_unit.uses)) {
        if (mention.form != Form::kLaunch && !ballots_.contains(mention.name)) continue;
        Ballot& ballot = ballot_for(mention.name);
        ballot.objection = unparsed(other_unit);
        ballot.is_worth_a_note |= mention.form == Form::kLaunch;
      }
    }
  }

  const Home& home_;
  const std::deque<OtherUnit>& other_units_;
  std::set<std::string> provided_;
  std::multimap<std::string, const OtherUnit*> rivals_;  // by symbol, which is empty if it may be any
  std::map<FileOffset, Ballot> ballots_;
};

}  // namespace

bool is_made_by_build(const std::filesystem::path& file) {
  for (std::filesystem::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    const auto has = [&](const char* name) { return llvm::sys::fs::exists((folder / name).string()); };
    if ((has("CMakeCache.txt") && !has("CMakeLists.txt")) || has("meson-private")) return true;
  }
  return false;
}

bool Home::has_other_code_in(const OtherUnit& other_unit) const {
  if (!other_unit.is_cuda() || !other_unit.includes(kernel.definition.file)) return false;
  if (!other_unit.uses) {
    const auto macros = [](const ProjectUnit& each) {
      std::set<std::string> names(each.source.defines.begin(), each.source.defines.end());
      names.erase(kTuningMacro);
      return names;
    };
    return !unit || macros(other_unit.unit) != macros(*unit);
  }
  const auto& theirs = other_unit.uses->written_code;
  if (!theirs.contains(kernel.definition)) return false;
  const auto ours = uses->written_code.find(kernel.definition);
  return ours == uses->written_code.end() || theirs.at(kernel.definition) != ours->second ||
         (!other_unit.uses->code.empty() && other_unit.uses->code != uses->code);
}

bool Home::may_edit(const Span& place) const {
  return !unit || place.file->path == kernel.definition.file ||
         (!is_made_by_build(place.file->path) && !is_made_by_build(kernel.definition.file));
}

Redirection plan_redirection(const Home& home, const std::deque<OtherUnit>& other_units) {
  return Planner(home, other_units).plan();
}

}  // namespace autotune::rewriter

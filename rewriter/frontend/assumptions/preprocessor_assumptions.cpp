#include "rewriter/frontend/assumptions/preprocessor_assumptions.h"

#include <algorithm>

#include "rewriter/frontend/assumptions/macro_values.h"
#include "rewriter/installed_package.h"

namespace autotune::rewriter {
namespace {

using Kind = Assumption::Kind;
using Origin = Assumption::Origin;

// Wherever device code is compiled.
bool is_always_defined(std::string_view macro) {
  return macro == "__CUDACC__" || macro == "__CUDA_ARCH__" || macro == "__cplusplus";
}

bool tells_version(std::string_view macro) {
  return macro == "__cplusplus" || macro == "CUDART_VERSION" || macro == "CUDA_VERSION" ||
         macro == "__CUDACC_VER_MAJOR__" || macro == "__CUDACC_VER_MINOR__";
}

// Of a macro of the toolkit's. Those of <nv/target> are chosen by #ifs that are not the user's, and so are not seen.
bool tells_architecture(const Unit& unit, const std::string& name, clang::SourceLocation location) {
  for (std::set<std::string> seen, pending{name}; !pending.empty();) {
    const std::string next = pending.extract(pending.begin()).value();
    const clang::MacroInfo* macro = macro_at(unit, next, location);
    if (macro == nullptr || !seen.insert(next).second) continue;
    if (next.starts_with("__CUDA_ARCH_") || next.starts_with("NV_IF_") || next == "NV_DISPATCH_TARGET") return true;
    for (const clang::Token& token : macro->tokens())
      if (token.is(clang::tok::identifier)) pending.insert(token.getIdentifierInfo()->getName().str());
  }
  return false;
}

// On one line, without comments.
std::string joined(const std::vector<Unit::Token>& words) {
  std::string text;
  for (const Unit::Token& word : words) {
    if (!text.empty() && (&word)[-1].span.end != word.span.begin) text += ' ';
    text += word.span.text();
  }
  return text;
}

// That the branch's own condition holds, or that it does not. It can stand beside `&&`.
std::string condition_of(const Directive& directive, bool holds) {
  const std::string text = joined(directive.words);
  if (directive.keyword.ends_with("def"))
    return fmt::format("{}defined({})", holds == directive.keyword.ends_with("ndef") ? "!" : "",
                       directive.first_word());
  const bool is_negated = text.starts_with('!');
  const std::string_view test = std::string_view(text).substr(is_negated ? 1 : 0);
  if (test.find_first_of("|?&<>=!+-*/%^") == std::string_view::npos)
    return fmt::format("{}{}", holds == is_negated ? "!" : "", test);
  return !holds ? "!(" + text + ")" : text.find_first_of("|?") == std::string::npos ? text : "(" + text + ")";
}

// The branches whose conditions were evaluated.
std::vector<const Conditionals::Branch*> tested_branches(const Conditionals::Group& group) {
  std::vector<const Conditionals::Branch*> tested;
  for (const Conditionals::Branch& branch : group.branches) {
    if (branch.directive.keyword != "else") tested.push_back(&branch);
    if (branch.is_compiled) break;
  }
  return tested;
}

}  // namespace

PreprocessorAssumptions::PreprocessorAssumptions(const Unit& unit, const Conditionals& conditionals,
                                                 const ReachedText& text, clang::SourceRange kernel,
                                                 Assumptions& result)
    : unit_(unit),
      conditionals_(conditionals),
      text_(text),
      kernel_(kernel),
      result_(result),
      own_files_(conditionals.files_brought_by(kernel.getEnd())) {
  // What is added beside the kernel lies in the same branches.
  for (const Branch* around = conditionals.branch_at(kernel.getEnd()); around; around = around->group->parent)
    pinned_.insert(around->group);

  for (const ReachedText::Piece& piece : text.pieces())
    pin(conditionals.branch_at(unit.sources().getComposedLoc(piece.file, piece.span.begin)));
  for (const Group& group : conditionals.groups()) {
    // As with the toolkit, what a package leaves out is trusted to give no name another meaning.
    const auto matters = [&](const Branch& branch) {
      return text.contains(branch.location) || (!branch.is_compiled && text.may_be_changed_by(branch) &&
                                                !is_of_other_package(branch.text.file->path, unit.main_file().path));
    };
    if (group.is_evaluated() && !group.is_include_guard && std::ranges::any_of(group.branches, matters))
      pin(&group.branches.front());
  }
  for (const auto& [name, location] : text.mentions()) use_name(name, location);
  add_assertions();
}

PreprocessorAssumptions::Test PreprocessorAssumptions::test_of(const Branch& branch) const {
  Test test;
  std::vector<std::string> expanded;
  bool is_after_defined = branch.directive.keyword.ends_with("def");
  for (const Unit::Token& word : branch.directive.words) {
    if (word.kind != clang::tok::raw_identifier) continue;
    const std::string name(word.span.text());
    if (name != "defined") test.macros.insert(name);
    if (name != "defined" && !is_after_defined) expanded.push_back(name);
    is_after_defined = name == "defined";
  }
  test.reads_value = !expanded.empty();
  while (!expanded.empty()) {
    const clang::MacroInfo* macro = macro_at(unit_, expanded.back(), branch.location);
    expanded.pop_back();
    for (const clang::Token& token : macro ? macro->tokens() : llvm::ArrayRef<clang::Token>()) {
      const clang::IdentifierInfo* inner = token.getIdentifierInfo();
      if (inner && macro->getParameterNum(inner) < 0 && test.macros.insert(inner->getName().str()).second)
        expanded.push_back(inner->getName().str());
    }
  }
  return test;
}

bool PreprocessorAssumptions::differs_on_host(const std::string& macro, clang::SourceLocation location) const {
  return macro.starts_with("__CUDA_ARCH_") ||
         std::ranges::any_of(conditionals_.changes_of(macro), [&](const Conditionals::Placed* change) {
           return is_before(unit_, change->location, location) && depends_on_architecture(change->branch);
         });
}

bool PreprocessorAssumptions::depends_on_architecture(const Branch* branch) const {
  if (branch == nullptr) return false;
  const Group& group = *branch->group;
  if (const auto known = architectural_.find(&group); known != architectural_.end()) return known->second;
  architectural_[&group] = false;
  const auto tests_it = [&](const Branch& each) {
    return std::ranges::any_of(test_of(each).macros,
                               [&](const std::string& macro) { return differs_on_host(macro, each.location); });
  };
  return architectural_[&group] =
             depends_on_architecture(group.parent) || std::ranges::any_of(group.branches, tests_it);
}

// Whether no build changes a tested macro between the test and the kernel, or later.
bool PreprocessorAssumptions::is_settled(const Group& group) const {
  for (const Branch* branch : tested_branches(group)) {
    const bool comes_first = is_before(unit_, branch->location, kernel_.getBegin());
    const clang::SourceLocation start = comes_first ? branch->location : kernel_.getBegin();
    for (const std::string& macro : test_of(*branch).macros) {
      const std::vector<const Conditionals::Placed*> changes = conditionals_.changes_of(macro);
      if (!changes.empty() && is_before(unit_, start, changes.back()->location)) return false;
    }
  }
  return true;
}

bool PreprocessorAssumptions::pin(const Branch* branch, bool may_leave) {
  if (branch == nullptr) return true;
  const bool is_inside_pinned = pin(branch->group->parent, may_leave);
  return pin(*branch->group, may_leave) && is_inside_pinned;
}

bool PreprocessorAssumptions::pin(const Group& group, bool may_leave) {
  if (group.is_include_guard || !group.is_evaluated() || pinned_.contains(&group)) return true;
  const bool has_conditions = is_settled(group);
  if (!has_conditions && may_leave) return false;
  pinned_.insert(&group);
  has_conditions ? copy_conditions(group) : mark(group);
  return true;
}

void PreprocessorAssumptions::pin_architecture(clang::SourceLocation location) {
  const clang::MacroInfo* number = macro_at(unit_, "__CUDA_ARCH__", location);
  if (number == nullptr) return obstruct(location, "__CUDA_ARCH__ is not defined here");
  add({.kind = Kind::kCondition,
       .subject = "__CUDA_ARCH__ == " + value_of_macro(unit_, "__CUDA_ARCH__", *number).text,
       .is_for_device = true});
}

void PreprocessorAssumptions::copy_conditions(const Group& group) {
  for (const Branch* branch : tested_branches(group)) {
    const Test test = test_of(*branch);
    if (!test.reads_value && std::ranges::all_of(test.macros, is_always_defined)) continue;
    add({.kind = Kind::kCondition,
         .subject = condition_of(branch->directive, branch->is_compiled),
         .is_for_device = depends_on_architecture(branch)});
  }
}

void PreprocessorAssumptions::mark(const Group& group) {
  const Branch& first = group.branches.front();
  if (is_before(unit_, first.location, kernel_.getBegin()) && !text_.contains(first.location)) {
    for (const Branch& branch : group.branches) {
      if (group.taken() != nullptr && !branch.is_compiled) continue;
      add({.kind = branch.is_compiled ? Kind::kCompiled : Kind::kSkipped,
           .place = branch.text.finish(),
           .is_for_device = depends_on_architecture(&branch)});
    }
    return;
  }
  // A mark would come too late. Macros that the source defines itself decide the same in every build.
  for (const Branch* branch : tested_branches(group)) {
    for (const std::string& macro : test_of(*branch).macros) {
      if (conditionals_.definition_at(macro, branch->location) == nullptr)
        return obstruct(branch->location, fmt::format("'{}' is changed after the kernel starts", macro));
      use_name(macro, branch->location);
    }
  }
}

void PreprocessorAssumptions::use_name(const std::string& name, clang::SourceLocation location) {
  const clang::MacroInfo* macro = macro_at(unit_, name, location);
  if (!used_.emplace(name, macro).second) return;
  std::vector<const Conditionals::Placed*> changes = conditionals_.changes_of(name);
  std::erase_if(changes,
                [&](const Conditionals::Placed* change) { return !is_before(unit_, change->location, location); });
  const Conditionals::Placed* definition = conditionals_.definition_at(name, location);
  if (definition != nullptr && is_only_specifiers(*definition, changes)) return;

  if (macro != nullptr && tells_version(name))
    add({.kind = Kind::kCondition, .subject = name + " == " + value_of_macro(unit_, name, *macro).text});
  bool is_pinned = true;
  for (const Conditionals::Placed* change : changes) is_pinned &= pin(change->branch, true);
  if (macro == nullptr || is_systems(unit_, *macro) || name.starts_with("__CUDA_ARCH_")) {
    for (const Conditionals::Placed* change : changes) pin(change->branch);
    if (macro != nullptr && tells_architecture(unit_, name, location)) pin_architecture(location);
    return;
  }

  const bool is_given = definition == nullptr || is_outside_kernel_file(definition->directive.line);
  const bool can_compare = !differs_on_host(name, location) && macro_at(unit_, name, kernel_.getBegin()) == macro &&
                           macro_at(unit_, name, kernel_.getEnd()) == macro;
  if (is_pinned && !is_given) {
    if (can_compare && compare_text(name, *macro, Origin::kSource)) return;
    if (is_before(unit_, kernel_.getEnd(), conditionals_.changes_of(name).back()->location))
      compare_in_header(name, *macro, definition->directive.line);
    return;
  }
  if (can_compare && compare_text(name, *macro, Origin::kBuild)) return;
  if (definition == nullptr)
    return obstruct(location, fmt::format("the text that a flag gives '{}' cannot be compared", name));
  for (const Conditionals::Placed* change : changes) pin(change->branch);
  if (is_given) add({.kind = Kind::kCompiled, .place = definition->directive.line.start(), .is_about_includer = true});
}

// Where only an edit can change a macro, its code counts as the kernel's own, and only numbers and types are compared.
bool PreprocessorAssumptions::compare_text(const std::string& name, const clang::MacroInfo& macro, Origin origin) {
  const MacroValue value = value_of_macro(unit_, name, macro);
  Assumption assumption{.origin = origin, .subject = value.use, .value = value.text};
  if (value.form == MacroValue::Form::kType) {
    assumption.kind = origin == Origin::kSource ? Kind::kType : Kind::kTypeMacro;
  } else if (origin == Origin::kSource && value.form == MacroValue::Form::kInteger) {
    assumption.kind = Kind::kNumber;
  } else if (origin == Origin::kBuild && value.form != MacroValue::Form::kUnquotable) {
    assumption.kind = Kind::kText;
    assumption.is_number = value.form == MacroValue::Form::kInteger;
  } else {
    return false;
  }
  add(assumption);
  return true;
}

// A header that is included further down may find the macro changed.
void PreprocessorAssumptions::compare_in_header(const std::string& name, const clang::MacroInfo& macro,
                                                const Span& definition) {
  const MacroValue value = value_of_macro(unit_, name, macro);
  add({.kind = value.form == MacroValue::Form::kUnquotable ? Kind::kCompiled : Kind::kText,
       .origin = Origin::kSource,
       .subject = value.use,
       .value = value.text,
       .place = definition.start(),
       .is_for_header = true});
}

// A rewrite may lose what NDEBUG drops. What NDEBUG would drop matters only if it has an effect.
void PreprocessorAssumptions::add_assertions() {
  for (const auto& [name, location] : text_.mentions()) {
    if (name != "assert") continue;
    const bool is_dropped = macro_at(unit_, "NDEBUG", location) != nullptr;
    if (is_dropped || text_.has_assertion_with_effects())
      add({.kind = Kind::kCondition, .subject = is_dropped ? "defined(NDEBUG)" : "!defined(NDEBUG)"});
  }
}

void PreprocessorAssumptions::add(const Assumption& assumption) {
  if (assumption.place && !assumption.is_for_header && is_installed(assumption.place.file->path) && !result_.obstacle) {
    result_.obstacle = {"", line_of(assumption.place).place(),
                        "another build could be told from this one only by an edit of this installed header"};
  }
  if (std::ranges::count(result_.all, assumption) == 0) result_.all.push_back(assumption);
}

void PreprocessorAssumptions::obstruct(clang::SourceLocation location, const std::string& cause) {
  if (!result_.obstacle)
    result_.obstacle = {"", unit_.line(location).place(), "another build could not be told from this one: " + cause};
}

}  // namespace autotune::rewriter

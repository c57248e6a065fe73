#include "tuner/report/console.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <sstream>
#include <tuple>

#include <ranges>
#include "tuner/report/console_diagnosis.h"
#include "tuner/report/output_files.h"
#include "tuner/report/text.h"
#include "tuner/search/ranking.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostViableRows = 8;
constexpr std::size_t kMostFailedRows = 4;
constexpr std::size_t kMostRefusals = 12;

std::string describe(const Dim3& dim) {
  if (dim.z != 1) return fmt::format("{}x{}x{}", dim.x, dim.y, dim.z);
  return dim.y != 1 ? fmt::format("{}x{}", dim.x, dim.y) : std::to_string(dim.x);
}

std::string describe(const rewriter::Refusal& refusal) {
  return fmt::format("{}: {}{}", tuner::describe(refusal.place), refusal.rewrite.empty() ? "" : refusal.rewrite + ": ",
                     refusal.reason);
}

double gain(const TriedVariant& original, const TriedVariant& variant) {
  return variant.cost() > 0 ? original.cost() / variant.cost() : 1;
}

// The best few, the original, and the first few that failed.
std::vector<const TriedVariant*> rows_of(const std::vector<TriedVariant>& variants) {
  std::vector<const TriedVariant*> viable;
  std::vector<const TriedVariant*> failed;
  for (const TriedVariant& variant : std::span(variants).subspan(1)) {
    if (variant.status != Status::kDuplicate) (variant.viable() ? viable : failed).push_back(&variant);
  }
  std::ranges::sort(viable, {}, [](const TriedVariant* variant) { return std::tuple(variant->cost(), variant); });
  viable.resize(std::min(viable.size(), kMostViableRows));
  failed.resize(std::min(failed.size(), kMostFailedRows));
  viable.insert(std::ranges::upper_bound(viable, variants.front().cost(), {}, &TriedVariant::cost), &variants.front());
  viable.insert(viable.end(), failed.begin(), failed.end());
  return viable;
}

void print_variants(std::ostream& out, const Report& report) {
  const std::vector<TriedVariant>& variants = report.search.variants;
  if (variants.empty()) return;
  const std::vector<const TriedVariant*> rows = rows_of(variants);
  std::size_t width = 0;
  for (const TriedVariant* row : rows) width = std::max(width, rewriter::to_string(row->recipe).size());

  const auto print_row = [&](const auto&... cells) {
    out << fmt::format("{:<{}}  {:>9}  {:>8}  {:>9}  {:>6}  {:>5}\n", cells...);
  };
  out << '\n';
  print_row("Variants", width + 2, report.gpu ? "time, us" : "", report.gpu ? "speed-up" : "model", "registers",
            "shared", "stack");
  for (const TriedVariant* row : rows) {
    const std::string name = "  " + rewriter::to_string(row->recipe);
    if (!row->viable()) {
      out << fmt::format("{:<{}}  {}: {}\n", name, width + 2, to_string(row->status), headline(row->detail));
      continue;
    }
    print_row(name, width + 2, row->microseconds ? fmt::format("{:.1f}", row->cost()) : "",
              fmt::format("{:.2f}x", gain(variants.front(), *row)), row->resources->registers,
              row->resources->shared_bytes, row->resources->stack_bytes);
  }
  if (variants.size() > rows.size())
    out << fmt::format("  and {} more in report.json\n", variants.size() - rows.size());
}

void print_refusals(std::ostream& out, const Report& report) {
  std::vector<rewriter::Refusal> refusals(report.search.refusals.begin(), report.search.refusals.end());
  std::ranges::sort(refusals, {}, [](const rewriter::Refusal& refusal) { return std::tie(refusal.place, refusal); });
  if (!refusals.empty()) out << "\nRefusals\n";
  for (const rewriter::Refusal& refusal : std::span(refusals).first(std::min(refusals.size(), kMostRefusals))) {
    out << "  " << describe(refusal) << '\n';
  }
  if (refusals.size() > kMostRefusals) {
    out << fmt::format("  and {} more in report.json\n", refusals.size() - kMostRefusals);
  }
}

void print_shares(std::ostream& out, const Report& report) {
  if (report.shares.size() < 2) return;
  out << fmt::format("\n{:<34}{:>8}{:>8}\n", "Steps, added one by one", "gain", "share");
  for (const auto& [step, gain, share] : report.shares) {
    out << fmt::format("  {:<32}", rewriter::to_string({step}))
        << (gain && share ? fmt::format("{:>7.2f}x{:>7.0f}%\n", *gain, 100 * *share) : "   with the next\n");
  }
}

std::string describe(const Finalist::Confirmation& confirmed) {
  switch (confirmed.match) {
    case Match::kIdentical: return "The results are identical, bit for bit.";
    case Match::kAtomicOrder:
      return "Only what the order of atomics decides differs, as between runs of the original: the rounding of their "
             "sums, or the order of rows that they append.";
    case Match::kFusedMultiplyAdd:
      return "Floats differ in their last bits, because nvcc fuses other multiply-adds; with --fmad=false they agree.";
    case Match::kReordered:
      return fmt::format(
          "Sums of floats are reordered. Against a twin in higher precision the largest error is {:.1f} units in the "
          "last "
          "place, and the original's is {:.1f}. Other buffers are identical.",
          confirmed.errors->tuned, confirmed.errors->original);
  }
  return {};
}

// What the other setting of --reorder would give.
void print_other_order(std::ostream& out, const Report& report) {
  const std::vector<TriedVariant>& variants = report.search.variants;
  if (const std::optional<ReorderingGain>& other = report.reordering_gain) {
    out << "--reorder lets sums of floats change their order. "
        << (other->speedup ? fmt::format("A first try with it, {}, was screened at {:.2f}x.\n",
                                         rewriter::to_string(other->recipe), *other->speedup)
                           : fmt::format("The static model expects more of {}, which was not timed.\n",
                                         rewriter::to_string(other->recipe)));
  } else if (report.winner() != nullptr && report.winner()->errors() && variants.size() > 2) {
    const TriedVariant& exact = std::ranges::min(variants, {}, [](const TriedVariant& each) {
      return std::tuple(!each.viable() || each.match == Match::kReordered, each.cost());
    });
    if (!exact.recipe.empty())
      out << fmt::format("In the original's order, {} was screened at {:.2f}x.\n", rewriter::to_string(exact.recipe),
                         gain(variants.front(), exact));
  }
}

void print_checks(std::ostream& out, const Report& report) {
  std::vector<std::string> sound;
  for (const auto& [inputs, doubt] : report.checks) {
    if (doubt.empty()) {
      sound.push_back(inputs);
    } else {
      out << fmt::format("The check on {} proves little: {}.\n", inputs, doubt);
    }
  }
  if (!sound.empty()) out << fmt::format("Verified on {}.\n", fmt::join(sound, "; "));
}

void print_shipped(std::ostream& out, const Report& report) {
  const rewriter::VariantsHeader& header = report.header;
  if (!header.refusal.empty()) out << "variants.cuh leaves finalists out: " << header.refusal << ".\n";
  if (header.finalists.empty()) return;
  out << fmt::format("variants.cuh holds {} {} finalist{}, for the embedded runtime to choose from.\n",
                     header.finalists.size(),
                     !report.gpu             ? "unverified"
                     : header.reordering > 0 ? "verified"
                                             : "bit-identical",
                     header.finalists.size() == 1 ? "" : "s");
  if (header.reordering > 0)
    out << fmt::format("Those that reorder sums, {} in all, run only after allow_reordering().\n", header.reordering);
}

void print_boundary(std::ostream& out, const Report& report) {
  const Finalist& choice = *report.choice();
  const std::size_t timed = choice.other_launches.size();
  if (choice.boundary_text.empty()) {
    if (timed > 0) out << fmt::format("It lost in none of {} timings of other launches.\n", timed);
    return;
  }
  const std::string source = choice.boundary.empty() ? "the recipe's"
                             : !report.gpu           ? "the static model's guess"
                                                     : fmt::format("from {} timings of other launches", timed);
  out << fmt::format("The tuned kernel runs for launches with {}, and the original for others. That boundary is {}.\n",
                     choice.boundary_text, source);
  if (!choice.boundary.empty())
    out << fmt::format("To get this diff again: {}--recipe '{}'\n",
                       rewriter::may_reorder(choice.recipe) ? "--reorder " : "",
                       rewriter::to_string(choice.whole_recipe()));
}

void print_withheld(std::ostream& out, const Report& report) {
  if (!report.withheld) return;
  const auto& [recipe, speedup, reason] = *report.withheld;
  out << fmt::format("{:.2f}x is within reach, but not as a diff: {}.\n", speedup,
                     reason.substr(0, reason.find_last_not_of(". ") + 1));
  out << (std::ranges::count(report.header.finalists, recipe) > 0
              ? fmt::format(
                    "To get it, launch through variants.cuh, which holds {}. Or remove that cause, and tune again.\n",
                    rewriter::to_string(recipe))
              : fmt::format("To get it, remove that cause, and tune again. {}--recipe '{}' tries just that variant.\n",
                            rewriter::may_reorder(recipe) ? "--reorder " : "", rewriter::to_string(recipe)));
}

void print_passed_over(std::ostream& out, const Report& report) {
  for (std::size_t rank = 0; const std::size_t index : report.passed_over) {
    const Finalist& other = report.finalists[index];
    out << fmt::format("Passed over: {:.2f}x for {} lines{}, with {}. It is in {}.\n",
                       other.confirmation->speedup.median, other.diff.changed_lines,
                       other.guarded() ? " and a second kernel" : "", rewriter::to_string(other.recipe),
                       kPassedOverDiffs.at(rank++));
  }
}

void print_suggested_parameters(std::ostream& out, const Report& report) {
  constexpr std::size_t kMostSuggested = 3;
  std::string flags;
  for (const rewriter::Constant& each : report.suggested_parameters | std::views::take(kMostSuggested)) {
    const int value = std::stoi(each.value);
    flags += fmt::format(" --param {}={},{},{}", each.name, value / 2, value, 2 * value);
  }
  if (!flags.empty())
    out << "If your code is right for other values, its own constants can be searched too:" << flags << '\n';
}

void print_verdict(std::ostream& out, const Report& report) {
  const Finalist* choice = report.choice();
  if (report.parameters) out << report.parameters->verdict() << '\n';
  if (report.parameters_diff) out << (choice != nullptr ? "With those constants: " : "The diff sets them. ");
  if (choice == nullptr) {
    print_withheld(out, report);
    if (!report.passed_over.empty()) {
      const Finalist& best = report.finalists[report.passed_over.front()];
      out << fmt::format(
          "{:.2f}x was confirmed, and such a diff needs {:.2f}x to be worth it. --min-gain sets that floor.\n",
          best.confirmation->speedup.median,
          report.least_gain.value_or(floor_for(best.diff.changed_lines, best.guarded())));
    } else if (!report.withheld) {
      out << (report.parameters_diff ? "No rewrite on top was confirmed as clearly faster.\n"
              : report.gpu           ? "No change: no variant was confirmed as clearly faster.\n"
                                     : "Unmeasured: the static model found no variant to suggest.\n");
    }
    print_passed_over(out, report);
    return print_other_order(out, report);
  }
  const std::string recipe = rewriter::to_string(choice->recipe);
  if (const auto& confirmed = choice->confirmation) {
    out << fmt::format("{:.2f}x faster with {} (95% interval {:.2f}x to {:.2f}x).\n", confirmed->speedup.median, recipe,
                       confirmed->speedup.low, confirmed->speedup.high);
    out << fmt::format("{:.1f} us before and {:.1f} us after: built by nvcc, medians of {} runs each with a {} L2.\n",
                       confirmed->original_microseconds.median, confirmed->microseconds.median,
                       confirmed->speedup.samples, confirmed->warm_l2 ? "warm" : "cold");
    out << describe(*confirmed) << '\n';
    print_checks(out, report);
    if (const Finalist* other = report.in_place ? &report.finalists[*report.in_place] : nullptr;
        other && other->confirmation) {
      out << fmt::format("With no other launch, {} is {:.2f}x faster: see {}.\n", rewriter::to_string(other->recipe),
                         other->confirmation->speedup.median, kInPlaceDiff);
    }
  } else {
    out << fmt::format("Unmeasured: the static model suggests {}. {} builds with nvcc, but was not run or timed.\n",
                       recipe, report.confirms_on_slice ? "Its device code" : "It");
  }
  if (!choice->why_guarded.empty()) out << "The diff keeps the original kernel: " << choice->why_guarded << ".\n";
  print_boundary(out, report);
  print_passed_over(out, report);
  print_withheld(out, report);
  print_other_order(out, report);
}

// For a run that offers nothing.
void print_obstacles(std::ostream& out, const Report& report) {
  constexpr std::size_t kMostLines = 3;
  std::vector<std::string> lines;
  for (const TriedVariant& variant : report.search.variants) {
    // A duplicate matters only if it is the one variant that was asked for.
    if (variant.viable() || (variant.status == Status::kDuplicate && report.search.variants.size() > 2)) continue;
    lines.push_back(fmt::format("{}: {}: {}", rewriter::to_string(variant.recipe), to_string(variant.status),
                                headline(variant.detail)));
  }
  lines.resize(std::min(lines.size(), kMostLines - 1));
  for (const rewriter::Refusal& refusal : report.search.refusals) lines.push_back(describe(refusal));
  for (const std::string& line : std::span(lines).first(std::min(lines.size(), kMostLines)))
    out << "  " << line << '\n';
}

}  // namespace

std::string describe(const LaunchShape& shape) {
  std::string text = fmt::format("grid {}, block {}", describe(shape.grid), describe(shape.block));
  if (shape.shared_bytes != 0) text += fmt::format(", {} bytes of dynamic shared memory", shape.shared_bytes);
  return text;
}

std::string describe_progress(const SearchResult& search) {
  const TriedVariant& best =
      std::ranges::min(search.variants, {}, [](const TriedVariant& v) { return std::tuple(!v.viable(), v.cost()); });
  return fmt::format("  {:3} tried; best so far {}, {:.2f}x{}", search.variants.size() - 1,
                     rewriter::to_string(best.recipe), gain(search.variants.front(), best),
                     best.microseconds ? "" : " by the model");
}

std::string describe_verdict(const Report& report) {
  std::ostringstream text;
  print_verdict(text, report);
  print_suggested_parameters(text, report);
  return text.str();
}

void print_brief(std::ostream& out, const Report& report, const fs::path& page, const fs::path& diff, bool has_colour) {
  constexpr std::ptrdiff_t kLongestShownDiff = 20;
  Terminal terminal(out, has_colour);
  std::ostringstream verdict;
  print_verdict(verdict, report);
  if (!report.chosen && report.passed_over.empty() && !report.withheld) print_obstacles(verdict, report);
  print_suggested_parameters(verdict, report);
  print_shipped(verdict, report);
  terminal.text('\n' + verdict.str());
  if (!report.chosen && report.explanation.bound) terminal.paragraph(report.explanation.bound->text);
  print_top_findings(terminal, report);
  if (const Diff* offered = report.diff()) {
    terminal.text(std::ranges::count(offered->text, '\n') <= kLongestShownDiff
                      ? '\n' + offered->text
                      : fmt::format("\nThe diff changes {} lines: {}\n", offered->changed_lines, diff.string()));
  }
  terminal.text(fmt::format("\nTook {:.1f} s. The report is {}\n", report.seconds, page.string()));
}

void print_report(std::ostream& out, const Report& report, const fs::path& page, bool has_colour) {
  Terminal terminal(out, has_colour);
  print_diagnosis(terminal, report);
  terminal.text("\n");
  for (const std::string& line : summary_of(report)) terminal.paragraph(line);

  std::ostringstream rest;
  if (!report.explains_only) {
    print_variants(rest, report);
    print_refusals(rest, report);
    print_shares(rest, report);
    if (report.diff() != nullptr) rest << '\n' << report.diff()->text;
    rest << '\n';
    print_verdict(rest, report);
    print_suggested_parameters(rest, report);
    print_shipped(rest, report);
  }
  rest << fmt::format("Took {:.1f} s. The report is {}\n", report.seconds, page.string());
  terminal.text(rest.str());
}

}  // namespace autotune::tuner

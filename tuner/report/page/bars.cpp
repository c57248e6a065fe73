// The variants' times and the units' loads, as bars.
#include "rewriter/stable_sort.h"
#include "tuner/report/console.h"
#include "tuner/report/page/parts.h"
#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

constexpr std::size_t kMostShown = 8;

Html bar(double percent, std::string_view style) {
  return html("<div class='bar {}' style='width:{:.1f}%'></div>", style, std::clamp(percent, 0.0, 100.0));
}

// Lines break between steps, and not at their hyphens.
Html recipe_cell(const rewriter::Recipe& recipe) {
  Html steps;
  for (const rewriter::Step& step : recipe) steps += html("<span>{}</span> ", rewriter::to_string({step}));
  return recipe.empty() ? html("original") : steps;
}

Table steps_table(const Report& report) {
  Table table{.header = {"The winner's steps, added one by one", "gain", "share"}};
  if (report.shares.size() < 2) return table;
  for (const auto& [step, gain, share] : report.shares) {
    table.rows.push_back({rewriter::to_string({step}), gain ? fmt::format("{:.2f}×", *gain) : "with the next",
                          share ? fmt::format("{:.0f}%", 100 * *share) : ""});
  }
  return table;
}

Html time_cells(const runtime::Estimate& time, double longest, std::string_view style) {
  const double low = std::min(100.0, 100 * time.low / longest);
  return html(
      "<td class='track'><div>{}<div class='spread' style='left:{:.1f}%;width:{:.1f}%'></div></div></td>"
      "<td class='figure'>{:.1f}</td><td class='figure legend'>{:.1f} to {:.1f}</td>",
      bar(100 * time.median / longest, style), low, std::min(100.0, 100 * time.high / longest) - low, time.median,
      time.low, time.high);
}

Html confirmed_part(const Report& report) {
  if (!report.gpu || report.finalists.empty()) return {};
  const Finalist& first = report.chosen ? *report.choice() : report.finalists.front();
  double longest = first.confirmation->original_microseconds.high;
  for (const Finalist& finalist : report.finalists)
    longest = std::max(longest, finalist.confirmation->microseconds.high);
  Html rows = html("<tr><td class='recipe'>original</td>{}<td></td></tr>\n",
                   time_cells(first.confirmation->original_microseconds, longest, "before"));
  for (const Finalist& finalist : report.finalists) {
    const bool is_chosen = &finalist == report.choice();
    rows += html("<tr class='{}'><td class='recipe'>{}</td>{}<td class='figure'>{:.2f}×</td></tr>\n",
                 is_chosen ? "chosen" : "", recipe_cell(finalist.recipe),
                 time_cells(finalist.confirmation->microseconds, longest, is_chosen ? "after" : "other"),
                 finalist.confirmation->speedup.median);
  }
  return html(
      "<div class='scroll'><table><tr><th class='text'>Confirmed with nvcc</th><th></th><th class='figure'>µs</th>"
      "<th class='figure'>spread</th><th class='figure'>speed-up</th></tr>{}</table></div>"
      "<p class='legend'>Medians with a {} L2, and their 95% intervals. Among ties, the shortest diff is "
      "chosen.</p>\n",
      rows, report.warm_l2 ? "warm" : "cold");
}

Html screened_table(const Report& report, const std::vector<const TriedVariant*>& variants) {
  const TriedVariant& original = report.search.variants.front();
  double longest = original.cost();
  for (const TriedVariant* variant : variants)
    longest = std::max(longest, variant->microseconds ? variant->microseconds->high : variant->cost());
  Html rows;
  for (const TriedVariant* variant : variants) {
    const char* style = variant == &original ? "before" : "other";
    rows += html("<tr><td class='recipe'>{}</td>{}<td class='figure'>{:.2f}×</td><td class='figure'>{}</td></tr>\n",
                 recipe_cell(variant->recipe),
                 variant->microseconds ? time_cells(*variant->microseconds, longest, style)
                                       : html("<td class='track' colspan='3'><div>{}</div></td>",
                                              bar(100 * variant->cost() / longest, style)),
                 original.cost() / variant->cost(), variant->resources->registers);
  }
  return html("<div class='scroll'><table><tr>{}<th class='figure'>registers</th></tr>{}</table></div>\n",
              report.gpu ? html("<th class='text'>Screened</th><th></th><th class='figure'>µs</th><th "
                                "class='figure'>spread</th><th class='figure'>speed-up</th>")
                         : html("<th class='text'>Compiled, not run</th><th class='text' colspan='3'>modelled "
                                "cost</th><th class='figure'>by the model</th>"),
              rows);
}

Html folded(std::size_t count, std::string_view what, const Html& content) {
  return count == 0 ? Html() : html("<details><summary>{} {}</summary>{}</details>\n", count, what, content);
}

}  // namespace

Html variants_part(const Report& report) {
  const std::vector<TriedVariant>& variants = report.search.variants;
  if (variants.size() < 2) return {};
  std::vector<const TriedVariant*> best;
  Table failed{.header = {"Recipe", "status", "cause"}, .text_columns = 3};
  for (const TriedVariant& variant : std::span(variants).subspan(1)) {
    if (variant.viable()) {
      best.push_back(&variant);
    } else {
      failed.rows.push_back(
          {rewriter::to_string(variant.recipe), std::string(to_string(variant.status)), headline(variant.detail)});
    }
  }
  rewriter::sort_stably(best, &TriedVariant::cost);
  const std::vector<const TriedVariant*> rest(
      best.begin() + static_cast<std::ptrdiff_t>(std::min(best.size(), kMostShown)), best.end());
  best.resize(best.size() - rest.size());
  best.insert(best.begin(), &variants.front());

  Html part = confirmed_part(report);
  part += table_of(steps_table(report));
  part += screened_table(report, best);
  if (report.gpu)
    part += html(
        "<p class='legend'>A few samples each, from the search's own builds. These times only choose the "
        "finalists.</p>");
  part += folded(rest.size(), "more", screened_table(report, rest));
  return part += folded(failed.rows.size(), "failed or duplicate", table_of(failed));
}

Html limits_part(const Report& report) {
  Html rows;
  std::optional<bool> is_memory;
  for (const Unit& unit : busy_units(report)) {
    if (std::exchange(is_memory, unit.is_memory) != unit.is_memory) {
      rows += html("<tr><th class='text'>{}</th><th></th><th class='figure'>original</th>{}</tr>",
                   unit.is_memory ? "Memory" : "Arithmetic",
                   report.counters_after.empty() ? Html() : html("<th class='figure'>tuned</th>"));
    }
    Html bars;
    Html figures;
    for (const auto& [counters, style] :
         {std::pair(&report.counters_before, "before"), std::pair(&report.counters_after, "after")}) {
      if (counters->empty()) continue;
      bars += bar(Counters(*counters)[unit.counter], style);
      figures += html("<td class='figure'>{:.0f}%</td>", Counters(*counters)[unit.counter]);
    }
    rows += html("<tr><td class='text'>{}</td><td class='track peak'><div>{}</div></td>{}</tr>\n", unit.label, bars,
                 figures);
  }
  if (rows.markup.empty())
    return html("<p class='legend'>The distance to the memory and arithmetic limits needs a GPU's counters.</p>");
  return html(
      "<div class='scroll'><table>{}</table></div><p class='legend'>Each unit's load as a share of its peak{}. About "
      "90% is the "
      "most that a kernel reaches. A busy unit need not be doing useful work: conflicts and wasted sectors count "
      "too.</p>",
      rows, report.counters_after.empty() ? "" : ": the original in grey, and the tuned kernel in green");
}

}  // namespace autotune::tuner

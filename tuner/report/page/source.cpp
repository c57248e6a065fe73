// The ranked findings, and the source with each of them at its line.
#include <map>

#include "rewriter/stable_sort.h"
#include "tuner/report/page/parts.h"
#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

struct Annotation {
  const rewriter::Excerpt* where;
  const char* severity;
  Html message;
};

const char* severity_of(const JudgedFinding& finding) { return finding.is_note ? "note" : "warning"; }

// A file's name is the user's text, so its listing's position stands for it.
std::string anchor_of(const Explanation& explanation, const rewriter::Place& place) {
  const auto listing =
      std::ranges::find(explanation.listings, place.file, [](const auto& each) { return each.first.file; });
  return fmt::format("line-{}-{}", listing - explanation.listings.begin(), place.line);
}

std::map<rewriter::Place, std::vector<Annotation>> annotations_in(const Explanation& explanation) {
  std::map<rewriter::Place, std::vector<Annotation>> annotations;
  int rank = 0;
  for (const JudgedFinding& finding : explanation.findings) {
    ++rank;
    for (const rewriter::Finding::Site& site : finding.sites) {
      annotations[site.where.place].push_back(
          {&site.where, severity_of(finding),
           html("<a class='rank' href='#finding-{0}'>{0}</a> {1}", rank, site.message)});
    }
  }
  for (const rewriter::Remark& remark : explanation.remarks)
    annotations[remark.where.place].push_back({&remark.where, "note", html("{}", remark.message)});
  return annotations;
}

// Of marks that overlap, the first is drawn.
Html marked(std::string_view line, std::vector<Annotation> annotations) {
  rewriter::sort_stably(annotations, [](const Annotation& each) { return each.where->column; });
  Html text;
  std::size_t done = 0;
  for (const Annotation& annotation : annotations) {
    const auto start = static_cast<std::size_t>(annotation.where->column - 1);
    if (start < done || start >= line.size()) continue;
    const std::string_view part = line.substr(start, annotation.where->length);
    text += html("{}<mark class='{}'>{}</mark>", line.substr(done, start - done), annotation.severity, part);
    done = start + part.size();
  }
  return text += html("{}", line.substr(done));
}

Html gain_badge(const JudgedFinding& finding) {
  if (finding.measured_gain())
    return html("<span class='gain measured'>{:.2f}× measured</span>", *finding.measured_gain());
  if (finding.estimated_gain)
    return html("<span class='gain'>about {:.1f}×, estimated</span>", *finding.estimated_gain);
  return {};
}

}  // namespace

Html findings_part(const Explanation& explanation) {
  Html cards;
  int rank = 0;
  for (const JudgedFinding& finding : explanation.findings) {
    Html places;
    for (const rewriter::Finding::Site& site : finding.sites)
      places += html(" · <a href='#{}'>{}:{}</a>", anchor_of(explanation, site.where.place), describe(site.where.place),
                     site.where.column);
    Html details;
    for (const auto& [label, text] : details_of(finding)) details += html("<dt>{}</dt><dd>{}</dd>", label, text);
    cards += html(
        "<article id='finding-{0}' class='{1}'><h3><span class='rank'>{0}</span><span "
        "class='message'>{2}</span>{3}</h3>"
        "<p class='legend'>{4}{5}</p><dl>{6}</dl></article>\n",
        ++rank, severity_of(finding), finding.sites.front().message, gain_badge(finding), finding.kind_name(), places,
        details);
  }
  return cards;
}

Html source_part(const Explanation& explanation) {
  auto annotations = annotations_in(explanation);
  Html listings;
  for (const rewriter::Listing& listing : explanation.listings) {
    Html lines;
    rewriter::Place place = listing.first;
    for (const std::string& line : listing.lines) {
      lines += html("<div class='line' id='{}'><span class='number'>{}</span><code>{}</code></div>\n",
                    anchor_of(explanation, place), place.line, marked(line, annotations[place]));
      for (const Annotation& annotation : annotations[place])
        lines += html("<div class='annotation {}'>{}</div>\n", annotation.severity, annotation.message);
      ++place.line;
    }
    listings += html("<div class='listing'><div class='file'>{}</div>{}</div>\n", describe(listing.first), lines);
  }
  return listings;
}

}  // namespace autotune::tuner

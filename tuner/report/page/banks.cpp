// One request to shared memory as a grid: a column for each bank, and a row for each wavefront.
#include "tuner/report/page/parts.h"
#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

constexpr std::size_t kMostPictures = 3;
constexpr int kCellWidth = 15;
constexpr int kCellHeight = 12;
constexpr int kLeft = 22;
constexpr int kTop = 16;

Html picture_of(const rewriter::BankSchedule& schedule, const std::string& title) {
  Html shapes;
  for (int bank = 0; bank < rewriter::kBanks; bank += 4)
    shapes +=
        html("<text class='axis' x='{}' y='{}'>{}</text>", kLeft + bank * kCellWidth + kCellWidth / 2, kTop - 5, bank);
  for (int row = 0; row < schedule.wavefronts; ++row) {
    const int y = kTop + row * kCellHeight;
    shapes +=
        html("<text class='axis' x='{}' y='{}'>{}</text><rect class='idle' x='{}' y='{}' width='{}' height='{}'/>",
             kLeft / 2, y + kCellHeight - 3, row + 1, kLeft, y, rewriter::kBanks * kCellWidth - 1, kCellHeight - 1);
  }
  const bool has_conflict = schedule.wavefronts > schedule.ideal;
  for (const auto& [wavefront, bank, lanes] : schedule.words) {
    const int x = kLeft + bank * kCellWidth;
    const int y = kTop + wavefront * kCellHeight;
    shapes += html(
        "<g class='{}'><title>bank {}, wavefront {}: lane {}</title><rect x='{}' y='{}' width='{}' height='{}'/>"
        "<text x='{}' y='{}'>{}</text></g>",
        has_conflict ? "conflict" : "free", bank, wavefront + 1, fmt::to_string(fmt::join(lanes, ", ")), x, y,
        kCellWidth - 1, kCellHeight - 1, x + kCellWidth / 2, y + kCellHeight - 3, lanes.front());
  }
  const std::string caption = fmt::format("{} wavefront{}", schedule.wavefronts, schedule.wavefronts == 1 ? "" : "s");
  return html(
      "<figure><figcaption>{0}: <b>{1}</b></figcaption><svg role='img' aria-label='{0}: {1}' viewBox='0 0 {2} "
      "{3}'>{4}</svg></figure>\n",
      title, caption, kLeft + rewriter::kBanks * kCellWidth, kTop + schedule.wavefronts * kCellHeight, shapes);
}

}  // namespace

Html banks_part(const Explanation& explanation) {
  Html pictures;
  std::size_t count = 0;
  for (const JudgedFinding& finding : explanation.findings) {
    if (finding.kind != rewriter::Finding::Kind::kBankConflict) continue;
    const rewriter::AccessFigures& access = finding.accesses.front();
    if (access.is_open || ++count > kMostPictures) continue;
    Html pair = picture_of(access.worst, "As written");
    if (finding.cure && finding.cure->banks)
      pair += picture_of(*finding.cure->banks, "With " + rewriter::to_string(finding.cure->recipe));
    pictures += html("<h3>The {} of <code>{}</code> at {}</h3><div class='pair'>{}</div>\n", noun_for(access.operation),
                     access.name, describe(access.where.place), pair);
  }
  if (count == 0) return {};
  return html(
      "<p class='legend'>One warp's worst request, by the model. Across are the 32 banks, and down are the wavefronts, "
      "which run one after another. A box is a word, with the first lane that uses it.</p>{}",
      pictures);
}

}  // namespace autotune::tuner

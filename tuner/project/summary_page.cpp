#include <cctype>

#include "tuner/project/summary.h"
#include "tuner/report/output_files.h"
#include "tuner/report/page/page.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// A kernel's folder may have a `#` or a `%` in its name.
std::string as_address(const fs::path& relative) {
  std::string address;
  for (const unsigned char letter : relative.string()) {
    const bool is_plain =
        std::isalnum(letter) != 0 || std::string_view("/._-").find(static_cast<char>(letter)) != std::string_view::npos;
    address += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return address;
}

Html row_of(const KernelSummary& row, const Profile& profile, const fs::path& out) {
  const fs::path page = row.result.folder / kPage;
  const Html name = !row.result.folder.empty() && fs::exists(page)
                        ? html("<a href='{}'>{}</a>", as_address(page.lexically_relative(out)), row.kernel->name)
                        : html("{}", row.kernel->name);
  const std::optional<double> gain =
      row.gain_in_program || !row.variant ? row.gain_in_program : row.variant->measured.gain;
  return html(
      "<tr><td class='text'>{}</td><td class='text'>{}</td><td "
      "class='text'>{}</td><td class='figure'>{}</td><td class='figure'>{}</td><td class='figure'>{}</td></tr>\n",
      name, row.status(), row.variant ? row.variant->recipe : row.reason(),
      profile.gpu ? fmt::format("{:.1f}%", profile.percent_of(*row.kernel)) : "",
      gain ? fmt::format("{:.2f}×", *gain) : "", row.variant ? std::to_string(row.variant->diff_lines) : "");
}

}  // namespace

std::string page_of(const Summary& summary, const fs::path& out) {
  const Profile& profile = summary.plan->profile;
  Html verdict = html("<p>{}</p>", summary.verdict());
  for (const std::string& note : summary.notes) verdict += html("<p class='legend'>{}</p>", note);
  Html rows;
  for (const KernelSummary& row : summary.kernels) rows += row_of(row, profile, out);

  Html body = section("verdict", "Result", verdict);
  body += section("kernels", "Kernels",
                  html("<div class='scroll'><table><tr><th class='text'>Kernel</th><th class='text'>result</th><th "
                       "class='text'>recipe or "
                       "cause</th><th class='figure'>share</th><th class='figure'>speed-up</th><th "
                       "class='figure'>lines</th></tr>\n{}</table></div>",
                       rows));
  body += section("diff", "The diff", summary.diff.text.empty() ? Html{} : diff_listing(summary.diff.text));
  return whole_page("All kernels", profile.gpu.value_or("Nothing was run"), body);
}

}  // namespace autotune::tuner

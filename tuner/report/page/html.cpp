#include "tuner/report/page/html.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include "tuner/report/text.h"

namespace autotune::tuner {

std::string escaped(std::string_view text) {
  std::string result;
  llvm::raw_string_ostream stream(result);
  llvm::printHTMLEscaped(printable(text), stream);
  return result;
}

Html section(std::string_view id, std::string_view title, const Html& content) {
  return content.markup.empty() ? Html() : html("<section id='{}'><h2>{}</h2>\n{}</section>\n", id, title, content);
}

Html table_of(const Table& table) {
  if (table.rows.empty()) return {};
  const auto row_of = [&](const std::vector<std::string>& cells, std::string_view tag) {
    Html row;
    for (std::size_t column = 0; column < cells.size(); ++column)
      row += html("<{0} class='{1}'>{2}</{0}>", tag, column < table.text_columns ? "text" : "figure", cells[column]);
    return html("<tr>{}</tr>\n", row);
  };
  Html rows = row_of(table.header, "th");
  for (const std::vector<std::string>& cells : table.rows) rows += row_of(cells, "td");
  return html("<div class='scroll'><table>{}</table></div><p class='legend'>{}</p>\n", rows, table.legend);
}

}  // namespace autotune::tuner

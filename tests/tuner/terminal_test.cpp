#include "tuner/report/terminal.h"

#include <gmock/gmock.h>

#include <sstream>

#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

std::string diagnostic_for(const std::string& line, const std::string& marked) {
  std::ostringstream out;
  Terminal(out, false)
      .diagnostic({{"k.cu", 7}, static_cast<int>(line.find(marked)) + 1, static_cast<int>(marked.size()), line}, true,
                  "slow");
  return out.str();
}

TEST(Terminal, TheCaretStandsUnderItsTextAfterTabsAndAccents) {
  EXPECT_EQ(diagnostic_for("\t/* é */ a[i] = 1;", "a[i]"),
            "k.cu:7:11: warning: slow\n"
            "    7 |     /* é */ a[i] = 1;\n"
            "      |             ^~~~\n");
}

TEST(Terminal, ShowsOnlyThePartOfALongLineAroundTheCaret) {
  const std::string text = diagnostic_for(std::string(500, 'x') + "a[i]" + std::string(500, 'y'), "a[i]");
  EXPECT_THAT(text, HasSubstr("| ..." + std::string(80, 'x') + "a[i]" + std::string(76, 'y') + "...\n"));
  EXPECT_THAT(text, EndsWith("| " + std::string(83, ' ') + "^~~~\n"));
}

TEST(Terminal, TheUsersControlCharactersStayText) {
  EXPECT_THAT(diagnostic_for("a; // \x1b[2J", "a"), HasSubstr("// \ufffd[2J"));
  EXPECT_EQ(printable("a\tb\r\n\rc\xc2\x9b d\xe9 é"), "a\tb\r\n\ufffdc\ufffd d\ufffd é");
}

}  // namespace
}  // namespace autotune::tuner

#include "rewriter/recipe.h"

#include <gmock/gmock.h>

#include "rewriter/diagnostics.h"

namespace autotune::rewriter {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Recipe, HasOneNameWhateverTheOrderAndSpacing) {
  EXPECT_EQ(to_string(parse_recipe(" vectorize(j@8, 4) pad(b,4)pad(a,1)  transpose(a) merge(x,2)")),
            "merge(x,2) transpose(a) pad(a,1) pad(b,4) vectorize(j@8,4)");
  EXPECT_EQ(to_string(parse_recipe("original")), "original");
}

TEST(Recipe, AMistakeIsNamed) {
  const auto rejects = [](const char* text, const char* words) {
    EXPECT_THAT([&] { parse_recipe(text); }, ThrowsMessage<InputError>(HasSubstr(words))) << text;
  };
  rejects("", "empty");
  rejects("pad", "'pad' is not a step");
  rejects("pad(a,1", "is not a step");
  rejects("pad()", "lacks an argument");
  rejects("pad(a,)", "lacks an argument");
  rejects("fold(a)", "no rewrite named 'fold'");
  rejects("pad(a,1) pad(a,2)", "two pad steps for 'a'");
}

}  // namespace
}  // namespace autotune::rewriter

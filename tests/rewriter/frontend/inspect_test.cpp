// The dump and the verifier of trees.
#include "rewriter/tree/inspect.h"

#include "rewriter/tree/build.h"
#include "tests/rewriter/parsed.h"

namespace autotune::rewriter {
namespace {

using ::testing::HasSubstr;

constexpr const char* kSource = R"(__global__ void Kernel(float* y) {
  int i = threadIdx.x;
  y[i] = 1;
})";

TEST(Inspect, DumpsANodeALine) {
  const auto kernel = testing::parsed(kSource);
  EXPECT_EQ(dump(kernel->function->body->children.back()), R"(expression, line 3
  assign = : float
    subscript : float
      load : float* (implicit)
        variable y : float*
      load : int (implicit)
        variable i : int
    cast : float (implicit)
      constant 1 : int
)");
}

TEST(Inspect, DumpsTheTreeAfterEachStep) {
  EXPECT_THAT(testing::Subject(kSource).kernel().dump(parse_recipe("merge(x,2)")),
              ::testing::ContainsRegex("^original\nblock.*\nmerge\\(x,2\\)\nblock.*copies threads_x"));
}

TEST(Inspect, FindsMalformedTrees) {
  const auto kernel = testing::parsed(kSource);
  const NodePtr& body = kernel->function->body;
  const NodePtr& declaration = body->children.front();
  const NodePtr& store = body->children.back();
  const auto defect = [&](Nodes statements) {
    return find_defect(*kernel->function, build::block(std::move(statements)));
  };
  EXPECT_EQ(defect({declaration, store}), "");
  EXPECT_THAT(defect({store, declaration}), HasSubstr("line 3: the variable 'i' is not declared there"));
  EXPECT_THAT(defect({build::block({declaration}), store}), HasSubstr("'i' is not declared there"));
  EXPECT_THAT(defect({build::if_else(store, store)}), HasSubstr("the if '' has the wrong children"));
  EXPECT_THAT(defect({build::statement(build::make({.kind = Kind::kConstant, .text = "1"}))}),
              HasSubstr("has no type"));
}

}  // namespace
}  // namespace autotune::rewriter

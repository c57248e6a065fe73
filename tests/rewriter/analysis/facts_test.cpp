// The shared analysis, asked directly: indices, ranges, effects, loops and an array's uses.
#include "rewriter/analysis/facts.h"

#include "rewriter/analysis/index.h"
#include "rewriter/analysis/loops/counted_loop.h"
#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/analysis/ranges.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/tree/effects.h"
#include "tests/rewriter/parsed.h"

namespace autotune::rewriter {
namespace {

class Facts : public ::testing::Test {
 protected:
  // The statements are those of a kernel with the parameters `y`, `x`, `keys` and `n`.
  void read(const std::string& statements) {
    kernel_ = testing::parsed("__global__ void Kernel(float* y, const float* x, const int* keys, int n) {\n" +
                              statements + "\n}");
    variant.emplace(*kernel_);
  }

  // The first that is on the line, where the statements start on line 2.
  const Access& access(const std::string& name, int line = 0) const {
    for (const Access& each : facts_of(*variant).accesses)
      if (name_of(each) == name && (line == 0 || each.line.number == line)) return each;
    throw std::out_of_range(name);
  }

  NodePtr statement(std::size_t position) const { return without_comments(variant->body->children).at(position); }

  std::optional<Variant> variant;

 private:
  std::shared_ptr<const ParsedKernel> kernel_;
};

TEST(Index, IsARing) {
  Atoms atoms;
  const Index a = atoms.opaque({});
  const Index b = atoms.opaque({});
  EXPECT_EQ((a + b) * (a - b), a * a - b * b);
  EXPECT_EQ((a + 3 - a).constant(), 3);
  EXPECT_EQ((a + 3).constant(), std::nullopt);
  EXPECT_EQ(atoms.apply(Op::kRemainder, {a, 4}), atoms.apply(Op::kRemainder, {a, 4}));
  EXPECT_EQ(atoms.bounded(atoms.apply(Op::kDivide, {a, 4}) * 4 + atoms.apply(Op::kRemainder, {a, 4})), a);
}

TEST_F(Facts, AreMadeOnceForATree) {
  read("y[0] = x[0];");
  EXPECT_EQ(&facts_of(*variant), &facts_of(*variant));
  EXPECT_NE(&facts_of(*variant), &facts_of(*variant, duplicate(variant->body)));
}

TEST_F(Facts, FollowTheFieldsOfABracedList) {
  read(R"(struct At { char tag; int row, column; }; struct View { const float* data; At at; int rest; };
const View view{x, {1, int(threadIdx.y), int(threadIdx.x) * 2}};
y[view.at.column] = view.data[view.at.row * 8 + view.at.tag];)");
  EXPECT_EQ(thread_stride(access("y").address, 0), 8);
  EXPECT_EQ(thread_stride(access("x").address, 0), 0);
  EXPECT_EQ(thread_stride(access("x").address, 1), 32);
}

TEST_F(Facts, GiveStridesAlongThreadsAndLoops) {
  read("const float* row = x + threadIdx.y * 64;\nfor (int k = 0; k < n; k += 2) y[threadIdx.x] += row[k];");
  const Index& address = access("x").address;
  EXPECT_EQ(thread_stride(address, 0), 0);
  EXPECT_EQ(thread_stride(address, 1), 256);
  EXPECT_EQ(address.stride(facts_of(*variant).loops.begin()->second.counter), 8);
}

TEST_F(Facts, SayWhatAValueVariesWith) {
  read("y[n] = 0;\ny[blockIdx.y] = 0;\ny[threadIdx.y] = 0;\ny[keys[threadIdx.x]] = 0;");
  const auto of = [&](int line) { return access("y", line).address.dependence(); };
  EXPECT_TRUE(of(2).is_same_in_launch());
  EXPECT_TRUE(of(3).is_same_in_block() && !of(3).is_same_in_launch());
  EXPECT_EQ(of(3).launch_axes(), 2U);
  EXPECT_TRUE(of(4).is_same_in_warp(32) && !of(4).is_same_in_warp(16) && of(4).is_regular());
  EXPECT_FALSE(of(5).is_regular() || of(5).is_same_in_warp(32));
}

TEST_F(Facts, SayWhichAccessesMayConflict) {
  read("__shared__ float tile[32];\ntile[threadIdx.x] = x[0];\ny[0] = keys[0];");
  EXPECT_TRUE(may_conflict(access("y"), access("x")));
  EXPECT_TRUE(may_alias(access("x"), access("keys")) && !may_conflict(access("x"), access("keys")));
  EXPECT_FALSE(may_conflict(access("tile"), access("y")));
}

TEST_F(Facts, BoundAnAddressByTheConditionsAroundIt) {
  read("int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i > 0 && i < n) y[i - 1] = 0;");
  Ranges ranges(facts_of(*variant), {.grid = {4, 1, 1}, .block = {32, 1, 1}}, [](const Atom&) { return 100; });
  const Access& store = access("y");
  EXPECT_EQ(ranges.of(store.address, {}).low, -4);
  EXPECT_EQ(ranges.of(store.address, {}).high, 126 * 4);
  EXPECT_EQ(ranges.of(store.address, store.context).low, 0);
  EXPECT_EQ(ranges.of(store.address, store.context).high, 98 * 4);
}

TEST_F(Facts, KeepVariablesMemoryAndJumpsApart) {
  read("int i = n;\ni += keys[0];\nwhile (n) { if (i) break; y[0] = 1; }\nif (i) return;\n__syncthreads();");
  const Effects update = effects_of(statement(1));
  EXPECT_TRUE(update.reads_memory && !update.writes_memory && !update.is_pure());
  EXPECT_EQ(update.writes, effects_of(statement(0)).declares);
  EXPECT_FALSE(effects_of(statement(2)).jumps());
  EXPECT_TRUE(effects_of(statement(2)->body()).breaks);
  EXPECT_TRUE(update.is_changed_by(effects_of(statement(2))));
  EXPECT_FALSE(update.is_changed_by(effects_of(statement(3))));
  EXPECT_TRUE(effects_of(statement(3)).returns);
  EXPECT_EQ(effects_of(statement(4)).traits, kBarrier);
}

TEST_F(Facts, DescribeALoopHoweverItIsSpelled) {
  read("for (int k = 0; 8 > k; k = k + 1) y[k] = 0;\nfor (int k = 0; k < n; ++k) --n;");
  const std::optional<CountedLoop> counted = as_counted_loop(statement(0));
  ASSERT_TRUE(counted);
  EXPECT_EQ(counted->test, "<");
  EXPECT_EQ(constant_value(counted->bound), 8);
  EXPECT_EQ(constant_trips(facts_of(*variant).loops.begin()->second), 8);
  EXPECT_FALSE(as_counted_loop(statement(1)));
}

TEST_F(Facts, ListAnArraysUses) {
  read("float a[4];\na[n] = 1;\ny[0] = (a[1]) + sizeof(a[0]);\nconst float* p = a;\ny[1] = *p;");
  const Variable& array = *statement(0)->children[0]->variable;
  const std::vector<ElementUse> uses = direct_uses(variant->body, array);
  ASSERT_EQ(uses.size(), 2U);
  EXPECT_EQ(uses[0].statement, statement(1));
  EXPECT_TRUE(uses[1].user->is(Kind::kLoad) && uses[1].holder->is(Kind::kBinary, "+") && !uses[1].statement);
  EXPECT_EQ(element_uses(statement(2), array).size(), 2U);
  EXPECT_THROW(element_uses(variant->body, array), Refused);
  EXPECT_EQ(accesses_to(array, variant->body, facts_of(*variant)).size(), 3U);
}

}  // namespace
}  // namespace autotune::rewriter

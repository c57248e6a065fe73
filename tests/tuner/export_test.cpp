// The launch rule as formulas, against the rule that the tuner verifies with.
#include <gmock/gmock.h>

#include <bit>
#include <random>

#include "tuner/export/rule_formulas.h"

namespace autotune::tuner {
namespace {

using Json = Formula::Json;
using Wide = __int128;
using Kind = rewriter::Scalar::Kind;

const rewriter::KernelInfo& kernel() {
  static const rewriter::KernelInfo info{
      .parameters = {{"out", 8, {{0, "out"}}},
                     {"in", 8, {{0, "in"}}},
                     {"size", 8, {}, {{0, "size.n", {Kind::kSigned, 4}}, {4, "size.m", {Kind::kUnsigned, 4}}}}}};
  return info;
}

struct Launch {
  LaunchShape shape;
  std::uint64_t out = 0;
  std::uint64_t in = 0;
  std::int32_t n = 0;
  std::uint32_t m = 0;

  static std::vector<Allocation> allocations() { return {{0x1000, 0x1800}, {0x2000, 0x2800}}; }

  Arguments arguments() const {
    const auto bytes = [](std::uint64_t bits) {
      const auto array = std::bit_cast<std::array<std::byte, 8>>(bits);
      return std::vector(array.begin(), array.end());
    };
    return {bytes(out), bytes(in), bytes(static_cast<std::uint32_t>(n) | std::uint64_t{m} << 32)};
  }

  Wide value_of(const Json& json) const {
    if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
    if (json.is_number()) return json.get<std::int64_t>();
    if (json == "shared_bytes") return shape.shared_bytes;
    if (json.is_string()) {
      const auto name = json.get<std::string>();
      return (name.starts_with("grid") ? shape.grid : shape.block)[name.back() - 'x'];
    }
    const auto operation = json[0].get<std::string>();
    if (operation == "argument")
      return std::map<std::string, Wide>{{"out", out}, {"in", in}, {"size.n", n}, {"size.m", m}}.at(json[1]);
    const Wide a = value_of(json[1]);
    if (operation == "log2") return std::bit_width(static_cast<std::uint64_t>(a - 1));
    const Wide b = value_of(json[2]);
    if (operation == "/" || operation == "%") return operation == "/" ? a / b : a % b;
    if (operation == "<<") return a << b;
    return std::map<std::string, Wide>{{"+", a + b},
                                       {"-", a - b},
                                       {"*", a * b},
                                       {"==", a == b},
                                       {"<=", a <= b},
                                       {">=", a >= b},
                                       {"apart", a == 0 || b == 0 || a / 0x1000 != b / 0x1000}}
        .at(operation);
  }

  Dim3 dim_of(const std::vector<Formula>& formulas) const {
    Dim3 dim;
    for (int axis = 0; const Formula& each : formulas) dim[axis++] = static_cast<unsigned>(value_of(each.json()));
    return dim;
  }
};

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  bool one_in(unsigned count) { return engine_() % count == 0; }

  template <class Value>
  Value of(std::initializer_list<Value> values) {
    return values.begin()[engine_() % values.size()];
  }

  Dim3 factors(unsigned rarity) {
    return one_in(rarity) ? Dim3{of({1U, 2U, 4U}), of({1U, 2U}), of({1U, 1U, 2U})} : Dim3{};
  }
  Dim3 block() { return of<Dim3>({{32, 1, 1}, {8, 4, 2}, {128, 2, 1}, {6, 3, 1}}); }

  LaunchRule rule() {
    LaunchRule rule{.spread = factors(3), .is_regrouped = one_in(5), .merged = factors(3), .merged_blocks = factors(4)};
    if (one_in(3)) rule.axes = of<Dim3>({{1, 0, 2}, {2, 1, 0}, {1, 2, 0}});
    if (one_in(2)) {
      rule.block = block();
      for (int axis = 0; axis < 3; ++axis) {
        rule.is_flat[axis] = one_in(5);
        if (rule.is_flat[axis]) (*rule.block)[axis] = 1;
      }
      if (one_in(2)) rule.reshaped = of<Dim3>({{64, 2, 2}, {16, 8, 2}});
      if (rule.reshaped) rule.merged_threads = factors(2);
      if (!rule.reshaped && one_in(3)) rule.packed = factors(1);
    }
    if (one_in(5)) rule.shared_bytes = 64;
    const LaunchRule::Value n{2, 0, 4};
    const LaunchRule::Value m{2, 4, 4};
    if (one_in(6)) rule.values = {{2, of<std::size_t>({0, 4}), 4, of<std::int64_t>({-4, 12})}};
    if (one_in(4)) rule.aligned = {{1, 0, 8, 16}};
    if (one_in(4)) rule.multiples = {{2, 0, 4, 4}};
    if (one_in(4))
      std::tie(rule.apart, rule.written) = std::pair(std::vector<LaunchRule::Value>{{0, 0, 8}, {1, 0, 8}}, 1);
    if (one_in(3)) rule.products = rule.divisors = {{3, {n, m}}, {1, {m}}};
    if (one_in(4)) rule.boundary = {.threads = 4096, .threads_along = {0, 4, 0}, .most_threads = 1 << 30};
    if (one_in(4)) rule.boundary.sizes = {{{2, 0, 4, 12}, true, 2}};
    return rule;
  }

  Launch launch() {
    const auto pointer = [&] { return of<std::uint64_t>({0, 0x1010, 0x1014, 0x2010}); };
    return {
        {{of({1U, 77U, 70000U, 0x7fffffffU}), of({1U, 5U, 40000U}), of({1U, 3U})}, block(), of<std::size_t>({0, 64})},
        pointer(),
        pointer(),
        of({-4, 0, 12, 7, 1 << 29}),
        of({1U, 12U, 1000U, 0xfffffffcU})};
  }

 private:
  std::mt19937 engine_;
};

TEST(RuleFormulas, AgreeWithTheRuleOnRandomLaunches) {
  int taken = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    const LaunchRule rule = dice.rule();
    const RuleFormulas formulas = formulas_of(rule, kernel());
    SCOPED_TRACE(formulas.json().dump());
    for (int round = 0; round < 50; ++round) {
      const Launch launch = dice.launch();
      const Arguments arguments = launch.arguments();
      const std::optional<LaunchShape> tuned = rule.apply(launch.shape);
      const bool is_taken = tuned && rule.takes(arguments) && rule.finds_apart(arguments, Launch::allocations()) &&
                            rule.boundary.admits(launch.shape, arguments);
      const auto holds = [&](const Formula& condition) { return launch.value_of(condition.json()) != 0; };
      ASSERT_EQ(std::ranges::all_of(formulas.conditions, holds), is_taken) << seed << ", round " << round;
      if (!is_taken) continue;
      ++taken;
      std::vector<Dim3> wanted{tuned->grid, tuned->block, {static_cast<unsigned>(tuned->shared_bytes)}};
      if (rule.passes_grid()) wanted.push_back(rule.passed_grid(launch.shape));
      for (const LaunchRule::Product& divisor : rule.divisors)
        wanted.push_back({divisor.inverse_in(arguments)[0], divisor.inverse_in(arguments)[1]});
      std::vector found{launch.dim_of(formulas.grid), launch.dim_of(formulas.block),
                        launch.dim_of({formulas.shared_bytes})};
      for (const auto& added : formulas.added_arguments) found.push_back(launch.dim_of(added.values));
      ASSERT_EQ(found, wanted) << seed << ", round " << round;
    }
  }
  EXPECT_GT(taken, 5000);
}

TEST(RuleFormulas, ReadAsArithmetic) {
  const LaunchRule rule{.multiples = {{2, 0, 4, 4}}, .merged = {4, 1, 1}};
  EXPECT_THAT(formulas_of(rule, kernel()).in_words(),
              ::testing::IsSupersetOf({"  size.n % 4 == 0", "  block.x % 4 == 0",
                                       "  the grid ((grid.x + 3) / 4, grid.y, grid.z)",
                                       "  as its next argument, the dim3 (grid.x, grid.y, grid.z)"}));
  EXPECT_TRUE(formulas_of({}, kernel()).conditions.empty());
}

}  // namespace
}  // namespace autotune::tuner

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Product = LaunchRule::Product;

constexpr const char* kDivide = "divide(arguments)";

// `x` takes extreme values, and `PUT` adds a result to a hash. The divisors go to both ends of their range and beyond.
Subject program(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
#define PUT(result) hash = hash * 1000003 + (unsigned long long)(result)
struct Shape {{ int rows; unsigned columns; }};
{}
__global__ void Kernel(unsigned long long* out, int d, size_t wide, Shape shape) {{
  const long long values[] = {{0, 1, -1, 6, -7, 641, 0x7ffffffe, 0x7fffffff, -0x7fffffff - 1, -0x7fffffff, 0xffffffffLL,
                              0x100000000LL, -0x123456789LL, 0x7fffffffffffffffLL}};
  const long long x = values[threadIdx.x];
  unsigned long long hash = 0;
  {}
  out[threadIdx.x] = hash;
}}
int main() {{
  const int divisors[] = {{1, 2, 3, 7, 641, 65536, 0x40000001, 0x7fffffff, -5}};
  for (int d : divisors)
    Kernel<<<1, 14>>>(buffer<unsigned long long>(14), d, size_t(d), Shape{{1, 1}});
  Kernel<<<1, 14>>>(buffer<unsigned long long>(14), 3, 0x100000003, Shape{{5, 7}});
  Kernel<<<1, 14>>>(buffer<unsigned long long>(14), 3, 3, Shape{{5, 7}});
  Kernel<<<1, 14>>>(buffer<unsigned long long>(14), 3, 3, Shape{{65537, 65537}});
}})",
                             before, body));
}

TEST(Divide, IsExactForEveryTypeOfDividend) {
  const Subject subject = program(R"(PUT(int(x) / d); PUT(int(x) % d); PUT(unsigned(x) / d); PUT(unsigned(x) % d);
  PUT(x / d); PUT(x % d); PUT(int(x) / wide); PUT(size_t(x) % wide); PUT(short(x) / d); PUT((unsigned char)x % d);
  const unsigned area = shape.rows * shape.columns * 3;
  PUT(int(x) / area); PUT(x % (long long)area);
  int rest = int(x); short small = short(x);
  rest /= d; small %= shape.columns;
  PUT(rest); PUT(small); PUT(sizeof(float) + sizeof(x / d));)");
  EXPECT_THAT(subject.tuned_code(kDivide),
              AllOf(HasSubstr("PUT(quotient_of(int(x), d, by_d));"), HasSubstr("PUT(remainder_of(int(x), d, by_d));"),
                    HasSubstr("rest = quotient_of(rest, d, by_d);"), HasSubstr("inverse_of(d)"),
                    HasSubstr("double(shape.rows) * shape.columns * 3 <= 0x7fffffff")));
  const std::vector<std::string> kernels = subject.expect_same(kDivide).kernels;
  EXPECT_EQ(std::ranges::count(kernels, "Kernel"), 3);
  subject.expect_same("divide(arguments) merge(x,2)");
  EXPECT_EQ(subject.nvcc_errors(kDivide, {"-std=c++14"}), "");
}

TEST(Divide, NarrowsWhatIsLeftOfASmallIndex) {
  const std::string digits = R"(const long long high = i / (d * 3LL), middle = (i - high * d * 3) / d;
  const auto low = i - 3 * high * d - middle * d, other = i - high * d - middle * d * 9;
  PUT(high); PUT(middle); PUT(low - 1); PUT(other);)";
  const Subject small = program("const long long i = unsigned(x);" + digits);
  EXPECT_THAT(small.tuned_code(kDivide),
              AllOf(HasSubstr("(unsigned(i - high * d * 3))"), HasSubstr("(unsigned(i - 3 * high * d - middle * d))"),
                    HasSubstr("other = i - high * d - middle * d * 9;")));
  small.expect_same(kDivide);

  const Subject negative = program("const long long i = int(x);" + digits);
  EXPECT_THAT(negative.tuned_code(kDivide), ::testing::Not(HasSubstr("unsigned(i -")));
  negative.expect_same(kDivide);
}

TEST(Divide, KeepsTheTypeThatABitFieldIsPromotedTo) {
  program(
      "Bits bits{unsigned(x & 7), x & 3}; PUT(bits.low / d - 9); PUT((bits.low) % d - 9); PUT(-9 + bits.high / "
      "shape.columns);",
      "struct Bits { unsigned low : 3; long long high : 5; };")
      .expect_same(kDivide);
}

TEST(Divide, ReachesIntoFunctionsAndMacrosAndKeepsClearOfTheirNames) {
  const Subject subject = program("const int by_d = 2; PUT(row_of(int(x), d) + by_d); PUT(COLUMN(x)); PUT(A + B);",
                                  R"(#define COLUMN(i) ((i) % shape.rows)
#define A 3
#define B 4
__device__ long long row_of(int i, int width) { return i / width; }
__device__ int quotient_of(int, int, uint2) { return 0; })");
  EXPECT_THAT(subject.tuned_code(kDivide), AllOf(HasSubstr("inverse_of(d)"), HasSubstr("inverse_of(shape.rows)")));
  subject.expect_same(kDivide);
}

TEST(Divide, LeavesDivisorsThatTheHostCannotKnow) {
  for (const char* body :
       {"d += threadIdx.x; PUT(x / d);", "int e = d; if (x) e = 3; PUT(x / e);", "PUT(x / (d + 9));",
        "PUT(x / short(d | 1)); PUT(x / float(d)); PUT(x / (d * -1)); PUT(x / 7);",
        "int* p = &shape.rows; *p = 2; PUT(x / shape.rows);", "{ const int d = x | 1; PUT(9 / d); }"})
    EXPECT_THAT(program(body).refusal(kDivide), HasSubstr("divides by no integer argument")) << body;
}

Arguments arguments_of(std::int32_t narrow, std::int64_t wide) {
  Arguments arguments{std::vector<std::byte>(4), std::vector<std::byte>(16)};
  std::memcpy(arguments[0].data(), &narrow, sizeof narrow);
  std::memcpy(arguments[1].data() + 8, &wide, sizeof wide);
  return arguments;
}

TEST(Product, IsZeroUnlessEachFactorIsPositiveAndTheWholeFitsAnInt) {
  const Product product{3, {{0, 0, 4}, {1, 8, 8}}};
  const LaunchRule rule{.products = {product}};
  EXPECT_EQ(product.value_in(arguments_of(5, 7)), 105);
  EXPECT_EQ(product.value_in(arguments_of(1, 0x2aaaaaaa)), 0x7ffffffe);
  EXPECT_TRUE(rule.takes(arguments_of(1, 1)));
  const std::vector<std::pair<std::int32_t, std::int64_t>> outside{
      {0, 1}, {1, 0}, {-1, 1}, {-1, -1}, {1, 0x2aaaaaab}, {1, 0x100000001}, {0x7fffffff, 0x7fffffff}};
  for (const auto& [narrow, wide] : outside) EXPECT_FALSE(rule.takes(arguments_of(narrow, wide))) << narrow << wide;
}

TEST(Product, HasAnInverseThatIsExactAtEveryEdge) {
  const Product product{1, {{0, 0, 4}}};
  for (int bit = 0; bit < 32; ++bit) {
    for (const std::int64_t near : {-1, 0, 1, 12345}) {
      const auto divisor = static_cast<std::uint32_t>(std::clamp<std::int64_t>((1LL << bit) + near, 1, 0x7fffffff));
      const auto [multiplier, shift] = product.inverse_in(arguments_of(static_cast<std::int32_t>(divisor), 0));
      const std::uint32_t last = ~0U / divisor * divisor;
      for (const std::uint64_t x : {0U, divisor - 1, divisor, 0x7fffffffU, 0x80000000U, last - 1, last, ~0U})
        ASSERT_EQ((x + (x * multiplier >> 32)) >> shift, x / divisor) << x << " / " << divisor;
    }
  }
}

}  // namespace
}  // namespace autotune::testing

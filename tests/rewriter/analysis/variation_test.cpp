#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

// The statement is on line 2, in a function that the kernel calls.
std::string cause_of(const std::string& statement) {
  return Subject("__device__ void work(long long* t, float* x, int* n) {\n" + statement +
                 "\n}\n__global__ void Kernel(long long* t, float* x, int* n) { work(t, x, n); }")
      .kernel()
      .why_results_vary();
}

TEST(Variation, NamesAClock) {
  const auto names_it = AllOf(StartsWith("It reads a clock"), HasSubstr("program.cu:2)"), Not(HasSubstr("races")));
  EXPECT_THAT(cause_of("*t = clock64();"), names_it);
  EXPECT_THAT(cause_of(R"(asm("mov.u64 %0, %%globaltimer;" : "=l"(*t));)"), names_it);
}

TEST(Variation, NamesAtomicsWhoseOrderShows) {
  EXPECT_THAT(cause_of("atomicAdd(x, 0.1f); x[1] = 0;"), StartsWith("It uses floating-point atomics"));
  EXPECT_THAT(cause_of("x[atomicAdd(n, 1)] = threadIdx.x;"), StartsWith("It uses an atomic's result"));
}

TEST(Variation, NamesARaceWhereNothingElseCanBeTheCause) {
  EXPECT_THAT(cause_of("atomicAdd(n, 1); *x += 1;"), AllOf(StartsWith("It races"), Not(HasSubstr("unless"))));
  EXPECT_THAT(cause_of(R"(asm("exit;");)"), HasSubstr("unless inline assembly"));
}

}  // namespace
}  // namespace autotune::testing

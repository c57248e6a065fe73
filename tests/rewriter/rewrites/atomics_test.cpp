// privatize, aggregate and native.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// `before` is on line 2, and the body starts on line 5. In the last launch one thread runs, and its keys are the table.
Subject program(const std::string& body, const std::string& before = "", const std::string& type = "int") {
  return Subject(fmt::format(R"(#include "test_program.h"
{0}
__global__ void Kernel({2}* counts, const int* keys, int n) {{
  const int i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  {1}
}}
int main() {{
  Kernel<<<3, dim3(16, 3)>>>(buffer_in<{2}>(24, 0, 9), buffer_in<int>(200, 0, 20), 131);
  Kernel<<<2, 64>>>(buffer_in<{2}>(24, 0, 9), buffer_in<int>(200, 5, 6), 100);
  {2}* both = buffer_in<{2}>(400, 0, 4);
  Kernel<<<1, 1>>>(both, (const int*)both, 5);
}})",
                             before, body, type));
}

TEST(Privatize, GathersTheFirstElementsAndLeavesTheRestInPlace) {
  const Subject subject = program("if (i >= n) return;\natomicAdd(&counts[keys[i]], 1); atomicSub(counts + 3, 2);");
  EXPECT_THAT(subject.tuned_code("privatize(counts,8)"), HasSubstr("__shared__ int counts_copy[8];"));
  subject.expect_same("privatize(counts,8)");
  subject.expect_same("merge(block.x,2) privatize(counts,64)");
  EXPECT_EQ(subject.nvcc_errors("privatize(counts,8)", {"-std=c++14"}), "");
}

TEST(Privatize, StartsEachOperationFromItsNeutralValue) {
  for (const char* type : {"int", "unsigned", "unsigned long long"}) {
    for (const char* operation : {"Min", "Max", "And"})
      program(fmt::format("if (i < n) atomic{}(&counts[keys[i] / 2], keys[i] * 3 - 7);", operation), "", type)
          .expect_same("privatize(counts,16)");
  }
}

TEST(Privatize, AThreadStillReadsItsOwnUpdatesThroughAnotherPointer) {
  program("for (int j = i; j < n; j += gridDim.x * blockDim.x * blockDim.y) count(counts, keys[j]);",
          "__device__ void count(int* table, int key) { atomicAdd(table + key + 1, 1); }")
      .expect_same("privatize(counts,32)");
}

TEST(Privatize, RefusesWhereTheOrderCouldShow) {
  const auto refusal = [](const std::string& body) { return program(body).refusal("privatize(counts,8)"); };
  EXPECT_THAT(refusal("if (atomicAdd(counts, 1) > 3) return;"), HasSubstr("leaves its result unused"));
  EXPECT_THAT(refusal("atomicAdd(counts, 1); atomicMax(counts + keys[i], 4);"), HasSubstr("may see in which order"));
  EXPECT_THAT(refusal("atomicAdd(counts, 1); __syncthreads(); counts[1 + i] = counts[0];"),
              HasSubstr("after a barrier"));
  EXPECT_THAT(refusal("atomicAdd(counts, 1); __threadfence();"), Not(HasSubstr("not refused")));
  EXPECT_THAT(program("atomicAdd(counts, 1.0f);", "", "float").refusal("privatize(counts,8)"),
              HasSubstr("no table of integers"));
}

TEST(Privatize, HandsOverOnlyTheElementThatIsUsed) {
  const Subject subject = program(
      "Pair* pairs = (Pair*)counts; if (i >= 12) return; atomicAdd(&counts[i], 1);\n"
      "if (i % 2) pairs[i / 2].y *= 2; else ((int(*)[4])counts)[i / 4][i % 4] += (pairs + i / 2)->x;",
      "struct Pair { int x, y; };");
  EXPECT_THAT(subject.tuned_code("privatize(counts,16)"),
              AllOf(HasSubstr("&pairs[i / 2].y)"), HasSubstr("[i / 4][i % 4])")));
  subject.expect_same("privatize(counts,16)");
  for (const char* record : {"struct R { int x : 3; };", "struct __attribute__((packed)) R { char c; int x; };"}) {
    EXPECT_THAT(program("atomicAdd(counts + i, 1); n = ((const R*)keys)[i].x;", record).refusal("privatize(counts,8)"),
                HasSubstr("cannot be checked"))
        << record;
  }
}

// Other threads may update the element meanwhile, which the executor's threads cannot show.
TEST(Privatize, EmptiesAnElementOfTheCopyWithAnAtomic) {
  for (const char* type : {"int", "unsigned long long", "long long"}) {
    const Subject subject =
        program("for (int j = i; j < n; j += 7) if (j > counts[j % 8]) atomicMax(&counts[j % 8], j);", "", type);
    EXPECT_THAT(subject.tuned_code("privatize(counts,8)"),
                AllOf(HasSubstr("atomicExch("), Not(HasSubstr("copy[index] = "))));
    subject.compile("privatize(counts,8)");
  }
  program("if (i >= 8) return; atomicAdd(&counts[i], 5); counts[i] *= 3;", "", "unsigned long long")
      .expect_same("privatize(counts,8)");
}

TEST(Privatize, TakesATableThatIsUpdatedThroughACast) {
  for (const char* type : {"unsigned long", "long"})
    program("if (i < n) atomicAdd((unsigned long long*)&counts[keys[i]], i);", "", type)
        .expect_same("privatize(counts,8)");
}

TEST(Privatize, RefusesAMeetingThatSomeThreadsPassBy) {
  const std::string before =
      "__device__ int total(int v) { for (int d = 8; d > 0; d /= 2) v += __shfl_xor_sync(__activemask(), v, d); return "
      "v; }";
  for (const char* body :
       {"if (i < n) atomicAdd(counts, __popc(__ballot_sync(~0u, keys[i])));",
        "for (int j = i; j < n; j += 64) atomicAdd(counts, total(j));",
        "for (int j = 0; j < n; ++j) { if (j == i) break; __syncwarp(); } atomicAdd(counts, 1);",
        "atomicAdd(counts, i < n && __any_sync(~0u, i));", "if (i < n) { __syncthreads(); atomicAdd(counts, 1); }",
        "if (i % 32) { __syncwarp(); n = counts[i / 32]; } else { atomicAdd(counts + i / 32, 1); __syncwarp(); }"})
    EXPECT_THAT(program(body, before).refusal("privatize(counts,8)"), HasSubstr("threads that pass it by")) << body;
  EXPECT_EQ(
      program("for (int j = 0; j < n; j += 64) { __syncthreads(); int v = total(j); if (i < n) atomicAdd(counts, v); }",
              before)
          .refusal("privatize(counts,8)"),
      "not refused");
}

TEST(Atomics, CallTheLibraryWhereTheKernelsNamespaceHidesIt) {
  const Subject subject(R"(#include "test_program.h"
namespace mine {
__device__ void atomicMax(float* to, float x) { ::atomicMax((int*)to, __float_as_int(x)); }
__global__ void Gather(int* top, const int* keys) { ::atomicMax(top + keys[threadIdx.x], threadIdx.x); }
}
int main() { mine::Gather<<<1, 32>>>(buffer_in<int>(8, 0, 9), buffer_in<int>(32, 0, 4)); })",
                        {.entry = "mine::Gather"});
  subject.expect_same("privatize(top,8)");
  subject.expect_same("aggregate(atomics)");
}

TEST(Atomics, KeepTheirFunctionsClearOfTheUsersMacros) {
  const Subject subject = program("if (i < n) atomicAdd(counts + keys[i], lane); if (n == 5) counts[offset] *= 2;",
                                  "#define lane (i % 32)\n#define offset 3\n#define index 0\n#define kSize 8");
  subject.expect_same("privatize(counts,8)");
  subject.expect_same("aggregate(atomics)");
}

TEST(Aggregate, CombinesTheLanesThatAgree) {
  for (const char* operation : {"Add", "Sub", "Min", "Xor"}) {
    const Subject subject = program(fmt::format("if (i < n) atomic{}(&counts[keys[i]], i - 50);", operation));
    EXPECT_THAT(subject.tuned_code("aggregate(atomics)"), HasSubstr("_in_warp(&counts[keys[i]], i - 50)"));
    subject.expect_same("aggregate(atomics)");
  }
}

TEST(Aggregate, BuildsForOlderGpusAndRefusesFloatsAndUsedResults) {
  EXPECT_EQ(program("atomicOr(counts + keys[i], i);")
                .nvcc_errors("aggregate(atomics)", {"-gencode=arch=compute_75,code=sm_75"}),
            "");
  EXPECT_THAT(program("atomicAdd(counts, 1.0f);", "", "float").refusal("aggregate(atomics)"),
              HasSubstr("no atomic on an integer"));
  EXPECT_THAT(program("counts[1 + atomicAdd(counts, 1)] = i;").refusal("aggregate(atomics)"),
              HasSubstr("no atomic on an integer"));
}

std::string swap_loop(const std::string& desired, const std::string& test = "seen != old") {
  return fmt::format(
      "if (i >= n) return; int* p = counts + keys[i]; int old = *p, seen;\n"
      "do {{ seen = old; old = atomicCAS(p, seen, {}); }} while ({});",
      desired, test);
}

TEST(Native, ReplacesALoopThatUpdatesAnInteger) {
  for (const auto& [desired, instruction] :
       {std::pair("max(seen, i - 9)", "::atomicMax"), {"i + seen", "atomicAdd"}, {"seen ^ n", "atomicXor"}}) {
    const Subject subject = program(swap_loop(desired));
    EXPECT_THAT(subject.tuned_code("native(atomics)", rewriter::DiffKind::kInPlace),
                AllOf(HasSubstr(instruction), Not(HasSubstr("atomicCAS"))));
    subject.expect_same("native(atomics)");
  }
}

TEST(Native, ReplacesTheClassicSumOfDoublesAndKeepsWhatItGives) {
  const Subject subject =
      program("if (i < n) { double was = add(counts + i % 7, 0.25 * i); if (n == 5) counts[30] = was; }",
              "__device__ double add(double* to, double x) { auto* bits = (unsigned long long*)to; unsigned long long "
              "old = *bits, seen;"
              " do { seen = old; old = atomicCAS(bits, seen, __double_as_longlong(x + __longlong_as_double(seen))); } "
              "while (seen != old);"
              " return __longlong_as_double(old); }",
              "double");
  EXPECT_EQ(subject.nvcc_errors("native(atomics)", {}), "");
  subject.expect_same("native(atomics)");
}

TEST(Native, TakesAGuessThatIsLoadedAgainButLeavesALock) {
  const auto with_guess = [](const std::string& guess) {
    return program(
        fmt::format("if (i >= n) return; const int k = keys[i]; int seen;\n"
                    "do {{ seen = {}; }} while (atomicCAS((unsigned*)&counts[k], seen, seen | 1) != unsigned(seen));",
                    guess));
  };
  with_guess("counts[k]").expect_same("native(atomics)");
  for (const char* guess : {"counts[k] & ~1", "keys[k]", "counts[0]"})
    EXPECT_THAT(with_guess(guess).refusal("native(atomics)"), HasSubstr("no do-while loop around atomicCAS")) << guess;
  EXPECT_THAT(program("int turn = i, seen, old;\n"
                      "do { seen = turn; turn = seen; old = atomicCAS(counts, seen, seen + 1); } while (old != seen);")
                  .refusal("native(atomics)"),
              HasSubstr("no do-while loop around atomicCAS"));
}

TEST(Native, LeavesLoopsThatDoAnythingElse) {
  for (const std::string& body :
       {swap_loop("seen * 3"), swap_loop("seen + keys[i]"), swap_loop("seen + 1", "seen == old"),
        swap_loop("max(unsigned(seen), 4u)"), swap_loop("seen + seen"), swap_loop("seen + n++")})
    EXPECT_THAT(program(body).refusal("native(atomics)"), HasSubstr("no do-while loop around atomicCAS")) << body;
}

}  // namespace
}  // namespace autotune::testing

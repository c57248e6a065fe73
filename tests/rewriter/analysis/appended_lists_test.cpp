#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

// Each list as its columns' names and widths.
std::vector<std::string> lists_in(const std::string& body) {
  const Subject subject(fmt::format(R"(struct Hit {{ int key; float x, y; }};
__device__ Hit hits[99];
__device__ int reserve(int* count) {{ return atomicAdd(count, 1); }}
__global__ void Kernel(int* count, int* keys, float* points, const float* in) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  {}
}})",
                                    body));
  const rewriter::Kernel& kernel = subject.kernel();
  std::vector<std::string> lists;
  for (const rewriter::AppendedList& list : kernel.appended_lists()) {
    std::string& text = lists.emplace_back();
    for (const rewriter::AppendedList::Column& column : list.columns) {
      text +=
          fmt::format("{}:{} ", column.symbol.empty() ? kernel.info().parameters[column.parameter].name : column.symbol,
                      column.row_bytes);
    }
  }
  return lists;
}

TEST(AppendedLists, OneCounterJoinsItsColumns) {
  EXPECT_THAT(lists_in("if (in[i] > 0) { int at = reserve(count); keys[at] = i; float* p = points + 3 * at;"
                       " for (int k = 0; k < 3; ++k) p[k] = in[i + k]; }"),
              ElementsAre("keys:4 points:12 "));
  EXPECT_THAT(lists_in("Hit* hit = &hits[atomicInc((unsigned*)count, 98)]; hit->key = i; hit->y = in[i];"),
              ElementsAre("hits:12 "));
}

TEST(AppendedLists, TwoCountersMakeTwoLists) {
  EXPECT_THAT(lists_in("if (in[i] > 0) keys[atomicAdd(count, 1)] = i; else points[atomicAdd(count + 1, 1)] = in[i];"),
              UnorderedElementsAre("keys:4 ", "points:4 "));
}

TEST(AppendedLists, APlaceMayPassThroughSharedMemoryAndShuffles) {
  EXPECT_THAT(lists_in("__shared__ int base; if (threadIdx.x == 0) base = atomicAdd(count, blockDim.x);"
                       " __syncthreads(); keys[base + threadIdx.x] = i;"),
              ElementsAre("keys:4 "));
  EXPECT_THAT(lists_in("int base = 0; if (i % 32 == 0) base = atomicAdd(count, 32);"
                       " keys[__shfl_sync(~0u, base, 0) + i % 32] = i;"),
              ElementsAre("keys:4 "));
}

TEST(AppendedLists, NoneWhereTheResultIsOnlyStoredOrThePlaceComesFromData) {
  EXPECT_THAT(lists_in("keys[i] = atomicAdd(count, 1);"), IsEmpty());
  EXPECT_THAT(lists_in("atomicAdd(count, 1); points[keys[i]] = in[i];"), IsEmpty());
}

TEST(AppendedLists, NoneWhereRowsMustStayInABucketOrTogether) {
  for (const char* body : {"keys[atomicAdd(&count[int(in[i])], 1)] = i;", "keys[reserve(count + blockIdx.x)] = i;",
                           "int at = atomicAdd(count, 2); keys[at] = i; keys[at + 1] = in[i];",
                           "int at = reserve(count); keys[at] = i; keys[gridDim.x + at] = in[i];"})
    EXPECT_THAT(lists_in(body), IsEmpty()) << body;
}

}  // namespace
}  // namespace autotune::testing

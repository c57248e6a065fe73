#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

// `before` is on line 3, and the body starts on line 7. Some threads return before they read anything, and some blocks
// have fewer threads than the table has words.
std::string program(const std::string& body, const std::string& before = "", const std::string& fills = "") {
  return fmt::format(R"(#include "test_program.h"
__constant__ float table[100];
{}
__global__ void Kernel(float* out, const int* keys, int n) {{
  int i = ((blockIdx.x * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (i >= n || i % 7 == 0) return;
  {}
}}
template <class T> void fill(T& symbol) {{
  cudaMemcpyToSymbol(symbol, buffer_in<unsigned char>(sizeof(T), 0, 64), sizeof(T), 0, cudaMemcpyDeviceToDevice);
}}
int main() {{
  fill(table); {}
  Kernel<<<2, 64>>>(buffer<float>(90), buffer<int>(90), 90);
  Kernel<<<3, dim3(3, 2, 5)>>>(buffer<float>(61), buffer<int>(61), 61);
  Kernel<<<2, 1>>>(buffer<float>(2), buffer<int>(2), 2);
}})",
                     before, body, fills);
}

constexpr const char* kShared = "constant(table,shared)";
constexpr const char* kGlobal = "constant(table,global)";

TEST(Constant, CopiesATableBeforeAnyThreadReturns) {
  const Subject subject(program("out[i] = table[keys[i]] / table[n % 100] + sizeof(table);"));
  EXPECT_THAT(subject.proposals(), IsSupersetOf({kShared, kGlobal}));
  EXPECT_THAT(
      subject.tuned_code(kShared),
      AllOf(HasSubstr("  __shared__ decltype(table) table_shared;\n  copy_to_shared(table_shared, table);\n"
                      "  __syncthreads();\n  int i ="),
            HasSubstr("table_shared[keys[i]] / table[n % 100] + sizeof(table);"), Not(HasSubstr("Kernel_tuned"))));
  subject.expect_same(kShared);
  EXPECT_THAT(subject.proposals(kShared), Not(Contains(HasSubstr("global"))));
}

TEST(Constant, MovesATableToGlobalMemoryUnderItsOwnName) {
  const Subject subject(program("out[i] = table[keys[i]] + more::table[i % 4];",
                                "namespace more { static __device__ __constant__ int table[4] = {4, 3, 2, 1}; }"));
  const std::string both = "constant(table@2,global) constant(table@3,global)";
  EXPECT_THAT(subject.tuned_code(both), AllOf(HasSubstr("\n__device__ float table[100];"),
                                              HasSubstr("{ static __device__ int table[4] = {4, 3, 2, 1}; }")));
  EXPECT_THAT(subject.kernel().device_code(rewriter::parse_recipe(both), subject.kernel().assumed_launch()).source,
              Not(HasSubstr("__constant__")));
  subject.expect_same(both);
  subject.expect_same("constant(table@2,shared) constant(table@3,shared)");
}

TEST(Constant, LeavesUniformReadsAlone) {
  const Subject subject(program("for (int k = 0; k < 9; ++k) out[i] += table[k + blockIdx.x] * table[keys[k % n]];"));
  EXPECT_THAT(subject.proposals(), Not(Contains(HasSubstr("constant"))));
  EXPECT_THAT(subject.refusal(kShared), StartsWith("2: all lanes read 'table' at one address"));
}

TEST(Constant, FollowsPointersStructsAndOddSizes) {
  const Subject subject(program(R"(const float* p = i % 2 ? table + keys[i] / 2 : other;
  for (const unsigned char* c = bytes[i % 5]; c != &bytes[4][2]; ++c) out[i] += *c * *p++;
  const Entry& entry = config.entries[keys[i] % 6];
  out[i] += entry.weight * entry.id + config.scale + ((const float2*)table)[i % 50].y;)",
                                "__constant__ float other[20]; __constant__ unsigned char bytes[5][3]; "
                                "struct Entry { double weight; short id; }; "
                                "__constant__ struct { float scale; Entry entries[6]; } config;",
                                "fill(other); fill(bytes); fill(config);"));
  const std::string all =
      "constant(table,shared) constant(other,shared) constant(bytes,shared) constant(config,shared)";
  const std::string text = subject.tuned_code(all);
  EXPECT_THAT(text, AllOf(HasSubstr("c = bytes_shared[i % 5]; c != &bytes_shared[4][2]"),
                          HasSubstr("config_shared.entries[keys[i] % 6]"), HasSubstr("+ config.scale +")));
  EXPECT_EQ(text.find("__syncthreads"), text.rfind("__syncthreads"));
  subject.expect_same(all);
}

TEST(Constant, SeesReadsThroughMethodsAndReferences) {
  const Subject subject(
      program("out[i] = look(curve, i) + curve.first();",
              "struct Curve { float points[8]; __device__ float at(int k) const { return points[k % 8]; } "
              "__device__ float first() const { return points[0]; } }; __constant__ Curve curve; "
              "__device__ float look(const Curve& c, int k) { return c.at(k); }",
              "fill(curve);"));
  EXPECT_THAT(subject.proposals(), Contains("constant(curve,shared)"));
  EXPECT_THAT(subject.tuned_code("constant(curve,shared)"), HasSubstr("look(curve_shared, i) + curve.first();"));
  subject.expect_same("constant(curve,shared)");
}

TEST(Constant, CopiesEachFunctionOnceForAllTables) {
  const Subject subject(program("out[i] = mix<2>(keys[i]) + mix<3>(i) + pick(box, i % 4);", R"(
__constant__ const int box[][2] = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};
__device__ float look(int k) { return table[k % 100] * box[k % 4][1]; }
template <int N> __device__ float mix(int k) { return look(k) + look(N * k); }
__device__ int pick(const int (*rows)[2], int k) { return rows[k][0]; }
__device__ int pick(int (*rows)[2], int k) { return -1; })"));
  const std::string both = "constant(box,shared) constant(table,shared)";
  EXPECT_THAT(subject.tuned_code(both),
              AllOf(HasSubstr("look_shared(int k) { return table_shared[k % 100] * box_shared["),
                    Not(HasSubstr("look_shared2")), Not(HasSubstr("shared_shared"))));
  subject.expect_same(both);
}

TEST(Constant, CopiesAFunctionWithSharedMemoryButNotOneWithAStatic) {
  const auto with_function = [](const std::string& declaration) {
    return Subject(program("out[i] = look(i) + look(keys[i]);",
                           "__device__ float look(int k) { " + declaration +
                               " float last[64]; const int t = threadIdx.x + 3 * threadIdx.y + 6 * threadIdx.z; "
                               "last[t] = table[k]; return last[t]; }"));
  };
  with_function("__shared__").expect_same(kShared);
  EXPECT_THAT(with_function("static").refusal(kShared), HasSubstr("it declares 'last'"));
}

TEST(Constant, ReachesIntoMacrosWithAnAlias) {
  const Subject subject(program("out[i] = LOOK(keys[i]) + twice(i) + other[i % 3];",
                                "#define LOOK(k) (table[(k) % 100] * other[k % 3])\n"
                                "__constant__ const float other[3] = {1, 2, 3};\n"
                                "__device__ float twice(int k) { return 2 * LOOK(k); }"));
  const std::string both = "constant(other,shared) constant(table,shared)";
  EXPECT_THAT(subject.tuned_code(both),
              AllOf(HasSubstr("auto& table = table_shared;"), HasSubstr("const auto& other = other_shared;"),
                    HasSubstr("LOOK(keys[i]) + twice_shared(i) + other[i % 3];")));
  subject.expect_same(both);
}

TEST(Constant, StartsBeforeAnyDirective) {
  const std::string source = R"(#include "test_program.h"
__constant__ int table[4] = {5, 6, 7, 8};
__global__ void Kernel(int* out) {  // a remark
#ifdef NEVER
  if (threadIdx.x == 0) return;
#endif
  out[threadIdx.x] = table[threadIdx.x % 4];
}
int main() { Kernel<<<1, 8>>>(buffer<int>(8)); })";
  const std::string text = Subject(source).tuned_code(kShared);
  EXPECT_LT(text.find("// a remark"), text.find("__syncthreads"));
  EXPECT_LT(text.find("__syncthreads"), text.find("#ifdef NEVER"));
}

TEST(Constant, RefusesACopyThatCouldBeToldFromTheTable) {
  const auto refusal = [](const std::string& body, const std::string& before = "") {
    return Subject(program(body, before)).refusal(kShared);
  };
  EXPECT_THAT(refusal("const float* p = table + keys[i]; out[i] = *p; kept = p;", "__device__ const float* kept;"),
              HasSubstr("a pointer into 'table'"));
  EXPECT_THAT(refusal("out[i] = __ldg(&table[keys[i]]);"), StartsWith("7: __ldg may read 'table'"));
  EXPECT_THAT(
      Subject(program("out[i] = big[keys[i]];", "__constant__ float big[13000];")).refusal("constant(big,shared)"),
      HasSubstr("48 KiB"));
}

TEST(Constant, KeepsADeclarationThatOthersRelyOn) {
  const auto refusal = [](const std::string& before, const std::string& name) {
    return Subject(program("out[i] = " + name + "[keys[i]];", before)).refusal("constant(" + name + ",global)");
  };
  EXPECT_THAT(refusal("__device__ float at(int k) { return table[k]; } __global__ void Other(float* y) { *y = at(0); }",
                      "table"),
              HasSubstr("the kernel Other reads it too"));
  EXPECT_THAT(refusal("extern __constant__ float table[100];", "table"), HasSubstr("declared extern"));
  EXPECT_THAT(refusal("__constant__ float a[100], b[100];", "b"), HasSubstr("also declares another"));
  EXPECT_THAT(refusal("#define FAST __constant__\nFAST float a[100];", "a"), HasSubstr("a macro says"));
  const Subject included(program("out[i] = a[keys[i]];", "#include \"a.h\""),
                         {.headers = {{"a.h", "__constant__ float a[100];"}}});
  EXPECT_THAT(included.refusal("constant(a,global)"), HasSubstr("in a header"));
  EXPECT_EQ(included.refusal("constant(a,shared)"), "not refused");
}

}  // namespace
}  // namespace autotune::testing

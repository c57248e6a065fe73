// The layouts on arrays that are flat, dynamic, or reached through pointers, macros and functions.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

// `before` is on line 2, and `body` starts on line 5.
std::string program(const std::string& before, const std::string& body, const std::string& bytes = "0") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* out, const float* in) {{
  const int x = threadIdx.x, y = threadIdx.y, t = y * 32 + x;
  {}
}}
int main() {{ Kernel<<<2, dim3(32, 32), {}>>>(buffer<float>(1024), buffer<float>(1024)); }})",
                     before, body, bytes);
}

// Each recipe must cure the conflict, as the model sees it, and keep the result.
void expect_cured(const Subject& subject, const std::vector<std::string>& recipes) {
  const rewriter::ModelLaunch launch = subject.kernel().assumed_launch();
  const double before = subject.kernel().device_code({}, launch).modelled_cost;
  EXPECT_THAT(subject.proposals(), IsSupersetOf(recipes));
  for (const std::string& recipe : recipes) {
    EXPECT_LT(subject.kernel().device_code(rewriter::parse_recipe(recipe), launch).modelled_cost, 0.7 * before)
        << recipe;
    subject.expect_same(recipe);
  }
}

TEST(IndexMapping, AFlatArraysStrideMacroStillIndexesGlobalMemory) {
  const Subject subject(program("#define W 32",
                                "__shared__ float s[W * W];\n  s[y * W + x] = in[y * W + x]; __syncthreads();\n"
                                "  out[y * W + x] = s[x * W + y];"));
  EXPECT_THAT(subject.tuned_code("pad(s,1,32)"),
              AllOf(HasSubstr("float s[s_padded(W * W)];"), HasSubstr("return index + index / 32;"),
                    HasSubstr("s[s_padded(y * W + x)] = in[y * W + x];")));
  expect_cured(subject, {"pad(s,1,32)", "swizzle(s,32)", "skew(s,32)"});
}

TEST(IndexMapping, AFlatArrayThatIsOnlyWalkedByColumnsIsTransposed) {
  expect_cured(
      Subject(program(
          "", "__shared__ float s[1024];\n  s[x * 32 + y] = in[t]; __syncthreads(); out[t] = s[x * 32 + 31 - y];")),
      {"transpose(s,32)"});
}

TEST(IndexMapping, AStrideThatChangesInALoopInDynamicMemoryOfAnySize) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(int* out, const int* in) {
  extern __shared__ int sums[];
  sums[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    const unsigned left = 2 * step * threadIdx.x, right = left + step;
    if (right < blockDim.x) atomicAdd(&sums[left], sums[right]);
    __syncthreads();
  }
  out[threadIdx.x] = sums[threadIdx.x];
}
int main() {
  Kernel<<<1, 256, 1024>>>(buffer<int>(256), buffer<int>(256));
  for (int n = 1; n < 200; n += 33) Kernel<<<1, n, 4 * n>>>(buffer<int>(n), buffer<int>(n));
})");
  expect_cured(subject, {"swizzle(sums,32)", "skew(sums,32)"});
  EXPECT_THAT(subject.refusal("pad(sums,1,32)"), StartsWith("3: 'sums' is dynamic shared memory"));
}

TEST(IndexMapping, DynamicMemoryCarvedIntoArraysOfSeveralTypes) {
  const Subject subject(program("", R"(extern __shared__ __align__(16) char bytes[];
  float* tile = reinterpret_cast<float*>(bytes);
  short* marks = (short*)(tile + 1024);
  tile[t] = in[t]; marks[t] = t; __syncthreads();
  out[t] = tile[x * 32 + y] + marks[1023 - t];)",
                                "6144"));
  expect_cured(subject, {"swizzle(bytes,128)"});
}

TEST(IndexMapping, PointersReferencesAndMacrosAreFollowed) {
  const Subject subject(program("#define CELL(r, c) s[(r) * 32 + (c)]", R"(__shared__ float s[1024];
  float* row = nullptr;
  row = y < 16 ? s + 32 * y : &s[32 * y];
  for (volatile float* p = row + x; p != row + x + 1;) *p++ = in[t];
  __syncthreads();
  const float& mine = CELL(x, y);
  out[t] = mine + CELL(31 - x, y);)"));
  EXPECT_THAT(subject.tuned_code("swizzle(s,32)"),
              AllOf(HasSubstr("*s_place(s, &CELL(31 - x, y))"), HasSubstr("*s_place(s, &mine)")));
  expect_cured(subject, {"swizzle(s,32)", "pad(s,1,32)"});
}

TEST(IndexMapping, AFunctionThatOthersCallIsCopied) {
  const std::string fill =
      "template <int W> __device__ void put(float (&tile)[W][W], int r, int c, float v) { tile[r][c] = v; }\n"
      "__device__ void fill(float (&tile)[32][32], const float* in) { put<32>(tile, threadIdx.y, threadIdx.x, "
      "in[threadIdx.x]); }";
  const Subject subject(program(
      fill, "__shared__ float tile[32][32];\n  fill(tile, in + 32 * y); __syncthreads();\n  out[t] = tile[x][y];"));
  EXPECT_THAT(subject.tuned_code("swizzle(tile,32)"),
              AllOf(HasSubstr(fill), HasSubstr("fill_swizzled(tile, tile, in + 32 * y);"),
                    HasSubstr("put_swizzled<32>(tile_start")));
  expect_cured(subject, {"swizzle(tile,32)", "skew(tile,32)"});
}

TEST(IndexMapping, AnArrayAtFileScopeKeepsItsDeclaration) {
  const Subject subject(
      program("__shared__ float tile[32][32]; __device__ float column(int x, int y) { return tile[x][y]; }",
              "tile[y][x] = in[t]; __syncthreads();\n  out[t] = column(x, y);"));
  expect_cured(subject, {"swizzle(tile,32)", "pad(tile,1)"});
}

TEST(IndexMapping, PaddingAtFileScopeLeavesOtherUsersTheirArray) {
  const Subject subject(program(
      "__shared__ float s[1024], tile[32][32]; __device__ float column(int x, int y) { return tile[x][y] + s[x * 32 + "
      "y]; }"
      "__global__ void Other(float* out) { *out = ((float*)tile)[40] + sizeof(s) + column(1, 2); }",
      "tile[y][x] = in[t]; float* row = s + y * 32; row[x] = 1 - in[t]; __syncthreads();\n  out[t] = column(x, y);"));
  for (const char* recipe : {"pad(tile,1)", "pad(s,1,32)"}) {
    EXPECT_THAT(subject.tuned_code(recipe), HasSubstr("__shared__ float s[1024], tile[32][32];"));
    EXPECT_THAT(subject.compile(recipe), HasSubstr("8320 bytes smem"));
    subject.expect_same(recipe);
  }
  EXPECT_THAT(subject.tuned_code("pad(tile,1)"), HasSubstr("tile_own[y][x] = in[t];"));
}

TEST(IndexMapping, PaddingAtFileScopeRefusesAFunctionThatSeesTheRows) {
  const Subject subject(
      program("__shared__ float tile[32][32]; __device__ float at(int k) { return ((float*)tile)[k]; }",
              "tile[x][y] = in[t]; __syncthreads();\n  out[t] = at(x * 32 + y);"));
  EXPECT_THAT(subject.refusal("pad(tile,1)"), StartsWith("2: 'tile' or a row of it is used as a pointer"));
}

TEST(IndexMapping, AnArrayInsideADeviceFunction) {
  const Subject subject(
      program("__device__ float flip(float v) { __shared__ float s[1024]; s[threadIdx.y * 32 + threadIdx.x] = v; "
              "__syncthreads(); v = s[threadIdx.x * 32 + threadIdx.y]; __syncthreads(); return v; }",
              "out[t] = flip(2 * flip(in[t]) + x);"));
  expect_cured(subject, {"pad(s,1,32)", "swizzle(s,32)"});
}

TEST(IndexMapping, VectorsMoveWhole) {
  const Subject subject(program("", R"(__shared__ __align__(16) float tile[32][32];
  if (t < 256) reinterpret_cast<float4*>(tile[0])[t] = reinterpret_cast<const float4*>(in)[t];
  __syncthreads();
  out[t] = tile[x][y];)"));
  expect_cured(subject, {"swizzle(tile,32)", "skew(tile,32)"});
  EXPECT_THAT(subject.refusal("swizzle(tile,2)"), HasSubstr("moves 4 elements at a time"));
}

TEST(IndexMapping, RefusesAPointerThatItCannotFollow) {
  const auto refusal = [](const std::string& before, const std::string& statement) {
    return Subject(program(before, "__shared__ float s[1024];\n  " + statement + "\n  out[t] = s[x * 32 + y];"))
        .refusal("swizzle(s,32)");
  };
  EXPECT_THAT(refusal("", "const float* p = in; if (x) p = s; out[0] = *p;"),
              StartsWith("6: a pointer into 's' may also point elsewhere"));
  EXPECT_THAT(refusal("struct View { float* p; };", "View v{s}; v.p[t] = 1;"),
              StartsWith("6: a pointer into 's' goes where it cannot"));
  EXPECT_THAT(refusal("", "memcpy(s, in, 4096);"), StartsWith("6: 's' is handed to memcpy"));
  EXPECT_THAT(refusal("", "asm(\"\" :: \"l\"(s));"), StartsWith("6: 's' is mentioned where it cannot be followed"));
  EXPECT_THAT(refusal("#include <mma.h>",
                      "nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> f; "
                      "nvcuda::wmma::store_matrix_sync(s, f, 32, nvcuda::wmma::mem_row_major);"),
              StartsWith("6: 's' is handed to store_matrix_sync"));
}

// The statement is on line 6, if `before` is one line.
Subject with_statement(const std::string& before, const std::string& statement) {
  return Subject(program(before, "__shared__ float s[1024];\n  " + statement + "\n  out[t] = s[x * 32 + y];"));
}

TEST(IndexMapping, RefusesAReferenceToAPointerAndAConstantPointer) {
  EXPECT_THAT(with_statement("template <class P> __device__ void put(const P& p, int i) { p[i] = 1; }",
                             "float* p = s; put(p, t);")
                  .refusal("swizzle(s,32)"),
              StartsWith("6: a pointer into 's' goes where it cannot"));
  EXPECT_THAT(with_statement("__device__ float table[32]; constexpr float* kTable = table;",
                             "float* p = kTable; if (x) p = s; p[y] = 1;")
                  .refusal("swizzle(s,32)"),
              StartsWith("6: a pointer into 's' may also point elsewhere"));
}

TEST(IndexMapping, AnArrayWhoseSizeIsDeducedCannotGrow) {
  EXPECT_THAT(with_statement("template <int N> __device__ void put(float (&a)[N], int i) { a[N - 1 - i] = i; }",
                             "put(s, t); __syncthreads();")
                  .refusal("pad(s,1,32)"),
              HasSubstr("a reference sees its size"));
}

TEST(IndexMapping, RefusesWhereThePlainNameWouldMeanAnotherArray) {
  EXPECT_THAT(Subject(program("__device__ float s[1];", "float* p; { __shared__ float s[1024]; p = s; }\n  p[t] = 1;"))
                  .refusal("swizzle(s,32)"),
              StartsWith("6: 's' is accessed outside the scope"));
  EXPECT_THAT(Subject(program("__device__ float s[1024]; namespace block { __shared__ float s[1024]; }",
                              "float* p = block::s; p[t] = 1;"))
                  .refusal("swizzle(s,32)"),
              StartsWith("5: 's' is named through its namespace"));
}

TEST(IndexMapping, RefusesACopyThatThePreprocessorWouldReadDifferently) {
  const std::string put = "__device__ void put(float* p, int i) { p[i] = SCALE; }\n";
  const auto refusal = [](const std::string& before) {
    return with_statement("#define SCALE 1\n" + before, "put(s, t);").refusal("swizzle(s,32)");
  };
  EXPECT_THAT(refusal(put + "#undef SCALE\n#define SCALE 2"), HasSubstr("a macro changes"));
  with_statement("#define SCALE 1\n#ifdef OTHER\n__device__ void put(float*, int) {}\n#else\n" + put + "#endif",
                 "put(s, t);")
      .expect_original_with({"OTHER"}, "swizzle(s,32)");
  const Subject guarded(program("#include \"put.h\"", "__shared__ float s[1024]; put(s, t);"),
                        {.headers = {{"put.h", "#ifndef PUT_H\n#define PUT_H\n#define SCALE 1\n" + put + "#endif\n"}}});
  EXPECT_EQ(guarded.refusal("swizzle(s,32)"), "not refused");
}

TEST(IndexMapping, ACopyKeepsItsSkippedBranchesAndCanBeCopiedAgain) {
  const Subject skipping = with_statement(
      "__shared__ float u[1024];\n__device__ void put(float* p, int i) { p[i] = 1;\n#ifdef OTHER\nu[i] = 2;\n#endif\n}",
      "u[t] = 0; put(s, t);");
  EXPECT_EQ(skipping.refusal("swizzle(s,32)"), "not refused");
  skipping.expect_original_with({"OTHER"}, "swizzle(s,32) skew(u,32)");
  const Subject sharing = with_statement("__device__ void put(float* p, float* q, int i) { p[i] = q[i] = 1; }",
                                         "__shared__ float u[1024]; put(s, u, t);");
  EXPECT_THAT(sharing.tuned_code("swizzle(s,32) skew(u,32)"), Not(HasSubstr("put_swizzled")));
  sharing.expect_same("swizzle(s,32) skew(u,32)");
}

TEST(IndexMapping, RefusesAFunctorThatALibraryCalls) {
  const Subject subject(
      program("#include <cuda/std/numeric>\n"
              "__shared__ float s[1024]; struct Look { __device__ float operator()(float a, float b) { return a + "
              "s[int(b)]; } };",
              "s[t] = t; __syncthreads(); out[t] = cuda::std::accumulate(in, in + 2, 0.f, Look{});"));
  EXPECT_THAT(subject.refusal("swizzle(s,32)"), HasSubstr("the call of accumulate may use 's'"));
}

TEST(IndexMapping, ArrowsBitFieldsAndDivisionsStayWellFormed) {
  const Subject subject(program(R"(#define T 3
struct Cell {
  unsigned low : 8, high : 24;
  __device__ void set(int v) { low = v; }
  __device__ int get() const { return high; }
};)",
                                R"(__shared__ Cell s[1024];
  Cell* p = s + t;
  p->set(t); p->high = t + T; p[0].set(x); __syncthreads();
  const Cell* q = s + x * 32 + y;
  const unsigned* word = (const unsigned*)q;
  out[t] = q->get() + q[0].low + 1e6f/word[0] /* never zero */;)"));
  subject.expect_same("swizzle(s,32)");
}

TEST(IndexMapping, RefusesAMemberOfAPackedStruct) {
  EXPECT_THAT(
      with_statement("struct __attribute__((packed)) Record { char tag; int value; };", "((Record*)s)[x].value = 1;")
          .refusal("swizzle(s,32)"),
      HasSubstr("not aligned to their size"));
}

TEST(Layout, RefusesAUseInALambdaOrALocalClass) {
  for (const std::string reader :
       {"auto get = [&](int r, int c) mutable { return tile[r][c]; };",
        "struct { __device__ float operator()(int r, int c) { return tile[r][c]; } } get;"}) {
    const Subject subject(program("", "__shared__ float tile[32][32];\n  " + reader +
                                          "\n  tile[y][x] = in[t]; __syncthreads(); out[t] = get(x, y);"));
    EXPECT_THAT(subject.refusal("transpose(tile)"), StartsWith("6: 'tile' is mentioned where it cannot be followed"));
    for (const std::string recipe : {"swizzle(tile)", "skew(tile,32)"})
      EXPECT_NE(subject.refusal(recipe), "not refused");
  }
}

TEST(Layout, PaddingForACastAssertsTheElementsType) {
  const Subject subject(program("#define CELL double", R"(__shared__ __align__(16) CELL tile[32][32];
  using Wide = float2;
  *(Wide*)&tile[y][x] = make_float2(in[t], 1); __syncthreads();
  out[t] = ((float2*)&tile[x][y])->x;)"));
  EXPECT_THAT(subject.tuned_code("pad(tile,1)"), HasSubstr("static_assert(SameType<CELL, double>::kHolds"));
  subject.compile("pad(tile,1)");
}

TEST(RowPermutation, TheLengthMayBeALocalConstantButMustKeepItsMeaning) {
  const std::string start = "constexpr int kSide = 32; __shared__ float tile[32][kSide];\n";
  EXPECT_THAT(Subject(program("", start + "tile[y][x] = 1;")).tuned_code("skew(tile)"), HasSubstr("(x + y) % kSide"));
  EXPECT_THAT(Subject(program("", start + "{ int kSide = 2; tile[y][x] = kSide; }")).refusal("skew(tile)"),
              HasSubstr("needs a row length"));
  EXPECT_THAT(Subject(program("", start + "{ enum { kSide = 2 }; tile[y][x] = kSide; }")).refusal("skew(tile)"),
              HasSubstr("needs a row length"));
  EXPECT_THAT(Subject(program("#define W 32", "__shared__ float tile[32][W];\n#undef W\n#define W 8\ntile[y][x] = W;"))
                  .refusal("skew(tile)"),
              HasSubstr("needs a row length"));
}

TEST(RowPermutation, WritesOutAMacroWhoseArgumentIsTheColumnOfTwoRows) {
  const Subject subject(
      program("#define BOTH(a, b, c) (tile[a][c] + tile[b][c])",
              "__shared__ float tile[32][32]; tile[y][x] = in[t]; __syncthreads(); out[t] = BOTH(x, 31 - x, y);"));
  subject.expect_same("swizzle(tile)");
}

TEST(IndexMapping, RefusesAUseThatIsNotInTheTree) {
  for (const std::string statement :
       {"auto set = [&](auto v) { s[t] = v; }; set(1);", "Guard *p = (s[t] = 1, nullptr), guard;"}) {
    const Subject subject =
        with_statement("__shared__ float u[1024]; struct Guard { __device__ ~Guard() {} };", "u[t] = 0; " + statement);
    EXPECT_THAT(subject.refusal("swizzle(s,32) swizzle(u,32)"), HasSubstr("is mentioned where it cannot be followed"))
        << statement;
  }
}

TEST(IndexMapping, RefusesACopyThatWouldSeeALaterOverload) {
  EXPECT_THAT(with_statement("__device__ float g(double) { return 1; } __device__ void put(float* p) { *p = g(1.f); } "
                             "__device__ float g(float) { return 2; }",
                             "put(s + t);")
                  .refusal("swizzle(s,32)"),
              HasSubstr("put would have to be copied"));
}

TEST(IndexMapping, ASizeThatItReliesOnIsAsserted) {
  const std::string source =
      program("#define N 1024", "__shared__ float s[N];\n  s[t] = in[t]; __syncthreads(); out[t] = s[x * 32 + y];");
  std::string patched = Subject(source).tuned_code("skew(s,32)");
  patched.replace(patched.find("N 1024"), 6, "N 1030");
  EXPECT_THAT(execute(patched).log, HasSubstr("Kernel was tuned for this"));
}

TEST(RowPermutation, AnArrayAtTheSizeLimitChangesOnlyItsSubscripts) {
  const Subject subject(program("constexpr int kSide = 32;", R"(__shared__ float tiles[12][kSide][kSide];
  tiles[y % 12][y][x] = in[t]; __syncthreads();
  out[t] = tiles[x % 12][x][31 - y];)"));
  EXPECT_THAT(subject.tuned_code("swizzle(tiles)"), HasSubstr("tiles[x % 12][x][(31 - y) ^ (x % kSide)]"));
  EXPECT_THAT(subject.tuned_code("skew(tiles)"), HasSubstr("tiles[y % 12][y][(x + y) % kSide]"));
  expect_cured(subject, {"swizzle(tiles)", "skew(tiles)"});
  EXPECT_THAT(subject.proposals(), Not(Contains(StartsWith("pad"))));
  EXPECT_THAT(subject.proposals("swizzle(tiles)"), Each(HasSubstr("merge(")));
}

TEST(RowPermutation, OnlySkewTakesARowThatIsNoPowerOfTwo) {
  const Subject subject(
      program("", "__shared__ float tile[32][48];\n  tile[y][x] = in[t]; __syncthreads(); out[t] = tile[x][y];"));
  expect_cured(subject, {"skew(tile)", "swizzle(tile,48)"});
  EXPECT_THAT(subject.refusal("swizzle(tile)"), HasSubstr("needs a row length"));
}

}  // namespace
}  // namespace autotune::testing

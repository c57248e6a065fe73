#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

// `before` is on line 2, and the body starts on line 6. A barrier in the body shows columns that threads share.
std::string program(const std::string& body, const std::string& before = "") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(int* out, const int* keys) {{
  const int t = ((blockIdx.x * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int key = keys[t];
  {}
}}
int main() {{
  Kernel<<<2, 40>>>(buffer<int>(80), buffer<int>(80));
  Kernel<<<1, dim3(3, 4, 5)>>>(buffer<int>(60), buffer<int>(60));
}})",
                     before, body);
}

constexpr const char* kFlat = "specialize(block,40,1,1) ";
constexpr const char* kCube = "specialize(block,3,4,5) ";

TEST(LocalToShared, GivesEachThreadAColumn) {
  const Subject subject(program(R"(int counts[8] = {0};
  for (int k = 0; k < key; ++k) counts[k * key % 8]++;
  __syncthreads();
  out[t] = counts[key % 8] - counts[1];)"));
  const std::string step = "local-to-shared(counts)";
  EXPECT_THAT(subject.proposals(), IsSupersetOf({kFlat + step, step}));
  EXPECT_THAT(subject.tuned_code(kFlat + step),
              AllOf(HasSubstr("constexpr int column_count = 64;"), HasSubstr("__shared__ int counts[8][column_count];"),
                    HasSubstr("counts[k * key % 8][threadIdx.x]++;")));
  EXPECT_THAT(subject.expect_same(kFlat + step).kernels, ElementsAre("Kernel_tuned", "Kernel"));
  EXPECT_THAT(subject.expect_same(kCube + step).kernels, ElementsAre("Kernel", "Kernel_tuned"));

  EXPECT_THAT(subject.tuned_code(step), AllOf(HasSubstr("column_count = 1024;"), Not(HasSubstr("Kernel_tuned"))));
  EXPECT_THAT(subject.compile(step), AllOf(HasSubstr(" 0 bytes stack frame"), HasSubstr("32768 bytes smem")));
  subject.expect_same(step);
  EXPECT_THAT(subject.refusal(step + " registers(counts)"), HasSubstr("no longer a local array"));
}

TEST(LocalToShared, KeepsInitialValuesAndNeighbouringDeclarators) {
  const Subject subject(program(R"(for (int round = 0; round < 2; ++round) {
    int first = key + round, grid[2][1 + 2] = {{first, 2}, {3, t, 5}}, last = grid[1][key % 3];
    Pair pairs[3] = {};
    const double weights[] = {0.5, 2, 8};
    pairs[key % 3] = {grid[round][t % 3]++, 1.5f, 3};
    __syncthreads();
    out[t] += last + pairs[t % 3].a * weights[key % 3] + grid[key % 2][2] + pairs[0].c;
  })",
                                "struct Pair { int a; float b; int c; };"));
  subject.expect_same(kCube + std::string("local-to-shared(grid) local-to-shared(pairs) local-to-shared(weights)"));
}

TEST(LocalToShared, FollowsBytePointersIntoFunctions) {
  const Subject subject(program(R"(unsigned words[6] = {};
  char text[7];
  unsigned char* end = (unsigned char*)words;
  for (int k = 0; k < key % 23; ++k) *end++ = k + t;
  for (size_t k = 0; k < sizeof(text); ++k) text[k] = key >> k;
  __syncthreads();
  out[t] = fold(words, text) + (end - (unsigned char*)words) + ((short*)words)[t % 12];
  char* letters = text;
  { const char* text = "other"; out[t] += letters[key % 7] * text[1]; })",
                                R"(__device__ int at(const char (&text)[7], int k) { return text[k % 7]; }
template <class T> __device__ int fold(T* words, char (&text)[7]) {
  int sum = 0;
  for (int k = 0; k < 6; ++k) sum = sum % 1000 * 3 + words[k] % 99 + at(text, words[k] % 50);
  return sum;
})"));
  const std::string both = kFlat + std::string("local-to-shared(text) local-to-shared(words)");
  EXPECT_THAT(subject.tuned_code(both), AllOf(HasSubstr("*in_column(words, end++) = k + t;"),
                                              HasSubstr("auto& words = reinterpret_cast<unsigned int (&)[6]>(")));
  EXPECT_THAT(subject.compile(both), HasSubstr(" 0 bytes stack frame"));
  subject.expect_same(both);
}

TEST(LocalToShared, TakesWideAccessesStructsAndTheArraysOfFunctions) {
  const Subject subject(program(R"(alignas(8) int pairs[6];
  for (int k = 0; k < 3; ++k) ((int2*)pairs)[k] = make_int2(key * k, t);
  Word word;
  word.whole[0] = word.whole[1] = key;
  word.bytes[t % 8] = t;
  pairs[0] += word.whole[key % 2] % 9;
  Stack stack;
  stack.top = 0;
  while (stack.top < key % 5 + 1) push(&stack, pairs[(stack.top + t) % 6]);
  __syncthreads();
  out[t] = stack.items[stack.top - 1] + median<int>(key) + median<float>(t);)",
                                R"(struct Stack { short items[5]; int top; };
union Word { unsigned whole[2]; unsigned char bytes[8]; };
__device__ void push(Stack* stack, int item) { stack->items[stack->top] = item; ++stack->top; }
template <class T> __device__ T median(int seed) {
  T window[5];
  for (int k = 0; k < 5; ++k) window[(k + seed) % 5] = k * seed % 7;
  __syncthreads();
  return window[2];
})"));
  const std::string all =
      kCube +
      std::string("local-to-shared(pairs) local-to-shared(stack) local-to-shared(window) local-to-shared(word)");
  EXPECT_THAT(subject.proposals(), Contains(HasSubstr("(pairs) local-to-shared(stack) local-to-shared(window)")));
  subject.expect_same(all);
}

TEST(LocalToShared, TakesMacrosAndMemset) {
  const Subject subject(
      program(R"(int ring[4];
  short marks[4];
  memset(ring, 0, sizeof(ring));
  memset(marks, 0, sizeof marks);
  for (int k = 0; k < key; ++k) RING(k + t) += ++MARK(k * t);
  __syncthreads();
  out[t] = RING(key);)",
              "#include <string.h>\n#define RING(k) (ring[(k) & 3])\n#define MARK(k) marks[(k) & 3]"));
  const std::string both = kFlat + std::string("local-to-shared(marks) local-to-shared(ring)");
  EXPECT_THAT(subject.tuned_code(both), HasSubstr("RING(k + t)[threadIdx.x] += ++*in_column(marks, &MARK(k * t));"));
  subject.expect_same(both);
}

TEST(LocalToShared, RefusesAMemsetWhereTheSizeHasAnotherMeaning) {
  for (const std::string line : {"const int kSize = 2;", "#define kSize 2"}) {
    const Subject subject(program("int a[kSize]; {\n" + line + "\nmemset(a, 0, sizeof(a)); }\nout[t] = a[key % 8];",
                                  "#include <string.h>\nconstexpr int kSize = 8;"));
    EXPECT_THAT(subject.refusal("local-to-shared(a)"), StartsWith("9: the size of 'a' may mean something else"));
  }
}

TEST(LocalToShared, TakesTheCopiesOfAMergedThread) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(int* out, const int* keys) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  int counts[4] = {0};
  char marks[3] = {1, 2, 3};
  for (int k = 0; k < 9; ++k) counts[(keys[t] + k * t) % 4] += marks[(t + k) % 3]++;
  out[t] = counts[keys[t] % 4];
}
int main() { Kernel<<<3, 40>>>(buffer<int>(120), buffer<int>(120)); })");
  subject.expect_same(kFlat + std::string("merge(x,2) local-to-shared(counts) local-to-shared(marks)"));
}

TEST(LocalToShared, KeepsCopiesApartAcrossABarrier) {
  const Subject subject(
      program(R"(int counts[4] = {0};
  char marks[3] = {1, 2, 3};
  for (int k = 0; k < 9; ++k) counts[table[(key + k) % 4]] += k * marks[(t + k) % 3]++;
  __syncthreads();
  out[t] = counts[key % 4] + smallest(key);)",
              "__constant__ int table[4] = {3, 1, 1, 2}; __device__ int smallest(int seed) { "
              "int heap[3] = {5, 6, 7}; heap[seed % 3] = table[seed % 4]; return min(heap[0], heap[1]); }"));
  const std::string rest =
      " constant(table,shared) local-to-shared(counts) local-to-shared(heap) local-to-shared(marks)";
  subject.expect_same(kFlat + ("merge(block.x,2) merge(thread.x,2)" + rest));
  subject.expect_same(kCube + ("merge(thread.y,2)" + rest));
}

TEST(LocalToShared, IsProposedTogetherWithTablesAndUnrolling) {
  const Subject subject(program(R"(int words[16] = {};
  for (int k = 0; k < 9; ++k) words[table[(key + k) % 64] % 16] += k;
  out[t] = digest(words);)",
                                "__constant__ int table[64]; __device__ int digest(const int* w) { int h = 0; "
                                "for (int i = 0; i < 48; ++i) h = h % 999 * 5 + w[7 * i % 16]; return h; }"));
  const std::string whole = kFlat + std::string("constant(table,global) local-to-shared(words) unroll(i@2,full)");
  EXPECT_THAT(subject.proposals(), Contains(whole));
  subject.expect_same(whole);
  EXPECT_THAT(Subject(program("int a[4];\n  for (int k = 0; k < 4; ++k) a[k] = key;\n  out[t] = a[3];")).proposals(),
              Not(Contains(HasSubstr("local-to-shared"))));
}

TEST(LocalToShared, LeavesABuildWithAnotherUseToTheOriginal) {
  const Subject subject(program("int a[4] = {};\n#ifdef MORE\n  a[1] = 2;\n#endif\n  out[t] = a[key % 4];"));
  subject.expect_same(kFlat + std::string("local-to-shared(a)"));
  subject.expect_original_with({"MORE"}, kFlat + std::string("local-to-shared(a)"));
}

TEST(LocalToShared, RefusesWhatItCannotFollow) {
  const auto refusal = [](const std::string& body) {
    return Subject(program(body)).refusal(kFlat + std::string("local-to-shared(a)"));
  };
  EXPECT_THAT(refusal("int a[200]; a[key] = 1; out[t] = a[t];"), StartsWith("6: with 'a', static shared memory would"));
  EXPECT_THAT(refusal("int a[4] = {};\n  int* p = key ? a : out; *p = 1;"), HasSubstr("may also point elsewhere"));
  EXPECT_THAT(refusal("float a[4]; modff(0.5f, &a[key % 4]); out[t] = a[0];"), HasSubstr("handed to modff"));
  EXPECT_THAT(refusal("typedef int Row[4]; Row a; a[key % 4] = 1;"), HasSubstr("in a typedef"));
  EXPECT_THAT(refusal("volatile int a[4]; a[key % 4] = 1;"), HasSubstr("volatile"));
  EXPECT_THAT(refusal("int a[6] = {}; out[t] = ((int3*)a)[key % 2].x; *(int3*)a = ((int3*)a)[1];"),
              HasSubstr("not aligned to their size"));
}

TEST(LocalToShared, RefusesAnArrayThatBothPathsOfAMergedThreadDeclare) {
  const Subject subject(program("if (t < 50) {\n  int a[4] = {};\n  a[key % 4] = t;\n  out[t] = a[t % 4];\n}"));
  EXPECT_EQ(subject.refusal(kFlat + std::string("merge(x,2) local-to-shared(a)")),
            "7: the two paths of a merged thread each declare 'a'");
  subject.expect_same(kFlat + std::string("local-to-shared(a)"));
}

TEST(LocalToShared, AnArrayThatALaterStepDeclaresTwiceCountsTwice) {
  const Subject subject(R"(__global__ void Kernel(float* y, const int* keys, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int& key = keys[0];
  const int& other = keys[i];
  double local[32];
  local[key % 32] = i;
  y[i] += local[other % 32];
})");
  EXPECT_THAT(subject.refusal("specialize(block,160,1,1) merge(x,4) local-to-shared(local)"), "not refused");
  EXPECT_THAT(subject.refusal("specialize(block,160,1,1) merge(x,4) local-to-shared(local) vectorize(threads)"),
              ::testing::HasSubstr("48 KiB"));
}

TEST(LocalToShared, KeepsInitialValuesThatNoFileSpellsAndThoseOfAnEnum) {
  const std::string recipe = std::string(kFlat) + "local-to-shared(a)";
  Subject(program("int a[2] = {__INT_MAX__, __INT_MAX__}; a[key & 1] = 3; out[t] = a[t % 2];")).expect_same(recipe);
  Subject(program("State a[2] = {}; a[key & 1] = kBusy; out[t] = a[t % 2];", "enum State { kIdle, kBusy };"))
      .expect_same(recipe);
}

TEST(LocalToShared, RefusesADeclarationDirectlyAfterALabel) {
  EXPECT_THAT(Subject(program("switch (t) { case 1: int a[2]; a[key & 1] = 3; out[t] = a[key & 1]; }"))
                  .refusal(std::string(kFlat) + "local-to-shared(a)"),
              HasSubstr("directly after a label"));
}

}  // namespace
}  // namespace autotune::testing

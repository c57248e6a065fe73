// C++ that real kernels are written in: helpers, classes, newer statements and collectives.
#include <fmt/format.h>

#include "rewriter/diagnosis.h"
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

// `i` is the thread's position.
Subject kernel_with(const std::string& before, const std::string& body) {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* y, const float* x, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
{}
}}
int main() {{ Kernel<<<3, 8>>>(buffer<float>(64), buffer<float>(256), 21); }})",
                             before, body));
}

constexpr const char* kMoments = R"(struct Moments {
  float sum, most;
  __device__ Moments() : sum(0), most(0) {}
  __device__ Moments(float a, float b) : sum(a), most(b) {}
};
struct Lanes { static __device__ int own() { return threadIdx.x; } };
)";

TEST(Helpers, ThatTakeAndGiveObjectsWithConstructorsAreWrittenOut) {
  const Subject subject = kernel_with(std::string(kMoments) + R"(template <class T, class Place = Lanes>
__device__ T mixed(T value, const T& other, const float& scale) {
  if (Place::own() == 2) return other;
  value.sum = value.sum * scale + other.most + Place::own();
  return value;
})",
                                      R"(  Moments value(x[i], 1);
  const Moments before = value;
  value = mixed(value, Moments(2, x[n]), x[i] + 1);
  Moments other(3, 4);
  other = mixed(before, value, 2);
  y[i] = value.sum - before.sum + other.sum * other.most;)");
  subject.expect_same("merge(x,2)");
  subject.expect_same("merge(block.x,2)");
}

TEST(Helpers, StayWhereAnObjectWouldBeMadeOrEndedAnotherWay) {
  for (const char* before :
       {"struct Box { float a; __device__ Box(float b) : a(b) {} __device__ Box(const Box& b) : a(b.a + 1) {} };",
        "__device__ int ended; struct Box { float a; __device__ Box(float b) : a(b) {} __device__ ~Box() { ++ended; } "
        "};",
        "struct Box { float a; __device__ Box(float b) : a(b) {} __device__ void operator=(const Box& b) { a += b.a; } "
        "};"}) {
    const std::string helper = "\n__device__ Box moved(Box box) { box.a += threadIdx.x; return box; }";
    EXPECT_NE(kernel_with(before + helper, "Box box(x[i]);\nbox = moved(box);\ny[i] = box.a;").refusal("merge(x,2)"),
              "not refused")
        << before;
  }
}

TEST(Helpers, WithEarlyReturnsAreWrittenOut) {
  const Subject subject = kernel_with(R"(__device__ float pick(const float* from, int n) {
  if (threadIdx.x == 0) return 1;
  const int twice = 2 * threadIdx.x;
  if (twice < n % 8) {
    const float other = from[twice];
    if (other > 0) return other;
    return 3;
  }
  const float other = from[n];
  return other * twice;
}
__device__ void bump(float* to) {
  if (threadIdx.x % 2) return;
  *to += 1;
})",
                                      "  y[i] = 2 * pick(x, n) + i;\n  if (pick(x, i) > 1) bump(y + i);");
  subject.expect_same("merge(x,2)");
  subject.expect_same("specialize(block,8,1,1) block-shape(4,1,1)");
}

TEST(Helpers, StayWhereTheOrderOrAConditionMatters) {
  const char* helper = "__device__ float next(float* at) { *at += threadIdx.x; return *at; }";
  for (const char* use :
       {"y[i] = n > 3 && next(y + i);", "float v = (y[i] = 1, next(y + i));", "float v = y[i] + next(y + i);"})
    EXPECT_THAT(kernel_with(helper, use).refusal("merge(x,2)"), HasSubstr("cannot be written out")) << use;
}

TEST(Statements, RangeLoopsAndBranchesThatDeclare) {
  const Subject subject = kernel_with("", R"(  float parts[3] = {x[i], x[i + 1], 2};
  for (float& part : parts) part *= threadIdx.x;
  float sum = 0;
  for (const auto part : parts) sum = sum * 2 + part;
  if (const int rest = i % 3) sum += rest;
  if (int half = i / 2; half > 2) y[i] = sum + half; else y[i] = half;)");
  subject.expect_same("merge(x,2)");
  subject.expect_same("merge(block.x,2)");
}

TEST(Statements, ExpressionsThatOnlyComputeAValue) {
  const char* least =
      "#define LEAST(a, b) ({ __typeof__(a) first = (a); __typeof__(b) second = (b); first < second ? first : second; "
      "})";
  kernel_with(least, "  for (int k = 0; k < LEAST(5, 2 * i + n % 2); ++k) y[i] += x[LEAST(k, i)];")
      .expect_same_without_nvrtc("merge(block.x,2)");
  EXPECT_THAT(kernel_with("", "  int k = i;\n  y[i] = ({ ++k; k; });").refusal("merge(x,2)"),
              HasSubstr("a statement expression that does more"));
}

constexpr const char* kAccessor = R"(#include "test_program.h"
struct Base {
  __host__ __device__ Base(float* data, const int* strides) : data_(data), strides_(strides) {}
  float* data_;
  const int* strides_;
};
struct Row : Base {
  __device__ Row(float* data, const int* strides) : Base(data, strides) {}
  __device__ float& operator[](int i) { return data_[strides_[0] * i]; }
};
class Matrix {
 public:
  Matrix(float* data, int width) : data_(data), strides_{width, 1} {}
  __device__ Row operator[](int row) { return Row(data_ + strides_[0] * row, strides_ + 1); }
  __device__ int* strides() { return strides_; }

 private:
  float* data_;
  int strides_[2];
};
__global__ void Kernel(Matrix a) {
  STATEMENT;
  a[blockIdx.y][blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}
int main() { Kernel<<<dim3(3, 2), 8>>>(Matrix(buffer<float>(96), 24)); })";

TEST(Accessors, AreFollowedToTheirBuffer) {
  const Subject subject(kAccessor, {.defines = {"STATEMENT=(void)0"}});
  subject.expect_same("merge(x,4)");
  EXPECT_THAT(subject.kernel().diagnose(subject.kernel().assumed_launch()).accesses,
              ::testing::Each(::testing::Field(&rewriter::AccessFigures::memory, rewriter::Memory::kGlobal)));
}

TEST(Accessors, ThatAThreadChangesAreNotShared) {
  EXPECT_THAT(Subject(kAccessor, {.defines = {"STATEMENT=a.strides()[0] += 24"}}).refusal("merge(x,4)"),
              HasSubstr("each thread may change 'a'"));
}

constexpr const char* kBlockSum = R"(#include <cub/block/block_reduce.cuh>
struct Larger { __device__ int operator()(int a, int b) const { return a < b ? b : a; } };
struct ByBlock { __device__ int operator()(int a, int b) const { return a + b + blockIdx.x; } };
__global__ void Kernel(int* out, const int* in) {
  using Reduce = cub::BlockReduce<int, 128>;
  __shared__ Reduce::TempStorage storage;
  const int value = in[blockIdx.x * 128 + threadIdx.x];
  const int total = Reduce(storage).OPERATION;
  if (threadIdx.x == 0) out[blockIdx.x] = total;
})";

TEST(Collectives, OfCubRunForEachMergedBlockWithItsOwnStorage) {
  const Subject subject(kBlockSum, {.defines = {"OPERATION=Reduce(value, Larger())"}});
  EXPECT_THAT(subject.patched("merge(block.x,4)"), HasSubstr("Reduce(storage[c])"));
  subject.compile("merge(block.x,4)");
  for (const char* recipe : {"specialize(block,128,1,1) merge(thread.x,2)", "merge(x,2)", "remap(y)"})
    EXPECT_THAT(subject.refusal(recipe), StartsWith("8: the collective Reduce")) << recipe;
}

TEST(Collectives, ThatRunImpureCodeOfTheUsersAreUnknown) {
  EXPECT_THAT(Subject(kBlockSum, {.defines = {"OPERATION=Reduce(value, ByBlock())"}}).refusal("merge(block.x,4)"),
              HasSubstr("may depend on which thread runs it"));
}

TEST(Collectives, OfTilesUpToAWarp) {
  const auto with_tiles_of = [](const std::string& size) {
    return Subject(R"(#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;
__global__ void Kernel(int* out, const int* in) {
  auto tile = cg::tiled_partition<SIZE>(cg::this_thread_block());
  int value = in[blockIdx.x * 128 + threadIdx.x];
  value += tile.shfl_xor(value, 1);
  value = cg::reduce(tile, value, cg::plus<int>());
  if (tile.thread_rank() == 0) out[blockIdx.x * 4 + tile.meta_group_rank()] = value;
})",
                   {.defines = {"SIZE=" + size}});
  };
  const Subject warps = with_tiles_of("32");
  EXPECT_THAT(warps.patched("merge(block.x,2)"), HasSubstr("tile.shfl_xor(value[c], 1)"));
  warps.compile("merge(block.x,2)");
  EXPECT_THAT(warps.refusal("specialize(block,128,1,1) merge(thread.x,2)"), HasSubstr("the collective"));
}

// The table's findings, where `item` is the same in all lanes and `sum` is not.
std::vector<std::string> table_findings(const std::string& statements) {
  std::vector<std::string> found = Subject(R"(__constant__ unsigned char table[256];
__global__ void Kernel(unsigned* out, const unsigned char* in, int item) {
  unsigned sum = in[blockIdx.x * blockDim.x + threadIdx.x];
)" + statements + "\n  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;\n}")
                                       .findings();
  std::erase_if(found, [](const std::string& each) { return !each.starts_with("constant"); });
  return found;
}

TEST(CarriedValues, VaryOnlyWithWhatFlowsIntoThem) {
  EXPECT_THAT(table_findings("unsigned char n = table[item]; while (n-- > 0) sum = sum * table[n] + 1;"), IsEmpty());
}

TEST(CarriedValues, ThatDifferFromALaterIterationOnAreNotUniform) {
  EXPECT_THAT(table_findings("unsigned a = item, b = 1; for (int k = 0; k < 16; ++k) { const unsigned t = table[a & "
                             "255]; a = b ^ t; b = sum; } sum = a;"),
              Contains("constant-divergence 4 table"));
}

TEST(CachedLoads, OfATableDoNotUseTheConstantCache) {
  EXPECT_THAT(table_findings("sum += __ldg(&table[sum]);"), IsEmpty());
  EXPECT_THAT(table_findings("sum += table[sum];"), Not(IsEmpty()));
}

TEST(Statements, ExpressionsWhoseTypesWouldChangeAreUnknown) {
  for (const char* type : {"decltype(v)", "__typeof__(v)"}) {
    EXPECT_THAT(kernel_with("", fmt::format("  int v = i;\n  y[i] = ({{ {} t = v; t += 1; t; }}) + v;", type))
                    .refusal("merge(x,2)"),
                HasSubstr("a statement expression that does more"));
  }
}

TEST(Statements, ATypeInATemplateCountsAsAUseOfTheInstancesVariable) {
  for (const char* line :
       {"y[i] = ({ __typeof__(i + 1) t = i + 1; t * 2; });", "__typeof__(i + 1) t = 3;\n  y[i] = t;"}) {
    const Subject subject(
        fmt::format("template <class T> __global__ void Kernel(T* y) {{\n"
                    "  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n  {}\n}}\n"
                    "void run(float* y) {{ Kernel<<<4, 32>>>(y); }}\n",
                    line));
    EXPECT_NE(subject.refusal("merge(x,2)"), "not refused") << line;
  }
}

TEST(Constructors, DoNotLoseAFieldUnderAnEmptyClass) {
  for (const char* type : {"struct D : A, E { __device__ D(int v) : A(v), E() {} };",
                           "struct D { char v; [[no_unique_address]] E e; __device__ D(int v) : v(v), e() {} };"}) {
    const Subject subject =
        kernel_with(std::string("struct E {}; struct A { char v; __device__ A(int v) : v(v) {} }; ") + type,
                    "  const int first = D(threadIdx.x).v; D d(threadIdx.x); float sum = 0;\n"
                    "  for (int k = 0; k < n; ++k) sum += x[d.v + k] + x[first + k];\n  y[i] = sum;");
    const std::string recipe = "specialize(block,8,1,1) stage(k@6,4)";
    EXPECT_THAT(subject.refusal(recipe), Not("not refused")) << type;
  }
}

TEST(Collectives, ThatWriteAnArgumentAreUnknown) {
  const Subject subject(R"(#include <cooperative_groups.h>
__global__ void Kernel(int* out) {
  auto tile = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
  int same;
  tile.match_all(out[blockIdx.x], same);
  out[blockIdx.x + 64] = same;
})");
  EXPECT_THAT(subject.refusal("merge(block.x,2)"), HasSubstr("the call of match_all"));
}

TEST(SharedUnions, ThatHaveNoNameAreNotCopied) {
  const Subject subject =
      kernel_with("",
                  "  __shared__ union { float a[8]; int b[8]; } both;\n  both.a[threadIdx.x] = x[i];\n"
                  "  __syncthreads();\n  y[i] = both.a[7 - threadIdx.x];");
  EXPECT_THAT(subject.refusal("merge(block.x,2)"), HasSubstr("declared together with its type"));
}

TEST(Accessors, WithStridesThatAreArgumentsAreVectorisedWhereThoseAreOne) {
  const auto with_stride = [](int stride) {
    return Subject(fmt::format(R"(#include "test_program.h"
struct Line {{
  float* data;
  const int* strides;
  __device__ float& operator[](int i) {{ return data[strides[0] * i]; }}
}};
class Matrix {{
 public:
  Matrix(float* data, int columns, int pitch, int stride) : data_(data), sizes_{{2, columns}}, strides_{{pitch, stride}} {{}}
  __device__ int size(int axis) const {{ return sizes_[axis]; }}
  __device__ Line operator[](int i) {{ return line(data_ + strides_[0] * i, strides_ + 1); }}

 private:
  __device__ static Line line(float* data, const int* strides) {{ Line made; made.data = data; made.strides = strides; return made; }}
  float* data_;
  int sizes_[2], strides_[2];
}};
__global__ void Kernel(Matrix a) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < a.size(1)) a[blockIdx.y][i] *= 2;
}}
int main() {{ Kernel<<<dim3(4, 2), 8>>>(Matrix(buffer<float>(256), 30, 128, {})); }})",
                               stride));
  };
  const std::string recipe = "merge(x,4) vectorize(threads,unit)";
  const Subject subject = with_stride(1);
  const rewriter::InferredLaunch inferred = subject.kernel().infer_launch({});
  EXPECT_EQ(inferred.facts.integers.at("a.strides_[1]"), 1);
  EXPECT_EQ(inferred.facts.integers.at("a.sizes_[1]"), inferred.facts.integers.at("a.strides_[0]"));
  EXPECT_THAT(subject.patched(recipe), HasSubstr("float4"));
  EXPECT_THAT(subject.refusal("merge(x,4) vectorize(threads)"), HasSubstr("do not access neighbouring elements"));
  subject.expect_same(recipe);
  with_stride(3).expect_same(recipe);
}

TEST(Helpers, KeepAVolatileParameterVolatile) {
  const auto with = [](const std::string& parameter, const std::string& argument) {
    return kernel_with(
        fmt::format("__device__ void tail({}) {{ v[threadIdx.x] += 1; v[threadIdx.x] *= 2; }}", parameter),
        fmt::format("__shared__ float s[8];\nfloat* p = s;\ns[threadIdx.x] = x[i];\ntail({});\n"
                    "__syncthreads();\ny[i] = p[0];",
                    argument));
  };
  for (const char* argument : {"s", "p", "s + 0"}) {
    const Subject subject = with("volatile float* v", argument);
    const std::string patched = subject.patched("merge(block.x,2)");
    EXPECT_THAT(patched.substr(patched.find("Kernel_tuned")), HasSubstr("volatile float*")) << argument;
    subject.expect_same("merge(block.x,2)");
  }
  const std::string patched = with("volatile float (&v)[8]", "s").patched("merge(block.x,2)");
  EXPECT_THAT(patched.substr(patched.find("Kernel_tuned")), HasSubstr("tail(s[c])"));
}

TEST(Collectives, TheVolatileTailOfAReductionNeedsOnlyWholeWarps) {
  const auto with_tail = [](const std::string& tail) {
    return Subject(fmt::format(R"(#include "test_program.h"
__global__ void Kernel(int* out, const int* in) {{
  __shared__ int parts[64];
  const int t = threadIdx.x;
  parts[t] = in[blockIdx.x * 64 + t] % 100;
  __syncthreads();
  volatile int* seen = parts;
  if (t < 32) {{ {} }}
  if (t == 0) out[blockIdx.x] = seen[0];
}}
int main() {{ Kernel<<<3, 64>>>(buffer<int>(3), buffer<int>(192)); }})",
                               tail));
  };
  const Subject subject = with_tail(
      "for (int by = 32; by > 0; by /= 2) { const int sum = seen[t] + seen[t + by]; __syncwarp(); seen[t] = sum; "
      "__syncwarp(); }");
  subject.expect_same("merge(block.x,2)");
  subject.expect_same("specialize(block,64,1,1) merge(thread.x,2)");
  EXPECT_THAT(with_tail("seen[t] += seen[t + 32];").refusal("specialize(block,64,1,1) merge(thread.x,2,adjacent)"),
              HasSubstr("relies on which threads share a warp"));
  for (const char* waits :
       {"while (seen[63] == 0) {}", "for (;;) if (seen[63]) break;", "seen[t] = *(volatile int*)out;"})
    EXPECT_THAT(with_tail(waits).refusal("merge(block.x,2)"), HasSubstr("ties the threads together")) << waits;
}

constexpr const char* kRing = R"(struct Ring {
  static __device__ float pass(float* cells, float v) {
    cells[threadIdx.x] = v;
    __syncthreads();
    return cells[(threadIdx.x + 1) % blockDim.x];
  }
  static __device__ float turn(float v, bool stores = true) {
    __shared__ float own[8];
    if (stores) own[threadIdx.x] = v;
    __syncthreads();
    return own[7 - threadIdx.x];
  }
  static __device__ float* keep(float v) {
    __shared__ float kept[8];
    kept[threadIdx.x] = v;
    __syncthreads();
    return kept;
  }
};)";

TEST(Methods, WithBarriersAreCalledByOneMergedBlockAfterAnother) {
  for (const char* body : {"__shared__ float cells[8];\ny[i] = Ring::pass(cells, x[i]);",
                           "const float v = Ring::turn(x[i]);\nif (i < n) y[i] = v;"}) {
    const Subject subject = kernel_with(kRing, body);
    subject.expect_same("merge(block.x,2)");
    EXPECT_THAT(subject.refusal("specialize(block,8,1,1) merge(thread.x,2)"), HasSubstr("cannot be written out"));
  }
}

TEST(Methods, KeepBlocksApartWhereTheirSharedMemoryOutlivesACall) {
  for (const char* body : {"y[i] = Ring::turn(x[i]);\ny[i] += Ring::turn(0, false);",
                           "float a = Ring::turn(x[i]), b = Ring::turn(a, false);",
                           "for (int k = 0; k < 2; ++k) y[i] += Ring::turn(x[i], k == 0);",
                           "const float* kept = Ring::keep(x[i]);\ny[i] = kept[0];"}) {
    EXPECT_THAT(kernel_with(kRing, body).refusal("merge(block.x,2)"), HasSubstr("uses by its name")) << body;
  }
}

TEST(Methods, WithBarriersAreNotCalledAfterSomeThreadsHaveReturned) {
  EXPECT_THAT(kernel_with(kRing, "if (i >= n) return;\ny[i] = Ring::turn(x[i]);").refusal("merge(block.x,2)"),
              HasSubstr("cannot go in step"));
}

TEST(Helpers, TakeTheKernelsOwnTemplateValueUnderItsName) {
  const Subject subject(R"(#include "test_program.h"
template <int kStep> __device__ float own(const float* x) { return x[threadIdx.x * kStep]; }
template <int kStep> __global__ void Kernel(float* y, const float* x) {
  y[blockIdx.x * blockDim.x + threadIdx.x] = own<kStep>(x);
}
int main() { Kernel<2><<<3, 8>>>(buffer<float>(24), buffer<float>(16)); })");
  subject.expect_same("merge(x,2)");
}

TEST(Helpers, ThatTakeATemplateAreWrittenOutWithIt) {
  const Subject subject = kernel_with(R"(template <class T> struct Op { static __device__ T of(T a, T) { return a; } };
namespace lib {
template <class T> struct Sum { static __device__ T of(T a, T b) { return a + b; } };
template <class T> struct Product { static __device__ T of(T a, T b) { return a * b; } };
}
template <template <class> class Op, class T> __device__ T twice(T a) { return Op<T>::of(a, a); }
template <template <class> class Op, class T> __device__ T mix(const T& a) {
  const T other = twice<Op, T>(a);
  return Op<T>::of(other, threadIdx.x);
})",
                                      R"(  const float v = x[i];
  const float a = mix<lib::Sum, float>(v);
  const float b = mix<lib::Product, float>(v);
  y[i] = a - b;)");
  subject.expect_same("merge(x,2)");
}

TEST(Loops, KeepTheirPragmaWhenTheirCounterIsWidened) {
  kernel_with("", "#pragma unroll 2\nfor (unsigned char k = 0; k < n; ++k) y[i] += x[k];")
      .expect_same("specialize(block,8,1,1)");
}

TEST(Loops, OverThreeMergedBlocksAreNotPacked) {
  EXPECT_THAT(kernel_with("", "const float own = x[blockIdx.y];\nif (own > n) y[0] = i;")
                  .refusal("merge(block.y,3) merge(x,2) vectorize(threads)"),
              HasSubstr("do not access neighbouring elements"));
}

TEST(Ties, OfNumbersAreAssigned) {
  const std::string before = "#include <cuda/std/tuple>\n#include <cuda/std/utility>\nnamespace s = cuda::std;";
  const Subject subject = kernel_with(before, "float a, b;\ns::tie(a, b) = s::make_pair(x[i], x[n]);\ny[i] = a - b;");
  subject.compile("merge(x,2)");
  EXPECT_THAT(subject.patched("merge(x,2)"), HasSubstr("s::tie(a[c], b[c]) = s::make_pair(x[i[c]], x[n]);"));
  EXPECT_THAT(
      kernel_with(before, "float a, b;\nauto both = s::tie(a, b);\nboth = s::make_pair(x[i], x[n]);\ny[i] = a - b;")
          .refusal("merge(x,2)"),
      HasSubstr("may depend on which thread"));
}

constexpr const char* kStream = R"(struct Stream {
  float key[4];
  int n;
  __device__ Stream(float seed) : key{seed, 1, 2, 3}, n(4) {}
  __device__ float at(int k) const { return key[k] + this->n; }
  __device__ void refill(float by) { for (int k = 0; k < 4; ++k) key[k] = key[k] * 0.5f + by; n = 0; }
  __device__ void mix(float* to, const float* from, int count);
};
__device__ void Stream::mix(float* to, const float* from, int count) {
  for (int j = 0; j < count; ++j) {
    if (n >= 4) refill(threadIdx.x);
    to[j] = from[j] + at(n++);
  }
})";

TEST(Methods, AreWrittenOutOnAVariable) {
  const Subject subject =
      kernel_with(kStream, "Stream stream(x[i]);\nif (i < 7) stream.mix(y + 9 * i, x + i, n % 12);");
  EXPECT_THAT(subject.patched("prefetch(j@11,4)"), HasSubstr("if (stream.n >= 4) stream.refill(threadIdx.x);"));
  for (const char* recipe : {"prefetch(j@11,4)", "merge(x,2)", "specialize(block,8,1,1) merge(thread.x,2)"})
    subject.expect_same(recipe);
}

// Each would compile outside the class, and mean the global there, or would not compile.
TEST(Methods, StayIfTheyNeedTheirClass) {
  for (const auto& [member, term] : std::vector<std::pair<const char*, const char*>>{
           {"static constexpr int w = 2;", "w"},
           {"enum { w = 2 };", "w"},
           {"typedef char T;", "sizeof(T)"},
           {"int w;", "sizeof(w)"},
           {"int w;", "decltype(w)(1.5f)"},
           {"static __device__ int f() { return 2; }", "f()"},
           {"private: int hidden = 2; public:", "hidden"},
           {"int v = 2; __device__ int get(int k = 1) { return v + k; }", "get()"},
           {"int v = 2;", "(this + 0)->v"}}) {
    const std::string source = fmt::format(
        "constexpr double w = 1; typedef double T; __device__ int f() {{ return 1; }} struct S {{ {} __device__ void "
        "fill(float* to, const float* from) {{ for (int j = 0; j < 8; ++j) to[j] = from[j] + {}; }} }};",
        member, term);
    EXPECT_THAT(kernel_with(source, "S s{};\nif (i < 8) s.fill(y + 8 * i, x);").refusal("prefetch(j@2,4)"),
                HasSubstr("a function that can be written out"))
        << term;
  }
}

// Written out, each would call the second `g`, or make another `S`.
TEST(Helpers, StayWhereTheirWordsWouldMeanSomethingElse) {
  const std::string pointers =
      "__device__ float g(const float* a) { return *a; } __device__ float g(float* a) { return -*a; }";
  const std::string numbers =
      "__device__ float g(double a) { return a; } namespace b { __device__ float g(float a) { return -a; } }";
  const std::string loop = "for (int j = 0; j < 8; ++j) to[j] = from[j] + g(p);";
  const std::string plain = numbers + "__device__ void fill(float* to, const float* from, float p) {" + loop + "}";
  for (const auto& [before, body] : std::vector<std::pair<std::string, std::string>>{
           {pointers + "struct S { float v[2]; __device__ void fill(float* to, const float* from) const { auto p = v;" +
                loop + "} };",
            "S s{}; s.fill(y, x);"},
           {pointers +
                "struct S { float v[2]; }; __device__ void fill(float* to, const float* from, const S& s) { auto& p = "
                "s.v;" +
                loop + "}",
            "S s{}; fill(y, x, s);"},
           {plain + "using namespace b;", "fill(y, x, 1);"},
           {plain + "namespace c { using namespace b; }", "using namespace c; fill(y, x, 1);"},
           {plain + "__device__ void outer(float* to, const float* from) { using namespace b; fill(to, from, 1); }",
            "outer(y, x);"},
           {numbers +
                "template <int N = 1> struct S { float v = N; }; template <> struct S<2> { float v = 2; "
                "__device__ void fill(float* to, const float* from) { S t; float p = t.v;" +
                loop + "} };",
            "S<2> s; s.fill(y, x);"}}) {
    EXPECT_THAT(kernel_with(before, body).refusal("prefetch(j@2,4)"), HasSubstr("a function that can be written out"))
        << before;
  }
  kernel_with(plain + "namespace c { struct Other; } using namespace c;", "if (i < 8) fill(y + 8 * i, x, 1);")
      .expect_same("prefetch(j@2,4)");
}

}  // namespace
}  // namespace autotune::testing

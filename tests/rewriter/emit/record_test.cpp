// What a diff records, and how it comes out of a source that has been edited since. Subject checks for every diff of
// every test that it comes out of the unedited one.
#include <boost/algorithm/string/replace.hpp>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using boost::replace_first_copy;
using rewriter::DiffKind;
using rewriter::HandEdits;
using rewriter::InputError;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

constexpr const char* kProgram = R"(#define BIAS 1
#define UNRELATED 2

__device__ float twice(float x) { return 2 * x; }
__device__ float unused(float x) { return 3 * x; }

// Sums rows.
__global__ void Kernel(float* out, const float* in, int n) {
  __shared__ float tile[32][32];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x][0] = 0;
  for (int k = 0; k < 8; ++k) tile[threadIdx.x][0] += twice(in[k]);
  if (i < n) out[i] = tile[threadIdx.x][0] + BIAS;
}

void run(float* out, const float* in) {
  Kernel<<<4, 32>>>(out, in, 100);
}
)";
constexpr const char* kGuarded = "merge(block.x,2) unroll(k@12,2)";

rewriter::Tuning tuning_in(const std::string& text) { return rewriter::find_tunings({{"/k.cu", text}}).at(0); }

std::string reverted(const std::string& text, HandEdits edits = HandEdits::kRefuse) {
  const rewriter::Texts texts{{"/k.cu", text}};
  return rewriter::without_tunings(texts, rewriter::find_tunings(texts), edits).at("/k.cu");
}

bool is_fresh(const std::string& patched) {
  return Subject(reverted(patched)).kernel().is_source_of(tuning_in(patched));
}

TEST(Record, HoldsTheRecipeTheGpuAndTheGain) {
  const Subject subject(replace_first_copy(std::string(kProgram), "#define BIAS 1\n", "\n"),
                        {.defines = {"BIAS=1", "KEY=secret"}});
  const rewriter::Patch patch = subject.kernel().patch(rewriter::parse_recipe(kGuarded), DiffKind::kGuarded,
                                                       rewriter::Helpers::kShared, {"A  GPU; or \\", 2.5});
  const rewriter::Tuning tuning = tuning_in(patch.files.at(0).after);
  EXPECT_EQ(tuning.entry, "Kernel");
  EXPECT_THAT(tuning.recipe, HasSubstr("unroll(k#1,2)"));
  EXPECT_EQ(tuning.gain, "2.50x on A  GPU; or \\");
  EXPECT_THAT(tuning.defines, ::testing::ElementsAre("BIAS=1"));
  EXPECT_THAT(
      patch.files[0].after,
      HasSubstr(
          "Kernel_launch runs a tuned copy of this. After an edit: cuda-autotune program.cu --refresh\n// Sums rows."));
}

TEST(Record, GoesStaleWithAllThatTheKernelReachesAndNothingElse) {
  const std::string patched = Subject(kProgram).patched(kGuarded);
  for (const auto& [from, to] :
       {std::pair("k < 8", "k < 9"), {"return 2 * x", "return 4 * x"}, {"BIAS 1", "BIAS 1 + 1"}})
    EXPECT_FALSE(is_fresh(replace_first_copy(patched, from, to))) << to;
  for (const auto& [from, to] : {std::pair("k < 8", "k /* all */ <\n8"),
                                 {"return 3 * x", "return 4 * x"},
                                 {"UNRELATED 2", "UNRELATED 3"},
                                 {"in, 100", "in, 99"}})
    EXPECT_TRUE(is_fresh(replace_first_copy(patched, from, to))) << to;
}

TEST(Record, GoesStaleWithAPastedMacroAScopeOrTheOrderOfDefinitions) {
  const std::string patched = Subject(R"(#define ID_x (blockIdx.x * blockDim.x + threadIdx.x)
#define ID(axis) ID_##axis
#define STEP 1
namespace row { __device__ int at(int i) { return i; } }
namespace col { __device__ int at(int i) { return 2 * i; } }
__global__ void Kernel(float* out, const float* in) { out[row::at(ID(x))] = in[col::at(ID(x))] + STEP; }
#undef STEP
#define STEP 2
void run(float* out) { Kernel<<<4, 32>>>(out, out); }
)")
                                  .patched("merge(block.x,2)");
  const auto swapped = [&](const std::string& one, const std::string& other) {
    return replace_first_copy(replace_first_copy(replace_first_copy(patched, other, "@@"), one, other), "@@", one);
  };
  EXPECT_TRUE(is_fresh(patched));
  EXPECT_FALSE(is_fresh(replace_first_copy(patched, "threadIdx.x)", "threadIdx.x + 1)")));
  EXPECT_FALSE(is_fresh(swapped("namespace row", "namespace col")));
  EXPECT_FALSE(is_fresh(swapped("STEP 1", "STEP 2")));
}

TEST(Record, HoldsADefineThatOnlyChoosesCodeButNotItsValue) {
  const std::string source = replace_first_copy(std::string(kProgram), "#define BIAS 1\n#define UNRELATED 2\n\n",
                                                "#ifdef KEY\n#define BIAS 1\n#endif\n");
  EXPECT_THAT(tuning_in(Subject(source, {.defines = {"KEY=secret"}}).patched(kGuarded)).defines,
              ::testing::ElementsAre("KEY"));
}

TEST(Record, ALambdaThatWasEditedLosesItsMark) {
  const std::string source = R"(template <class F>
__global__ void Kernel(int n, F body) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) body(i);
}
void run(float* out, int n) { Kernel<<<4, 32>>>(n, [=] __device__(int i) { out[i] = 1; }); }
)";
  const std::string patched = Subject(source).patched("merge(x,2)");
  EXPECT_EQ(reverted(boost::replace_last_copy(patched, "out[i] = 1;", "out[i] += 2;")),
            replace_first_copy(source, "out[i] = 1;", "out[i] += 2;"));
}

TEST(Record, ARenamedKernelAndTheUsersOwnHelperSurvive) {
  const std::string patched = Subject(kProgram).patched("merge(block.x,2)", DiffKind::kGuarded);
  const std::string renamed =
      replace_first_copy(replace_first_copy(patched, "void Kernel(", "void Sum("), "  Kernel<<<", "  Sum<<<");
  EXPECT_THAT(reverted(renamed, HandEdits::kDiscard), HasSubstr("  Sum<<<4, 32>>>(out, in, 100);"));
  const std::string own = replace_first_copy(patched, "}  // namespace autotuned",
                                             "__device__ int mine() { return 1; }\n}  // namespace autotuned");
  EXPECT_THAT(reverted(own), AllOf(HasSubstr("int mine()"), Not(HasSubstr("Kernel_tuned"))));
}

TEST(Record, HelpersCompileAndComeOutInABlockWithCLinkage) {
  const Subject subject(replace_first_copy(replace_first_copy(std::string(kProgram), "// Sums rows.", "extern \"C\" {"),
                                           "void run", "}\nvoid run"));
  EXPECT_THAT(subject.patched(kGuarded), HasSubstr("namespace autotuned"));
  EXPECT_EQ(subject.nvcc_errors(kGuarded, {}), "");
}

TEST(Record, NamesakesInTwoUnitsComeOutApart) {
  const std::string patched = Subject(kProgram).patched(kGuarded);
  const rewriter::Texts texts{{"/a.cu", patched}, {"/b.cu", patched}};
  EXPECT_EQ(rewriter::without_tunings(texts, {rewriter::find_tunings(texts).at(0)}),
            (rewriter::Texts{{"/a.cu", kProgram}, {"/b.cu", patched}}));
}

TEST(Record, FindsItsLoopAfterLinesHaveMoved) {
  const std::string patched = Subject(kProgram).patched(kGuarded);
  const std::string moved = replace_first_copy(patched, "  tile[threadIdx.x][0] = 0;\n",
                                               "  for (int j = 0; j < 2; ++j) tile[threadIdx.x][j] = 0;\n\n");
  EXPECT_THAT(to_string(Subject(reverted(moved)).kernel().recipe_of(tuning_in(moved))), HasSubstr("unroll(k@13,2)"));
  const std::string gone =
      replace_first_copy(patched, "for (int k = 0; k < 8; ++k) tile[threadIdx.x][0] += twice(in[k]);", "");
  EXPECT_THAT([&] { Subject(reverted(gone)).kernel().recipe_of(tuning_in(gone)); },
              ThrowsMessage<InputError>(HasSubstr("k#1")));
}

TEST(Record, LaunchesThatWereEditedOrAddedBecomeLaunchesAgain) {
  const std::string patched = Subject(kProgram).patched(kGuarded);
  const std::string edited =
      replace_first_copy(patched, "Kernel_launch(4, 32, 0, 0, out, in, 100);",
                         "::Kernel_launch(blocks<4, 2>(n), size<8, 4>, 0, stream,\n    out, in, 7);\n"
                         "  Kernel_launch(a < b, c > d, 16, 0, out, in, 8);  // Kernel_launch");
  EXPECT_THAT(reverted(edited), HasSubstr("::Kernel<<<blocks<4, 2>(n), size<8, 4>, 0, stream>>>(\n    out, in, 7);\n"
                                          "  Kernel<<<a < b, c > d, 16>>>(out, in, 8);  // Kernel_launch"));
  EXPECT_THAT([&] { reverted(patched + "auto pointer = Kernel_launch;\n"); },
              ThrowsMessage<InputError>(HasSubstr("in another way")));
}

TEST(Record, KeepsTheSpellingOfALaunchAndTheLineEnds) {
  const std::string source = boost::replace_all_copy(
      replace_first_copy(std::string(kProgram), "Kernel<<<4, 32>>>(out", "Kernel <<< 4,32, 0 >>>\n\t(  out"), "\n",
      "\r\n");
  const std::string patched = Subject(source).patched(kGuarded);
  EXPECT_EQ(reverted(patched), source);
  // The spelling is given up, and not the launch.
  EXPECT_THAT(reverted(replace_first_copy(patched, "Kernel_launch(4,", "Kernel_launch(5,")),
              HasSubstr("Kernel<<<5,32>>>("));
}

TEST(Record, AnEditToTheCopyIsNotLostUnasked) {
  const std::string edited = replace_first_copy(Subject(kProgram).patched(kGuarded), "int gpu = 0;", "int gpu = 1;");
  EXPECT_THAT([&] { reverted(edited); }, ThrowsMessage<rewriter::EditedByHand>(HasSubstr("--discard-edits")));
  EXPECT_EQ(reverted(edited, HandEdits::kDiscard), kProgram);
}

TEST(Record, AnEditInPlaceIsNotUndoneUnderLaterCode) {
  const std::string patched = Subject(kProgram).patched("transpose(tile)");
  EXPECT_FALSE(tuning_in(patched).has_copy());
  EXPECT_EQ(reverted(replace_first_copy(patched, "void run(", "int start(")),
            replace_first_copy(std::string(kProgram), "void run(", "int start("));
  EXPECT_EQ(reverted("// new\n" + patched), std::string("// new\n") + kProgram);
  const std::string edited = replace_first_copy(patched, "  const int i", "  tile[1][threadIdx.x] = 0;\n  const int i");
  EXPECT_THROW(reverted(edited, HandEdits::kDiscard), rewriter::EditedByHand);
}

TEST(Record, ADamagedOrLaterOneIsAnError) {
  const std::string patched = Subject(kProgram).patched(kGuarded);
  EXPECT_THAT([&] { tuning_in(replace_first_copy(patched, "record 1:", "record 2:")); },
              ThrowsMessage<InputError>(HasSubstr("later release")));
  EXPECT_THAT([&] { tuning_in(replace_first_copy(patched, "; recipe ", "; recipes ")); },
              ThrowsMessage<InputError>(HasSubstr("damaged")));
  EXPECT_THAT([&] { reverted(replace_first_copy(patched, "// cuda-autotune: end of", "//")); },
              ThrowsMessage<InputError>(HasSubstr("last comment")));
}

TEST(Record, NotesAHelperThatWasCopied) {
  const Subject subject(R"(__device__ float corner(float (&rows)[32][32], int i) { return rows[i][0]; }
__device__ float twice(float x) { return 2 * x; }
__global__ void Kernel(float* out) {
  __shared__ float tile[32][32];
  tile[threadIdx.x][0] = out[0];
  out[threadIdx.x + 1] = twice(corner(tile, threadIdx.x));
}
__global__ void Other(float* out) {
  __shared__ float rows[32][32];
  out[0] = corner(rows, 1);
}
void run(float* out) { Kernel<<<1, 32>>>(out); }
)");
  const std::string patched = subject.patched("swizzle(tile,32)");
  EXPECT_THAT(patched, AllOf(HasSubstr("--refresh\n__device__ float corner("),
                             Not(HasSubstr("--refresh\n__device__ float twice("))));
  EXPECT_TRUE(tuning_in(patched).has_copy());
  EXPECT_FALSE(is_fresh(replace_first_copy(patched, "return rows[i][0];", "return -rows[i][0];")));
}

TEST(Record, OneOfTwoDiffsComesOutAndLeavesTheirHelpers) {
  const std::string kernel = R"(__global__ void NAME(float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += 1;
}

)";
  const std::string source = replace_first_copy(kernel, "NAME", "First") +
                             replace_first_copy(kernel, "NAME", "Second") +
                             "int main() {\n  First<<<4, 32>>>(0, 0);\n  Second<<<4, 32>>>(0, 0);\n}\n";
  const std::string both = Subject(Subject(source, {"First"}).patched("merge(x,2)"), {"Second"}).patched("merge(x,2)");
  const rewriter::Texts texts{{"/k.cu", both}};
  const std::string second = rewriter::without_tunings(texts, {tuning_in(both)}).at("/k.cu");
  EXPECT_THAT(second, AllOf(HasSubstr("Second_tuned"), Not(HasSubstr("First_"))));
  const TempFolder folder;
  EXPECT_EQ(nvcc_errors(folder.write("k.cu", second), {}), "");
  EXPECT_EQ(reverted(second), source);
}

TEST(Record, OneInstantiationComesOutAndTheOtherStillRuns) {
  const std::string source = R"(template <class T>
__global__ void Kernel(T* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += 1;
}

void run(float* x, int* y) {
  Kernel<<<4, 32>>>(x, 9);
  Kernel<int><<<4, 32>>>(y, 9);
}
)";
  const std::string both =
      Subject(Subject(source, {"Kernel<float>"}).patched("merge(x,2)"), {"Kernel<int>"}).patched("merge(x,4)");
  const rewriter::Texts texts{{"/k.cu", both}};
  const std::vector<rewriter::Tuning> tunings = rewriter::find_tunings(texts);
  ASSERT_EQ(tunings.size(), 2);
  for (const std::size_t index : {0, 1}) {
    const std::string rest = rewriter::without_tunings(texts, {tunings[index]}).at("/k.cu");
    EXPECT_THAT(rest, HasSubstr("  " + tunings[1 - index].launcher + "(4, 32, 0, 0, x, 9);"));
    EXPECT_EQ(reverted(rest), source);
  }
}

// As the first release wrote it, with a function that the user has put in since.
TEST(Record, ADiffWithoutOneComesOutToo) {
  const std::string head = "__global__ void Add(float* out, int n);";
  const std::string kernel =
      "\n\n__global__ void Add(float* out, int n) {\n  if (threadIdx.x < n) out[threadIdx.x] += 1;\n}";
  const std::string own = "\n\n// Mine.\nstatic int copy(int n) { return n; }";
  const std::string patched = head + R"(
static inline void Add_launch(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream,
    float* out, int n);
void run(float* out) { Add_launch(1, 32, 0, 0, out, 9); })" +
                              kernel + R"(

// Whether a condition holds for each of the threads that one thread stands for.
template <int Copies, class Condition>
__device__ __forceinline__ bool all_copies(Condition holds) {
  return holds(0) && holds(1);
}

__global__ void __launch_bounds__(16, 2) Add_tuned(float* out, int n) {
  if (all_copies<2>([&](int c) { return threadIdx.x * 2 + c < n; })) out[0] += 1;
})" + own + R"(

// Takes a launch of Add. Runs the tuned kernel wherever it gives the same result.
static inline void Add_launch(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream,
    float* out, int n) {
  if (block.x == 32) return Add_tuned<<<grid, 16, shared_bytes, stream>>>(out, n);
  Add<<<grid, block, shared_bytes, stream>>>(out, n);
}
)";
  EXPECT_FALSE(tuning_in(patched).has_record);
  EXPECT_EQ(reverted(patched), head + "\nvoid run(float* out) { Add<<<1, 32>>>(out, 9); }" + kernel + own + "\n");
}

TEST(Formatting, FollowsTheProjectsClangFormatInNewCodeAlone) {
  const Subject subject(kProgram,
                        {.headers = {{".clang-format", "BasedOnStyle: LLVM\nIndentWidth: 3\nColumnLimit: 60\n"}}});
  const std::string patched = subject.patched(kGuarded);
  EXPECT_THAT(patched, AllOf(HasSubstr("\n  for (int k = 0; k < 8; ++k) tile[threadIdx.x][0] += twice(in[k]);\n"),
                             HasSubstr("\n   constexpr int blocks_x = 2;\n"),
                             HasSubstr("Kernel_tuned(dim3 original_grid, float *out,")));
  EXPECT_EQ(subject.nvcc_errors(kGuarded, {}), "");
  EXPECT_TRUE(is_fresh(patched));
}

TEST(Formatting, PutsBracesWhereTheKernelHasThem) {
  const Subject subject(R"(__global__ void Kernel(float* out, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
    {
        out[i] += 1;
    }
}
void run(float* out) { Kernel<<<4, 32>>>(out, 9); }
)");
  EXPECT_THAT(subject.patched("merge(x,2)"), AllOf(HasSubstr("    }\n    else\n    {\n"), Not(HasSubstr(") {\n"))));
}

TEST(Formatting, NeighboursShareALoopOverCopiesUnlessThatWouldWaitForALoad) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* out, const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int from = 127 - i;
  const float value = in[from];
  const float square = value * value;
  out[i] = square;
}
int main() { Kernel<<<4, 32>>>(buffer<float>(128), buffer<float>(128)); }
)");
  EXPECT_THAT(subject.patched("merge(x,2)"),
              AllOf(HasSubstr("    const int from = 127 - i[c];\n    value[c] = in[from];\n  }\n"),
                    HasSubstr("    const float square = value[c] * value[c];\n    out[i[c]] = square;\n")));
  subject.expect_same("merge(x,2)");
}

}  // namespace
}  // namespace autotune::testing

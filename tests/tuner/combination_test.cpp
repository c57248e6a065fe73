#include "tuner/project/combination.h"

#include <gmock/gmock.h>

#include <algorithm>
#include "tests/tuner/project_files.h"
#include "tuner/cache/digest.h"
#include "tuner/launch/symbols.h"
#include "tuner/project/moved_recipe.h"
#include "tuner/project/profiling.h"
#include "tuner/source/source_files.h"

namespace autotune::tuner {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::transpose_kernel;

class Combining : public ::testing::Test {
 protected:
  void build(const std::map<std::string, std::string>& files) {
    std::vector<std::string> names;
    for (const auto& [name, text] : files) {
      folder.write(name, text);
      if (name.ends_with(".cu")) names.push_back(name);
    }
    testing::write_build(folder, names);
    const Options options = parse_options({"--all", "-p", folder.path() / "build"});
    std::vector<CudaUnit> units = cuda_units(options, "sm_90");
    ASSERT_THAT(parse_units(units), ::testing::IsEmpty());
    plan = make_plan(options, profile_source(units), false, "");
    combination.emplace(workspace, Cache(), plan, "sm_90");
  }

  const ProfiledKernel& kernel(const std::string& name) const {
    return *std::ranges::find(plan.profile.kernels, name, &ProfiledKernel::name);
  }

  // As a task leaves it: applied alone, and built by nvcc.
  TunedVariant alone(const std::string& name, const std::string& recipe, rewriter::DiffKind kind) {
    const rewriter::SourceOptions source = ready_to_parse(parse_options(plan.words_for(kernel(name))).source, "sm_90");
    const auto parsed = rewriter::Kernel::parse(source, name);
    const rewriter::Patch patch = parsed.patch(rewriter::parse_recipe(recipe), kind);
    const FileBuild built = Nvcc(workspace, source).build_patched(parsed.files(), patch.files, Contraction::kFused);
    const CompiledKernel* tuned = find_patched_kernel(built.kernels, parsed.info().signature, patch.tuned_kernel);
    return {recipe, kind == rewriter::DiffKind::kGuarded, digest(machine_code(built.cubin, tuned->mangled))};
  }

  void add(const std::string& name, const std::string& recipe, rewriter::DiffKind kind = rewriter::DiffKind::kInPlace) {
    combination->add(kernel(name), alone(name, recipe, kind));
  }

  std::string text() const { return combination->changes().at(0).after; }

  bool has_edits() const {
    return std::ranges::any_of(combination->changes(), [](const auto& each) { return each.after != each.before; });
  }

  static auto is_left_out_for(const std::string& words) {
    return ::testing::ThrowsMessage<CannotCombine>(HasSubstr(words));
  }

  testing::TempFolder folder;
  Workspace workspace{folder.path()};
  Plan plan;
  std::optional<Combination> combination;
};

constexpr auto kGuarded = rewriter::DiffKind::kGuarded;

std::string row_sum(const std::string& name) {
  return "__global__ void " + name + R"((float* out, const float* in, int cols) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int col = 0; col < cols; ++col) sum += in[row * cols + col];
  out[row] = sum;
}
)";
}

std::string flips() {
  return transpose_kernel("template <int N> __global__ void Flip") +
         "void run(float* p) {\n  Flip<1><<<4, dim3(32, 32)>>>(p, p, 64);\n"
         "  Flip<2><<<4, dim3(32, 32)>>>(p, p, 64);\n}\n";
}

TEST_F(Combining, TwoKernelsOfOneFileWithTheSameHelpersAndMovedLines) {
  build({{"k.cu",
          row_sum("A") + row_sum("B") + "void run(float* p) { A<<<4, 32>>>(p, p, 8); B<<<4, 32>>>(p, p, 8); }\n"}});
  add("A", "specialize(block,32,1,1) vectorize(col@4,4)", kGuarded);
  add("B", "specialize(block,32,1,1) vectorize(col@10,4)", kGuarded);
  EXPECT_THAT(text(), HasSubstr("{ A_launch(4, 32, 0, 0, p, p, 8); B_launch(4, 32, 0, 0, p, p, 8); }"));
}

TEST_F(Combining, GuardedWinnersGoInTogetherOrNotAtAll) {
  build({{"a.cu", R"(
__global__ void First(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
__global__ void Second(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 3; }
void run(float* x) { First<<<8, 32>>>(x); Second<<<8, 32>>>(x); }
)"}});
  const TunedVariant first = alone("First", "merge(block.x,2)", rewriter::DiffKind::kGuarded);
  const TunedVariant second = alone("Second", "merge(block.x,4)", rewriter::DiffKind::kGuarded);
  TunedVariant other = second;
  other.machine_code = first.machine_code;
  EXPECT_FALSE(combination->add_together({{&kernel("First"), &first}, {&kernel("Second"), &other}}));
  EXPECT_FALSE(has_edits());
  EXPECT_TRUE(combination->add_together({{&kernel("First"), &first}, {&kernel("Second"), &second}}));
  EXPECT_THAT(text(), ::testing::AllOf(HasSubstr("First_tuned<<<"), HasSubstr("Second_tuned<<<")));
}

TEST_F(Combining, AHelperThatWouldChangeTheMachineCodeIsNotShared) {
  const auto sum = [](const std::string& name, const std::string& header) {
    return "__global__ void " + name + "(float* x, int n) {\n  float s = 0;\n  for (" + header +
           ") s += x[j * n];\n  x[threadIdx.x] = s;\n}\n";
  };
  // Alone, nvcc fits the helper that counts iterations to each loop's stride.
  build({{"k.cu", sum("A", "int j = 0; j < n; ++j") + sum("B", "int j = n / 9; j < n; j += 3")}});
  add("A", "prefetch(j@3,4)");
  add("B", "prefetch(j@8,4)");
  EXPECT_THAT(text(), AllOf(::testing::ContainsRegex("k_[0-9a-f]{4}_trip_count\\("), HasSubstr("B_trip_count(")));
}

TEST_F(Combining, TwoKernelsThatAnotherUnitLaunchesThroughOneHeader) {
  const std::string include = "#include \"sums.cuh\"\n";
  build({{"sums.cuh", "__global__ void A(float*, const float*, int);\n__global__ void B(float*, const float*, int);\n"},
         {"a.cu", include + row_sum("A")},
         {"b.cu", include + row_sum("B")},
         {"main.cu", include + "int main() { A<<<4, 32>>>(0, 0, 8); B<<<4, 32>>>(0, 0, 8); }\n"}});
  add("A", "merge(block.x,2)", kGuarded);
  add("B", "merge(block.x,4)", kGuarded);

  for (const rewriter::FileChange& change : combination->changes()) write_file(change.path, change.after);
  EXPECT_THAT(read_file(folder.path() / "main.cu"),
              HasSubstr("{ A_launch(4, 32, 0, 0, 0, 0, 8); B_launch(4, 32, 0, 0, 0, 0, 8); }"));
  const testing::ProcessResult link = testing::run_program({"nvcc", "a.cu", "b.cu", "main.cu"}, {folder.path()});
  EXPECT_EQ(link.status, 0) << link.errors;
}

TEST_F(Combining, InstantiationsEachGetTheirOwnPadding) {
  build({{"k.cu", flips()}});
  add("Flip<1>", "pad(tile,1)");
  EXPECT_FALSE(combination->alters(kernel("Flip<2>")));
  add("Flip<2>", "pad(tile,2)");
  EXPECT_THAT(text(), AllOf(HasSubstr("== 1 ? 32 + 1 : 32"), HasSubstr("== 2 ? ")));
}

TEST_F(Combining, InstantiationsEachGetTheirOwnGuardedKernel) {
  build({{"k.cu", flips()}});
  add("Flip<1>", "merge(block.x,2)", kGuarded);
  add("Flip<2>", "merge(block.x,4) pad(tile,1)", kGuarded);
  EXPECT_THAT(text(), AllOf(HasSubstr("Flip_launch<1>(4"), HasSubstr("Flip_launch2<2>(4")));
  EXPECT_FALSE(combination->alters(kernel("Flip<2>")));
}

TEST_F(Combining, AnotherWinnersFallbackIsNoLaunchForOneThatHadNone) {
  build({{"k.cu", flips()}});
  add("Flip<1>", "merge(block.x,2)", kGuarded);
  TunedVariant variant = alone("Flip<2>", "merge(block.x,2)", kGuarded);
  variant.is_launched = false;
  EXPECT_THAT([&] { combination->add(kernel("Flip<2>"), variant); }, is_left_out_for("no launch"));
}

TEST_F(Combining, OtherMachineCodeThanWasConfirmedIsLeftOut) {
  build({{"k.cu", transpose_kernel("__global__ void K")}});
  TunedVariant variant = alone("K", "pad(tile,2)", rewriter::DiffKind::kInPlace);
  variant.recipe = "pad(tile,1)";
  EXPECT_THAT([&] { combination->add(kernel("K"), variant); }, is_left_out_for("other machine code than it did alone"));
  EXPECT_FALSE(has_edits());
}

TEST_F(Combining, AHeadersEditLeavesAnotherUnitsInstanceAlone) {
  const std::string header = R"(template <int Rows> __global__ void K(float* out) {
  __shared__ float tile[Rows][32];
  tile[threadIdx.y][threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
)";
  build({{"k.cuh", header},
         {"a.cu", "#include \"k.cuh\"\nvoid* a = (void*)K<32>;\n"},
         {"b.cu", "#include \"k.cuh\"\nvoid* b = (void*)K<384>;\n"}});
  add("K<32>", "pad(tile,1)");
  EXPECT_TRUE(combination->alters(kernel("K<32>")));
  EXPECT_FALSE(combination->alters(kernel("K<384>")));
}

TEST(MovedRecipe, FollowsALineAndNotItsCopy) {
  const std::string kernel = row_sum("A");
  const std::string helper = "\n\nfor (int k = 0;;) {}\n";
  const std::vector<rewriter::FileChange> files{{"k.cu", kernel, row_sum("Copy") + "\n" + kernel + row_sum("Copy")},
                                                {"k.cuh", helper, "\n" + helper}};
  EXPECT_EQ(rewriter::to_string(moved_recipe(rewriter::parse_recipe("unroll(col@4,8) unroll(k@3,2)"), files)),
            "unroll(col@11,8) unroll(k@4,2)");
}

}  // namespace
}  // namespace autotune::tuner

#include <fmt/format.h>

#include "tests/tuner/captured_program.h"
#include "tests/tuner/reordered_sums.h"

namespace autotune::tuner {
namespace {

using ::testing::HasSubstr;
using testing::SumFault;

std::string in_order(const char* type) {
  return fmt::format(R"(__global__ void Sums(float* sums, float*, const float* terms, int length) {{
    {} sum = 0;
    for (int j = 0; j < length; ++j) sum += terms[blockIdx.x * length + j];
    sums[blockIdx.x] = sum;
  }})",
                     type);
}

std::string in_block(SumFault fault) {
  return fmt::format(R"(__global__ void Sums(dim3, float* sums, float*, const float* terms, int length) {{
    __shared__ float parts[1024];
    const int t = threadIdx.y;
    float sum = {} && t == 0 ? terms[blockIdx.x * length] : 0;
    for (int j = t; j < length - {}; j += 1024) {{
      sum += terms[blockIdx.x * length + j];
      if ({}) asm("{{ .reg .f16 h; cvt.rn.f16.f32 h, %0; cvt.f32.f16 %0, h; }}" : "+f"(sum));
    }}
    parts[t] = {} && t / 32 == 2 ? 0 : sum;
    for (int half = 512; half > 0; half /= 2) {{
      __syncthreads();
      if (t < half) parts[t] += parts[t + half];
    }}
    if (t == 0) sums[blockIdx.x] = parts[0];
  }})",
                     fault == SumFault::kCountsTermTwice, fault == SumFault::kDropsLastTerm,
                     fault == SumFault::kAddsInHalf, fault == SumFault::kMissesWarp);
}

class AgainstTwinOnGpu : public CapturedProgram {
 protected:
  std::string verdict(SumFault fault, const testing::RowSums& size) try {
    const std::filesystem::path rows = workspace.fresh_path("rows");
    testing::save_row_sums(size, rows);
    Gpu gpu(workspace, toolkit, {rows});
    const Binary twin = from_nvrtc(in_order("double"), "Sums");
    Binary variant = from_nvrtc(in_block(fault), "Sums");
    variant.rule = {.block = Dim3{}, .spread = {1, 1024, 1}, .reshaped = Dim3{1, 1024, 1}};
    variant.twin = {twin.cubin, twin.kernel, {}, {.parameters = {0}}};
    return std::string(to_string(gpu.verify(from_nvrtc(in_order("float"), "Sums"), variant, nullptr)));
  } catch (const VariantFailure& failure) {
    return failure.what();
  }
};

TEST_F(AgainstTwinOnGpu, PassesASumInABlockAndFindsEachFault) {
  EXPECT_EQ(verdict(SumFault::kNone, testing::kShortRows), "reordered");
  EXPECT_EQ(verdict(SumFault::kNone, testing::kLongRows), "reordered");
  EXPECT_THAT(verdict(SumFault::kDropsLastTerm, testing::kShortRows), HasSubstr("sums is off"));
  EXPECT_THAT(verdict(SumFault::kCountsTermTwice, testing::kShortRows), HasSubstr("sums is off"));
  EXPECT_THAT(verdict(SumFault::kMissesWarp, testing::kLongRows), HasSubstr("sums is off"));
  EXPECT_THAT(verdict(SumFault::kAddsInHalf, testing::kLongRows), HasSubstr("sums is off"));
}

}  // namespace
}  // namespace autotune::tuner

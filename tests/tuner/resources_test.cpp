#include "tuner/measure/resources.h"

#include <gmock/gmock.h>

namespace autotune::tuner {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

constexpr const char* kLog = R"(k.cu(3): warning #177-D: variable "x" was declared but never referenced
ptxas info    : 16 bytes gmem
ptxas info    : Compiling entry function '_Z1APf' for 'sm_90'
ptxas info    : Function properties for _Z1APf
    96 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads
ptxas info    : Used 40 registers, used 1 barriers, 96 bytes cumulative stack size, 4224 bytes smem
ptxas info    : Function properties for _Z6helperv
    8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Compiling entry function 'B' for 'sm_90'
ptxas info    : Function properties for B
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 16 registers, used 0 barriers
)";

TEST(PtxasLog, TheLinkerHasTheLastWord) {
  const std::vector<CompiledKernel> kernels = parse_ptxas_log(std::string(kLog) + R"(
nvlink info    : Function properties for 'B':
nvlink info    : used 48 registers, used 1 barriers, 0 stack, 1152 bytes smem, 536 bytes cmem[0], 0 bytes lmem)");
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(kernels[0].resources.shared_bytes, 4224);
  EXPECT_EQ(kernels[1].resources.registers, 48);
  EXPECT_EQ(kernels[1].resources.shared_bytes, 128);
}

TEST(Instances, AreToldApartByTheirSymbols) {
  const rewriter::KernelInfo info{.name = "ns::K<2>", .base_name = "K", .signature = "void ns::K<2>(float*)"};
  require_instance("_ZN2ns1KILi2EEEvPf4dim3", info);
  EXPECT_THAT([&] { require_instance("_ZN2ns1KILi1EEEvPf", info); },
              ::testing::ThrowsMessage<VariantFailure>(HasSubstr("gives the kernel void ns::K<1>(float*)")));

  const std::vector<CompiledKernel> kernels{{"_ZN2ns7K_tunedILi1EEEvPf"}, {"_ZN2ns7K_tunedILi2EEEvPf"}};
  EXPECT_EQ(find_patched_kernel(kernels, info.signature, "K_tuned"), &kernels[1]);
  EXPECT_EQ(find_patched_kernel(kernels, "void ns::K<3>(float*)", "K_tuned"), nullptr);
}

TEST(PtxasLog, GivesEachKernelItsOwnFigures) {
  const std::vector<CompiledKernel> kernels = parse_ptxas_log(kLog);
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(kernels[0].mangled, "_Z1APf");
  EXPECT_EQ(kernels[0].resources.registers, 40);
  EXPECT_EQ(kernels[0].resources.shared_bytes, 4224);
  EXPECT_EQ(kernels[0].resources.stack_bytes, 96);
  EXPECT_EQ(kernels[0].resources.spill_bytes, 8);
  EXPECT_EQ(kernels[1].resources.registers, 16);
  EXPECT_EQ(kernels[1].resources.shared_bytes, 0);
}

TEST(PtxasLog, DiagnosticsLeaveTheFiguresOut) {
  EXPECT_EQ(diagnostics_in(kLog), R"(k.cu(3): warning #177-D: variable "x" was declared but never referenced)");
}

TEST(LargestBlock, FollowsTheRegisterFilesAndLaunchBounds) {
  for (const auto& [registers, threads] : {std::pair(16U, 1024), {64, 1024}, {65, 896}, {128, 512}, {255, 256}}) {
    EXPECT_EQ(largest_block({.resources = {registers}}), threads) << registers;
  }
  EXPECT_EQ(largest_block({.resources = {16}, .launch_bound = 128}), 128);
}

class InPlaceHazard : public ::testing::Test {
 protected:
  std::optional<std::string> hazard() const { return in_place_hazard(before, after, info); }

  rewriter::KernelInfo info{.base_name = "K", .instantiations = {"void K<float>()", "void K<double>()"}};
  std::vector<CompiledKernel> before{{"_Z1KIfEvv", {32, 1024}}, {"_Z1KIdEvv", {32, 2048}}, {"Other", {32}}};
  std::vector<CompiledKernel> after = before;
};

TEST_F(InPlaceHazard, MoreRegistersAreFineWhileEveryBlockStillFits) {
  after[0].resources.registers = 64;
  EXPECT_EQ(hazard(), std::nullopt);
}

TEST_F(InPlaceHazard, AnyInstantiationMayLoseItsLargestBlock) {
  after[1].resources.registers = 72;
  EXPECT_THAT(hazard(), Optional(HasSubstr("K<double>() falls from 1024 threads to 896")));
}

TEST_F(InPlaceHazard, ABlockThatLaunchBoundsForbidIsNoLoss) {
  before[0].launch_bound = after[0].launch_bound = 256;
  after[0].resources.registers = 200;
  EXPECT_EQ(hazard(), std::nullopt);
}

TEST_F(InPlaceHazard, StaticSharedMemoryMayGrowOnlyWhereNoneIsDynamic) {
  after[0].resources.shared_bytes = 1056;
  EXPECT_EQ(hazard(), std::nullopt);
  info.uses_dynamic_shared = true;
  EXPECT_THAT(hazard(), Optional(HasSubstr("grows from 1024 bytes to 1056")));
}

TEST(OccupancyCharge, GrowsOnceTooFewWarpsFit) {
  const LaunchShape shape{.block = {256}};
  EXPECT_EQ(occupancy_charge({.registers = 64}, shape, "sm_90"), 1);
  EXPECT_EQ(occupancy_charge({.registers = 64}, {{128}, {64}}, "sm_90", true), 4);
  EXPECT_EQ(occupancy_charge({.registers = 64}, {{128}, {64}}, "sm_90"), 1);
  EXPECT_EQ(occupancy_charge({.registers = 200}, shape, "sm_90"), 2);
  EXPECT_EQ(occupancy_charge({.registers = 32, .shared_bytes = 48000}, shape, "sm_90a"), 1);
  EXPECT_EQ(occupancy_charge({.registers = 32, .shared_bytes = 48000}, shape, "sm_75"), 2);
}

}  // namespace
}  // namespace autotune::tuner

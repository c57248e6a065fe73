// Invented diagnoses and counters, so that no compiler runs.
#include "tuner/explain/explain.h"

#include <gmock/gmock.h>

#include "tuner/explain/denial.h"
#include "tuner/explain/figures.h"

namespace autotune::tuner {
namespace {

using rewriter::AccessFigures;
using rewriter::Memory;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Kind = rewriter::Finding::Kind;

class Explain : public ::testing::Test {
 protected:
  // A thousand loads, each of `units` where one would do.
  void add(Kind kind, Memory memory, const std::string& name, double units, bool is_open = false) {
    const AccessFigures access{.name = name,
                               .memory = memory,
                               .width = 4,
                               .requests = 1000,
                               .units = units,
                               .ideal_units = 1,
                               .used_bytes = 32,
                               .is_open = is_open};
    evidence.diagnosis.accesses.push_back(access);
    evidence.diagnosis.findings.push_back({.kind = kind,
                                           .sites = {{{}, name, "may be slow: why"}},
                                           .accesses = {access},
                                           .is_open = is_open,
                                           .waste = access.excess(),
                                           .part = 1 - 1 / units});
    evidence.diagnosis.work += 1000 * units;
  }

  void count(const std::map<std::string, double>& counters) {
    evidence.multiprocessors = 100;
    evidence.microseconds = runtime::Estimate{100};
    evidence.counters.clear();
    for (const auto& [name, value] : counters) evidence.counters.push_back({name, "", value});
  }

  void count_shared(double wavefronts) {
    count({{"dram_percent", 20},
           {"l1_percent", 90},
           {"shared_loads", 1000},
           {"wavefronts_per_load", wavefronts},
           {"conflicts_per_load", wavefronts - 1},
           {"shared_wavefronts", 1000 * wavefronts},
           {"shared_bank_conflicts", 1000 * (wavefronts - 1)}});
  }

  // A step mends the array that it names. But with skew the model loses sight of it, and with transpose it hardly runs.
  Explanation explained(const std::vector<std::pair<const char*, double>>& timed = {}) const {
    Candidates candidates{.diagnose = [&](const rewriter::Recipe& recipe) {
      rewriter::Diagnosis after = evidence.diagnosis;
      for (const rewriter::Step& step : recipe) {
        for (AccessFigures& access : after.accesses)
          if (access.name == step.arguments[0]) (step.rewrite == "transpose" ? access.requests : access.units) = 1;
        std::erase_if(after.findings, [&](const auto& each) { return each.name() == step.arguments[0]; });
        after.unfollowed += step.rewrite == "skew" ? 1 : 0;
      }
      return after;
    }};
    for (const auto& [recipe, gain] : timed) candidates.entries.push_back({rewriter::parse_recipe(recipe), gain});
    return explain(evidence, candidates);
  }

  std::vector<std::string> kinds() const {
    std::vector<std::string> names;
    for (const JudgedFinding& finding : explained().findings) names.emplace_back(finding.kind_name());
    return names;
  }

  Evidence evidence{.diagnosis = {.kernel = {.line = "K"}},
                    .resources = {32},
                    .arch = "sm_90",
                    .shape = {{100000}, {256}},
                    .is_grid_known = true};
};

TEST_F(Explain, AMeasuredGainOutranksTheModelAndComesFromTheShortestRecipe) {
  add(Kind::kBankConflict, Memory::kShared, "a", 32);
  add(Kind::kBankConflict, Memory::kShared, "b", 4);
  EXPECT_EQ(explained().findings[0].name(), "a");

  const Explanation explanation = explained({{"pad(a,1) pad(b,1)", 3}, {"pad(b,1)", 1.5}, {"pad(a,1)", 1.01}});
  EXPECT_EQ(explanation.findings[0].name(), "b");
  EXPECT_EQ(explanation.findings[0].measured_gain(), 1.5);
  EXPECT_FALSE(explanation.findings[0].is_note);
  EXPECT_TRUE(explanation.findings[1].is_note);
}

TEST_F(Explain, AVariantThatHidesAnAccessFromTheModelTestsNothing) {
  add(Kind::kBankConflict, Memory::kShared, "a", 32);
  EXPECT_FALSE(explained({{"skew(a)", 2}, {"transpose(a)", 2}}).findings[0].cure);
}

TEST_F(Explain, AnEstimateStopsAtTheNextLimit) {
  add(Kind::kBankConflict, Memory::kShared, "a", 32);
  count_shared(32);
  const Explanation explanation = explained();
  EXPECT_THAT(explanation.bound->text, HasSubstr("Bound by L1 and shared memory, at 90%"));
  EXPECT_NEAR(*explanation.findings[0].estimated_gain, 90.0 / 20, 0.01);
}

TEST_F(Explain, TheCountersSettleAnIndexThatDependsOnData) {
  add(Kind::kBankConflict, Memory::kShared, "a", 3.5, true);
  EXPECT_THAT(kinds(), ElementsAre("data-dependent"));

  count_shared(6);
  EXPECT_THAT(kinds(), ElementsAre("bank-conflict"));
  EXPECT_EQ(explained().findings[0].sites[0].message, "bank conflict on 'a', about 6-way with this data: why");

  count_shared(1.04);
  EXPECT_TRUE(explained().findings[0].is_note);
  EXPECT_THAT(explained().findings[0].evidence, HasSubstr("no fault"));
}

TEST_F(Explain, TheCountersOverruleTheModel) {
  add(Kind::kBankConflict, Memory::kShared, "a", 8);
  count_shared(1);
  EXPECT_TRUE(explained().findings[0].is_note);
  EXPECT_THAT(explained().findings[0].evidence, HasSubstr("does not bear the model out"));
}

TEST_F(Explain, AtTheMemoryLimitThereIsNothingToGainUnlessBytesAreWasted) {
  add(Kind::kUncoalesced, Memory::kGlobal, "a", 4);
  count({{"dram_percent", 90}, {"global_loads", 1000}, {"sectors_per_load", 4}, {"dram_bytes", 32000}});
  EXPECT_THAT(explained().bound->text, HasSubstr("nothing to gain"));
  EXPECT_TRUE(explained().findings[0].is_note);

  count({{"dram_percent", 90}, {"global_loads", 1000}, {"sectors_per_load", 4}, {"dram_bytes", 128000}});
  EXPECT_THAT(explained().bound->text, AllOf(Not(HasSubstr("nothing to gain")), HasSubstr("about 25%")));
  EXPECT_FALSE(explained().findings[0].is_note);
}

TEST_F(Explain, PtxasTellsAnArrayFromSpills) {
  add(Kind::kLocalMemory, Memory::kLocal, "a", 4);
  EXPECT_THAT(kinds(), IsEmpty());
  evidence.resources.stack_bytes = 64;
  EXPECT_THAT(kinds(), ElementsAre("local-memory"));
  evidence.resources.spill_bytes = 16;
  EXPECT_THAT(kinds(), ElementsAre("local-memory", "register-spill"));
}

TEST_F(Explain, ASmallGridIsNamedInPlaceOfOccupancy) {
  evidence.resources.registers = 128;
  evidence.multiprocessors = 132;
  EXPECT_THAT(kinds(), ElementsAre("low-occupancy"));
  evidence.shape.grid = {32};
  EXPECT_THAT(kinds(), ElementsAre("small-grid"));
  EXPECT_THAT(explained().findings[0].sites[0].message, HasSubstr("leaves 100 of the GPU's 132"));
}

TEST_F(Explain, AKernelWithNoOtherFaultIsToldWhatItWaitsFor) {
  count({{"dram_percent", 20}, {"memory_wait_percent", 55}, {"barrier_wait_percent", 35}});
  EXPECT_THAT(kinds(), ElementsAre("memory-latency", "barrier-wait"));
  EXPECT_NEAR(explained().findings.at(0).estimated_gain.value_or(0), 1 / 0.45, 1e-9);
  count({{"dram_percent", 80}, {"memory_wait_percent", 90}});
  EXPECT_THAT(kinds(), IsEmpty());
  count({{"dram_percent", 20}, {"memory_wait_percent", 90}});
  evidence.shape.grid = {8};
  EXPECT_THAT(kinds(), ElementsAre("small-grid"));
}

TEST_F(Explain, OnlyArithmeticThatIsSlowerThanFloatsIsCostly) {
  count({{"dram_percent", 5}, {"fp64_percent", 85}, {"fp32_percent", 20}});
  ASSERT_THAT(kinds(), ElementsAre("costly-arithmetic"));
  EXPECT_THAT(explained().findings[0].sites[0].message, HasSubstr("double arithmetic"));
  count({{"dram_percent", 5}, {"fp64_percent", 20}, {"fp32_percent", 85}});
  EXPECT_THAT(kinds(), IsEmpty());
}

TEST(OccupancyOf, NamesTheLimitAndWhatWouldLiftIt) {
  const Occupancy registers = occupancy_of({128}, {.block = {256}}, "sm_90");
  EXPECT_EQ(registers.percent(), 25);
  EXPECT_EQ(registers.limit, "registers");
  EXPECT_THAT(registers.remedy, HasSubstr("80 registers, which __launch_bounds__(256, 3)"));

  const Occupancy shared = occupancy_of({32, 16384}, {.block = {128}, .shared_bytes = 32768}, "sm_90");
  EXPECT_EQ(shared.percent(), 25);
  EXPECT_EQ(shared.limit, "shared memory");
  EXPECT_THAT(shared.remedy, HasSubstr("45,568 bytes"));

  EXPECT_EQ(occupancy_of({32}, {.block = {32}}, "sm_90").limit, "block size");
  EXPECT_EQ(occupancy_of({32}, {.block = {1024}}, "sm_86").warps, 32);
  for (const char* arch : {"sm_75", "sm_80", "sm_89", "sm_90a", "sm_100", "sm_120"})
    EXPECT_EQ(occupancy_of({32}, {.block = {256}}, arch).percent(), 100) << arch;
}

TEST(Denial, SaysHowToGetAccess) {
  EXPECT_THAT(explain_denial("CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"),
              HasSubstr("NVreg_RestrictProfilingToAdminUsers=0"));
  EXPECT_THAT(explain_denial("CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES"), HasSubstr("virtual GPU"));
  EXPECT_THAT(explain_denial("CUPTI_ERROR_HARDWARE_BUSY"), HasSubstr("dcgmi profile --pause"));
}

TEST(Figures, KeepThreeDigits) {
  EXPECT_EQ(count_text(12005), "12,005");
  EXPECT_EQ(count_text(1048576), "1.05 million");
  EXPECT_EQ(bytes_text(402653184), "403 MB");
  EXPECT_EQ(bytes_text(999900), "1.00 MB");
}

}  // namespace
}  // namespace autotune::tuner

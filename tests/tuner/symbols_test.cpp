#include "tuner/launch/symbols.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace autotune::tuner {
namespace {

constexpr const char* kAnonymousTemplate = "_ZN2ns32_GLOBAL__N__e00141c6_4_a_cu_main1KIfLi3EEEvPT_";

TEST(HasName, MatchesWholeSignatures) {
  EXPECT_TRUE(has_name(kAnonymousTemplate, "void ns::(anonymous namespace)::K<float, 3>(float*)"));
  EXPECT_FALSE(has_name(kAnonymousTemplate, "void ns::(anonymous namespace)::K<float, 4>(float*)"));
  EXPECT_FALSE(has_name("_Z1SPi", "S(float*)"));
  EXPECT_FALSE(has_name("_Z1SPi", "ns::S(int*)"));
}

TEST(HasName, APlainNameIsNotReadAsAType) { EXPECT_TRUE(has_name("f", "f")); }

TEST(HasName, IgnoresTheNamespaceAroundStaticNames) {
  EXPECT_TRUE(has_name("_ZN30_INTERNAL_e00141c6_4_a_cu_main2ns2stE", "ns::st"));
  EXPECT_FALSE(has_name("_ZN13MY_INTERNAL_x2stE", "MYst"));
}

TEST(HasName, AllowsForLlvmsDemangler) {
  EXPECT_TRUE(has_name("_Z1KI1AIiEEvv", "void K<A<int>>()"));
  EXPECT_TRUE(has_name("_ZZ1KIiEvvE5calls", "void K<int>()::calls"));
}

TEST(HasUnqualifiedName, IgnoresScopesAndArgumentsButNotLongerNames) {
  EXPECT_TRUE(has_unqualified_name(kAnonymousTemplate, "K"));
  EXPECT_TRUE(has_unqualified_name("Saxpy", "Saxpy"));
  EXPECT_FALSE(has_unqualified_name("_Z11Saxpy_tunedPf", "Saxpy"));
  EXPECT_FALSE(has_unqualified_name("_Z7MySaxpyPf", "Saxpy"));
}

TEST(VariablesIn, RejectsWhatIsNoCubin) {
  EXPECT_THROW(variables_in("text"), std::runtime_error);
  EXPECT_THROW(variables_in("\177ELF, and no more"), std::runtime_error);
}

}  // namespace
}  // namespace autotune::tuner

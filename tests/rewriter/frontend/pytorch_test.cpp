// PyTorch's half types, and its headers as those of an installed package.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

// It has the shape of PyTorch's, with eighths for values.
constexpr const char* kHalf = R"(namespace c10 {
struct Half {
  unsigned short x;
  Half() = default;
  __host__ __device__ Half(float value) : x(static_cast<short>(value * 8)) {}
  __host__ __device__ operator float() const { return *reinterpret_cast<const short*>(&x) / 8.0f; }
};
inline __host__ __device__ Half operator*(const Half& a, const Half& b) { return float(a) * float(b); }
inline __host__ __device__ Half& operator+=(Half& a, const Half& b) { return a = float(a) + float(b); }
inline __host__ __device__ float& operator+=(float& a, const Half& b) { return a += float(b); }
}
)";

Subject with_half(const std::string& statement, const std::string& header = "c10/util/Half.h") {
  return Subject(fmt::format(R"(#include "test_program.h"
#include "{}"
__global__ void Kernel(c10::Half* y, const c10::Half* x, float* out, int n) {{
  float sum = 0;
  for (int i = 0; i < n; ++i) {{ {} }}
  *out = sum;
}}
int main() {{
  for (int shift = -3; shift < 12; ++shift) {{
    c10::Half* all = reinterpret_cast<c10::Half*>(buffer_in<short>(40, -9, 9)) + 4;
    Kernel<<<1, 1>>>(all, all + shift, buffer<float>(1), 10);
  }}
}})",
                             header, statement),
                 {.headers = {{header, kHalf}}});
}

TEST(PytorchHalf, IsLoadedAsAWholeHoweverItIsRead) {
  for (const char* statement : {"sum = sum / 2 + static_cast<float>(x[i]); y[i] = sum;", "sum += x[i]; y[i] = sum;",
                                "sum += x[i] * x[i]; y[i] += x[i];"}) {
    const Subject subject = with_half(statement);
    EXPECT_THAT(subject.patched("prefetch(i@5,4)"), HasSubstr("x_ahead[ahead]")) << statement;
    subject.expect_same("prefetch(i@5,4)");
  }
}

TEST(PytorchHalf, BuffersHoldFloats) {
  const Subject subject = with_half("y[i] = x[i];");
  EXPECT_EQ(subject.kernel().info().parameters[0].pointers[0].contents.float_bytes, 2);
}

TEST(PytorchHalf, ANamesakeInAnotherHeaderIsReadAsItIsWritten) {
  EXPECT_THAT(with_half("y[i] = float(x[i]);", "half.h").refusal("prefetch(i@5,4)"), HasSubstr("no load"));
}

TEST(InstalledPackage, WhatItLeavesOutIsNoConditionOfADiff) {
  for (const std::string folder : {"site-packages/library/", "library/"}) {
    const Subject subject(
        "#include \"" + folder + "all.h\"\n__global__ void Kernel(float* x) { x[threadIdx.x] = 1; }\n" +
            "void run(float* x) { Kernel<<<1, 32>>>(x); }",
        {.headers = {{folder + "all.h", "#ifdef WITH_MORE\n#include \"more.h\"\n#endif\n"}, {folder + "more.h", ""}}});
    EXPECT_EQ(subject.patched("merge(x,2)").find("WITH_MORE") != std::string::npos, folder == "library/");
  }
}

TEST(InstalledPackage, IsNeverEdited) {
  const std::string header = "env/site-packages/library/include/kernel.cuh";
  const Subject subject(
      "#include \"" + header + "\"\nvoid run(float* x) { Kernel<<<1, 32>>>(x); }",
      {.headers = {{header, "__global__ void Kernel(float* x) { for (int i = 0; i < 64; ++i) x[i] *= x[i + 1]; }\n"}}});
  for (const auto kind : {rewriter::DiffKind::kInPlace, rewriter::DiffKind::kGuarded}) {
    EXPECT_THAT([&] { subject.kernel().patch(rewriter::parse_recipe("unroll(i@1,4)"), kind); },
                ::testing::ThrowsMessage<rewriter::Refused>(HasSubstr("belongs to an installed package")));
  }
}

}  // namespace
}  // namespace autotune::testing

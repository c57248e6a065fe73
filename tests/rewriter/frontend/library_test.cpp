// The table of library functions, seen through merge, which needs to know all that a thread does.
#include <cstdlib>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

std::string refusal(const std::string& declarations, const std::string& statements) {
  return Subject(declarations + "\n__global__ void Kernel(float* out, void* data) {\n  float x = out[threadIdx.x];\n" +
                 statements + "\n  out[threadIdx.x] = x;\n}\nvoid launch() { Kernel<<<1, 32>>>(nullptr, nullptr); }")
      .refusal("merge(x,2)");
}

TEST(Library, MathAndIntrinsicsAreHarmless) {
  EXPECT_EQ(refusal("#include <cassert>\n#include <cmath>\n#include <cstring>\n#include <cuComplex.h>", R"(
  float s, c;
  sincospif(x, &s, &c);
  x += s + c + rnorm3df(x, x, x) + erfcinvf(x) + j1f(x) + lgamma(x) + __fdividef(x, 3) + __saturatef(x) + llrintf(x);
  x += __fmaf_rz(x, x, x) + __dsqrt_rn(x) + __float2int_rd(x) + __uint_as_float(7) + __double2hiint(x) + __tanhf(x);
  x += __popcll(5) + __umulhi(3, 4) + __byte_perm(1, 2, 3) + __funnelshift_l(1, 2, 3) + __dp4a(1, 2, 3);
  x += __vabsdiffu4(1, 2) + umin(1, 2) + isnan(x) + __builtin_expect(x > 0, 1) + INFINITY + HUGE_VAL + NAN;
  x += make_uchar4(1, 2, 3, 4).w + dim3(2, 3).y + cuCabsf(cuCmulf(make_cuComplex(x, 1), make_cuFloatComplex(1, x)));
  x += __ldcs((float*)data) + __ldg((float4*)data).y + tex2D<float4>(0, x, x).x;
  int bits;
  memcpy(&bits, &s, sizeof bits);
  x += bits;)"),
            "not refused");
}

TEST(Library, NarrowFloatsAreHarmless) {
  EXPECT_EQ(refusal("#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n#include <cuda_fp8.h>", R"(
  __half h = x;
  h += hexp(h) * __hfma_relu(h, h, -h);
  __half2 pair = __hmax2(__floats2half2_rn(x, x), __half2(h, h)) / __half2half2(h);
  __nv_bfloat16 b(x);
  __nv_bfloat162 both = h2sqrt(make_bfloat162(b, b));
  x += float(h) + __half22float2(pair).y + __low2float(both) + (h < __ushort_as_half(1)) + __hbeq2(pair, pair);
  x += float(__nv_fp8_e4m3(x)) + float2(__nv_fp8x2_e5m2(pair)).x + __nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E4M3);
  x += __half_raw(h).x;)"),
            "not refused");
}

TEST(Library, TheStandardLibrariesAreHarmlessOnNumbers) {
  EXPECT_EQ(refusal(R"(#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <cuda/std/cmath>
#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda/std/utility>
#include <thrust/complex.h>)",
                    R"(
  x += std::pow(x, 2) + std::sqrt(2) + std::abs(-3L) + std::isfinite(x) + std::min(x, 2.0f) + std::clamp(x, 0.f, 1.f);
  x += std::numeric_limits<float>::lowest() + cuda::std::numeric_limits<int>::max() + cuda::std::exp(x);
  const cuda::std::complex<float> z(x, 1);
  const thrust::complex<float> w(x, 2);
  x += (z * conj(z) + x).real() + cuda::std::abs(z) + thrust::norm(exp(w) / w);
  const std::array<float2, 2> table{};
  float y = std::move(x);
  cuda::std::swap(x, y);
  x += table[1].x + std::make_pair(x, 1).first;)"),
            "not refused");
}

TEST(Library, AGeneratorIsHarmlessOnlyIfItsStateIsOneThreads) {
  const std::string header = "#include <curand_kernel.h>";
  EXPECT_EQ(refusal(header, R"(
  curandState own;
  curand_init(1, threadIdx.x, 0, &own);
  skipahead(4, &own);
  x += curand_normal(&own) + curand_poisson(&own, 2.0) + curand_uniform4((curandStatePhilox4_32_10_t*)data).w;
  x += curand((curandStateMRG32k3a*)data) + curand_uniform_double((curandStateScrambledSobol64*)data);)"),
            "not refused");
  EXPECT_THAT(refusal(header, "x += curand_uniform((curandStateMtgp32*)data);"),
              HasSubstr("curand_uniform may depend"));
}

TEST(Library, ATemplateMayRunTheUsersCode) {
  EXPECT_THAT(refusal("#include <algorithm>\n__device__ bool before(float, float) { return threadIdx.x % 2; }\n"
                      "struct Before { constexpr bool operator()(float a, float b) const { return before(a, b); } };",
                      "x = std::min(x, 1.0f, Before());"),
              HasSubstr("min may depend"));
  EXPECT_THAT(refusal("#include <algorithm>\n__device__ bool operator<(float2, float2) { return threadIdx.x % 2; }",
                      "x = std::max(float2{x, 1}, float2{1, x}).x;"),
              HasSubstr("max may depend"));
}

TEST(Library, AFunctionOfTheToolkitThatIsNotListedMayDoAnything) {
  EXPECT_THAT(refusal("", "x += __isShared(data);"), HasSubstr("__isShared may depend"));
}

TEST(Library, AClusterIsKnownAndKeepsItsBlocks) {
  EXPECT_THAT(refusal("#include <cooperative_groups.h>", "x += cooperative_groups::this_cluster().block_rank();"),
              HasSubstr("block_rank may depend"));
}

TEST(Library, ANamesakeInAnotherLibraryMayDoAnything) {
  const TempFolder installed;
  installed.write("vector_extras.h", R"(
namespace std { __device__ inline float erfcx(float) { return threadIdx.x; } }
constexpr int make_int4(int) { return threadIdx.x; }
template <class T> __device__ T __ldg(const T*, int) { return threadIdx.x; })");
  setenv("CPLUS_INCLUDE_PATH", installed.path().c_str(), 1);
  for (const std::string call : {"std::erfcx(x)", "make_int4(1)", "__ldg(out, 1)"})
    EXPECT_THAT(refusal("#include <vector_extras.h>", "x += " + call + ";"), HasSubstr("may depend")) << call;
  unsetenv("CPLUS_INCLUDE_PATH");
}

}  // namespace
}  // namespace autotune::testing

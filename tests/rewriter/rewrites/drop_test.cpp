#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kDrop = "specialize(block,8,2,1) drop(barriers) ";

// `before` is on line 2, and the body on line 5.
Subject program(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* out, const float* __restrict__ in, const float* other, int n) {{
  const int t = threadIdx.y * blockDim.x + threadIdx.x, i = blockIdx.x * 16 + t;
  {}
}}
int main() {{
  Kernel<<<3, dim3(8, 2)>>>(buffer<float>(999), buffer<float>(999), buffer<float>(999), 9);
  float* both = buffer<float>(999);
  Kernel<<<1, dim3(8, 2)>>>(both, buffer<float>(999), both, 9);
}})",
                             before, body));
}

TEST(Drop, FreesThreadsThatKeepToTheirOwnElements) {
  const Subject subject =
      program("for (int c = 0; c < 2; ++c) { for (int j = 0; j < n; ++j) out[i] += in[i * n + j] * c; pause(); }",
              "__device__ void pause() { __syncthreads(); }");
  const std::string patched = subject.patched(kDrop);
  EXPECT_THAT(patched.substr(patched.find("Kernel_tuned")), Not(HasSubstr("pause()")));
  subject.expect_same(std::string(kDrop) + "accumulate(j@5) spread-lanes(j@5,4)");

  for (const char* body :
       {"for (int j = t; j < 99; j += 16) { out[blockIdx.x * 200 + j] += in[j]; if (j < 80) __syncthreads(); }",
        "out[2 * i] = in[i]; __syncthreads(); out[2 * i + 1] = out[2 * i] * 2;",
        "__shared__ float s[2][16]; s[n % 2][t] = in[i]; __syncthreads(); out[i] = s[n % 2][t];"})
    program(body).expect_same(kDrop);
}

TEST(Drop, RefusesWhereAValueMayPassBetweenThreads) {
  for (const char* body :
       {"out[i] = in[i]; __syncthreads(); out[i + 1] += 2;",
        "out[i] = in[i]; __syncthreads(); out[500 + i] = out[i ^ 1];",
        "out[threadIdx.x] = in[i]; __syncthreads(); out[threadIdx.x] += 1;",
        "for (int j = 0; j < n; ++j) { out[t + j] += in[j]; __syncthreads(); }",
        "out[t] = 1; __syncthreads(); out[t + n] = 2;",
        "out[8 + t + int(n % 8u)] = 1; __syncthreads(); out[8 + t + n % 8] = 2;",
        "out[__umul24(t, 1 << 24)] = 1; __syncthreads();", "out[t] = 1; __syncthreads(); ((double*)out)[t] = 2;",
        "out[(unsigned char)(t * 32)] = 1; __syncthreads();",
        "for (unsigned j = 0; j < 2; ++j) { out[t + j * 0x55555555u * 3] += 1; __syncthreads(); }",
        "if (t == 0) out[0] = 0; __syncthreads(); atomicAdd(out, 1.0f);",
        "__shared__ float s; if (t == 0) s = in[0]; __syncthreads(); out[i] = s;"})
    EXPECT_THAT(program(body).refusal(kDrop), HasSubstr("5: another thread may access")) << body;
  EXPECT_THAT(program("out[t] = t; __syncthreads(); out[t] = normf(2, out + t);").refusal(kDrop), HasSubstr("normf"));
  EXPECT_THAT(program("out[i] = __syncthreads_count(t < n);").refusal(kDrop), HasSubstr("not a plain statement"));
  EXPECT_THAT(program("if (t == 1) printf(\"a\"); __syncthreads(); if (t == 0) printf(\"b\");").refusal(kDrop),
              HasSubstr("in which order"));
}

TEST(Drop, NeedsTheHostToCheckOtherPointers) {
  const Subject subject = program("const float x = other[i ^ 1]; __syncthreads(); out[i] = x;");
  EXPECT_THAT(subject.refusal(kDrop), HasSubstr("another thread may access what is stored to 'out'"));
  EXPECT_THAT(subject.expect_same(std::string(kDrop) + "restrict(pointers)").kernels,
              ::testing::ElementsAre("Kernel_tuned", "Kernel"));
}

TEST(Drop, KnowsThatThreadsOwnArraysDifferBehindAPointer) {
  const char* helpers =
      "__device__ int total(const int* p) { int s = 0; for (int k = 0; k < 2; ++k) s += p[k]; return s; } "
      "struct View { const int* p; }; __device__ int odd(View v) { if (*v.p % 2) return 1; return 0; }";
  const auto refusal = [&](const std::string& back) {
    return program("__shared__ int s[99]; int own[2] = {t % 2, 0}; " + back +
                       " s[t - back] = 1; __syncthreads(); out[i] = s[t - back];",
                   helpers)
        .refusal(kDrop);
  };
  for (const char* back : {"int back = total(own);", "int back = odd({own});",
                           "int back = 0; for (int k = 0; k < 4; ++k) back += ((char*)own)[k];",
                           "const int* p = own; int back = 0; for (int k = 0; k < n; ++k) back ^= *p;",
                           "int more[2] = {}; int back = total(n > 0 ? &own[0] : &more[0]);"})
    EXPECT_THAT(refusal(back), HasSubstr("another thread may access")) << back;
  EXPECT_EQ(refusal("int back = 16 * total((const int*)in);"), "not refused");
}

TEST(Drop, KnowsThatTwoReferencesMayNameOneVariable) {
  for (const char* helper : {"__device__ int get(const int* s, int& a, const int& b) { a ^= 1; return s[b]; }",
                             "__device__ int get(const int* s, int& a, int& b) { b += 0; a ^= 1; return s[b]; }"}) {
    const auto refusal = [&](const std::string& first) {
      return program("__shared__ int s[16]; int at = t, spare = t; s[t] = i; __syncthreads(); out[i] = get(s, " +
                         first + ", at);",
                     helper)
          .refusal(kDrop);
    };
    EXPECT_THAT(refusal("at"), HasSubstr("another thread may access")) << helper;
    EXPECT_EQ(refusal("spare"), "not refused") << helper;
  }
}

TEST(Drop, KnowsThatAPointerMayReachWhatAReferenceNames) {
  EXPECT_THAT(
      program(
          "__shared__ int s[17]; int own[2]; s[t] = i; __syncthreads(); out[i] = get(s, t, own[0], own);",
          "__device__ int get(const int* s, int t, int& first, int* all) { first = 0; ++all[0]; return s[t + first]; }")
          .refusal(kDrop),
      HasSubstr("another thread may access"));
}

}  // namespace
}  // namespace autotune::testing

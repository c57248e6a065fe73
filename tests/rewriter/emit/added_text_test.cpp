// What a diff adds must mean the same beside any of the user's text.
#include <fmt/format.h>

#include <regex>
#include <set>

#include "rewriter/frontend/tokens.h"
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

std::string program(const std::string& body, const std::string& before = "") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* p0, const float* p1, int* p2, int n0) {{
  const int i0 = blockIdx.x * blockDim.x + threadIdx.x;
  {}
}}
int main() {{ Kernel<<<2, 8>>>(buffer<float>(999), buffer<float>(999), buffer_in<int>(99, 0, 3), 8); }}
)",
                     before, body);
}

TEST(AddedText, ACommentDoesNotTakeInTheRestOfItsLine) {
  Subject(program(R"(float s = 1; auto at = [&](int k) { return p1[k * 16 + i0]; }; if (n0 > 0) s = -1;
  for (int k = 0; k < n0; ++k) s += at(k);
  p0[i0] = s;)"))
      .expect_same("prefetch(k@6,4)");
  Subject(program(R"(float s = 1; __shared__ float pool[16]; if (n0 > 0) s = -1;
  float *low = pool, *high = pool + 8;
  low[threadIdx.x] = p1[i0], high[threadIdx.x] = s;
  __syncthreads();
  p0[i0] = low[7 - threadIdx.x] + high[7 - threadIdx.x];)"))
      .expect_same("specialize(block,8,1,1) split(pool)");
}

TEST(AddedText, ACallKeepsItsOverloadWhenItsArgumentBecomesACopy) {
  const std::string before =
      "__device__ float f(const float& v) { return v; } __device__ float f(float& v) { return -v; } "
      "__device__ float g(float s, const float& v) { return s + v; } __device__ float g(float, float&&) { return 0; } "
      "__device__ float h(const float* v) { return v[1]; } __device__ float h(float*) { return 0; } "
      "namespace v { struct P { float u; __device__ float get() const { return u; } __device__ float get() { return 0; "
      "} }; "
      "__device__ float of(P&) { return 0; } } __device__ float of(const v::P& p) { return p.u; } "
      "__constant__ const float table[4] = {1, 2, 3, 4};";
  const std::string block = "specialize(block,8,1,1) ";
  for (const auto& [body, recipe] : std::vector<std::pair<std::string, std::string>>{
           {"const float v = p1[i0], w[2] = {v, v + 1}; p0[i0] = f(v) + h(w);", "merge(x,2)"},
           {"float s = 0; for (int k = 0; k < n0; ++k) s += f(p1[k]); p0[i0] = s;", block + "stage(k@5,8)"},
           {"float s = 0; for (int k = 0; k < n0; ++k) s += f(p1[k]); p0[i0] = s;", "prefetch(k@5,4)"},
           {"p0[i0] = f(table[p2[i0]]);", "constant(table,shared)"},
           {"const float w[4] = {p1[i0], 1, 2, 3}; p0[i0] = f(w[p2[i0]]);", block + "local-to-shared(w)"},
           {"const v::P w[4] = {{p1[i0]}, {1}, {2}, {3}}; p0[i0] = w[p2[i0]].get();", "registers(w)"},
           {"float s = 0; for (int k = 0; k < n0; ++k) { const float v = p1[i0 + k]; s = g(s, v); } p0[i0] = s;",
            block + "spread-lanes(k@5,4)"},
           {"float s = 0; if (p2[i0]) s = 1; if (i0 < 9) p0[i0] = s + of(((const v::P*)p1)[i0]);", "hoist(loads)"}})
    Subject(program(body, before)).expect_same(recipe);
}

TEST(AddedText, ATypeKeepsItsMeaningWhereAnInnerBlockHidesItsName) {
  const Subject subject(
      program("typedef float T; const T* in = p1; T* out = p0; "
              "{ typedef int T; T one = 1; for (int k = 0; k < n0; ++k) out[i0] += in[k] * one; }"));
  for (const char* recipe :
       {"prefetch(k@5,4)", "accumulate(k@5)", "restrict(pointers) accumulate(k@5) vectorize(k@5,4)"})
    subject.expect_same(recipe);
}

TEST(AddedText, ATypeWithoutANameIsNotDeclared) {
  const Subject subject(program("auto p1_own = table[i0].inner; __syncthreads(); p0[i0] = p1_own.value;",
                                "struct Outer { struct { float value; } inner; }; __device__ Outer table[16];"));
  EXPECT_THAT(subject.refusal("merge(block.x,2)"), HasSubstr("the type of 'p1_own' has no name"));
}

TEST(AddedText, AnEditInPlaceIsRefusedIfItsLastLineCannotSeeAConstant) {
  for (const auto& [source, recipe] : std::vector<std::pair<std::string, std::string>>{
           {program("const int kBins = 3; if (i0 > n0) return; atomicAdd(p2 + i0 % kBins, 1);"), "privatize(p2,4)"},
           {program("p0[4 * i0] = p1[2 * i0]; const int kNext = 1; p0[4 * i0 + 1] = p1[2 * i0 + kNext];"),
            "vectorize(statements)"}}) {
    const Subject subject(source);
    EXPECT_THAT([&] { subject.patched(recipe, rewriter::DiffKind::kInPlace); },
                ::testing::ThrowsMessage<rewriter::Refused>(HasSubstr("could not test that")));
    subject.expect_same(recipe, rewriter::DiffKind::kGuarded);
  }
}

std::set<std::string> words_in(const std::string& text) {
  std::set<std::string> words;
  for (const rewriter::TextToken& token : rewriter::tokens_in(text))
    if (token.kind == rewriter::TextToken::Kind::kWord) words.emplace(token.text);
  return words;
}

// Another build defines each name that the diff would declare.
void expect_clear_of_macros(const std::string& body, const std::string& recipe) {
  static const std::regex kOthers(
      "__.*|cuda.*|CUDA.*|AUTOTUNE.*|atomic.*|(make_)?(float|uint)[24]|dim3|(grid|block)Dim|[xyz]|(ptrdiff|size)_t|std|"
      "max(ThreadsPerBlock|DynamicSharedSizeBytes)|sharedSizeBytes|maybe_unused|is_same|(true|false)_type|"
      "integral_constant|pragma|unroll|if(n?def)?|endif|defined?|else|for|while|return|continue|sizeof|align(as|of)|"
      "decltype|template|class|struct|typedef|using|static|inline|thread_local|constexpr|volatile|auto|bool|char|long|"
      "unsigned|double|true|false|nullptr|(static|reinterpret)_cast|asm|namespace|getenv");
  const std::string source = program(body);
  const std::set<std::string> own = words_in(source);
  std::string macros = "#ifdef OTHER_BUILD\n";
  for (const std::string& word : words_in(Subject(source).patched(recipe, rewriter::DiffKind::kGuarded)))
    if (!own.contains(word) && !std::regex_match(word, kOthers)) macros += "#define " + word + " 1\n";
  const Subject subject(program(body, "#include \"macros.h\""), {.headers = {{"macros.h", macros + "#endif\n"}}});
  ASSERT_THAT(macros, HasSubstr("#define Kernel_tuned"));
  EXPECT_EQ(subject.nvcc_errors(recipe, {"-DOTHER_BUILD"}, rewriter::DiffKind::kGuarded), "") << recipe;
}

TEST(AddedText, NamesKeepClearOfTheMacrosOfOtherBuilds) {
  expect_clear_of_macros("for (int j = 0; j < n0; ++j) p0[i0 * n0 + j] = p1[i0 / n0 + j] + i0 % n0;",
                         "divide(arguments) vectorize(j@5,8) align(p0,8)");
  expect_clear_of_macros("for (int j = 0; j < n0; ++j) p0[i0] += p1[j * n0 + i0];",
                         "accumulate(j@5) prefetch(j@5,4) merge(block.x,2)");
  expect_clear_of_macros("p0[2 * i0] = p1[2 * i0]; p0[2 * i0 + 1] = p1[2 * i0 + 1]; atomicAdd(p2 + i0 % 3, 1);",
                         "restrict(pointers) vectorize(statements) privatize(p2,4)");
  expect_clear_of_macros("float a[4] = {}; a[p2[i0]] = 1; ((float2*)p0)[i0] = ((const float2*)p1)[int(a[n0 % 4])];",
                         "registers(a) scalarize(p0) scalarize(p1)");
}

}  // namespace
}  // namespace autotune::testing

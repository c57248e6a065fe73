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
      "unsigned|double|true|false|nullptr|(static|reinterpret)_cast|asm");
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

// A diff takes on the file's habits, and changes no byte that it need not.
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using rewriter::DiffKind;
using ::testing::HasSubstr;

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size()))
    text.replace(at, old.size(), with);
  return text;
}

// The kernel comes first and last, so that its edits meet both ends of the file.
constexpr const char* kClean = R"(// About WORD.
__global__ void Kernel(float* out, const int* keys, int n);
void run(float* out, const int* keys) {
  Kernel<<<4, 8>>>(
    out, keys, 3);
}
// Sums WORD.
__global__ void Kernel(
  float* out, const int* keys, int n) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  float sum[4];  /* WORD */

  for (int c = 0; c < n; ++c) {
    // Each WORD.
    sum[c] = t;

    sum[c] += 1;  // WORD
  }
  if (n > 0)  // WORD again
    for (int c = 0; c < n; ++c) sum[c] *= 2;
  out[t] = sum[keys[t]];
}  // WORD)";

TEST(Bytes, LineEndsTabsAndEncodingsChangeNothingElse) {
  const std::vector<std::function<std::string(const std::string&)>> habits{
      [](const std::string& text) {
        return "\xef\xbb\xbf" + replaced(replaced(text, "\n", "\r\n"), "WORD", "共享内存");
      },
      [](const std::string& text) {
        return replaced(text, "WORD",
                        "gr\xf6\xdf"
                        "e \xff") +
               "\n";
      },
      [](const std::string& text) {
        std::string tabbed = text;
        for (std::string margin = "\n"; margin.size() < 9; margin += '\t')
          tabbed = replaced(tabbed, margin + "  ", margin + "\t");
        return tabbed;
      }};
  const Subject clean(kClean);
  for (const auto& habit : habits) {
    const Subject subject(habit(kClean));
    EXPECT_EQ(subject.proposals(), clean.proposals());
    EXPECT_EQ(subject.tuned_code("registers(sum)"), habit(clean.tuned_code("registers(sum)")));
    for (const char* recipe : {"registers(sum)", "merge(x,2) registers(sum)"}) {
      EXPECT_EQ(subject.patched(recipe, DiffKind::kGuarded), habit(clean.patched(recipe, DiffKind::kGuarded)));
      subject.compile(recipe);
    }
  }
}

TEST(Bytes, AByteOrderMarkStaysBeforeWhatIsAddedAtTheStart) {
  const Subject subject(
      "\xef\xbb\xbftemplate <class T> __global__ void Kernel(T* out) { out[threadIdx.x] = 1; }\n"
      "void run(float* out) { Kernel<<<1, 8>>>(out); }");
  EXPECT_THAT(subject.patched("original", DiffKind::kGuarded),
              ::testing::StartsWith("\xef\xbb\xbf#include <type_traits>  // added by cuda-autotune\n\ntemplate"));
}

TEST(Bytes, CommentsAndStringsSurviveAMove) {
  const Subject subject(R"cuda(#include "test_program.h"
__global__ void Kernel(float* out, const int* keys, int n) {
  float a[4] = {};
  #pragma unroll 1  // one
  for (int i = 0 /* two */; i < n; ++i) {  // three
    a[i] = sizeof(R"(first
    // second
    )") + sizeof("third \
    fourth");
  }
  if (n > 1) /* four */ for (int i = 0; i < n; ++i) a[i] += 1;
  else  // five
    a[/* six */ keys[0] % 4] =  // seven
        2;
  for (int i = 0; i < 4; ++i) out[i] = a[i];
}
int main() {
  for (int n = 0; n <= 4; ++n) Kernel<<<1, 1>>>(buffer<float>(4), buffer<int>(1), n);
})cuda");
  const std::string patched = subject.tuned_code("registers(a)");
  for (const char* comment : {"// one", "/* two */", "// three", "/* four */", "// five", "/* six */", "// seven"}) {
    EXPECT_THAT(patched, HasSubstr(comment));
    EXPECT_EQ(patched.find(comment), patched.rfind(comment)) << patched;
  }
  subject.expect_same("registers(a)");
}

}  // namespace
}  // namespace autotune::testing

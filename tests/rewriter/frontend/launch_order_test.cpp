// A launch becomes a call only if its settings and its arguments may be evaluated in any order.
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

bool is_redirected(const std::string& launch) {
  const Subject subject(R"(#include <cstdlib>
#include <deque>
#include <vector>
__global__ void Kernel(float* data, int n) { data[threadIdx.x] = n; }
struct Pool {
  cudaStream_t next_stream() { return streams[++turn % 2]; }
  float* buffer() { return buffers[turn % 2]; }
  int size() const;
  int advance();
  cudaStream_t streams[2];
  float* buffers[2];
  int turn;
};
int launches;
int counted() { return ++launches; }
int so_far() { return launches; }
int blocks_for(int n) { n += 31; return n / 32; }
cudaStream_t current_stream();
float* scratch();
void run(Pool& pool, std::vector<float>& values, std::deque<int>& sizes, float* p, int n) {
  Kernel<<<1, 1>>>(p, 0);
  )" + launch + ";\n}");
  const rewriter::Patch patch = subject.kernel().patch({}, rewriter::DiffKind::kGuarded);
  return patch.files.at(0).after.find(launch) == std::string::npos;
}

TEST(LaunchOrder, MattersWhereOneSideChangesWhatTheOtherReads) {
  for (const char* launch : {
           "Kernel<<<n++, 32>>>(p, n)",
           "Kernel<<<4, 32, 0, pool.next_stream()>>>(pool.buffer(), n)",
           "Kernel<<<pool.size(), 32>>>(p, pool.advance())",
           "Kernel<<<counted(), 32>>>(p, so_far())",
           "Kernel<<<sizes.size(), 32>>>(p, sizes.emplace_back(n))",
           "Kernel<<<4, 32, 0, current_stream()>>>(scratch(), n)",
           "Kernel<<<std::rand(), 32>>>(p, std::rand())",
       })
    EXPECT_FALSE(is_redirected(launch)) << launch;
}

TEST(LaunchOrder, DoesNotMatterForAccessorsAndArithmetic) {
  for (const char* launch : {
           "Kernel<<<blocks_for(values.size()), 32>>>(values.data(), values.size())",
           "Kernel<<<pool.size(), 32>>>(pool.buffer(), std::min(n, pool.size()))",
           "Kernel<<<blocks_for(n), 32, 0, current_stream()>>>(&values[n], n)",
           "Kernel<<<n, 32, 0, pool.next_stream()>>>(p, n)",
       })
    EXPECT_TRUE(is_redirected(launch)) << launch;
}

}  // namespace
}  // namespace autotune::testing

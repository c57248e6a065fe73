// A launch becomes a call only if its settings and its arguments may be evaluated in any order.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

// Those that a guarded diff leaves alone. They are parsed at once, since the headers take a while.
std::vector<std::string> left_alone(std::vector<std::string> launches) {
  const Subject subject(R"(#include <array>
#include <cassert>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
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
int turn(int count = counted()) { return count; }
int checked(int n) { assert(n > 0); return n; }
struct Tick { explicit Tick(int& n) : value(++n) {} int value; };
dim3 grid_of(const Pool& pool) { dim3 grid; grid.x = pool.turn; return grid; }
dim3 grid_elsewhere(const Pool& pool);
int multiprocessors() { int count; cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0); return count; }
cudaStream_t current_stream();
float* scratch();
struct Owner {
  int count;
  std::map<int, float*> buffers;
  int grow() { return ++count; }
  void run(Pool&, std::vector<float>&, std::deque<int>&, float*, int);
};
void Owner::run(Pool& pool, std::vector<float>& values, std::deque<int>& sizes, float* p, int n) {
  const auto next = [&] { return ++n; };
  const auto now = [&] { return n; };
  const std::function<int()> hidden = next;
  std::array<int, 2> pair{};
  auto [first, second] = pair;
  Kernel<<<1, 1>>>(p, 0);
  )" + fmt::format("{};\n}}", fmt::join(launches, ";\n")));
  const rewriter::Patch patch = subject.kernel().patch({}, rewriter::DiffKind::kGuarded);
  std::erase_if(launches, [&](const std::string& each) { return patch.files.at(0).after.find(each) == each.npos; });
  return launches;
}

TEST(LaunchOrder, MattersWhereOneSideChangesWhatTheOtherReads) {
  const std::vector<std::string> launches{
      "Kernel<<<n++, 32>>>(p, n)",
      "Kernel<<<next(), 32>>>(p, n)",
      "Kernel<<<++n, 32>>>(p, now())",
      "Kernel<<<hidden(), 32>>>(p, n)",
      "Kernel<<<Tick(n).value, 32>>>(p, n)",
      "Kernel<<<turn(), 32>>>(p, launches)",
      "Kernel<<<++first, 32>>>(p, first)",
      "Kernel<<<grow(), 32>>>(p, count)",
      "Kernel<<<std::frexp(2.0, &n), 32>>>(p, n)",
      "Kernel<<<4, 32, 0, pool.next_stream()>>>(pool.buffer(), n)",
      "Kernel<<<pool.size(), 32>>>(p, pool.advance())",
      "Kernel<<<counted(), 32>>>(p, so_far())",
      "Kernel<<<sizes.size(), 32>>>(p, sizes.emplace_back(n))",
      "Kernel<<<4, 32, 0, current_stream()>>>(scratch(), n)",
      "Kernel<<<std::rand(), 32>>>(p, std::rand())",
  };
  EXPECT_EQ(left_alone(launches), launches);
}

TEST(LaunchOrder, DoesNotMatterForAccessorsAndArithmetic) {
  const std::vector<std::string> launches{
      "Kernel<<<blocks_for(values.size()), 32>>>(values.data(), values.size())",
      "Kernel<<<pool.size(), 32>>>(pool.buffer(), std::min(n, pool.size()))",
      "Kernel<<<blocks_for(n), 32, 0, current_stream()>>>(&values[n], n)",
      "Kernel<<<n, 32, 0, pool.next_stream()>>>(p, n)",
      "Kernel<<<grid_of(pool), 32>>>(p, pool.turn)",
      "Kernel<<<grid_elsewhere(pool), 32>>>(p, pool.turn)",
      "Kernel<<<checked(n), 32>>>(p, checked(n))",
      "Kernel<<<count, 32>>>(buffers[0], count)",
      "Kernel<<<std::get<0>(pair), 32>>>(p, std::get<1>(pair))",
      "Kernel<<<multiprocessors(), 32>>>(p, launches)",
      "Kernel<<<now(), 32>>>(p, n)",
  };
  EXPECT_THAT(left_alone(launches), ::testing::IsEmpty());
}

}  // namespace
}  // namespace autotune::testing

// An application on the fake driver, whose kernel has two finalists as a variants.cuh would describe them.
#pragma once

#include <cuda_autotune/format1.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <deque>
#include <numeric>
#include <vector>

#include "tests/runtime/fake_driver.h"
#include "tests/support/files.h"

namespace autotune::testing {

using cuda_autotune::Choice;
using cuda_autotune::Selection;
using Basis = Choice::Basis;

struct Job {
  int rounds = 1;  // counts as a size
  int* sums = nullptr;
};

// Adds `input` to `job.sums`, one element for each block of the original grid, and counts its launches in a symbol.
using AddKernel = cuda_autotune::Kernel<Job, const int*>;

class FakeApplication : public ::testing::Test {
 protected:
  static constexpr int kLength = 64;

  FakeApplication() {
    current = this;
    reset_fake_driver();
    enter_fake_context(1);
    setenv("CUDA_AUTOTUNE_CACHE", cache.path().c_str(), 1);
    unsetenv("CUDA_AUTOTUNE_SELECT");
    unsetenv("CUDA_AUTOTUNE_VARIANT");
    std::iota(input.begin(), input.end(), 1);

    original.run = padded.run = [this](const LaunchShape& shape, void** arguments) { add(shape.grid.x, arguments); };
    merged.run = [this](const LaunchShape&, void** arguments) {
      add(static_cast<dim3*>(arguments[0])->x, arguments + 1);
    };
    // The tuner's favourite is not the fastest on the first GPU. It has half the blocks.
    original.microseconds_a_block = {10, 10};
    merged.microseconds_a_block = {18, 8};
    padded.microseconds_a_block = {8.5, 8.5};

    description = {.name = "Add",
                   .digest = "1",
                   .variants = {{"original", "", true}, {"merge(x,2)", "", true, true}, {"pad(a,1)", "", true}},
                   .finalists_won = true,
                   .symbols = {{"count", true}},
                   .parameter_bytes = {sizeof(Job), sizeof(int*)},
                   .pointers = {{0, offsetof(Job, sums), sizeof(int*), "job.sums"}, {1, 0, sizeof(int*), "input"}},
                   .sizes = {{0, offsetof(Job, rounds), sizeof(int), "job.rounds"}},
                   .cuda = fake_cuda_runtime(),
                   .kernel_addresses = {&original, &merged, &padded},
                   .symbol_addresses = {&count}};
  }

  // The runtime then has no context in which to read times at exit, when the fakes are gone.
  ~FakeApplication() override { enter_fake_context(0); }

  // As in a new process: it shares only the cache with those before it.
  AddKernel& start() {
    return kernels_.emplace_back([] { return current->description; }, plan);
  }

  void launch(AddKernel& kernel, int times = 1, unsigned blocks = kLength, CUstream stream = nullptr) {
    for (int i = 0; i < times; ++i) EXPECT_EQ(kernel(blocks, 32, 0, stream)(job(), input.data()).error, "");
  }

  Choice choice(AddKernel& kernel, unsigned blocks = kLength) { return kernel(blocks, 32).choice(job(), input.data()); }
  Job job() { return {1, sums.data()}; }
  void make_unverified() { description.variants[1].verified = description.variants[2].verified = false; }

  void add(unsigned blocks, void** arguments) {
    const int* from = *static_cast<const int**>(arguments[1]);
    for (unsigned i = 0; i < blocks; ++i) static_cast<Job*>(arguments[0])->sums[i] += from[i];
    ++std::atomic_ref(count);
  }

  TempFolder cache;
  FakeKernel original;
  FakeKernel merged;
  FakeKernel padded;
  cuda_autotune::detail::Description description;
  std::vector<int> input = std::vector<int>(kLength);
  std::vector<int> sums = std::vector<int>(kLength);
  int count = 0;

 private:
  static void plan(cuda_autotune::detail::Plans& plans, dim3 grid, dim3 block, size_t bytes, Job, const int*) {
    if (block.x % 2 == 0) plans[1] = cuda_autotune::detail::Shape{dim3((grid.x + 1) / 2), block, bytes};
    plans[2] = cuda_autotune::detail::Shape{grid, block, bytes};
  }

  static cuda_autotune::detail::CudaRuntime fake_cuda_runtime() {
    return {[] { enter_fake_context(1); },
            [](const void* kernel) { return static_cast<CUfunction>(const_cast<void*>(kernel)); },
            [](const void* symbol, size_t* bytes) {
              *bytes = sizeof(int);
              return const_cast<void*>(symbol);
            },
            [](const void* kernel, const cuda_autotune::detail::Shape& shape, CUstream stream, void** arguments) {
              const CUresult result =
                  launch_fake_kernel(*static_cast<FakeKernel*>(const_cast<void*>(kernel)),
                                     {{shape.grid.x}, {shape.block.x}, shape.shared_bytes}, stream, arguments);
              return result == CUDA_SUCCESS ? nullptr : "invalid configuration argument";
            }};
  }

  static inline FakeApplication* current = nullptr;
  std::deque<AddKernel> kernels_;
};

}  // namespace autotune::testing

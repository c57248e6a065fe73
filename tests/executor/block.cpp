#include "tests/executor/block.h"

#include <algorithm>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "tests/executor/cuda/threads.h"
#include "tests/executor/cuda/warp.h"
#include "tests/executor/fail.h"
#include "tests/executor/fiber.h"

namespace autotune::testing {
namespace {

enum class State { kReady, kAtBarrier, kInWarpExchange, kConverging, kExited };

struct Votes {
  int yes = 0;
  int no = 0;
};

struct Thread {
  State state = State::kReady;
  const void* barrier = nullptr;  // the call that it waits at
  unsigned mask = 0;
  uint64_t offered = 0;
  WarpValues received;
  unsigned warp_phase = 0;
  unsigned group = 0;
  unsigned group_phase = 0;
};

struct Block {
  Launch launch;
  uint3 index;
  std::vector<Thread> threads;
  Votes votes;  // of the barrier that was last released
  size_t running = 0;
  uint3 running_index;
  unsigned number = 0;
  unsigned phase = 0;
} block;

void run_thread() {
  block.launch.run_thread(block.launch.closure);
  block.threads[block.running].state = State::kExited;
}

void resume(size_t thread) {
  // Never destroyed: a kernel may call exit() while it stands on one of these stacks.
  static auto& fibers = *new std::deque<Fiber>;
  while (fibers.size() <= thread) fibers.emplace_back(run_thread);
  block.running = thread;
  block.running_index = position_in(block.launch.block, thread);
  fibers[thread].resume();
}

bool release_exchange(std::span<Thread> warp, unsigned mask) {
  WarpValues result;
  std::ranges::fill(result.values, ~uint64_t{0});
  for (size_t lane = 0; lane < warp.size(); ++lane) {
    if ((mask >> lane & 1) == 0 || warp[lane].state == State::kExited) continue;
    if (warp[lane].state != State::kInWarpExchange || warp[lane].mask != mask) return false;
    result.lanes |= 1U << lane;
    result.values[lane] = warp[lane].offered;
  }
  for (size_t lane = 0; lane < warp.size(); ++lane) {
    if ((result.lanes >> lane & 1) == 0) continue;
    warp[lane].received = result;
    warp[lane].state = State::kReady;
  }
  return true;
}

bool release_exchanges() {
  bool released = false;
  for (size_t first = 0; first < block.threads.size(); first += warpSize) {
    const std::span warp(&block.threads[first], std::min<size_t>(warpSize, block.threads.size() - first));
    for (const Thread& thread : warp) {
      if (thread.state == State::kInWarpExchange) released |= release_exchange(warp, thread.mask);
    }
  }
  return released;
}

// Tells each thread that asks for the active lanes which others of its warp have come to the same call.
bool release_converging() {
  bool released = false;
  for (size_t first = 0; first < block.threads.size(); first += warpSize) {
    const std::span warp(&block.threads[first], std::min<size_t>(warpSize, block.threads.size() - first));
    std::map<const void*, unsigned> lanes;
    for (size_t lane = 0; lane < warp.size(); ++lane)
      if (warp[lane].state == State::kConverging) lanes[warp[lane].barrier] |= 1U << lane;
    for (Thread& thread : warp) {
      if (thread.state != State::kConverging) continue;
      thread.mask = lanes[thread.barrier];
      thread.state = State::kReady;
      released = true;
    }
  }
  return released;
}

// False once every thread has exited.
bool release_barrier() {
  const void* barrier = nullptr;
  block.votes = {};
  ++block.phase;
  for (Thread& thread : block.threads) {
    if (thread.state == State::kExited) continue;
    if (thread.state == State::kInWarpExchange) fail("deadlock: a warp operation waits for a lane that never comes");
    if (barrier != nullptr && barrier != thread.barrier) fail("threads of one block wait at different barriers");
    barrier = thread.barrier;
    ++(thread.offered != 0 ? block.votes.yes : block.votes.no);
    thread.state = State::kReady;
  }
  return barrier != nullptr;
}

Votes wait_at_barrier(const void* call, bool vote) {
  Thread& thread = block.threads[block.running];
  thread.state = State::kAtBarrier;
  thread.barrier = call;
  thread.offered = vote;
  Fiber::suspend();
  return block.votes;
}

}  // namespace

uint3 position_in(dim3 size, size_t linear) {
  return make_uint3(linear % size.x, linear / size.x % size.y, linear / size.x / size.y);
}

void run_block(const Launch& launch, uint3 index, bool reverse) {
  const size_t count = size_t{launch.block.x} * launch.block.y * launch.block.z;
  block.launch = launch;
  block.index = index;
  ++block.number;
  ++block.phase;
  block.threads.assign(count, {});
  do {
    for (size_t turn = 0; turn < count; ++turn) {
      const size_t thread = reverse ? count - 1 - turn : turn;
      if (block.threads[thread].state == State::kReady) resume(thread);
    }
  } while (release_exchanges() || release_converging() || release_barrier());
}

const Launch& latest_launch() { return block.launch; }

Moment current_moment() {
  const Thread& thread = block.threads[block.running];
  return {block.number,      block.phase,  static_cast<unsigned>(block.running),
          thread.warp_phase, thread.group, thread.group_phase};
}

int current_lane() { return static_cast<int>(block.running % warpSize); }

const WarpValues& exchange_in_warp(unsigned mask, uint64_t value) {
  if ((mask >> current_lane() & 1) == 0) fail("a warp operation's mask leaves out the lane that calls it");
  Thread& thread = block.threads[block.running];
  thread.state = State::kInWarpExchange;
  thread.mask = mask;
  thread.offered = value;
  Fiber::suspend();
  return thread.received;
}

}  // namespace autotune::testing

using autotune::testing::block;
using autotune::testing::wait_at_barrier;

const uint3& threadIdx = block.running_index;
const uint3& blockIdx = block.index;
const dim3& blockDim = block.launch.block;
const dim3& gridDim = block.launch.grid;

void __syncthreads() { wait_at_barrier(__builtin_return_address(0), false); }
int __syncthreads_count(int predicate) { return wait_at_barrier(__builtin_return_address(0), predicate).yes; }
int __syncthreads_and(int predicate) { return wait_at_barrier(__builtin_return_address(0), predicate).no == 0; }
int __syncthreads_or(int predicate) { return wait_at_barrier(__builtin_return_address(0), predicate).yes != 0; }

void __syncwarp(unsigned mask) {
  autotune::testing::exchange_in_warp(mask, 0);
  autotune::testing::Thread& thread = block.threads[block.running];
  ++(mask == 0xffffffff ? thread.warp_phase : thread.group_phase);
  thread.group = mask;
}

unsigned __activemask() {
  autotune::testing::Thread& thread = block.threads[block.running];
  thread.state = autotune::testing::State::kConverging;
  thread.barrier = __builtin_return_address(0);
  autotune::testing::Fiber::suspend();
  return thread.mask;
}

unsigned __ballot_sync(unsigned mask, int predicate) {
  const auto& warp = autotune::testing::exchange_in_warp(mask, predicate != 0);
  unsigned votes = 0;
  for (int lane = 0; lane < warpSize; ++lane) votes |= static_cast<unsigned>(warp.values[lane] == 1) << lane;
  return votes;
}

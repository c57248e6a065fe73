// The kernel behind Watch. One thread reads the GPU's two clocks for a while.
using Count = unsigned long long;

__device__ Count nanoseconds() {
  Count now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// `results` is the nanoseconds for which it ran, those for which it was held up, and its cycles while it ran.
extern "C" __global__ void watch(Count* results, Count duration) {
  // Far above the timer's step, and far below the slice of time that another process gets.
  const Count longest_step = 100000;
  Count ran = 0, held_up = 0, cycles = 0;
  for (Count time = nanoseconds(), clock = clock64(); ran < duration;) {
    const Count next_time = nanoseconds(), next_clock = clock64();
    if (next_time - time > longest_step) {
      held_up += next_time - time;
    } else {
      ran += next_time - time;
      cycles += next_clock - clock;
    }
    time = next_time;
    clock = next_clock;
  }
  if (duration > 0) results[0] = ran, results[1] = held_up, results[2] = cycles;
}

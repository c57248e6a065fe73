#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "runtime/memory.h"
#include "runtime/module.h"
#include "tuner/launch/arena.h"
#include "tuner/launch/capture.h"
#include "tuner/measure/gpu_results.h"
#include "tuner/search/tried_variant.h"
#include "tuner/system/clock.h"
#include "tuner/worker/textures.h"

namespace autotune::tuner {

// A capture on the GPU: an arena in its recorded state, and a second one that kernels run on.
class Replay {
 public:
  // Apart, kernels run on an allocation for each buffer, whose bounds a sanitizer knows. Nothing can be compared then,
  // so the recorded arena serves as the working one too, which leaves the sanitizer room for its own records.
  enum class Buffers { kInArena, kApart };

  explicit Replay(const Inputs& inputs, Buffers buffers = Buffers::kInArena);

  // For kernels that are bound from now on. With nothing, the launch is the recorded one.
  void resize(const std::optional<Resizing>& resized) { resized_ = resized; }
  LaunchShape shape() const;
  // They point to where kernels run.
  Arguments arguments() const;
  // Queues a copy of the recorded state to there.
  void restore() const;
  // The same for the regions that the original is known to change, which is enough between two times of kernels that
  // have been compared with it.
  void restore_outputs() const;
  void note_output(std::size_t region) { outputs_.insert(region); }
  // Pinned regions and CUDA arrays lie elsewhere while a kernel runs. This copies them to the working arena.
  void collect() const;

  const Capture& capture() const { return capture_; }
  const ArenaLayout& layout() const { return layout_; }
  runtime::DeviceSpan recorded() const { return recorded_.span(); }
  runtime::DeviceSpan working() const;

  // A region's place in `arena`, which is one of these two or a copy.
  runtime::DeviceSpan region_in(runtime::DeviceSpan arena, std::size_t region) const;

 private:
  runtime::DeviceSpan pin(std::size_t index);
  void upload(const Inputs& inputs) const;

  Capture capture_;
  ArenaLayout layout_;
  runtime::DeviceMemory recorded_;
  std::optional<runtime::DeviceMemory> working_;
  std::map<std::size_t, runtime::DeviceMemory> apart_;  // by region
  std::map<std::size_t, std::unique_ptr<void, decltype(&cuMemFreeHost)>> pinned_;
  ArenaLayout addresses_;  // of the regions that kernels run on
  std::optional<Textures> textures_;
  std::optional<Resizing> resized_;
  std::set<std::size_t> outputs_;
};

// A kernel, bound to a replay's working arena. Its variables live in its own module, so their values are copied there
// before a run and back to the arena after it.
class BoundKernel {
 public:
  // Throws VariantFailure if the kernel cannot take the captured launch.
  BoundKernel(const Replay& replay, const Binary& binary);

  // These only queue work.
  void restore() const;
  void restore_outputs() const;
  void launch();

  // Restores, launches and waits. Throws VariantFailure after a fault.
  void run();
  // Of the last run's launch, by the host's clock.
  Seconds last_run() const { return last_run_; }
  std::string read_after_run(const std::string& name);

  runtime::DeviceSpan variable(const std::string& name) const { return module_.global(name); }
  const std::optional<TwinBinary>& twin() const { return twin_; }

 private:
  void restore_variables() const;

  const Replay& replay_;
  std::optional<TwinBinary> twin_;
  runtime::Module module_;
  runtime::Function function_;
  LaunchShape shape_;
  Seconds last_run_{};
  Dim3 original_grid_;
  Arguments values_;
  std::vector<std::array<std::uint32_t, 2>> inverses_;
  std::vector<void*> arguments_;
  std::vector<std::pair<runtime::DeviceSpan, runtime::DeviceSpan>> variables_;  // in the module, and in the arena
};

}  // namespace autotune::tuner

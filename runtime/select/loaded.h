#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/device.h"
#include "runtime/module.h"
#include "runtime/select/description.h"

namespace autotune::runtime {

// A kernel's variants and symbols in the current context, whether the application compiled them or NVRTC does so here.
class Loaded {
 public:
  // Throws Error if not even the original can be loaded.
  explicit Loaded(const Description& description);

  const Description& description() const { return description_; }
  const Device& device() const { return device_; }

  // Those whose guards hold for the call, and whose limits it is within. The original is always one.
  VariantSet able_to_take(const Call& call) const;

  // Why a finalist is not there, or nothing.
  const std::string& failure(std::size_t variant) const { return variants_[variant].failure; }

  // Throws Error, and has then queued nothing.
  void launch(std::size_t variant, const Call& call) const;

  // Throws Error.
  DeviceSpan symbol(std::size_t index) const;

  // The source, flags, code, GPU and driver, as lines for a key of the cache.
  std::string identity() const;

 private:
  struct Variant {
    std::optional<Function> function;
    std::string failure;
    std::size_t most_threads = 0;
    std::size_t most_shared_bytes = 0;
  };

  void find_compiled();
  void compile_source();
  void read_limits();

  const Description& description_;
  Device device_ = Device::current();
  std::vector<Variant> variants_;
  std::optional<Module> module_;
  std::vector<std::string> mangled_symbols_;
  std::string build_;
};

// The original, through the application's own CUDA runtime, so that a failure shows in cudaGetLastError() as that of
// <<<>>> does. Throws Error.
void launch_compiled_original(const Description& description, const Call& call);

}  // namespace autotune::runtime

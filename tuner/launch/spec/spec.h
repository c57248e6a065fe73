// A launch as the user gives it, in launch.toml or as flags. docs/launches.md defines the format. Users keep these
// files, so a key never changes its meaning, and every format that was ever written must still be read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "rewriter/kernel_info.h"
#include "rewriter/launch_facts.h"
#include "tuner/launch/numbers.h"
#include "tuner/launch/spec/data_file.h"

namespace autotune::tuner {

// The spec that a run leaves beside its results or its captures.
inline constexpr const char* kLaunchFile = "launch.toml";

// The memory behind a pointer, or a symbol. Counts and offsets are in the declared type's elements.
struct BufferSpec {
  struct Random {
    Number low;
    Number high;
    std::int64_t seed = 0;
  };
  struct Fill {
    Number value;
  };
  struct Alias {
    std::string target;
  };
  struct Null {};
  using Values = std::vector<Number>;  // the rest is zero

  std::variant<std::monostate, Random, Fill, Values, DataFile, Alias, Null> source;
  std::optional<std::size_t> count;      // from the pointer on
  std::size_t offset = 0;                // from the allocation's start, or from an alias's target
  std::optional<rewriter::Scalar> type;  // of the numbers, where the user names one

  template <class Source>
  const Source* from() const {
    return std::get_if<Source>(&source);
  }
  bool is_filled() const { return source.index() != 0; }
  bool owns_memory() const { return from<Alias>() == nullptr && from<Null>() == nullptr; }
  rewriter::Scalar number_type(const rewriter::Element& element) const { return type.value_or(element.scalar); }
};

struct LaunchSpec {
  static constexpr int kFormat = 1;

  // Saved captures, in place of everything else: the one to tune on, and then those only to verify on.
  std::vector<std::filesystem::path> captures;

  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::optional<std::size_t> shared_bytes;

  // By the names in KernelInfo.
  std::map<std::string, Number> scalars;
  std::map<std::string, BufferSpec> buffers;
  std::map<std::string, BufferSpec> symbols;
};

// The command line's words. The flags go on top of the file.
struct LaunchFlags {
  std::optional<std::filesystem::path> file;  // TOML, or a capture's folder
  std::optional<std::string> grid;
  std::optional<std::string> block;
  std::optional<std::string> shared_bytes;
  std::vector<std::string> arguments;  // NAME=VALUE

  bool has_values() const { return grid || block || shared_bytes || !arguments.empty(); }
  bool any() const { return file || has_values(); }
};

// Throws rewriter::InputError, which names the key, its line and what was expected.
LaunchSpec read_spec(const LaunchFlags& flags, const rewriter::KernelInfo& kernel);

// A spec, with what a reader should know about it.
struct AnnotatedSpec {
  LaunchSpec spec;
  std::vector<std::string> assumptions;
  std::vector<rewriter::InferredLaunch::Missing> missing;
};

// The text of a launch.toml that lies in `folder`. What is missing is commented out, so a guess never runs unread.
std::string to_toml(const AnnotatedSpec& annotated, const rewriter::KernelInfo& kernel,
                    const std::filesystem::path& folder);

}  // namespace autotune::tuner

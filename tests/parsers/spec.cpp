// The parts are launch.toml, the values of --arg, --grid and --shared-bytes, and data.npy.
#include "tuner/launch/spec/spec.h"

#include "rewriter/diagnostics.h"
#include "tests/parsers/fuzzer.h"

namespace autotune::testing {
namespace {

using Kind = rewriter::Scalar::Kind;
constexpr rewriter::Scalar kFloat{Kind::kFloat, 4};
constexpr rewriter::Scalar kHalf{Kind::kFloat, 2};
constexpr rewriter::Scalar kInt{Kind::kSigned, 4};
constexpr rewriter::Scalar kSize{Kind::kUnsigned, 8};

// K(float* x, half* y, Mixed* m, View v, size_t n), where View is {int* index; int size[2];}, with a __constant__
// array.
rewriter::KernelInfo kernel() {
  return {.name = "K",
          .parameters = {{"x", 8, {{0, "x", {4}}}},
                         {"y", 8, {{0, "y", {.element = 2}}}},
                         {"m", 8, {{0, "m", {.element = 3}}}},
                         {"v", 16, {{0, "v.index", {.element = 1}}}, {{8, "v.size[0]", kInt}, {12, "v.size[1]", kInt}}},
                         {"n", 8, {}, {{0, "n", kSize}}}},
          .symbols = {{"ns::taps", true, {4}, 12}},
          .elements = {{4, kFloat}, {4, kInt}, {2, kHalf}, {12, {}}}};
}

}  // namespace

void fuzz(const std::string& input) {
  const std::filesystem::path& folder = fuzz_folder().path();
  const std::vector<std::string> parts = parts_of(input, 5);
  const auto flag = [&](int part) { return parts[part].empty() ? std::nullopt : std::optional(parts[part]); };
  tuner::LaunchFlags flags{
      .file = fuzz_folder().write("launch.toml", parts[0]), .grid = flag(2), .shared_bytes = flag(3)};
  if (flag(1)) flags.arguments = {parts[1]};
  fuzz_folder().write("data.npy", parts[4]);

  tuner::LaunchSpec spec;
  try {
    spec = tuner::read_spec(flags, kernel());
  } catch (const rewriter::InputError&) {
    return;
  }
  if (!spec.captures.empty()) return;
  const std::string text = tuner::to_toml({spec}, kernel(), folder);
  const tuner::LaunchSpec again = tuner::read_spec({fuzz_folder().write("launch.toml", text)}, kernel());
  require(tuner::to_toml({again}, kernel(), folder) == text, "a spec is read back as it was written");
}

}  // namespace autotune::testing

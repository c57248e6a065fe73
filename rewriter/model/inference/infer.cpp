#include "rewriter/model/inference/infer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "rewriter/analysis/ranges.h"
#include "rewriter/deadline.h"
#include "rewriter/model/inference/block.h"
#include "rewriter/model/inference/trial.h"

namespace autotune::rewriter {
namespace {

// Several times the largest L2 cache, and some milliseconds of a large GPU's time.
constexpr double kMostBytes = 420e6;
constexpr double kMostRequests = 0x1p30;
constexpr double kMostThreads = 0x1p26;
constexpr double kThreadsToFillGpu = 0x1p17;
constexpr std::size_t kMostDefaultSharedBytes = std::size_t{48} * 1024;
constexpr std::int64_t kShortestLoop = 3;
constexpr std::uint64_t kOrdinarySteps = 30'000'000;

bool is_within_limits(const Trial& trial, const LaunchFacts& given) {
  return trial.bytes <= kMostBytes && trial.requests <= kMostRequests && trial.threads <= kMostThreads &&
         !trial.exceeds_given && (given.shared_bytes || *trial.facts.shared_bytes <= kMostDefaultSharedBytes);
}

// The longest loops that still leave room for enough threads, and then the largest extent. Nothing if no size
// from 16 up will do, or none was found in time.
std::optional<Trial> largest_trial(const ParsedKernel& kernel, const Analysis& analysis,
                                   const std::map<std::string, IntegerUse>& uses, const LaunchFacts& given) try {
  const auto is_open_bound = [&](const auto& entry) {
    return entry.second == IntegerUse::kLoopBound && !given.integers.contains(entry.first);
  };
  const auto is_hopeless = [&](const Trial& trial) { return trial.overrun || !is_within_limits(trial, given); };
  // Where the trials have taken much work, the rest are fewer and further apart.
  const auto is_late = [first = Deadline::steps_taken()] { return Deadline::steps_taken() - first > kOrdinarySteps; };
  std::optional<Trial> best;
  for (const std::int64_t loop_bound : std::initializer_list<std::int64_t>{1024, 256, 64, 16, kShortestLoop}) {
    if (is_late() && loop_bound != kShortestLoop) continue;
    for (std::int64_t extent = 1 << 25; extent >= 16; extent /= is_late() ? 32 : 2) {
      Trial trial = try_launch(kernel, analysis, uses, given, {extent, std::min(extent, loop_bound)}, is_hopeless);
      if (is_hopeless(trial)) continue;
      if (!best || trial.threads > best->threads) best = std::move(trial);
      break;
    }
    if ((best && best->threads >= kThreadsToFillGpu) || std::ranges::none_of(uses, is_open_bound)) break;
  }
  return best;
} catch (const OutOfTime&) {
  return std::nullopt;
}

Trial best_trial(const ParsedKernel& kernel, const Analysis& analysis, const std::map<std::string, IntegerUse>& uses,
                 const LaunchFacts& given, double seconds, InferredLaunch& launch) {
  std::int64_t extent = 16;
  {
    const Deadline deadline({.seconds = seconds});
    if (std::optional<Trial> best = largest_trial(kernel, analysis, uses, given)) return *std::move(best);
    if (deadline.has_interrupted()) {
      launch.assumptions.emplace_back("the smallest sizes: --budget left no time to find larger ones");
      extent = 2;
    }
  }
  // In a deep nest of loops, only sizes that fill no warp give a launch that ends.
  for (;; extent /= 2) {
    Trial trial = try_launch(kernel, analysis, uses, given, {extent, std::min(extent, kShortestLoop)},
                             [](const Trial&) { return false; });
    if (trial.requests <= kMostRequests || extent == 2) return trial;
  }
}

std::string describe(const Dim3& shape) { return fmt::format("{}x{}x{}", shape.x, shape.y, shape.z); }

void explain(const LaunchFacts& given, const std::map<std::string, IntegerUse>& uses, InferredLaunch& launch) {
  static const std::map<IntegerUse, const char*> kReasons{
      {IntegerUse::kOther, "no index depends on it"},    {IntegerUse::kOffset, "it is an offset"},
      {IntegerUse::kPitch, "it is the length of a row"}, {IntegerUse::kStride, "it is the stride between neighbours"},
      {IntegerUse::kLoopBound, "it bounds a loop"},      {IntegerUse::kExtent, "it is a size of the problem"}};
  const LaunchFacts& facts = launch.facts;
  for (const auto& [name, use] : uses) {
    if (!given.integers.contains(name))
      launch.assumptions.push_back(fmt::format("{} = {}: {}", name, facts.integers.at(name), kReasons.at(use)));
  }
  if (!given.grid) launch.assumptions.push_back(fmt::format("grid {}: it covers the problem", describe(*facts.grid)));
  if (!given.shared_bytes && *facts.shared_bytes > 0)
    launch.assumptions.push_back(
        fmt::format("{} bytes of dynamic shared memory: the indices reach that far", *facts.shared_bytes));
  for (const auto& [name, elements] : facts.elements) {
    if (!given.elements.contains(name) && std::ranges::count(launch.missing, name, &InferredLaunch::Missing::name) == 0)
      launch.assumptions.push_back(fmt::format("{} has {} elements: the indices reach that far", name, elements));
  }
}

void find_missing(const ParsedKernel& kernel, const Analysis& analysis, const Trial& trial, const LaunchFacts& given,
                  InferredLaunch& launch) {
  const auto add = [&](const std::string& name, const std::string& reason) {
    if (std::ranges::count(launch.missing, name, &InferredLaunch::Missing::name) == 0)
      launch.missing.push_back({name, reason});
  };
  for (const auto& [name, access] : trial.unbounded)
    add(name, fmt::format("its size, since the index on line {} is read from data or cannot be bounded",
                          access->line.number));
  if (trial.overrun && given.integers.size() < trial.facts.integers.size())
    add(name_of(*trial.overrun),
        fmt::format("the sizes, since with each that was tried, line {} leaves it", trial.overrun->line.number));
  if (trial.has_unbounded_shared && !given.shared_bytes)
    add("shared_bytes", "the indices of dynamic shared memory cannot be bounded");

  // Random integers would make wild indices. The analysis does not say which buffer an index came from.
  Ranges ranges(analysis, {*trial.facts.grid, *trial.facts.block}, [](const Atom&) { return 1; });
  const auto indirect = std::ranges::find_if(analysis.accesses, [&](const Access& access) {
    const bool is_from_data = access.address.dependence().axes & Dependence::kData;
    return access.space == Space::kGlobal && is_from_data && std::isinf(ranges.of(access.address, access.context).high);
  });
  for (std::size_t position = 0; position < kernel.info.parameters.size(); ++position) {
    for (const PointerField& pointer : kernel.info.parameters[position].pointers) {
      const Element& element = kernel.info.elements[pointer.contents.element];
      const bool is_read = std::ranges::any_of(analysis.accesses, [&](const Access& access) {
        const Atom* base = access.address.base();
        return access.reads && !access.is_atomic && base && base->op == Op::kParameter &&
               field_name(kernel.info, *base) == pointer.name;
      });
      const bool is_filled = std::ranges::count(given.filled, pointer.name) > 0;
      if (!element.pointers.empty())
        add(pointer.name, "it holds pointers, so the launch must be captured from a program");
      if (indirect != analysis.accesses.end() && is_read && !is_filled && !pointer.contents.has_floats())
        add(pointer.name, fmt::format("its values, which may be the indices used on line {}", indirect->line.number));
      if (kernel.function->parameters[position]->escaped && !given.elements.contains(pointer.name))
        add(pointer.name, "its size, since it is used where the analysis cannot follow");
      if (analysis.unfollowed_call && !given.elements.contains(pointer.name))
        add(pointer.name, fmt::format("its size, since the call on line {} runs too much code to be followed",
                                      analysis.unfollowed_call->number));
    }
  }
}

}  // namespace

InferredLaunch infer_launch(const ParsedKernel& kernel, const LaunchFacts& given, double seconds) {
  const Analysis analysis = analyse(*kernel.function, kernel.function->body);
  InferredLaunch launch;
  LaunchFacts with_block = given;
  if (!given.block) {
    const BlockChoice choice = infer_block(kernel, analysis);
    with_block.block = choice.block;
    launch.assumptions.push_back(fmt::format("block {}: {}", describe(choice.block), choice.reason));
  }
  const std::map<std::string, IntegerUse> uses = classify_integers(kernel.info, analysis);
  const Trial trial = best_trial(kernel, analysis, uses, with_block, seconds, launch);
  launch.facts = trial.facts;
  find_missing(kernel, analysis, trial, given, launch);
  explain(given, uses, launch);
  return launch;
}

}  // namespace autotune::rewriter

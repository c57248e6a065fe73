// Scattered, narrow, repeated and contended accesses to global memory.
#include <fmt/format.h>

#include "rewriter/model/findings/findings.h"
#include "rewriter/model/findings/joining.h"
#include "rewriter/model/traffic.h"

namespace autotune::rewriter {
namespace {

constexpr std::int64_t kLargestRecord = 64;  // in bytes
constexpr const char* kSectorsInBrief = "Global memory moves in sectors of 32 bytes, however few of them a warp uses.";

constexpr const char* kInterleave =
    "Give neighbouring lanes neighbouring elements, and put a thread's own elements a block apart.";

// A row that starts inside a sector costs one more, which is not worth a word.
bool is_scattered(const AccessFigures& figures) {
  return figures.units >= 1.9 * figures.ideal_units && figures.units >= figures.ideal_units + 3;
}

bool steps_by_one(const Access& access, int axis) {
  const std::optional<std::int64_t> step = thread_stride(access.address, axis).constant();
  return step && std::abs(*step) == access.type->bytes;
}

// Such as ": neighbouring lanes are 'cols' elements apart". A number only where none in it was made up.
std::string distance_text(const Workload& workload, const AccessLoad& load) {
  if (!load.lane_step) return "";
  const Index step = thread_stride(load.access->address, 0);
  const bool is_made_up = has_atom(step.terms().empty() ? load.access->address : step, [&](const Atom& atom) {
    return !atom.is_pointer &&
           (atom.op == Op::kOpaque || (atom.op == Op::kParameter && workload.launch.arguments.empty()));
  });
  std::string name;
  if (step.terms().size() == 1) {
    const auto& [product, bytes] = *step.terms().begin();
    if (product.size() == 1 && product[0]->op == Op::kParameter && bytes == load.access->type->bytes)
      name = fmt::format("'{}' elements", field_name(workload.kernel.info, *product[0]));
  }
  if (is_made_up) return name.empty() ? "" : fmt::format(": neighbouring lanes are {} apart", name);
  return fmt::format(": neighbouring lanes are {} bytes{} apart", *load.lane_step,
                     name.empty() ? "" : " (" + name + ")");
}

struct Advice {
  std::string text;
  bool is_for_whole_kernel = false;
};

Advice advice_for(const Workload& workload, const GlobalPattern& pattern, const AccessLoad& load) {
  const Access& access = *load.access;
  for (const int axis : {1, 2}) {
    if (!steps_by_one(access, axis)) continue;
    if (pattern.is_coalesced_along_x)
      return {"The kernel reads in one order and writes in another. Turn the data in a shared tile."};
    return {fmt::format("A warp runs along threadIdx.x, but it is threadIdx.{0} that steps by one element. Exchange "
                        "the roles of x and {0}.",
                        "xyz"[axis]),
            true};
  }
  for (const auto& [number, loop] : workload.analysis.loops) {
    if (!access.is_in_loop(number) || access.address.stride(loop.counter) != access.type->bytes) continue;
    if (load.lane_step && *load.lane_step <= kLargestRecord) return {kInterleave, true};
    return {
        "Each thread walks along a row of its own. Let neighbouring lanes walk one row together, or pass tiles through "
        "shared memory."};
  }
  return {
      "Lay the data out so that neighbouring lanes use neighbouring elements, as with an array for each member of a "
      "struct."};
}

// Threads only pass over their elements, at most in a grid-stride loop, so the time is that of the requests.
bool streams(const Workload& workload) {
  constexpr double kMostOperationsPerRequest = 25;
  double requests = 0;
  for (const AccessLoad& load : workload.accesses) {
    const Access& access = *load.access;
    if (load.figures.is_rare || load.figures.memory == Memory::kConstant) continue;
    if (load.figures.memory != Memory::kGlobal || access.is_atomic || is_scattered(load.figures)) return false;
    const bool strides_grid = has_atom(access.address, [](const Atom& atom) { return atom.is(Builtin::kGridDim); });
    const auto repeats = [&](const Control& control) {
      return control.loop >= 0 && !workload.analysis.loops.at(control.loop).node->is(Kind::kCopies);
    };
    if (!strides_grid && std::ranges::any_of(access.context, repeats)) return false;
    requests += load.figures.requests;
  }
  return workload.operations <= kMostOperationsPerRequest * requests;
}

void judge_narrow(const AccessLoad& load, Findings& findings) {
  const AccessFigures& figures = load.figures;
  findings.add(
      Finding::Kind::kNarrowAccess, load, figures.requests * kRequestWork * (1 - 1.0 * figures.width / kWidestAccess),
      {fmt::format("each thread {}s {} byte{} of '{}' at a time, and could move 16", noun_for(figures.operation),
                   figures.width, figures.width == 1 ? "" : "s", figures.name),
       "No byte is wasted, but each request is small. The memory reaches its full speed only with many bytes on their "
       "way at once.",
       "Let each thread handle several neighbouring elements with one 16-byte access, such as a float4.", true});
}

// The thread's other accesses use the rest of each sector.
void judge_piecemeal(const AccessLoad& load, Findings& findings) {
  const AccessFigures& figures = load.figures;
  const std::int64_t step = *load.lane_step;
  const bool is_wide = figures.width == kWidestAccess;
  const bool fits_vectors = !is_wide && (step == 8 || step % kWidestAccess == 0);
  findings.add(
      fits_vectors ? Finding::Kind::kNarrowAccess : Finding::Kind::kUncoalesced, load, figures.excess(),
      {fmt::format(
           "each thread {}s its {} bytes of '{}' in pieces of {}, and each piece touches {} sectors where {} would do",
           noun_for(figures.operation), step, figures.name, figures.width, ratio_text(figures.units),
           ratio_text(figures.ideal_units)),
       fmt::format(
           "{} Each piece asks for the same sectors again, so the load and sector counts are up to {} times what "
           "the data needs. The caches absorb most of that, and DRAM moves no more bytes.",
           kSectorsInBrief, ratio_text(figures.units / figures.ideal_units)),
       fits_vectors
           ? "Move each element whole, as an aligned vector such as a float4, and take it apart in a local variable."
       : is_wide ? kInterleave
                 : "Keep an array for each member, or pad and align the element to a power of two.",
       true});
}

// An operand of a loop that several of a block's warps load alike, as in a product of matrices without tiles.
void judge_repeats(const Workload& workload, const AccessLoad& load, Findings& findings) {
  constexpr double kFewestWarps = 4;
  constexpr double kLeastShare = 0.2;
  const Dependence dependence = load.access->address.dependence();
  if (load.access->writes || dependence.loops.empty() || !dependence.is_regular() || load.lanes < kWarpSize / 2.0 ||
      load.work() < kLeastShare * workload.work)
    return;
  double threads = 1;
  for (int axis = 0; axis < 3; ++axis)
    if (!(dependence.axes & Dependence::thread(axis))) threads *= workload.sampler.shape().block[axis];
  const double warps = threads * load.elements / load.lanes;
  if (warps < kFewestWarps) return;
  findings.add(Finding::Kind::kRepeatedLoads, load, load.work() * (1 - 1 / warps),
               {fmt::format("{:.0f} warps of a block load the same elements of '{}'", warps, load.figures.name),
                "The caches spare DRAM these loads, but each still takes a request, and its warp waits for it.",
                "Let the block load a tile once into shared memory, and let each thread compute several results from "
                "what it has loaded.",
                true});
}

}  // namespace

GlobalPattern::GlobalPattern(const Workload& workload)
    : is_streaming(streams(workload)),
      is_coalesced_along_x(std::ranges::any_of(workload.accesses, [](const AccessLoad& load) {
        return load.figures.memory == Memory::kGlobal && !load.figures.is_rare && steps_by_one(*load.access, 0);
      })) {}

void judge_global(const Workload& workload, const GlobalPattern& pattern, const AccessLoad& load, Findings& findings) {
  const AccessFigures& figures = load.figures;
  const Access& access = *load.access;
  if (figures.is_open) {
    return findings.add(
        Finding::Kind::kUncoalesced, load, figures.excess(),
        {fmt::format("the {}s of '{}' may be scattered: {}", noun_for(figures.operation), figures.name, load.unknown),
         kSectorsInBrief, "If the work can be reordered, give neighbouring lanes nearby indices."});
  }
  // The compiler joins a warp's integer atomics on one address by itself.
  if (access.is_atomic && !access.type->is_integral() && load.lanes >= 8 * load.elements) {
    return findings.add(Finding::Kind::kAtomicContention, load, figures.requests * (load.lanes - load.elements),
                        {fmt::format("{} lanes of a warp update the same element of '{}'",
                                     ratio_text(load.lanes / load.elements), figures.name),
                         "Atomics on one address run one after another.",
                         "Add up within the warp or the block first, and let one lane make the atomic. That changes "
                         "the order of the sum."});
  }
  if (!is_scattered(figures)) {
    if (figures.width <= 4 && load.lane_step == figures.width && pattern.is_streaming) judge_narrow(load, findings);
    return judge_repeats(workload, load, findings);
  }
  if (const auto step = load.lane_step;
      step && *step <= kLargestRecord && 4 * bytes_used_nearby(workload.analysis, access, *step) >= 3 * *step)
    return judge_piecemeal(load, findings);

  const Advice advice = advice_for(workload, pattern, load);
  findings.add(
      Finding::Kind::kUncoalesced, load, figures.excess(),
      {fmt::format("each {} of '{}' touches {} sectors where {} would do{}", noun_for(figures.operation), figures.name,
                   ratio_text(figures.units), ratio_text(figures.ideal_units), distance_text(workload, load)),
       fmt::format("{} This {} moves {:.0f} bytes for the {:.0f} that the warp uses.", kSectorsInBrief,
                   noun_for(figures.operation), figures.units * kSectorBytes, figures.used_bytes),
       advice.text, advice.is_for_whole_kernel});
}

}  // namespace autotune::rewriter

// The part of the finals that keeps a winner from the launches on which it loses.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "tuner/launch/symbols.h"
#include "tuner/measure/finals/choice.h"
#include "tuner/measure/finals/finals.h"

namespace autotune::tuner {
namespace {

using rewriter::Dimension;
using rewriter::ModelLaunch;

constexpr SamplePlan kComparing{.least_rounds = 3, .most_rounds = 11, .seconds = 0.005};

std::string describe(const rewriter::KernelInfo& info, const std::vector<Dimension>& dimensions,
                     const ModelLaunch& launch) {
  const Dim3& grid = launch.shape.grid;
  std::string text = fmt::format("grid {}", grid.x);
  if (grid.y * grid.z > 1) text += fmt::format("x{}", grid.y);
  if (grid.z > 1) text += fmt::format("x{}", grid.z);
  for (const Dimension& dimension : dimensions) {
    if (dimension.size)
      text += fmt::format(", {} = {}", size_name(info, *dimension.size), dimension.size->value_in(launch.arguments));
  }
  return text;
}

std::string describe_loss(const rewriter::KernelInfo& info, const std::vector<Dimension>& dimensions,
                          const Comparison& loss) {
  return fmt::format("is {:.2f}x slower on a launch with {}", 1 / loss.speedup,
                     describe(info, dimensions, loss.launch));
}

std::string_view code_of(const Binary& binary) { return machine_code(binary.cubin, binary.kernel); }

}  // namespace

// A boundary lengthens a diff and can make it a guarded one, after which another finalist may be the one to choose.
// Only those that stay on offer are built again.
void Finals::draw_boundaries(std::vector<Finalist>& finalists, SearchResult& search) {
  using Stage = Finalist::Stage;
  while (true) {
    const Choice choice = choose(finalists, search.variants, setup_.least_gain);
    std::vector<std::size_t> offered = choice.passed_over;
    for (const std::optional<std::size_t>& each : {choice.in_place, choice.winner})
      if (each) offered.insert(offered.begin(), *each);
    const auto first_at = [&](Stage stage) {
      return std::ranges::find(offered, stage, [&](std::size_t each) { return finalists[each].stage; });
    };
    auto index = first_at(Stage::kBuilt);
    if (index == offered.end()) {
      for (const std::size_t each : offered) start_final_build(finalists[each]);
      index = first_at(Stage::kBounded);
    }
    if (index == offered.end()) return;
    Finalist& finalist = finalists[*index];
    const bool holds_up = attempt(finalist.recipe, search, [&] {
      if (finalist.stage == Stage::kBuilt) return draw_boundary(finalist);
      build_with_boundary(finalist, search);
      require_harmless_fallback(finalist);
    });
    if (!holds_up) finalists.erase(finalists.begin() + static_cast<std::ptrdiff_t>(*index));
  }
}

void Finals::draw_boundary(Finalist& finalist) {
  finalist.stage = Finalist::Stage::kBounded;
  // The user's own boundary stands.
  if (has_boundary_steps(finalist.recipe)) return;

  const rewriter::KernelInfo& info = setup_.kernel.info();
  const std::vector<Dimension> dimensions = setup_.kernel.dimensions(setup_.launch, finalist.binary.rule);
  BoundarySearch search = search_for(finalist, finalist.binary, dimensions, finalist.confirmation->seen);
  const std::optional<Comparison> loss = finalist.guarded() ? std::nullopt : search.find_loss();
  const std::optional<rewriter::Boundary> boundary =
      finalist.guarded() || loss ? search.find_boundary(suits_only_few_threads(finalist.recipe, setup_.launch.shape))
                                 : rewriter::Boundary();
  for (const Comparison& each : search.comparisons())
    finalist.other_launches.push_back({describe(info, dimensions, each.launch), each.is_repeated, each.speedup});
  if (!boundary) {
    const Comparison& worst = *std::ranges::find_if(search.comparisons(), [&](const Comparison& each) {
      return each.is_loss() && !search.tells_apart(each.launch);
    });
    throw rewriter::Refused({std::string(rewriter::kBoundaryStep), info.place,
                             "it " + describe_loss(info, dimensions, worst) +
                                 ", which the program makes and which no boundary can tell from the tuned one"});
  }
  if (loss) finalist.why_guarded = "the edited one " + describe_loss(info, dimensions, *loss);
  set_boundary(finalist, *boundary);
}

void Finals::set_boundary(Finalist& finalist, const rewriter::Boundary& boundary) const {
  finalist.boundary = boundary_steps(setup_.kernel.info(), boundary);
  if (finalist.boundary.empty()) return;
  finalist.binary.rule.boundary = boundary;
  patch_guarded(finalist);
  finalist.diff = make_diff(setup_.workspace, finalist.patch.files, std::filesystem::current_path());
}

void Finals::start_final_build(Finalist finalist) {
  const bool is_needed = !finalist.boundary.empty() || setup_.original.file;
  if (finalist.stage != Finalist::Stage::kBounded || !is_needed || final_builds_.contains(finalist.recipe)) return;
  finalist.stage = Finalist::Stage::kFinal;
  final_builds_[finalist.recipe] = std::async(std::launch::async, [this, finalist] {
    return finalist.guarded() ? build_guarded(finalist) : finish(finalist, build(finalist, Contraction::kFused));
  });
}

void Finals::build_with_boundary(Finalist& finalist, SearchResult& search) {
  finalist.stage = Finalist::Stage::kFinal;
  auto started = final_builds_.extract(finalist.recipe);
  if (!started) return;
  const Binary timed = finalist.binary;
  try {
    finalist = started.mapped().get();
  } catch (const VariantFailure& failure) {
    // The host function cannot read a private member. The grid says nearly as much about a size that it covers.
    rewriter::Boundary boundary = timed.rule.boundary;
    for (const Dimension& dimension : setup_.kernel.dimensions(setup_.launch, timed.rule)) {
      std::erase_if(boundary.sizes, [&](const rewriter::Boundary::Size& size) {
        return dimension.size && dimension.axes != 0 && size.multiple == 1 &&
               size_name(setup_.kernel.info(), size) == size_name(setup_.kernel.info(), *dimension.size);
      });
    }
    if (failure.status() != Status::kCompileError || finalist.boundary.empty() || boundary == timed.rule.boundary ||
        boundary == rewriter::Boundary())
      throw;
    set_boundary(finalist, boundary);
    finalist = build_guarded(finalist);
  }
  if (code_of(finalist.binary) == code_of(timed)) return;

  // It compiled to other code, as a second kernel may than one in place, so nothing that was measured holds for it.
  unfused_.erase(finalist.recipe);
  std::vector<Finalist> alone{finalist};
  verify_everywhere(alone, search);
  time(alone, search);
  if (const TriedVariant& variant = variant_of(search, finalist.recipe); alone.empty())
    throw VariantFailure(variant.status, variant.detail);
  finalist = std::move(alone.front());
}

// No boundary helps where the diff changes the original kernel too, as it does for a table that leaves constant memory.
void Finals::require_harmless_fallback(const Finalist& finalist) {
  if (!finalist.fallback || has_boundary_steps(finalist.recipe) ||
      code_of(*finalist.fallback) == code_of(setup_.original.binary))
    return;
  const rewriter::KernelInfo& info = setup_.kernel.info();
  const std::vector<Dimension> dimensions = setup_.kernel.dimensions(setup_.launch, {});
  if (const std::optional<Comparison> loss = search_for(finalist, *finalist.fallback, dimensions, {}).find_loss()) {
    throw rewriter::Refused(
        {std::string(rewriter::kBoundaryStep), info.place,
         "it changes the original kernel too, which then " + describe_loss(info, dimensions, *loss)});
  }
}

BoundarySearch Finals::search_for(const Finalist& finalist, const Binary& binary, std::vector<Dimension> dimensions,
                                  std::vector<Comparison> seen) const {
  const Finalist::Confirmation& tuned = *finalist.confirmation;
  return {std::move(dimensions),
          {setup_.launch, false, tuned.original_microseconds.median, tuned.speedup.median},
          std::move(seen),
          [this, binary](const ModelLaunch& launch, bool is_repeated) {
            const Inputs timed = setup_.gpu->inputs();
            setup_.gpu->use({.capture = timed.capture, .resized = Resizing{launch.shape.grid, launch.arguments}});
            std::optional<Comparison> result = compare(binary, launch, is_repeated);
            setup_.gpu->use(timed);
            return result;
          }};
}

std::optional<Comparison> Finals::compare(const Binary& binary, const ModelLaunch& launch, bool is_repeated) const try {
  SamplePlan plan = kComparing;
  plan.is_repeated = is_repeated;
  const Samples samples = setup_.gpu->time({setup_.original.binary, binary}, plan);
  return Comparison{launch, is_repeated, runtime::estimate(samples.front()).median,
                    runtime::speedup(samples.front(), samples.back()).median};
} catch (const VariantFailure&) {
  // Sizes that the program never passes may be ones that the kernel cannot take.
  return std::nullopt;
}

// While the launch's buffers are on the GPU.
void Finals::compare_on_seen(const Check& check, std::vector<Finalist>& finalists) const {
  constexpr int kMostTries = 3;
  for (Finalist& finalist : finalists) {
    if (!check.launch.is_taken_by(finalist.binary.rule)) continue;
    std::optional<Comparison> result = compare(finalist.binary, check.launch, false);
    // A loss here can rule the finalist out, so it must show every time.
    for (int tries = 1; tries < kMostTries && result && result->is_loss(); ++tries)
      result = compare(finalist.binary, check.launch, false);
    if (result) finalist.confirmation->seen.push_back(*result);
  }
}

}  // namespace autotune::tuner

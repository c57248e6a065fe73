#include "tests/fuzz/recipes.h"

#include <algorithm>
#include <functional>
#include <optional>
#include "tests/support/reverting.h"

namespace autotune::fuzz {
namespace {

using rewriter::DiffKind;
using rewriter::Recipe;
using rewriter::Step;

constexpr std::size_t kRecipesPerKernel = 32;
constexpr int kMostAttempts = 160;
constexpr std::size_t kLongestBase = 5;

bool has(const Recipe& recipe, const char* rewrite) { return std::ranges::count(recipe, rewrite, &Step::rewrite) > 0; }

class Chooser {
 public:
  Chooser(const RandomKernel& kernel, const rewriter::Kernel& parsed, Random& random)
      : kernel_(kernel), parsed_(parsed), random_(random) {}

  Recipes choose() {
    // Proposing costs more than all else.
    if (random_.percent(60)) follow_proposals();
    for (int attempt = 0; attempt < kMostAttempts && result_.applied.size() < kRecipesPerKernel; ++attempt) {
      const Recipe steps = random_steps();
      Recipe recipe = random_base();

      for (const Step& step : steps) {
        std::erase_if(recipe, [&](const Step& old) { return has_step_like({old}, step); });
        recipe.push_back(step);
      }
      if (!add(in_order(recipe), false)) ++result_.refusals[form_of(steps.back())];
    }
    if (!result_.applied.empty()) {
      Patched& last = result_.applied.back();
      attempt(to_string(last.recipe), [&] {
        const rewriter::DeviceCode code = parsed_.device_code(last.recipe, model());
        last.device_source = code.source;
        last.device_kernel = code.kernel;
      });
    }
    return std::move(result_);
  }

 private:
  // False if the rewriter declines.
  bool attempt(const std::string& what, const std::function<void()>& work) {
    try {
      work();
    } catch (const rewriter::Refused&) {
      return false;
    } catch (const rewriter::InputError&) {
      return false;
    } catch (const std::exception& error) {
      result_.errors.push_back(what + ": " + error.what());
    }
    return true;
  }

  bool add(const Recipe& recipe, bool is_proposed) {
    const auto patch_as = [&](DiffKind kind) {
      return attempt(to_string(recipe), [&] {
        const rewriter::Patch patch = parsed_.patch(recipe, kind);
        parsed_.verify(recipe);
        if (const std::string fault = testing::fault_in_reverting(parsed_, rewriter::in_order(recipe), patch);
            !fault.empty())
          result_.errors.push_back(to_string(recipe) + ": " + fault);
        if (rewriter::may_reorder(recipe) && !is_exact(recipe)) return;
        if (patch.files.empty() || std::ranges::count(result_.applied, patch.files[0].after, &Patched::source) > 0)
          return;
        result_.applied.push_back({recipe, patch.files[0].after, kind == DiffKind::kGuarded, is_proposed});
      });
    };
    const bool moves_threads =
        has(recipe, "spread-sums") || has(recipe, "specialize") || has(recipe, "remap") || has(recipe, "merge");
    return (!moves_threads && random_.percent(85) && patch_as(DiffKind::kInPlace)) || patch_as(DiffKind::kGuarded);
  }

  // Whether the bits must be the original's. The twin of a variant that reorders must be there too.
  bool is_exact(const Recipe& recipe) {
    if (!parsed_.device_code(recipe, model()).reorders) return true;
    const bool has_exact_sums = std::ranges::all_of(recipe, [](const Step& step) {
      if (step.rewrite == "shuffle-tree") return step.arguments[0].starts_with(kTreeCounter);
      return (step.rewrite != "spread-sums" && step.rewrite != "partial-sums") ||
             step.arguments[0].starts_with(kExactCounter);
    });
    if (!has_exact_sums) return false;
    if (!attempt("the twin of " + to_string(recipe), [&] { result_.twin = parsed_.precise_twin(recipe).code; }))
      result_.errors.push_back(to_string(recipe) + " has no twin");
    return true;
  }

  // Most often one with a step that few kernels allow.
  Recipe random_base() {
    std::vector<int> weights{2 * static_cast<int>(result_.applied.size()) + 1};
    for (const Patched& each : result_.applied) {
      const bool is_rare =
          has(each.recipe, "stage") || has(each.recipe, "accumulate") || has(each.recipe, "double-buffer") ||
          has(each.recipe, "split") || has(each.recipe, "spread") || has(each.recipe, "prefetch") ||
          has(each.recipe, "shared-to-local") || has(each.recipe, "drop") || has(each.recipe, "spread-lanes") ||
          has(each.recipe, "privatize") || has(each.recipe, "sink") || has(each.recipe, "aggregate") ||
          has(each.recipe, "write-out") || rewriter::may_reorder(each.recipe);
      weights.push_back(each.recipe.size() > kLongestBase ? 0 : is_rare ? 10 : 2);
    }
    const int chosen = random_.weighted(weights);
    return chosen == 0 ? Recipe{} : result_.applied[chosen - 1].recipe;
  }

  rewriter::ModelLaunch model() const {
    rewriter::ModelLaunch launch{
        .shape = {.block = kernel_.settings[0].usual_block, .shared_bytes = usual_shared_bytes()}};
    for (int axis = 0; axis < kernel_.axes; ++axis) launch.shape.grid[axis] = 64;
    return launch;
  }

  void follow_proposals() {
    Recipe base;
    do {
      std::vector<rewriter::Proposal> proposals;
      attempt("proposals after " + to_string(base), [&] { proposals = parsed_.propose(base, model()).proposals; });
      if (proposals.empty()) return;
      for (int count = 0; count < 2; ++count) add(base = random_.pick(proposals).recipe, true);
    } while (base.size() < 4 && random_.percent(40));
  }

  std::size_t usual_shared_bytes() const {
    return kernel_.settings[0].usual_block.volume() * kernel_.settings[0].shared_bytes_per_thread;
  }
  std::string any(std::initializer_list<int> numbers) { return std::to_string(random_.pick(numbers)); }
  std::string axis() { return {"xyz"[random_.percent(40) ? 0 : random_.below(kernel_.axes)]}; }

  Step fixed_block() const {
    const Dim3& block = kernel_.settings[0].usual_block;
    return {"specialize", {"block", std::to_string(block.x), std::to_string(block.y), std::to_string(block.z)}};
  }

  Recipe with_fixed_bytes(Recipe steps) const {
    if (usual_shared_bytes() > 0)
      steps.insert(steps.begin(), {"specialize", {"shared", std::to_string(usual_shared_bytes())}});
    return steps;
  }

  Recipe merge_blocks() { return with_fixed_bytes({{"merge", {"block." + axis(), any({2, 2, 3, 4})}}}); }

  Step merge_threads(bool is_adjacent) {
    Step step{"merge", {"thread." + axis(), any({2, 2, 4})}};
    if (is_adjacent) step.arguments.emplace_back("adjacent");
    return step;
  }

  static Recipe followed(Recipe steps, const Step& last) {
    steps.push_back(last);
    return steps;
  }

  Recipe maybe_apart(Recipe steps) {
    if (random_.percent(35)) steps.insert(steps.begin(), {"restrict", {"pointers"}});
    return steps;
  }

  // Those that `stage` adds are named after their operands.
  RandomKernel::SharedArray shared_array() {
    return kernel_.shared_arrays.empty() ? RandomKernel::SharedArray{"in" + any({0, 0, 1}) + "_tile", false}
                                         : random_.pick(kernel_.shared_arrays);
  }

  Step layout() {
    const auto [name, is_flat] = shared_array();
    Step step{random_.pick<std::string>({"transpose", "swizzle", "skew", "pad"}), {name}};
    if (step.rewrite == "pad") step.arguments.push_back(any({1, 1, 2, 4}));
    if (is_flat || (step.rewrite != "pad" && random_.percent(15)))
      step.arguments.push_back(any({2, 3, 4, 4, 8, 8, 16}));
    return step;
  }

  Step spread() {
    Step step{"spread", {random_.recent(kernel_.loops), any({2, 3, 4, 8})}};
    if (random_.percent(30)) step.arguments.emplace_back("y");
    return step;
  }

  // Most often a loop with exact sums, if there is one.
  std::string summing_loop(const char* counter = kExactCounter) {
    std::vector<std::string> exact = kernel_.loops;
    std::erase_if(exact, [&](const std::string& loop) { return !loop.starts_with(counter); });
    return random_.pick(exact.empty() || random_.percent(10) ? kernel_.loops : exact);
  }

  Recipe spread_sums() {
    const int team = random_.weighted({5, 1, kernel_.settings[0].usual_block.volume() % 32 == 0 ? 5 : 0});
    Step step{"spread-sums", {summing_loop(), team == 1 ? "64" : any({2, 2, 4, 8}), any({1, 1, 2, 4})}};
    if (team == 2) step.arguments.emplace_back("warps");
    const bool keeps =
        step.arguments[2] == "1" && kernel_.source.find("again") != std::string::npos && random_.percent(60);
    if (keeps) step.arguments.push_back("keep=" + any({1, 3, 8}));
    Recipe steps{step};
    for (const std::string& loop : kernel_.loops) {
      Step other = step;
      other.arguments[0] = loop;
      if (loop.starts_with(kExactCounter) && !has_step_like(steps, other) && (keeps || random_.percent(30)))
        steps.push_back(other);
    }
    if (keeps) steps.insert(steps.begin(), {"restrict", {"pointers"}});
    if (team == 2 || random_.percent(75)) steps.insert(steps.begin(), fixed_block());
    if (step.arguments[2] != "1" && random_.percent(30))
      steps.insert(
          steps.begin(),
          {"vectorize", {"in_run" + step.arguments[0].substr(step.arguments[0].find('@')), step.arguments[2]}});
    return keeps ? steps : maybe_apart(steps);
  }

  Step regroup() {
    const auto size = [&] { return random_.percent(30) ? random_.pick(kernel_.small_integers) : any({2, 3, 4, 5}); };
    Step step{"regroup", {size(), any({2, 3, 4})}};
    if (random_.percent(30)) step.arguments.push_back(size());
    return step;
  }

  // Some blocks are first merged into fewer threads, or into one.
  Recipe pack() {
    Recipe steps = with_fixed_bytes({fixed_block()});
    const Dim3& block = kernel_.settings[0].usual_block;
    if (block.volume() > 32) steps.push_back(merge_threads(false));
    if (block.volume() <= 16 && random_.percent(30)) {
      for (int axis = 0; axis < 3; ++axis)
        if (block[axis] > 1)
          steps.push_back({"merge", {std::string("thread.") + "xyz"[axis], std::to_string(block[axis])}});
    }
    return followed(steps, {"pack", {axis(), any({1, 2, 3, 4, 8})}});
  }

  Recipe shared_to_local() {
    const bool is_own = !kernel_.own_arrays.empty() && random_.percent(90);
    return {fixed_block(), {"shared-to-local", {is_own ? random_.pick(kernel_.own_arrays) : shared_array().name}}};
  }

  // One step, after those that it needs.
  Recipe random_steps() {
    const int loops = !kernel_.loops.empty();
    const int shared = !kernel_.shared_arrays.empty();
    const int staged =
        std::ranges::any_of(result_.applied, [](const Patched& each) { return has(each.recipe, "stage"); });
    const int locals = !kernel_.local_arrays.empty();
    const auto mentions = [&](const char* text) -> int { return kernel_.source.find(text) != std::string::npos; };
    const auto loop = [&] { return random_.pick(kernel_.loops); };
    // A loop that counts down, or runs a pointer, is named by the counter that it gets.
    const auto staged_loop = [&] {
      const std::string name = loop();
      return random_.percent(25) ? "trip" + name.substr(name.find('@')) : name;
    };
    const std::vector<std::pair<int, std::function<Recipe()>>> choices{
        {1, [&] { return Recipe{fixed_block()}; }},
        {1, [&] { return Recipe{{"specialize", {kernel_.small_integers[0], std::to_string(kernel_.usual_radius)}}}; }},
        {1, [&] { return Recipe{{"specialize", {kernel_.small_integers[1], std::to_string(kernel_.usual_length)}}}; }},
        {2 * (usual_shared_bytes() > 0), [&] { return with_fixed_bytes({}); }},
        {kernel_.axes > 1 ? 3 : 0,
         [&] { return Recipe{{"remap", {kernel_.axes > 2 && random_.percent(50) ? "z" : "y"}}}; }},
        {!shared,
         [&] { return Recipe{fixed_block(), {"block-shape", {any({4, 8, 16, 5}), any({1, 2, 4}), any({1, 1, 2})}}}; }},
        {4 * !shared, [&] { return Recipe{{"block-shape", {any({4, 8, 16, 5}), any({1, 2, 4}), any({1, 1, 2})}}}; }},
        {loops * (kernel_.ends_in_loop ? 30 : 2), [&] { return maybe_apart({spread()}); }},
        {(16 + 60 * mentions("% 1000u") + 20 * shared) * loops,
         [&] { return maybe_apart({fixed_block(), {"spread-lanes", {loop(), any({2, 2, 4, 8})}}}); }},
        {(8 + 100 * mentions(kExactCounter)) * loops, [&] { return spread_sums(); }},
        {20 * mentions(kExactCounter) * loops,
         [&] { return Recipe{{"partial-sums", {summing_loop(), any({2, 3, 4})}}}; }},
        {60 * mentions(kTreeCounter) * loops,
         [&] { return Recipe{fixed_block(), {"shuffle-tree", {summing_loop(kTreeCounter)}}}; }},
        {20 * mentions("&totals"), [&] { return Recipe{{"aggregate-sums", {"atomics"}}}; }},
        {20 * mentions("&totals"), [&] { return Recipe{{"privatize-sums", {"totals", any({3, 8, 64})}}}; }},
        {mentions("__syncthreads") * (shared ? 2 : 30),
         [&] { return maybe_apart({fixed_block(), {"drop", {"barriers"}}}); }},
        {60 * mentions("BlockReduce"), [&] { return Recipe{fixed_block(), {"write-out", {"sums"}}}; }},
        {30 * mentions("BlockReduce"), [&] { return followed(pack(), {"write-out", {"sums"}}); }},
        {30 * loops * shared,
         [&] {
           return Recipe{fixed_block(),
                         {"restrict", {"pointers"}},
                         {"spread-lanes", {random_.recent(kernel_.loops), any({2, 2, 4})}}};
         }},
        {2, [&] { return Recipe{{"restrict", {"pointers"}}}; }},
        {2,
         [&] {
           return Recipe{{"align", {random_.pick<std::string>({"in0", "out0", "pitch", "ld"}), any({2, 4, 8, 16})}}};
         }},
        {3 * !shared, [&] { return Recipe{regroup()}; }},
        {4 + 6 * mentions("_middle"), [&] { return Recipe{{"divide", {"arguments"}}}; }},
        {1 + 10 * mentions(") * (float)("),
         [&] { return Recipe{{"round-product", {random_.percent(50) ? "first" : "second"}}}; }},
        {12 * mentions("atomicCAS"), [&] { return Recipe{{"native", {"atomics"}}}; }},
        {14 * mentions("atomic"), [&] { return Recipe{{"privatize", {"counts", any({3, 8, 64})}}}; }},
        {8 * mentions("atomic"), [&] { return Recipe{{"aggregate", {"atomics"}}}; }},
        {10 * loops, [&] { return maybe_apart({{"prefetch", {loop(), any({2, 2, 3, 4})}}}); }},
        {5, [&] { return maybe_apart({{"hoist", {"loads"}}}); }},
        {5, [&] { return maybe_apart({{"sink", {"loads"}}}); }},
        {kernel_.own_arrays.empty() ? 2 * shared : 30, [&] { return shared_to_local(); }},
        {1 + 4 * shared, [&] { return pack(); }},
        {10 * loops, [&] { return maybe_apart({{"accumulate", {loop()}}}); }},
        {20 * loops * !shared,
         [&] { return Recipe{fixed_block(), {"stage", {staged_loop(), any({2, 3, 4, 4, 8, 16})}}}; }},
        {3 * !shared, [&] { return Recipe{{"merge", {axis(), any({2, 3, 4})}}}; }},
        {4 + 4 * staged, [&] { return merge_blocks(); }},
        {3, [&] { return Recipe{fixed_block(), merge_threads(random_.percent(50))}; }},
        {6 * !kernel_.tables.empty(),
         [&] {
           return Recipe{{"constant", {random_.pick(kernel_.tables), random_.percent(70) ? "shared" : "global"}}};
         }},
        {4 * locals, [&] { return Recipe{{"local-to-shared", {random_.pick(kernel_.local_arrays)}}}; }},
        {3 * locals, [&] { return Recipe{fixed_block(), {"local-to-shared", {random_.pick(kernel_.local_arrays)}}}; }},
        {12 * locals, [&] { return Recipe{{"registers", {random_.pick(kernel_.local_arrays)}}}; }},
        {20 * shared + 4 * staged, [&] { return Recipe{layout()}; }},
        {4 * !shared, [&] { return Recipe{{"merge", {axis(), any({2, 4})}}, {"vectorize", {"threads"}}}; }},
        {2, [&] { return Recipe{fixed_block(), merge_threads(true), {"vectorize", {"threads"}}}; }},
        {4 * (shared + staged), [&] { return followed(merge_blocks(), {"vectorize", {shared_array().name}}); }},
        {12 * loops, [&] { return Recipe{{"vectorize", {loop(), any({2, 4, 4, 8})}}}; }},
        {6, [&] { return Recipe{{"vectorize", {"statements"}}}; }},
        {16 * !kernel_.vectors.empty(), [&] { return Recipe{{"scalarize", {random_.pick(kernel_.vectors)}}}; }},
        {10 * loops * (shared + staged), [&] { return Recipe{{"double-buffer", {loop()}}}; }},
        {8 * loops * (shared + staged), [&] { return followed(merge_blocks(), {"full-tiles", {loop()}}); }},
        {20 * !kernel_.pools.empty(),
         [&] { return followed(with_fixed_bytes({fixed_block()}), {"split", {random_.pick(kernel_.pools)}}); }},
        {2 * loops, [&] { return Recipe{{"unroll", {loop(), random_.percent(40) ? "full" : any({2, 4})}}}; }},
        {1, [&] { return followed(merge_blocks(), {"at-least", {axis() + "-threads", any({4, 16, 32})}}); }},
        {1, [&] { return followed(merge_blocks(), {"at-most", {"all-threads", any({48, 100, 200})}}); }},
        {1, [&] { return Recipe{fixed_block(), {"launch-bounds", {any({1, 2, 4})}}}; }}};
    std::vector<int> weights;
    weights.reserve(choices.size());
    for (const auto& choice : choices) weights.push_back(choice.first);
    return choices[random_.weighted(weights)].second();
  }

  const RandomKernel& kernel_;
  const rewriter::Kernel& parsed_;
  Random& random_;
  Recipes result_;
};

}  // namespace

Recipes random_recipes(const RandomKernel& kernel, const rewriter::Kernel& parsed, Random& random) {
  return Chooser(kernel, parsed, random).choose();
}

std::string form_of(const Step& step) {
  const std::string& target = step.arguments.at(0);
  std::string form;
  if (step.rewrite == "specialize") form = target == "block" || target == "shared" ? target : "argument";
  if (step.rewrite == "spread-sums")
    form = step.arguments.back().starts_with("keep") ? "keep"
           : step.arguments.size() > 3               ? "warps"
           : std::stoi(step.arguments[1]) > 32       ? "block"
                                                     : "lanes";
  if (step.rewrite == "constant") form = step.arguments[1];
  if (step.rewrite == "merge")
    form = step.arguments.size() > 2 ? "adjacent"
           : target.size() > 1       ? target.substr(0, target.find('.'))
                                     : "neighbours";
  if (step.rewrite == "vectorize")
    form = step.arguments.size() > 1 ? "loop" : target == "threads" || target == "statements" ? target : "shared";
  return form.empty() ? step.rewrite : step.rewrite + "(" + form + ")";
}

}  // namespace autotune::fuzz

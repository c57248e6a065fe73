// What a rewrite is: a function that proposes steps, and one that applies a step to a variant or refuses it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/analysis/traffic.h"
#include "rewriter/recipe.h"
#include "rewriter/tree/refuse.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// What a rewrite sees of the variant that is to be extended, and where it hands in its ideas.
class Survey {
 public:
  virtual ~Survey() = default;

  virtual const Recipe& recipe() const = 0;
  virtual const Variant& variant() const = 0;
  virtual const Analysis& analysis() const = 0;
  virtual const std::vector<Traffic>& traffic() const = 0;
  virtual const ModelLaunch& launch() const = 0;
  // The variant's launch, or the original's if the rule rejects that.
  LaunchShape tuned_shape() const { return variant().rule.apply(launch().shape).value_or(launch().shape); }

  // The variant with more steps. Nothing if one is refused, which is then reported, or already taken.
  virtual std::optional<Variant> with(const Recipe& steps) = 0;
  // Its modelled cost, as a share of this variant's.
  virtual std::optional<double> relative_cost(const Recipe& steps) = 0;

  // Steps that turn out not to apply are reported as refusals, so a rewrite need not check them first.
  virtual void propose(const Recipe& steps, const std::string& reason) = 0;
  // The same for steps that take the place of those like them. A refusal says nothing new then, and is not reported.
  virtual void refine(const Recipe& steps, const std::string& reason) = 0;
  // Surveys the variant with more steps, if they apply, for steps that pay only together.
  virtual void beyond(const Recipe& steps, const std::function<void(Survey&)>& part) = 0;
  virtual void report_refusal(const Line& line, const std::string& reason) = 0;
  // Runs a part of a survey, and reports it if that part refuses.
  virtual void attempt(const std::function<void()>& part) = 0;
};

struct Rewrite {
  std::string_view name;
  std::string_view usage;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  void (*propose)(Survey& survey);
  void (*apply)(const Step& step, Variant& variant);
  // In its place, for a rewrite whose steps act as one.
  void (*apply_together)(const Recipe& steps, Variant& variant) = nullptr;
  // A step's first argument names its target. Otherwise a recipe has one such step at most.
  bool has_target = true;
};

extern const Rewrite kSpecialize;
extern const Rewrite kSplit;
extern const Rewrite kAccumulate;
extern const Rewrite kRemap;
extern const Rewrite kBlockShape;
extern const Rewrite kStage;
extern const Rewrite kMerge;
extern const Rewrite kConstant;
extern const Rewrite kLocalToShared;
extern const Rewrite kTranspose;
extern const Rewrite kSwizzle;
extern const Rewrite kSkew;
extern const Rewrite kPad;
extern const Rewrite kRegisters;
extern const Rewrite kVectorize;
extern const Rewrite kScalarize;
extern const Rewrite kDoubleBuffer;
extern const Rewrite kFullTiles;
extern const Rewrite kUnrollLoop;
extern const Rewrite kLaunchBounds;

// In the order in which their steps apply.
const std::vector<const Rewrite*>& all_rewrites();

// Throws Refused or InputError.
Variant apply_recipe(const ParsedKernel& kernel, const Recipe& recipe);

}  // namespace autotune::rewriter

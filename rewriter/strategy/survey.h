// What a proposer sees of the variant that is to be extended, and where it hands in its ideas.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/model/traffic.h"
#include "rewriter/recipe.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class Survey {
 public:
  virtual ~Survey() = default;

  virtual const Recipe& recipe() const = 0;
  virtual const Variant& variant() const = 0;
  virtual const Analysis& analysis() const = 0;
  virtual const std::vector<Traffic>& traffic() const = 0;
  virtual const ModelLaunch& launch() const = 0;
  // Otherwise the grid and the sizes are only assumed, and say nothing of whether the GPU is busy.
  bool knows_launch() const { return !launch().arguments.empty(); }
  // The variant's launch, or the original's if the rule rejects that.
  LaunchShape tuned_shape() const { return variant().rule.apply(launch().shape).value_or(launch().shape); }

  // The variant with more steps. Nothing if one is refused, which is then reported, or already taken.
  virtual std::optional<Variant> with(const Recipe& steps) = 0;
  // The steps if they apply, or with restrict(pointers) if only that lets them. A refusal is reported.
  virtual std::optional<Recipe> enabled(const Recipe& steps) = 0;
  // Its modelled cost, as a share of this variant's.
  virtual std::optional<double> relative_cost(const Recipe& steps) = 0;

  // Steps that turn out not to apply are reported as refusals, so a rewrite need not check them first.
  virtual void propose(const Recipe& steps, const std::string& reason) = 0;
  void propose_enabled(const Recipe& steps, const std::string& reason) {
    if (const std::optional<Recipe> all = enabled(steps)) propose(*all, reason);
  }
  // The same for steps that take the place of those like them. A refusal says nothing new then, and is not reported.
  virtual void refine(const Recipe& steps, const std::string& reason) = 0;
  // Surveys the variant with more steps, if they apply, for steps that pay only together.
  virtual void beyond(const Recipe& steps, const std::function<void(Survey&)>& part) = 0;
  virtual void report_refusal(const Line& line, const std::string& reason) = 0;
  // Runs a part of a survey, and reports it if that part refuses.
  virtual void attempt(const std::function<void()>& part) = 0;
};

}  // namespace autotune::rewriter

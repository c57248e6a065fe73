// Which arguments' alignment would let the compiler join a thread's neighbouring accesses.
#include <algorithm>
#include <bit>

#include "rewriter/analysis/hardware.h"
#include "rewriter/rewrites/launch/align.h"
#include "rewriter/strategy/proposers.h"

namespace autotune::rewriter {
namespace {

// The greatest power of two that divides it, as far as that can matter.
std::int64_t alignment_of(std::uint64_t number) { return std::int64_t{1} << std::countr_zero(number | kWidestAccess); }

// Whether a proposal may ask for sizes that are as round as the launch's.
enum class Sizes { kAny, kRound };

class AlignmentFinder {
 public:
  AlignmentFinder(const Survey& survey, Sizes sizes) : survey_(survey), sizes_(sizes) {}

  Recipe steps() {
    for (const Traffic& traffic : survey_.traffic())
      if (traffic.requests > 0 && traffic.access->space == Space::kGlobal && traffic.access->type) add(*traffic.access);
    Recipe steps;
    for (const auto& [name, multiple] : multiples_) steps.push_back({"align", {name, std::to_string(multiple)}});
    return steps;
  }

 private:
  // Of a parameter in this launch. 1 for any other atom.
  std::int64_t known_alignment(const Atom& atom) const {
    if (atom.op != Op::kParameter || !can_align(*atom.variable)) return 1;
    const LaunchRule::Value place{static_cast<std::size_t>(atom.first), 0,
                                  static_cast<std::size_t>(atom.variable->type->bytes)};
    std::uint64_t bits = place.bits_in(survey_.launch().arguments);
    for (const ModelLaunch& other : survey_.launch().others) bits |= place.bits_in(other.arguments);
    return alignment_of(bits);
  }

  bool has_neighbour(const Access& access) const {
    return std::ranges::any_of(survey_.analysis().accesses, [&](const Access& other) {
      return other.variable == access.variable && other.writes == access.writes &&
             other.address == access.address + access.type->bytes;
    });
  }

  void add(const Access& access) {
    const std::int64_t bytes = access.type->bytes;
    const Atom* base = access.address.base();
    bool has_more = bytes > access.type->alignment;
    std::int64_t width = known_alignment(*base);
    std::map<std::string, std::int64_t> needed;
    for (const auto& [product, coefficient] : access.address.terms()) {
      if (product.empty() || product == std::vector{base}) continue;
      if (product.size() == 1 && (product[0]->op == Op::kIteration || product[0]->op == Op::kCopy) &&
          coefficient == bytes) {
        has_more = true;
        continue;
      }
      std::int64_t own = alignment_of(coefficient);
      for (const Atom* factor : sizes_ == Sizes::kRound ? product : std::vector<const Atom*>{}) {
        const std::int64_t multiple = std::min(known_alignment(*factor), kWidestAccess / own);
        if (multiple > 1) needed[factor->variable->name] = std::max(needed[factor->variable->name], multiple);
        own *= multiple;
      }
      width = std::min(width, own);
    }
    if (width <= access.type->alignment || !(has_more || has_neighbour(access))) return;
    needed[base->variable->name] = width;
    for (const auto& [name, multiple] : needed) multiples_[name] = std::max(multiples_[name], multiple);
  }

  const Survey& survey_;
  Sizes sizes_;
  std::map<std::string, std::int64_t> multiples_;
};

}  // namespace

void propose_alignments(Survey& survey) {
  if (!survey.knows_launch()) return;
  for (const Sizes sizes : {Sizes::kAny, Sizes::kRound}) {
    if (const Recipe steps = AlignmentFinder(survey, sizes).steps(); !steps.empty())
      survey.refine(steps, "the compiler joins a thread's neighbouring accesses only if it knows them to be aligned");
  }
}

}  // namespace autotune::rewriter
